#include "ir/graph_build.h"

#include "ir/arith.h"
#include "support/number.h"

static const Node *make_tensor(Context *ctx, Op op, Nodes operands, const Ints *attributes)
{
    return node_make(ctx, (Node){.op = op, .in = operands, .attributes = attributes});
}

static const Node *make_shaped(Context *ctx, Op op, const Node *operand, Nodes shape, const Ints *attributes)
{
    const Type *type = tensor_type(ctx, dtype_of(operand), shape);
    return node_make(ctx, (Node){.op = op, .in = NODES(operand), .attributes = attributes, .type = type});
}

const Node *graph_constant(Context *ctx, const Tensor *tensor, const char *name)
{
    return node_make(ctx, (Node){.op = OP_CONSTANT, .tensor = tensor, .name = name});
}

const Node *graph_fill(Context *ctx, const Node *scalar, Nodes shape)
{
    return make_shaped(ctx, OP_BROADCAST, scalar, shape, &NO_INTS);
}

const Node *graph_fill_like(Context *ctx, const Node *like, double value)
{
    return graph_fill(ctx, make_number(ctx, dtype_of(like), value), shape_of(like));
}

const Node *graph_scalar(Context *ctx, DType dtype, double value)
{
    return graph_fill(ctx, make_number(ctx, dtype, value), NO_NODES);
}

const Node *filling_of(const Node *node)
{
    return node->op == OP_BROADCAST && !is_tensor(node->in.at[0]) ? node->in.at[0] : NULL;
}

Nodes broadcast_shapes(Context *ctx, Nodes a, Nodes b)
{
    NodeVector shape = {0};
    for (int from_end = (int)max_int(a.count, b.count); from_end > 0; from_end--) {
        const Node *a_size = from_end <= a.count ? a.at[a.count - from_end] : make_index(ctx, 1);
        const Node *b_size = from_end <= b.count ? b.at[b.count - from_end] : make_index(ctx, 1);
        if (!is_int(a_size, 1) && !is_int(b_size, 1) && !index_equal(ctx, a_size, b_size)) {
            /* If either is symbolic, it is only unknown whether they agree; that gets its own advice. */
            fixed_shape(ctx, NODES(a_size, b_size));
            fail(ctx, TENON_INVALID_INPUT, "the shapes %s and %s cannot be broadcast together", shape_text(ctx, a),
                 shape_text(ctx, b));
        }
        PUSH(ctx, shape, is_int(a_size, 1) ? b_size : a_size);
    }
    return AS_NODES(shape);
}

const Node *graph_elementwise(Context *ctx, Op op, Nodes operands)
{
    Nodes shape = NO_NODES;
    for (int i = 0; i < operands.count; i++)
        shape = broadcast_shapes(ctx, shape, shape_of(operands.at[i]));
    NodeVector stretched = {0};
    for (int i = 0; i < operands.count; i++)
        PUSH(ctx, stretched, graph_broadcast_to(ctx, operands.at[i], shape));
    return make_op(ctx, op, AS_NODES(stretched));
}

const Node *graph_binary(Context *ctx, Op op, const Node *a, const Node *b)
{
    return graph_elementwise(ctx, op, NODES(a, b));
}

const Node *graph_broadcast(Context *ctx, const Node *operand, Nodes shape, Ints axes)
{
    if (!is_tensor(operand) || axes.count != rank_of(operand))
        return make_shaped(ctx, OP_BROADCAST, operand, shape, &axes);
    if (ints_increase(axes) && shape_equal(ctx, shape, shape_of(operand)) &&
        ints_equal(axes, ints_range(ctx, 0, shape.count)))
        return operand;
    if (operand->op == OP_BROADCAST)
        return graph_broadcast(ctx, operand->in.at[0], shape, ints_pick(ctx, axes, node_ints(operand, ATTR_AXES)));

    Ints long_axes = shape_long_axes(ctx, shape_of(operand));
    axes = ints_pick(ctx, axes, long_axes);
    operand = graph_reshape(ctx, operand, nodes_pick(ctx, shape_of(operand), long_axes));
    Ints order = ints_sorting_order(ctx, axes);
    axes = ints_pick(ctx, axes, order);
    return make_shaped(ctx, OP_BROADCAST, graph_transpose(ctx, operand, order), shape, &axes);
}

const Node *graph_broadcast_to(Context *ctx, const Node *operand, Nodes shape)
{
    return graph_broadcast(ctx, operand, shape, ints_range(ctx, shape.count - rank_of(operand), shape.count));
}

const Node *graph_reshape(Context *ctx, const Node *operand, Nodes shape)
{
    if (operand->op == OP_RESHAPE)
        operand = operand->in.at[0];
    if (is_tensor(operand) && shape_equal(ctx, shape, shape_of(operand)))
        return operand;
    const Node *reshape = make_shaped(ctx, OP_RESHAPE, operand, shape, NULL);
    return filling_of(operand) ? graph_fill(ctx, filling_of(operand), shape) : reshape;
}

const Node *graph_transpose(Context *ctx, const Node *operand, Ints axes)
{
    const Node *transpose = make_tensor(ctx, OP_TRANSPOSE, NODES(operand), &axes);
    if (ints_increase(axes))
        return operand;
    if (operand->op == OP_TRANSPOSE)
        return graph_transpose(ctx, operand->in.at[0], ints_pick(ctx, node_ints(operand, ATTR_AXES), axes));
    if (operand->op == OP_BROADCAST)
        return graph_broadcast(ctx, operand, shape_of(transpose), ints_inverse(ctx, axes));
    return transpose;
}

