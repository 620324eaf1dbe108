/* Reductions, and the softmax family. */
#include "read/onnx/reduce.h"

#include <math.h>

/* The increasing axes of a Reduce operator. */
static Ints reduced_axes(Call *call)
{
    int rank = rank_of(required_input(call, 0));
    int axes_are_input_since = string_equal(call->node->op_type, "ReduceSum") ? 13 : 18;
    Ints axes = resolve_axes(call, moved_ints(call, "axes", 1, axes_are_input_since), rank);
    bool empty_means_none = call->opset >= axes_are_input_since && flag_attribute(call, "noop_with_empty_axes", false);
    if (axes.count == 0 && !empty_means_none)
        return ints_range(call->ctx, 0, rank);
    return ints_sorted(call->ctx, axes);
}

static const Node *apply_keepdims(Call *call, const Node *reduced, Ints axes)
{
    return flag_attribute(call, "keepdims", true) ? with_unit_axes(call->ctx, reduced, axes) : reduced;
}

static const Node *reduce_terms(Call *call, Op combiner, const Node *terms)
{
    Ints axes = reduced_axes(call);
    return apply_keepdims(call, graph_reduce(call->ctx, combiner, terms, axes), axes);
}

/* Roots and logarithms of integers are taken in double precision, and then truncated. */
static const Node *real_input(Call *call)
{
    const Node *x = required_input(call, 0);
    return dtype_is_float(dtype_of(x)) ? x : make_convert(call->ctx, x, DTYPE_F64);
}

static const Node *in_input_type(Call *call, const Node *result)
{
    return make_convert(call->ctx, result, dtype_of(required_input(call, 0)));
}

const Node *onnx_reduce(Call *call)
{
    const Node *x = required_input(call, 0);
    if (dtype_of(x) == DTYPE_BOOL && (call->op == OP_MAX || call->op == OP_MIN))
        return reduce_terms(call, call->op == OP_MAX ? OP_OR : OP_AND, x);
    return reduce_terms(call, call->op, x);
}

const Node *onnx_reduce_l1(Call *call)
{
    return reduce_terms(call, OP_ADD, make_unary(call->ctx, OP_ABS, required_input(call, 0)));
}

const Node *onnx_reduce_sum_square(Call *call)
{
    return reduce_terms(call, OP_ADD, power_of(call->ctx, required_input(call, 0), 2));
}

const Node *onnx_reduce_l2(Call *call)
{
    const Node *sum = reduce_terms(call, OP_ADD, power_of(call->ctx, real_input(call), 2));
    return in_input_type(call, make_unary(call->ctx, OP_SQRT, sum));
}

const Node *onnx_reduce_log_sum(Call *call)
{
    return in_input_type(call, make_unary(call->ctx, OP_LOG, reduce_terms(call, OP_ADD, real_input(call))));
}

const Node *onnx_reduce_log_sum_exp(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = real_input(call);
    Ints axes = reduced_axes(call);

    /* Shifting by the largest element prevents overflow, but an infinite shift would give NaN. */
    const Node *largest = graph_reduce(ctx, OP_MAX, x, axes);
    const Node *is_finite = with_number(ctx, OP_LT, make_unary(ctx, OP_ABS, largest), INFINITY);
    const Node *shift = select_where(ctx, is_finite, largest, graph_fill_like(ctx, largest, 0));
    const Node *terms = make_unary(ctx, OP_EXP, combine_with_reduced(ctx, OP_SUB, x, shift, axes));
    const Node *logarithm = make_unary(ctx, OP_LOG, graph_reduce(ctx, OP_ADD, terms, axes));
    return in_input_type(call, apply_keepdims(call, make_binary(ctx, OP_ADD, logarithm, shift), axes));
}

const Node *onnx_reduce_mean(Call *call)
{
    Ints axes = reduced_axes(call);
    return apply_keepdims(call, mean_over(call->ctx, required_input(call, 0), axes), axes);
}

/* The first or last position of the maximum or minimum along an axis. */
static const Node *extreme_position(Context *ctx, Op extreme, const Node *x, int axis, bool last)
{
    const Node *best = graph_reduce(ctx, extreme, x, INTS(axis));
    const Node *positions = graph_iota(ctx, DTYPE_I64, shape_of(x), axis);
    return best_position(ctx, x, best, positions, INTS(axis), last ? OP_MAX : OP_MIN);
}

const Node *onnx_arg_extreme(Call *call)
{
    const Node *x = required_input(call, 0);
    int axis = checked_axis(call->ctx, int_attribute(call, "axis", 0), rank_of(x));
    if (is_int(shape_of(x).at[axis], 0))
        fail(call->ctx, TENON_INVALID_INPUT, "axis %d is empty, so there is no position to give", axis);
    bool last = flag_attribute(call, "select_last_index", false);
    return apply_keepdims(call, extreme_position(call->ctx, call->op, x, axis, last), INTS(axis));
}

/* Before opset 13, the softmax family takes every axis from "axis" on as one. */
static Ints softmax_axes(Call *call)
{
    int rank = rank_of(float_input(call, 0));
    bool flattens = call->opset < 13;
    int axis = checked_axis(call->ctx, int_attribute(call, "axis", flattens ? 1 : -1), rank);
    return ints_range(call->ctx, axis, flattens ? rank : axis + 1);
}

static const Node *less_maximum(Context *ctx, const Node *x, Ints axes)
{
    return combine_with_reduced(ctx, OP_SUB, x, graph_reduce(ctx, OP_MAX, x, axes), axes);
}

const Node *softmax_over(Context *ctx, const Node *x, Ints axes)
{
    const Node *powers = make_unary(ctx, OP_EXP, less_maximum(ctx, x, axes));
    return combine_with_reduced(ctx, OP_DIV, powers, graph_reduce(ctx, OP_ADD, powers, axes), axes);
}

const Node *log_softmax_over(Context *ctx, const Node *x, Ints axes)
{
    const Node *shifted = less_maximum(ctx, x, axes);
    const Node *sum = graph_reduce(ctx, OP_ADD, make_unary(ctx, OP_EXP, shifted), axes);
    return combine_with_reduced(ctx, OP_SUB, shifted, make_unary(ctx, OP_LOG, sum), axes);
}

const Node *onnx_softmax(Call *call)
{
    return softmax_over(call->ctx, required_input(call, 0), softmax_axes(call));
}

const Node *onnx_log_softmax(Call *call)
{
    return log_softmax_over(call->ctx, required_input(call, 0), softmax_axes(call));
}

const Node *onnx_hardmax(Call *call)
{
    Context *ctx = call->ctx;
    Ints axes = softmax_axes(call);
    const Node *x = required_input(call, 0);
    int axis = (int)axes.at[0];
    const Node *rows = merge_axes(ctx, x, axis, axis + axes.count);
    const Node *best = extreme_position(ctx, OP_MAX, rows, axis, false);
    const Node *is_best =
        combine_with_reduced(ctx, OP_EQ, graph_iota(ctx, DTYPE_I64, shape_of(rows), axis), best, INTS(axis));
    return graph_reshape(ctx, make_convert(ctx, is_best, dtype_of(x)), shape_of(x));
}
