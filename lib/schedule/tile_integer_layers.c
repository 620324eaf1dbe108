/* Rewrites and schedules the layers that multiply 8-bit inputs by 8-bit weights; integer_layer.h says how. */
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "schedule/integer_layer.h"

typedef struct Tiling {
    Map calls;  /* by callee's name: a NodeVector of its calls */
    Map layers; /* by name: the IntegerLayer of each that was rewritten */
} Tiling;

static void find_calls(Context *ctx, Tiling *tiling, const Module *module)
{
    for (int i = 0; i < module->functions.count; i++) {
        Nodes calls = calls_in(ctx, module->functions.at[i]);
        for (int j = 0; j < calls.count; j++) {
            if (!map_get_name(&tiling->calls, calls.at[j]->text))
                map_put_name(ctx, &tiling->calls, calls.at[j]->text, NEW(ctx, NodeVector));
            PUSH(ctx, *(NodeVector *)map_get_name(&tiling->calls, calls.at[j]->text), calls.at[j]);
        }
    }
}

static const bool *constant_inputs(Context *ctx, const Function *kernel, Nodes calls)
{
    bool *is_constant = NEW_ARRAY(ctx, bool, kernel->inputs.count);
    for (int k = 0; k < kernel->inputs.count; k++) {
        is_constant[k] = true;
        for (int i = 0; i < calls.count; i++)
            is_constant[k] &= calls.at[i]->op == OP_CALL && calls.at[i]->in.at[k]->op == OP_CONSTANT;
    }
    return is_constant;
}

static bool is_in_range(DType dtype, Scalar value)
{
    return value.integer >= dtype_lowest(dtype).integer && value.integer <= dtype_highest(dtype).integer;
}

/* Patches are narrow, so the zero point must be known to be a value that the input could have. */
static bool has_known_zero(const IntegerLayer *layer, Nodes calls)
{
    if (!layer->zero)
        return true;
    const Node *zero = layer->zero->op == OP_CONVERT ? layer->zero->in.at[0] : layer->zero;
    if (!dtype_is_integer(dtype_of(zero)))
        return false;
    if (is_literal(zero))
        return is_in_range(dtype_of(layer->input), zero->value);
    int position = nodes_find(layer->planner.kernel->inputs, access_buffer(zero));
    for (int i = 0; i < calls.count; i++)
        if (!layer->planner.is_constant[position] ||
            !is_in_range(dtype_of(layer->input), tensor_get(calls.at[i]->in.at[position]->tensor, 0)))
            return false;
    return true;
}

/* NULL unless the kernel is one of the compiler's own layers, and of a kind that gains. */
static IntegerLayer *rewrite_layer(Context *ctx, const Options *options, const Function *kernel,
                                   const NodeVector *calls)
{
    if (kernel->form != FORM_STAGES || kernel->schedule.count > 0 || !calls ||
        !function_property(kernel, PROPERTY_SUMMARY) || is_for_device(ctx, options, kernel))
        return NULL;
    IntegerLayer *layer = NEW(ctx, IntegerLayer);
    layer->planner =
        (Planner){ctx, function_target(ctx, options, kernel), kernel, constant_inputs(ctx, kernel, AS_NODES(*calls)),
                  options->threads > 1 ? options->threads : 1};
    bool suits = match_integer_layer(layer) && has_known_zero(layer, AS_NODES(*calls)) &&
                 layer->planner.is_constant[nodes_find(kernel->inputs, access_buffer(layer->weights))];
    return suits && (rewrite_integer_products(layer) || rewrite_integer_depthwise(layer)) ? layer : NULL;
}

/* A zero point that was folded is no longer an input. */
static const Function *new_kernel(Context *ctx, IntegerLayer *layer)
{
    Function *kernel = function_copy(ctx, layer->planner.kernel);
    kernel->body = make_seq(ctx, AS_NODES(layer->stages));
    kernel->schedule = layer->planner.steps;
    IntVector kept = {0};
    for (int i = 0; i < layer->inputs.count; i++)
        if (!is_tensor(layer->inputs.at[i]) || contains(ctx, kernel->body, layer->inputs.at[i]))
            PUSH(ctx, kept, i);
    kernel->inputs = nodes_pick(ctx, AS_NODES(layer->inputs), AS_INTS(kept));
    for (int i = 0; i < kept.count; i++)
        layer->arguments.at[i] = layer->arguments.at[kept.at[i]];
    layer->arguments.count = kept.count;
    function_set_property(ctx, kernel, (Property){PROPERTY_LAYOUT, layer->layout});
    return kernel;
}

/* One of a layer's new arguments, for a call that gave it `given`. */
static const Node *new_argument(Context *ctx, const IntegerLayer *layer, const Node *argument, Nodes given)
{
    Nodes inputs = layer->planner.kernel->inputs;
    if (nodes_find(inputs, argument) >= 0)
        return given.at[nodes_find(inputs, argument)];
    Rewriter rewriter = {ctx};
    Nodes order = graph_order(ctx, NODES(argument));
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        int input = nodes_find(inputs, node);
        map_put(ctx, &rewriter.done, node,
                input >= 0 ? graph_reshape(ctx, given.at[input], shape_of(node)) : rewrite_operands(&rewriter, node));
    }
    return map_get(&rewriter.done, argument);
}

static const Node *pass_new_arguments(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const IntegerLayer *layer = node->op == OP_CALL ? map_get_name(rewriter->state, node->text) : NULL;
    if (!layer)
        return node;
    NodeVector arguments = {0};
    for (int i = 0; i < layer->arguments.count; i++)
        PUSH(ctx, arguments, new_argument(ctx, layer, layer->arguments.at[i], node->in));
    return node_with(ctx, node, AS_NODES(arguments));
}

static const Module *tile_integer_layers(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Tiling tiling = {0};
    find_calls(ctx, &tiling, module);
    Module *tiled = NEW(ctx, Module);
    tiled->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        IntegerLayer *layer = rewrite_layer(ctx, options, function, map_get_name(&tiling.calls, function->name));
        if (layer && layer->tile)
            PUSH(ctx, tiled->functions, layer->tile);
        if (layer)
            map_put_name(ctx, &tiling.layers, function->name, layer);
        PUSH(ctx, tiled->functions, layer ? new_kernel(ctx, layer) : function);
    }
    for (int i = 0; i < tiled->functions.count && tiling.layers.entries; i++)
        if (tiled->functions.at[i]->form == FORM_GRAPH)
            tiled->functions.at[i] =
                rewrite_graph(&(Rewriter){ctx, &tiling.layers, .after = pass_new_arguments}, tiled->functions.at[i]);
    ctx->origin = origin;
    return tiled;
}

const Pass tile_integer_layers_pass = {"TileIntegerLayers", "rewrite 8-bit products for the target's tiles",
                                       .on_module = tile_integer_layers};