const Node *graph_slice(Context *ctx, const Node *operand, Ints starts, Ints strides, Nodes shape)
{
    const Node *slice = make_shaped(ctx, OP_SLICE, operand, shape, (Ints[]){starts, strides});
    return ints_all(strides, 1) && shape_equal(ctx, shape, shape_of(operand)) ? operand : slice;
}

const Node *graph_pad(Context *ctx, const Node *operand, const Node *filling, Ints low, Ints high)
{
    const Node *pad = make_tensor(ctx, OP_PAD, NODES(operand, filling), (Ints[]){low, high});
    return ints_all(low, 0) && ints_all(high, 0) ? operand : pad;
}

const Node *graph_pad_to(Context *ctx, const Node *operand, Nodes shape, double filling)
{
    IntVector high = {0};
    for (int axis = 0; axis < shape.count; axis++)
        PUSH(ctx, high, fixed_size(ctx, index_op(ctx, OP_SUB, shape.at[axis], shape_of(operand).at[axis])));
    return graph_pad(ctx, operand, graph_scalar(ctx, dtype_of(operand), filling), ints_repeat(ctx, 0, shape.count),
                     AS_INTS(high));
}

const Node *graph_concat(Context *ctx, Nodes operands, int axis)
{
    const Node *concat = make_tensor(ctx, OP_CONCAT, operands, &INTS(axis));
    return operands.count == 1 ? operands.at[0] : concat;
}

const Node *graph_gather(Context *ctx, const Node *data, const Node *indices, int axis)
{
    return make_tensor(ctx, OP_GATHER, NODES(data, indices), &INTS(axis));
}

const Node *graph_scatter_add(Context *ctx, const Node *base, const Node *indices, const Node *updates, int axis)
{
    return make_tensor(ctx, OP_SCATTER_ADD, NODES(base, indices, updates), &INTS(axis));
}

const Node *graph_iota(Context *ctx, DType dtype, Nodes shape, int axis)
{
    return node_make(ctx, (Node){.op = OP_IOTA, .type = tensor_type(ctx, dtype, shape), .attributes = &INTS(axis)});
}

const Node *graph_reduce(Context *ctx, Op combiner, const Node *operand, Ints axes)
{
    const Node *reduce = make_tensor(ctx, OP_REDUCE, NODES(operand), (Ints[]){INTS(combiner), axes});
    return axes.count == 0 ? operand : reduce;
}

const Node *graph_window(Context *ctx, Op combiner, const Node *operand, Window window)
{
    Ints attributes[] = {INTS(combiner),   window.sizes,   window.strides,
                         window.dilations, window.pad_low, window.pad_high};
    return make_tensor(ctx, OP_WINDOW, NODES(operand), attributes);
}

const Node *graph_dot(Context *ctx, const Node *a, const Node *b)
{
    return make_binary(ctx, OP_DOT, a, b);
}

const Node *graph_patches(Context *ctx, const Node *operand, Window window, Nodes places)
{
    Ints attributes[] = {window.sizes, window.strides, window.dilations, window.pad_low};
    return make_shaped(ctx, OP_PATCHES, operand, nodes_join(ctx, taps_shape(ctx, window.sizes), places), attributes);
}

const Node *graph_overlap_add(Context *ctx, const Node *patches, Window window, Nodes shape)
{
    Ints attributes[] = {window.sizes, window.strides, window.dilations, window.pad_low};
    return make_shaped(ctx, OP_OVERLAP_ADD, patches, shape, attributes);
}

Nodes taps_shape(Context *ctx, Ints sizes)
{
    Nodes shape = shape_from_ints(ctx, sizes);
    return nodes_pick(ctx, shape, shape_long_axes(ctx, shape));
}

bool is_convolution(Op op)
{
    return op == OP_CONV || op == OP_CONV_TRANSPOSE || op == OP_CORRELATE;
}

const Node *graph_convolution(Context *ctx, Op op, Nodes operands, Window window, int64_t groups, Nodes shape)
{
    Ints attributes[] = {window.strides, window.dilations, window.pad_low, window.pad_high, INTS(groups)};
    const Type *type = op == OP_CONV ? NULL : tensor_type(ctx, dtype_of(operands.at[0]), shape);
    return node_make(ctx, (Node){.op = op, .in = operands, .attributes = attributes, .type = type});
}

const Node *graph_conv(Context *ctx, const Node *input, const Node *weights, Window window, int64_t groups)
{
    return graph_convolution(ctx, OP_CONV, NODES(input, weights), window, groups, NO_NODES);
}

const Node *graph_call(Context *ctx, const char *callee, Nodes arguments, const Type *result)
{
    return node_make(ctx, (Node){.op = OP_CALL, .in = arguments, .text = callee, .type = result});
}

Window window_of(Context *ctx, const Node *node)
{
    Window window = {node_ints(node, ATTR_SIZES), node_ints(node, ATTR_STRIDES), node_ints(node, ATTR_DILATIONS),
                     node_ints(node, ATTR_PAD_LOW), node_ints(node, ATTR_PAD_HIGH)};
    if (is_convolution(node->op)) {
        const Node *weights = node->op == OP_CORRELATE ? node : node->in.at[1];
        window.sizes = fixed_shape(ctx, (Nodes){shape_of(weights).at, window.strides.count});
    }
    return window;
}

const Node *without_reshapes(const Node *tensor)
{
    while (tensor->op == OP_RESHAPE)
        tensor = tensor->in.at[0];
    return tensor;
}

Ints other_axes(Context *ctx, Ints axes, int rank)
{
    IntVector others = {0};
    for (int axis = 0; axis < rank; axis++)
        if (ints_find(axes, axis) < 0)
            PUSH(ctx, others, axis);
    return AS_INTS(others);
}
