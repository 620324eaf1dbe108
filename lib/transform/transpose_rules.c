/* The transpose of each linear operation on tensors. Each is made of operations that have one too. */
#include "ir/arith.h"
#include "transform/rules.h"

static _Noreturn void fail_not_linear(Context *ctx, const Node *node)
{
    fail(ctx, TENON_INVALID_INPUT,
         "reverse mode cannot transpose this %s, which is not linear in the tangents; a custom_jvp rule may only add "
         "its tangents, move them, and scale them by values that do not depend on them",
         op_text(node->op));
}

/* The cotangent where the condition is `wanted`, and zero elsewhere. */
static const Node *masked(Context *ctx, const Node *condition, bool wanted, const Node *cotangent)
{
    const Node *zeros = graph_fill_like(ctx, cotangent, 0);
    return make_op(ctx, OP_SELECT, NODES(condition, wanted ? cotangent : zeros, wanted ? zeros : cotangent));
}

/* A window of one element, whose first place is at `starts`. */
static Window point_window(Context *ctx, Ints starts, Ints strides)
{
    IntVector before = {0};
    for (int axis = 0; axis < starts.count; axis++)
        PUSH(ctx, before, -starts.at[axis]);
    Ints ones = ints_repeat(ctx, 1, starts.count);
    return (Window){ones, strides, ones, AS_INTS(before)};
}

/* Puts the elements of a slice with positive strides back among zeros. Padding does, if there are no gaps. */
static const Node *put_back(Context *ctx, const Node *slice, Ints starts, Ints strides, Nodes shape)
{
    IntVector after = {0};
    for (int axis = 0; axis < shape.count; axis++) {
        const Node *rest = index_op(ctx, OP_SUB, shape.at[axis], shape_of(slice).at[axis]);
        if (is_literal(rest) && strides.at[axis] == 1)
            PUSH(ctx, after, rest->value.integer - starts.at[axis]);
    }
    if (after.count == shape.count)
        return graph_pad(ctx, slice, graph_scalar(ctx, dtype_of(slice), 0), starts, AS_INTS(after));
    return graph_overlap_add(ctx, slice, point_window(ctx, starts, strides), shape);
}

/* An axis that the slice reverses is reversed again first. */
static const Node *transpose_slice(Context *ctx, const Node *node, const Node *cotangent)
{
    if (nodes_find(shape_of(node), make_index(ctx, 0)) >= 0)
        return graph_fill_like(ctx, node->in.at[0], 0);
    IntVector lasts = {0}, directions = {0}, starts = {0}, strides = {0};
    for (int axis = 0; axis < rank_of(node); axis++) {
        int64_t stride = node_ints(node, ATTR_STRIDES).at[axis];
        int64_t last = stride < 0 ? fixed_size(ctx, shape_of(node).at[axis]) - 1 : 0;
        PUSH(ctx, lasts, last);
        PUSH(ctx, directions, stride < 0 ? -1 : 1);
        PUSH(ctx, starts, node_ints(node, ATTR_STARTS).at[axis] + last * stride);
        PUSH(ctx, strides, is_int(shape_of(node).at[axis], 1) ? 1 : stride * LAST(directions));
    }
    const Node *forwards = graph_slice(ctx, cotangent, AS_INTS(lasts), AS_INTS(directions), shape_of(node));
    return put_back(ctx, forwards, AS_INTS(starts), AS_INTS(strides), shape_of(node->in.at[0]));
}

static const Node *transpose_pad(Context *ctx, const Node *node, int position, const Node *cotangent)
{
    Ints low = node_ints(node, ATTR_PAD_LOW);
    Nodes shape = shape_of(node->in.at[0]);
    if (position == 0)
        return graph_slice(ctx, cotangent, low, ints_repeat(ctx, 1, shape.count), shape);
    const Node *inside = graph_fill(ctx, make_bool(ctx, true), shape);
    inside = graph_pad(ctx, inside, graph_scalar(ctx, DTYPE_BOOL, 0), low, node_ints(node, ATTR_PAD_HIGH));
    return graph_reduce(ctx, OP_ADD, masked(ctx, inside, false, cotangent), ints_range(ctx, 0, shape.count));
}

