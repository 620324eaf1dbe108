/* Local rewrites that save a layer or a constant, or keep one small. None changes a result. */
#include "eval/eval.h"
#include "graph/boundaries.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/number.h"

static bool is_empty(const Node *node)
{
    for (int axis = 0; axis < rank_of(node); axis++)
        if (is_int(shape_of(node).at[axis], 0))
            return true;
    return false;
}

static Nodes join_groups(Context *ctx, Nodes parts, int axis)
{
    NodeVector groups = {0};
    for (int first = 0; first < parts.count; first += CONCAT_GROUP) {
        Nodes group = {parts.at + first, (int)min_int(CONCAT_GROUP, parts.count - first)};
        PUSH(ctx, groups, graph_concat(ctx, group, axis));
    }
    return AS_NODES(groups);
}

/* Drops empty parts. Very many are joined in groups, or one function would have a parameter and a loop for each. */
static const Node *simplify_concat(Context *ctx, const Node *concat)
{
    int axis = (int)node_int(concat, ATTR_AXIS);
    NodeVector parts = {0};
    for (int i = 0; i < concat->in.count; i++)
        if (!is_empty(concat->in.at[i]))
            PUSH(ctx, parts, concat->in.at[i]);
    Nodes joined = AS_NODES(parts);
    while (joined.count > 2 * CONCAT_GROUP)
        joined = join_groups(ctx, joined, axis);
    return joined.count == concat->in.count ? concat : graph_concat(ctx, joined, axis);
}

/* Arithmetic on literals gives a literal, not a constant as large as the tensor. */
static const Node *fold_literals(Context *ctx, const Node *node)
{
    Scalar operands[3];
    for (int i = 0; i < node->in.count; i++) {
        const Node *filling = filling_of(node->in.at[i]);
        if (!filling || !is_literal(filling))
            return node;
        operands[i] = filling->value;
    }
    return graph_fill(ctx, make_literal(ctx, dtype_of(node), eval_elementwise(node, operands)), shape_of(node));
}

static Ints add_space_padding(Context *ctx, Ints own, Ints of_all_axes)
{
    IntVector total = {0};
    for (int axis = 0; axis < own.count; axis++)
        PUSH(ctx, total, own.at[axis] + of_all_axes.at[axis + 1]);
    return AS_INTS(total);
}

/* A convolution pads with zeros for free. */
static const Node *absorb_padding(Context *ctx, const Node *conv)
{
    const Node *pad = conv->in.at[0];
    if (pad->op != OP_PAD || filling_of(pad->in.at[1]) != make_number(ctx, dtype_of(pad), 0))
        return conv;
    Ints low = node_ints(pad, ATTR_PAD_LOW);
    Ints high = node_ints(pad, ATTR_PAD_HIGH);
    if (!ints_all(INTS(low.at[0], high.at[0], LAST(low), LAST(high)), 0))
        return conv;
    Window window = window_of(ctx, conv);
    window.pad_low = add_space_padding(ctx, window.pad_low, low);
    window.pad_high = add_space_padding(ctx, window.pad_high, high);
    return graph_conv(ctx, pad->in.at[0], conv->in.at[1], window, node_int(conv, ATTR_GROUPS));
}

/* A window that covers whole axes, as in a global pool, is a plain reduction. */
static const Node *reduce_whole_window(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    Window window = window_of(ctx, node);
    IntVector axes = {0};
    for (int axis = 0; axis < rank_of(node); axis++) {
        if (window.sizes.at[axis] > 1 && is_int(shape_of(operand).at[axis], window.sizes.at[axis]))
            PUSH(ctx, axes, axis);
        else if (window.sizes.at[axis] > 1 || window.strides.at[axis] > 1)
            return node;
    }
    if (!ints_all(window.pad_low, 0) || !ints_all(window.pad_high, 0))
        return node;
    const Node *reduced = graph_reduce(ctx, (Op)node_int(node, ATTR_COMBINER), operand, AS_INTS(axes));
    return graph_reshape(ctx, reduced, shape_of(node));
}

static const Node *simplify_tensor(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Function *graph = rewriter->state;
    if (is_empty(node) && nodes_find(graph->effects, rewriter->original) < 0)
        return filling_of(node) ? node : graph_fill_like(ctx, node, 0);
    if (node->op == OP_CONVERT && dtype_of(node) == dtype_of(node->in.at[0]))
        return node->in.at[0];
    switch (node->op) {
    case OP_CONCAT:
        return simplify_concat(ctx, node);
    case OP_CONV:
        return absorb_padding(ctx, node);
    case OP_WINDOW:
        return reduce_whole_window(ctx, node);
    default:
        return op_has(node->op, TRAIT_ELEMENTWISE) ? fold_literals(ctx, node) : node;
    }
}

static const Function *simplify_graph(Context *ctx, const Options *options, const Function *graph)
{
    (void)options;
    return rewrite_graph(&(Rewriter){ctx, (void *)graph, .after = simplify_tensor}, graph);
}

const Pass simplify_graph_pass = {"SimplifyExpr", "drop empty tensors, fold literals, merge padding into convolutions",
                                  FORM_GRAPH, .on_function = simplify_graph};
