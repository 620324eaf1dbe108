#include "codegen_c/lower_model.h"

#include "ir/type.h"
#include "pipeline/pipeline.h"
#include "support/text.h"

static void require_fixed_sizes(Context *ctx, const Options *options, const Function *entry)
{
    Nodes tensors = nodes_join(ctx, entry->inputs, entry->outputs);
    NodeVector sizes = {0};
    Text names = {ctx}, settings = {ctx};
    for (int k = 0; k < tensors.count; k++) {
        for (int axis = 0; axis < rank_of(tensors.at[k]); axis++) {
            const Node *size = shape_of(tensors.at[k]).at[axis];
            if (size->op != OP_VAR || nodes_find(AS_NODES(sizes), size) >= 0)
                continue;
            text_printf(&names, "%s%s (in \"%s\", %s)", sizes.count > 0 ? ", " : "", size->name, tensors.at[k]->name,
                        type_text(ctx, tensors.at[k]->type));
            text_printf(&settings, " --dim %s=N", size->name);
            PUSH(ctx, sizes, size);
        }
    }
    if (sizes.count > 0)
        fail(ctx, TENON_UNSUPPORTED,
             "%s: generated code needs fixed sizes, but these are symbolic: %s. Settle them with%s, or give an input's "
             "whole shape with --shape INPUT=N,N",
             options->source_name, text_string(&names), text_string(&settings));
}

const Module *lower_model(Context *ctx, const Options *options, const Module *model)
{
    require_fixed_sizes(ctx, options, module_entry(model));
    return run_passes(ctx, options, model, standard_passes(ctx));
}
