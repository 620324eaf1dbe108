/*
 * Moves a known scale for each output channel into the weights of the convolution or dot before it, and joins known
 * shifts into one bias. Batch normalisation is such a scale and shift. FoldConstant then does the arithmetic.
 * Weights that are stored as narrow integers stay so.
 */
#include "eval/eval.h"
#include "ir/quantized.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

typedef struct Folder {
    Context *ctx;
    Known known;
    Map uses;   /* in the original graph */
    Map shared; /* the rewritten tensors that have several users, and so must stay as they are */
} Folder;

/* If `node` is known and varies along its last axis at most: its values, one for each channel. */
static const Node *channel_values(Folder *folder, const Node *node)
{
    Context *ctx = folder->ctx;
    Nodes channels = nodes_from(shape_of(node), rank_of(node) - 1);
    const Node *values = node->op == OP_BROADCAST ? node->in.at[0] : node;
    Ints axes = shape_long_axes(ctx, shape_of(values));
    if (node->op == OP_BROADCAST)
        axes = ints_pick(ctx, node_ints(node, ATTR_AXES), axes);
    if (!ints_all(axes, rank_of(node) - 1) || !is_known(&folder->known, node))
        return NULL;
    if (is_tensor(values))
        values = graph_reshape(ctx, values, axes.count > 0 ? channels : NO_NODES);
    return graph_broadcast_to(ctx, values, channels);
}

/* A convolution or dot with known weights, and what is added to it. */
typedef struct Linear {
    const Node *product;
    const Node *bias; /* or NULL */
} Linear;

static bool is_foldable_product(Folder *folder, const Node *node)
{
    return (node->op == OP_CONV || node->op == OP_DOT) && !map_get(&folder->shared, node) &&
           is_known(&folder->known, node->in.at[1]) && !expands_bytes(node->in.at[1]);
}

static Linear as_linear(Folder *folder, const Node *node)
{
    if (is_foldable_product(folder, node))
        return (Linear){node, NULL};
    for (int side = 0; side < 2 && node->op == OP_ADD && !map_get(&folder->shared, node); side++) {
        const Node *bias =
            is_foldable_product(folder, node->in.at[side]) ? channel_values(folder, node->in.at[1 - side]) : NULL;
        if (bias)
            return (Linear){node->in.at[side], bias};
    }
    return (Linear){0};
}

static const Node *fold_into(Context *ctx, Linear linear, Op op, const Node *values)
{
    if (op == OP_MUL) {
        const Node *weights = graph_binary(ctx, OP_MUL, linear.product->in.at[1], values);
        linear.product = node_with(ctx, linear.product, NODES(linear.product->in.at[0], weights));
    }
    return linear.bias ? graph_binary(ctx, OP_ADD, linear.product, graph_binary(ctx, op, linear.bias, values))
                       : linear.product;
}

static const Node *fold_scale_or_shift(Folder *folder, const Node *node)
{
    if ((node->op != OP_MUL && node->op != OP_ADD) || !dtype_is_float(dtype_of(node)))
        return node;
    for (int side = 0; side < 2; side++) {
        Linear linear = as_linear(folder, node->in.at[side]);
        bool can_fold = linear.product && (node->op == OP_MUL ? !is_widened(linear.product->in.at[1]) : !!linear.bias);
        const Node *values = can_fold ? channel_values(folder, node->in.at[1 - side]) : NULL;
        if (values)
            return fold_into(folder->ctx, linear, node->op, values);
    }
    return node;
}

static const Node *visit(Rewriter *rewriter, const Node *node)
{
    Folder *folder = rewriter->state;
    const Node *folded = fold_scale_or_shift(folder, node);
    if (*map_counter(folder->ctx, &folder->uses, rewriter->original) > 1)
        map_put(folder->ctx, &folder->shared, folded, folded);
    return folded;
}

static const Function *fold_scales(Context *ctx, const Options *options, const Function *graph)
{
    (void)options;
    Folder folder = {ctx, known_in(ctx, graph), count_uses(ctx, graph)};
    return rewrite_graph(&(Rewriter){ctx, &folder, .after = visit}, graph);
}

const Pass fold_scales_pass = {"FoldScaleAxis", "fold batch normalisation and other known scales into weights",
                               FORM_GRAPH, .on_function = fold_scales};
