/* Drops the functions that the entry does not reach. Within a graph, what no result reaches is gone already. */
#include "ir/rewrite.h"
#include "pipeline/passes.h"

static const Module *drop_dead_functions(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Map reached = {0};
    map_put_name(ctx, &reached, module->entry, module);
    for (int i = module->functions.count - 1; i >= 0; i--) {
        if (!map_get_name(&reached, module->functions.at[i]->name))
            continue;
        StringVector callees = callee_names(ctx, module->functions.at[i]);
        for (int j = 0; j < callees.count; j++)
            map_put_name(ctx, &reached, callees.at[j], module);
    }

    Module *live = NEW(ctx, Module);
    live->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        if (map_get_name(&reached, module->functions.at[i]->name))
            PUSH(ctx, live->functions, module->functions.at[i]);
    return live;
}

const Pass dead_code_pass = {"DeadCodeElimination", "drop the functions that the entry does not reach",
                             .on_module = drop_dead_functions};
