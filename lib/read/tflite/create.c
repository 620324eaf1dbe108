/* Operators that make tensors from sizes, or sizes from tensors. */
#include <math.h>

#include "read/tflite/operation.h"

static const Node *integers_result(const Operation *operation, Ints values, Ints shape)
{
    DType dtype = result_dtype(operation);
    require_types(operation, dtype == DTYPE_I32 || dtype == DTYPE_I64);
    Tensor *tensor = tensor_new(operation->ctx, dtype, shape);
    for (int i = 0; i < values.count; i++)
        tensor_set(tensor, i, dtype_normalize(dtype, (Scalar){.integer = values.at[i]}));
    return graph_constant(operation->ctx, tensor, operation->name);
}

static const Node *sizes_result(const Operation *operation, Nodes shape)
{
    return integers_result(operation, fixed_shape(operation->ctx, shape), INTS(shape.count));
}

static Nodes shape_operand(Operation *operation, int position)
{
    Ints sizes = known_list(operation, position);
    shape_elements(operation->ctx, sizes);
    return shape_from_ints(operation->ctx, sizes);
}

static const Node *scalar_operand(Operation *operation, int position)
{
    return graph_reshape(operation->ctx, operand(operation, position), NO_NODES);
}

const Node *tflite_shape(Operation *operation)
{
    return sizes_result(operation, shape_of(operand(operation, 0)));
}

const Node *tflite_rank(Operation *operation)
{
    int rank = rank_of(operand(operation, 0));
    return integers_result(operation, INTS(rank), NO_INTS);
}

const Node *tflite_broadcast_args(Operation *operation)
{
    Nodes first = shape_operand(operation, 0);
    return sizes_result(operation, broadcast_shapes(operation->ctx, first, shape_operand(operation, 1)));
}

const Node *tflite_broadcast_to(Operation *operation)
{
    Nodes shape = shape_operand(operation, 1);
    return graph_broadcast_to(operation->ctx, operand_of_rank(operation, 0, 0, shape.count), shape);
}

const Node *tflite_fill(Operation *operation)
{
    Nodes shape = shape_operand(operation, 0);
    return graph_broadcast_to(operation->ctx, scalar_operand(operation, 1), shape);
}

const Node *tflite_zeros_like(Operation *operation)
{
    return graph_fill_like(operation->ctx, operand(operation, 0), 0);
}

const Node *tflite_range(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *start = scalar_operand(operation, 0);
    double numbers[3];
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        require_types(operation, dtype_of(scalar_operand(operation, i)) == dtype_of(start));
        numbers[i] = tensor_get_real(known_operand(operation, i), 0);
    }
    double count = (numbers[1] - numbers[0]) / numbers[2];
    if (dtype_of(start) == DTYPE_F32)
        count = (float)(numbers[1] - numbers[0]) / (float)numbers[2];
    if (!(count >= 0 && count <= INT32_MAX))
        fail(ctx, TENON_INVALID_INPUT, "the step does not lead from the start to the limit");
    const Node *steps = graph_iota(ctx, dtype_of(start), NODES(make_index(ctx, (int64_t)ceil(count))), 0);
    return graph_binary(ctx, OP_ADD, graph_binary(ctx, OP_MUL, steps, scalar_operand(operation, 2)), start);
}

const Node *tflite_one_hot(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *indices = operand(operation, 0);
    int axis = checked_axis(ctx, int_option(operation, 0), rank_of(indices) + 1);
    Ints depth = known_list_of(operation, 1, 1);
    check_within(operation, "the depth", depth, 0, INT32_MAX);
    indices = with_unit_axes(ctx, indices, INTS(axis));
    Nodes shape = nodes_replace(ctx, shape_of(indices), axis, make_index(ctx, depth.at[0]));
    const Node *is_hot = graph_binary(ctx, OP_EQ, indices, graph_iota(ctx, dtype_of(indices), shape, axis));
    const Node *hot = scalar_operand(operation, 2);
    return select_where(ctx, is_hot, hot, scalar_operand(operation, 3));
}