/* A slice must be sure to fit, and cannot start at a symbolic position, so symbolic sizes need other means. */
static const Node *transpose_concat(Context *ctx, const Node *node, int position, const Node *cotangent)
{
    int axis = (int)node_int(node, ATTR_AXIS);
    Nodes shape = shape_of(node->in.at[position]);
    const Node *start = make_index(ctx, 0);
    for (int i = 0; i < position; i++)
        start = index_op(ctx, OP_ADD, start, shape_of(node->in.at[i]).at[axis]);
    if (is_literal(start)) {
        int64_t starts[MAX_RANK] = {0};
        starts[axis] = start->value.integer;
        Ints first = {starts, shape.count}, ones = ints_repeat(ctx, 1, shape.count);
        return is_literal(shape_of(node).at[axis])
                   ? graph_slice(ctx, cotangent, first, ones, shape)
                   : graph_patches(ctx, cotangent, point_window(ctx, first, ones), shape);
    }
    const Node *steps = graph_iota(ctx, DTYPE_I64, NODES(shape.at[axis]), 0);
    return graph_gather(ctx, cotangent, graph_binary(ctx, OP_ADD, steps, make_convert(ctx, start, DTYPE_I64)), axis);
}

static const Node *transpose_sum(Context *ctx, const Node *node, const Node *cotangent)
{
    Nodes shape = shape_of(node->in.at[0]);
    if (node_int(node, ATTR_COMBINER) != OP_ADD)
        fail_not_linear(ctx, node);
    if (node->op == OP_REDUCE)
        return graph_broadcast(ctx, cotangent, shape, other_axes(ctx, node_ints(node, ATTR_AXES), shape.count));
    Window window = window_of(ctx, node);
    Nodes patches = nodes_join(ctx, taps_shape(ctx, window.sizes), shape_of(node));
    return graph_overlap_add(ctx, graph_broadcast_to(ctx, cotangent, patches), window, shape);
}

static const Node *swap_axes(Context *ctx, const Node *x, int a, int b)
{
    IntVector axes = {0};
    for (int axis = 0; axis < rank_of(x); axis++)
        PUSH(ctx, axes, axis == a ? b : axis == b ? a : axis);
    return graph_transpose(ctx, x, AS_INTS(axes));
}

/* [batch..., rows..., columns] with one axis of rows. */
static const Node *as_matrices(Context *ctx, const Node *x, int batch_rank)
{
    Nodes shape = shape_of(x);
    const Node *rows = shape_product(ctx, (Nodes){shape.at + batch_rank, shape.count - batch_rank - 1});
    return graph_reshape(ctx, x, nodes_join(ctx, (Nodes){shape.at, batch_rank}, NODES(rows, LAST(shape))));
}

static const Node *transpose_dot(Context *ctx, const Node *node, int position, const Node *cotangent)
{
    int batch = rank_of(node->in.at[1]) - 2;
    if (position == 0)
        return graph_dot(ctx, cotangent, swap_axes(ctx, node->in.at[1], batch, batch + 1));
    const Node *left = swap_axes(ctx, as_matrices(ctx, node->in.at[0], batch), batch, batch + 1);
    return graph_dot(ctx, left, as_matrices(ctx, cotangent, batch));
}

/* The shape of weights that join the same channels in the other direction. */
static Nodes reversed_shape(Context *ctx, Nodes weights, int64_t groups)
{
    const Node *in = index_affine(ctx, weights.at[weights.count - 2], groups, 0);
    const Node *out_per_group = make_index(ctx, fixed_size(ctx, LAST(weights)) / groups);
    return nodes_join(ctx, (Nodes){weights.at, weights.count - 2}, NODES(out_per_group, in));
}

static const Node *reverse_channels(Context *ctx, const Node *weights, int64_t groups)
{
    int in = rank_of(weights) - 2;
    if (groups == 1)
        return swap_axes(ctx, weights, in, in + 1);
    Nodes shape = reversed_shape(ctx, shape_of(weights), groups);
    Nodes apart = nodes_join(ctx, (Nodes){shape_of(weights).at, in + 1}, NODES(make_index(ctx, groups), shape.at[in]));
    return graph_reshape(ctx, swap_axes(ctx, graph_reshape(ctx, weights, apart), in, in + 2), shape);
}

