/* Reductions along axes that the second input lists. */
#include <math.h>

#include "read/tflite/quantization.h"

enum { OPTION_KEEPS_AXES };

/* In order, and each once. */
static Ints reduced_axes(Operation *operation)
{
    Context *ctx = operation->ctx;
    int rank = rank_of(operand(operation, 0));
    Ints listed = known_list(operation, 1);
    IntVector axes = {0};
    for (int i = 0; i < listed.count && rank > 0; i++)
        PUSH(ctx, axes, checked_axis(ctx, listed.at[i], rank));
    return other_axes(ctx, other_axes(ctx, AS_INTS(axes), rank), rank);
}

static const Node *with_kept_axes(const Operation *operation, const Node *y, Ints axes)
{
    return flat_flag(operation->options, OPTION_KEEPS_AXES) ? with_unit_axes(operation->ctx, y, axes) : y;
}

/* Dividing by the count is part of the multiplier, which is rounded down for it. */
static FixedScale divided_scale(FixedScale scale, int64_t count)
{
    int places = (int)min_int(min_int(ilogb((double)count), 32), 31 + scale.exponent);
    return (FixedScale){(int32_t)(((int64_t)scale.multiplier << places) / count), scale.exponent - places};
}

static const Node *quantized_sum(Operation *operation, Ints axes, bool is_mean)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Quantization input = operand_quantization(operation, 0);
    int64_t count = shape_elements(ctx, fixed_shape(ctx, nodes_pick(ctx, shape_of(x), axes)));
    const Node *sums = graph_reduce(ctx, OP_ADD, make_convert(ctx, x, DTYPE_I32), axes);
    int32_t zeros = (int32_t)dtype_normalize(DTYPE_I32, (Scalar){.integer = input.zero_point * count}).integer;
    sums = graph_binary(ctx, OP_SUB, sums, graph_integer_constant(ctx, zeros, part_name(operation, "input_zeros")));

    FixedScale scale = checked_scale(ctx, (double)input.scale / result_quantization(operation).scale);
    if (is_mean && count > 0)
        scale = divided_scale(scale, count);
    return fixed_scaled_result(operation, sums, scale, ACTIVATION_NONE);
}

const Node *tflite_mean(Operation *operation)
{
    Ints axes = reduced_axes(operation);
    const Node *means = is_quantized_operand(operation, 0) ? quantized_sum(operation, axes, true)
                                                           : mean_over(operation->ctx, operand(operation, 0), axes);
    return with_kept_axes(operation, means, axes);
}

const Node *tflite_reduce(Operation *operation)
{
    Ints axes = reduced_axes(operation);
    bool is_quantized = is_quantized_operand(operation, 0);
    require_types(operation, !is_quantized || operation->op != OP_MUL);
    if (is_quantized && operation->op == OP_ADD)
        return with_kept_axes(operation, quantized_sum(operation, axes, false), axes);
    return with_kept_axes(operation, graph_reduce(operation->ctx, operation->op, operand(operation, 0), axes), axes);
}

static int only_axis(Operation *operation)
{
    return checked_axis(operation->ctx, known_list_of(operation, 1, 1).at[0], rank_of(operand(operation, 0)));
}

/* Of equal elements, the first. */
const Node *tflite_arg_best(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    int axis = only_axis(operation);
    DType dtype = result_dtype(operation);
    require_types(operation, dtype == DTYPE_I32 || dtype == DTYPE_I64);
    const Node *best = graph_reduce(ctx, operation->op, x, INTS(axis));
    const Node *positions = graph_iota(ctx, DTYPE_I32, shape_of(x), axis);
    return make_convert(ctx, best_position(ctx, x, best, positions, INTS(axis), OP_MIN), dtype);
}

/* A window as long as the axis, which ends at each element or just before it. */
static const Node *running_sums(const Operation *operation, const Node *x, int axis)
{
    enum { IS_EXCLUSIVE, IS_REVERSED };
    Context *ctx = operation->ctx;
    int skipped = flat_flag(operation->options, IS_EXCLUSIVE);
    bool is_reversed = flat_flag(operation->options, IS_REVERSED);
    int64_t size = size_along(ctx, x, axis);
    Ints ones = ints_repeat(ctx, 1, rank_of(x)), zeros = ints_repeat(ctx, 0, rank_of(x));
    Ints padding = ints_replace(ctx, zeros, axis, size - 1 + skipped);
    Window window = {ints_replace(ctx, ones, axis, size), ones, ones, is_reversed ? zeros : padding,
                     is_reversed ? padding : zeros};
    return slice_along(ctx, graph_window(ctx, OP_ADD, x, window), axis, is_reversed ? skipped : 0, 1, size);
}

const Node *tflite_cumsum(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    int axis = only_axis(operation);
    if (!is_quantized_operand(operation, 0))
        return running_sums(operation, x, axis);
    const Node *ones = graph_fill(ctx, make_number(ctx, DTYPE_I32, 1), NODES(shape_of(x).at[axis]));
    const Node *counts = graph_broadcast(ctx, running_sums(operation, ones, 0), shape_of(x), INTS(axis));
    return accumulated_result(operation, running_sums(operation, make_convert(ctx, x, DTYPE_I32), axis), counts);
}
