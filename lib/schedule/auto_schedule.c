/* Gives a schedule to each tensor expression that has none, and packs the weights that its callers pass. */
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "schedule/layer_schedule.h"

static const Node *pack_arguments(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const LayerSchedule *layer = node->op == OP_CALL ? map_get_name(rewriter->state, node->text) : NULL;
    Nodes arguments = node->in;
    for (int i = 0; layer && i < layer->packings.count; i++) {
        const Packing *packing = &layer->packings.at[i];
        arguments =
            nodes_replace(ctx, arguments, packing->input, pack_argument(ctx, arguments.at[packing->input], packing));
    }
    return node_with(ctx, node, arguments);
}

static const Function *schedule_kernel(Context *ctx, const LayerSchedule *layer)
{
    const Function *packed = layer->kernel;
    for (int i = 0; i < layer->packings.count; i++)
        packed = pack_input(ctx, packed, &layer->packings.at[i]);
    Function *scheduled = function_copy(ctx, packed);
    scheduled->schedule = layer->steps;
    return scheduled;
}

static const Module *auto_schedule(Context *ctx, const Options *options, const Module *module)
{
    LayerSchedules layers = choose_schedules(ctx, options, module);
    Map by_name = {0};
    for (int i = 0; i < layers.count; i++)
        map_put_name(ctx, &by_name, layers.at[i].name, &layers.at[i]);
    Module *scheduled = NEW(ctx, Module);
    scheduled->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = rewrite_graph(&(Rewriter){ctx, &by_name, .after = pack_arguments}, function);
        else if (function->form == FORM_STAGES)
            function = schedule_kernel(ctx, map_get_name(&by_name, function->name));
        PUSH(ctx, scheduled->functions, function);
    }
    return scheduled;
}

const Pass auto_schedule_pass = {"AutoSchedule", "choose tiles, loop orders and weight layouts for the target",
                                 .on_module = auto_schedule};
