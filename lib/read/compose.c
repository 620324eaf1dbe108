#include "read/compose.h"

#include <inttypes.h>
#include <math.h>

#include "ir/arith.h"
#include "support/number.h"

const Node *with_number(Context *ctx, Op op, const Node *x, double number)
{
    return make_binary(ctx, op, x, graph_fill_like(ctx, x, number));
}

const Node *real_filling(Context *ctx, DType dtype, double value)
{
    if (dtype_is_float(dtype) || value == 0)
        return graph_scalar(ctx, dtype, value);
    return make_convert(ctx, real_filling(ctx, DTYPE_F32, value), dtype);
}

const Node *select_where(Context *ctx, const Node *condition, const Node *if_true, const Node *if_false)
{
    return graph_elementwise(ctx, OP_SELECT, NODES(condition, if_true, if_false));
}

const Node *combine_from_axis(Context *ctx, Op op, const Node *x, const Node *small, int first_axis)
{
    Ints axes = ints_range(ctx, first_axis, first_axis + rank_of(small));
    bool fits = first_axis >= 0 && first_axis + rank_of(small) <= rank_of(x);
    for (int i = 0; fits && i < axes.count; i++) {
        const Node *size = shape_of(small).at[i], *target = shape_of(x).at[axes.at[i]];
        fits = is_int(size, 1) || index_equal(ctx, size, target) || fixed_size(ctx, size) == fixed_size(ctx, target);
    }
    if (!fits)
        fail(ctx, TENON_INVALID_INPUT, "%s cannot be broadcast to %s", type_text(ctx, small->type),
             type_text(ctx, x->type));
    return make_binary(ctx, op, x, graph_broadcast(ctx, small, shape_of(x), axes));
}

const Node *combine_with_reduced(Context *ctx, Op op, const Node *x, const Node *reduced, Ints axes)
{
    return make_binary(ctx, op, x, graph_broadcast(ctx, reduced, shape_of(x), other_axes(ctx, axes, rank_of(x))));
}

const Node *with_unit_axes(Context *ctx, const Node *x, Ints axes)
{
    NodeVector shape = {0};
    for (int axis = 0, kept = 0; axis < rank_of(x) + axes.count; axis++)
        PUSH(ctx, shape, ints_find(axes, axis) >= 0 ? make_index(ctx, 1) : shape_of(x).at[kept++]);
    return graph_reshape(ctx, x, AS_NODES(shape));
}

const Node *mean_over(Context *ctx, const Node *x, Ints axes)
{
    const Node *count = shape_product(ctx, nodes_pick(ctx, shape_of(x), axes));
    const Node *sum = graph_reduce(ctx, OP_ADD, x, axes);
    if (!is_literal(count))
        return graph_binary(ctx, OP_DIV, sum, make_convert(ctx, count, dtype_of(x)));
    return is_int(count, 1) ? sum : with_number(ctx, OP_DIV, sum, (double)count->value.integer);
}

const Node *power_of(Context *ctx, const Node *x, double exponent)
{
    if (exponent == 1)
        return x;
    if (exponent == 0.5)
        return make_unary(ctx, OP_SQRT, x);
    if (exponent == 2 || exponent == 4) {
        const Node *root = power_of(ctx, x, exponent / 2);
        return make_binary(ctx, OP_MUL, root, root);
    }
    if (exponent == 3)
        return make_binary(ctx, OP_MUL, power_of(ctx, x, 2), x);
    if (exponent == -1)
        return make_binary(ctx, OP_DIV, graph_fill_like(ctx, x, 1), x);
    return with_number(ctx, OP_POW, x, exponent);
}

const Node *absolute_power(Context *ctx, const Node *x, double exponent)
{
    return power_of(ctx, exponent == 2 ? x : make_unary(ctx, OP_ABS, x), exponent);
}

const Node *sigmoid(Context *ctx, const Node *x)
{
    return power_of(ctx, with_number(ctx, OP_ADD, make_unary(ctx, OP_EXP, make_unary(ctx, OP_NEG, x)), 1), -1);
}

const Node *gelu_of(Context *ctx, const Node *x, bool uses_tanh)
{
    const Node *curve;
    if (uses_tanh) {
        const Node *cubic = make_binary(ctx, OP_ADD, x, with_number(ctx, OP_MUL, power_of(ctx, x, 3), 0.044715));
        curve = make_unary(ctx, OP_TANH, with_number(ctx, OP_MUL, cubic, sqrt(M_2_PI)));
    } else {
        curve = make_unary(ctx, OP_ERF, with_number(ctx, OP_MUL, x, M_SQRT1_2));
    }
    return make_binary(ctx, OP_MUL, with_number(ctx, OP_MUL, x, 0.5), with_number(ctx, OP_ADD, curve, 1));
}

const Node *clamped(Context *ctx, const Node *x, double least, double most)
{
    return with_number(ctx, OP_MIN, with_number(ctx, OP_MAX, x, least), most);
}

const Node *replace_negatives(Context *ctx, const Node *x, const Node *if_negative)
{
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), if_negative, x);
}

const Node *best_position(Context *ctx, const Node *x, const Node *best, const Node *positions, Ints axes, Op choose)
{
    const Node *is_best = combine_with_reduced(ctx, OP_EQ, x, best, axes);
    if (dtype_is_float(dtype_of(x)))
        is_best = make_binary(ctx, OP_OR, is_best, make_binary(ctx, OP_NE, x, x));
    const Node *never_chosen = make_literal(ctx, dtype_of(positions), combiner_identity(choose, dtype_of(positions)));
    return graph_reduce(ctx, choose, select_where(ctx, is_best, positions, never_chosen), axes);
}

