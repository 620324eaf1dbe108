/* Drops the functions that the entry does not reach. Within a graph, what no result reaches is gone already. */
#include "ir/call_graph.h"
#include "pipeline/passes.h"

static const Module *drop_dead_functions(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    const Function *entry = module_entry(module);
    Map reached = reached_functions(ctx, module, (Functions){&entry, 1});
    Module *live = NEW(ctx, Module);
    live->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        if (map_get_name(&reached, module->functions.at[i]->name))
            PUSH(ctx, live->functions, module->functions.at[i]);
    return live;
}

const Pass dead_code_pass = {"DeadCodeElimination", "drop the functions that the entry does not reach",
                             .on_module = drop_dead_functions};