/* The three convolutions each give one of an image, weights and an output from the other two. */
static const Node *transpose_convolution(Context *ctx, const Node *node, int position, const Node *cotangent)
{
    const Node *a = node->in.at[0], *b = node->in.at[1];
    Window window = window_of(ctx, node);
    int64_t groups = node_int(node, ATTR_GROUPS);
    if (node->op == OP_CONV_TRANSPOSE && position == 0)
        return graph_conv(ctx, cotangent, reverse_channels(ctx, b, groups), window, groups);
    if (node->op == OP_CONV_TRANSPOSE) {
        Nodes shape = reversed_shape(ctx, shape_of(b), groups);
        return reverse_channels(ctx, graph_convolution(ctx, OP_CORRELATE, NODES(cotangent, a), window, groups, shape),
                                groups);
    }
    const Node *weights = node->op == OP_CONV ? b : cotangent;
    const Node *output = node->op == OP_CONV ? cotangent : b;
    if (position == 0)
        return graph_convolution(ctx, OP_CONV_TRANSPOSE, NODES(output, reverse_channels(ctx, weights, groups)), window,
                                 groups, shape_of(a));
    if (node->op == OP_CONV)
        return graph_convolution(ctx, OP_CORRELATE, NODES(a, output), window, groups, shape_of(b));
    return graph_conv(ctx, a, weights, window, groups);
}

static const Node *transpose_product(Context *ctx, const Node *node, int position, const Node *cotangent)
{
    if (node->op == OP_DOT)
        return transpose_dot(ctx, node, position, cotangent);
    if (is_convolution(node->op))
        return transpose_convolution(ctx, node, position, cotangent);
    if (node->op == OP_DIV && position == 1)
        fail_not_linear(ctx, node);
    return make_op(ctx, node->op, nodes_replace(ctx, node->in, position, cotangent));
}

const Node *transpose_rule(Context *ctx, const Node *node, const bool *is_linear, int position, const Node *cotangent)
{
    const Node *operand = node->in.at[position];
    if (!dtype_is_float(dtype_of(operand)) || !dtype_is_float(dtype_of(node)))
        fail_not_linear(ctx, node);
    switch (node->op) {
    case OP_ADD:
    case OP_CHECKPOINT_NAME:
        return cotangent;
    case OP_SUB:
        return position == 0 ? cotangent : make_unary(ctx, OP_NEG, cotangent);
    case OP_NEG:
        return make_unary(ctx, OP_NEG, cotangent);
    case OP_MUL:
    case OP_DIV:
    case OP_DOT:
    case OP_CONV:
    case OP_CONV_TRANSPOSE:
    case OP_CORRELATE:
        if (is_linear[1 - position])
            fail_not_linear(ctx, node);
        return transpose_product(ctx, node, position, cotangent);
    case OP_CONVERT:
        return make_convert(ctx, cotangent, dtype_of(operand));
    case OP_SELECT:
        if (is_linear[0])
            fail_not_linear(ctx, node);
        return masked(ctx, node->in.at[0], position == 1, cotangent);
    case OP_BROADCAST:
        return graph_reduce(ctx, OP_ADD, cotangent, other_axes(ctx, node_ints(node, ATTR_AXES), rank_of(node)));
    case OP_RESHAPE:
        return graph_reshape(ctx, cotangent, shape_of(operand));
    case OP_TRANSPOSE:
        return graph_transpose(ctx, cotangent, ints_inverse(ctx, node_ints(node, ATTR_AXES)));
    case OP_SLICE:
        return transpose_slice(ctx, node, cotangent);
    case OP_PAD:
        return transpose_pad(ctx, node, position, cotangent);
    case OP_CONCAT:
        return transpose_concat(ctx, node, position, cotangent);
    case OP_GATHER:
        return graph_scatter_add(ctx, graph_fill_like(ctx, operand, 0), node->in.at[1], cotangent,
                                 (int)node_int(node, ATTR_AXIS));
    case OP_SCATTER_ADD:
        return position == 0 ? cotangent : graph_gather(ctx, cotangent, node->in.at[1], (int)node_int(node, ATTR_AXIS));
    case OP_REDUCE:
    case OP_WINDOW:
        return transpose_sum(ctx, node, cotangent);
    case OP_PATCHES:
        return graph_overlap_add(ctx, cotangent, window_of(ctx, node), shape_of(operand));
    case OP_OVERLAP_ADD:
        return graph_patches(ctx, cotangent, window_of(ctx, node),
                             nodes_from(shape_of(operand), rank_of(operand) - rank_of(node)));
    default:
        fail_not_linear(ctx, node);
    }
}