const Node *count_from_end(Context *ctx, const Node *indices, int64_t size)
{
    const Node *is_negative = with_number(ctx, OP_LT, indices, 0);
    return select_where(ctx, is_negative, with_number(ctx, OP_ADD, indices, (double)size), indices);
}

const Node *merge_axes(Context *ctx, const Node *x, int begin, int end)
{
    const Node *merged = shape_product(ctx, nodes_pick(ctx, shape_of(x), ints_range(ctx, begin, end)));
    Nodes leading = nodes_join(ctx, (Nodes){shape_of(x).at, begin}, NODES(merged));
    return graph_reshape(ctx, x, nodes_join(ctx, leading, nodes_from(shape_of(x), end)));
}

const Node *reshape_to(Context *ctx, const Node *x, Ints shape)
{
    return graph_reshape(ctx, x, shape_from_ints(ctx, shape));
}

const Node *slice_along(Context *ctx, const Node *x, int axis, int64_t start, int64_t stride, int64_t count)
{
    Ints starts = ints_replace(ctx, ints_repeat(ctx, 0, rank_of(x)), axis, count > 0 ? start : 0);
    Ints strides = ints_replace(ctx, ints_repeat(ctx, 1, rank_of(x)), axis, count > 1 ? stride : 1);
    return graph_slice(ctx, x, starts, strides, nodes_replace(ctx, shape_of(x), axis, make_index(ctx, count)));
}

const Node *without_axis(Context *ctx, const Node *x, int axis)
{
    return graph_reshape(ctx, x, nodes_pick(ctx, shape_of(x), other_axes(ctx, INTS(axis), rank_of(x))));
}

const Node *element_along(Context *ctx, const Node *x, int axis, int64_t position)
{
    return without_axis(ctx, slice_along(ctx, x, axis, position, 1, 1), axis);
}

const Node *pad_along(Context *ctx, const Node *x, const Node *filling, int axis, int64_t low, int64_t high)
{
    Ints none = ints_repeat(ctx, 0, rank_of(x));
    return graph_pad(ctx, x, filling, ints_replace(ctx, none, axis, max_int(low, 0)),
                     ints_replace(ctx, none, axis, max_int(high, 0)));
}

const Node *pad_with_zeros(Context *ctx, const Node *x, int axis, int64_t amount)
{
    return pad_along(ctx, x, graph_scalar(ctx, dtype_of(x), 0), axis, 0, amount);
}

const Node *swap_last_axes(Context *ctx, const Node *x)
{
    int rank = rank_of(x);
    if (rank < 2)
        return x;
    return graph_transpose(ctx, x, ints_concat(ctx, ints_range(ctx, 0, rank - 2), INTS(rank - 1, rank - 2)));
}

const Node *with_batch(Context *ctx, const Node *x, Nodes batch, int kept)
{
    return graph_broadcast_to(ctx, x, nodes_join(ctx, batch, nodes_from(shape_of(x), rank_of(x) - kept)));
}

const Node *take_along(Context *ctx, const Node *x, int axis, Ints positions)
{
    bool narrow = fixed_size(ctx, shape_of(x).at[axis]) <= INT32_MAX;
    Tensor *indices = tensor_new(ctx, narrow ? DTYPE_I32 : DTYPE_I64, INTS(positions.count));
    for (int i = 0; i < positions.count; i++)
        tensor_set(indices, i, (Scalar){.integer = positions.at[i]});
    return graph_gather(ctx, x, graph_constant(ctx, indices, "positions"), axis);
}

void check_table_size(Context *ctx, int64_t count)
{
    if (count > MAX_TABLE_ENTRIES)
        fail(ctx, TENON_UNSUPPORTED,
             "an axis this long is not supported: its table of positions would pass 2^24 entries");
}

const Node *repeat_axes(Context *ctx, const Node *x, Ints counts, Repetition repetition)
{
    NodeVector spread = {0}, result = {0};
    IntVector axes = {0};
    for (int axis = 0; axis < counts.count; axis++) {
        const Node *size = shape_of(x).at[axis], *count = make_index(ctx, counts.at[axis]);
        if (counts.at[axis] != 1 && repetition == REPEAT_WHOLE_AXIS)
            PUSH(ctx, spread, count);
        PUSH(ctx, axes, spread.count);
        PUSH(ctx, spread, size);
        if (counts.at[axis] != 1 && repetition == REPEAT_EACH_ELEMENT)
            PUSH(ctx, spread, count);
    }
    const Node *repeated = graph_broadcast(ctx, x, AS_NODES(spread), AS_INTS(axes));
    for (int axis = 0; axis < counts.count; axis++)
        PUSH(ctx, result, index_affine(ctx, shape_of(x).at[axis], counts.at[axis], 0));
    return graph_reshape(ctx, repeated, AS_NODES(result));
}

int checked_axis(Context *ctx, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        fail(ctx, TENON_INVALID_INPUT, "there is no axis %" PRId64 " in a tensor of rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

Ints ints_replace(Context *ctx, Ints list, int position, int64_t value)
{
    int64_t *items = arena_copy(ctx, list.at, (size_t)list.count, sizeof *list.at);
    items[position] = value;
    return (Ints){items, list.count};
}

Ints ints_concat(Context *ctx, Ints a, Ints b)
{
    IntVector items = {0};
    for (int i = 0; i < a.count + b.count; i++)
        PUSH(ctx, items, i < a.count ? a.at[i] : b.at[i - a.count]);
    return AS_INTS(items);
}
