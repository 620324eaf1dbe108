/* Softmax along the last axis. */
#include <math.h>

#include "read/tflite/fixed_point.h"
#include "read/tflite/quantization.h"
#include "read/tflite/table.h"

/* The integer bits of a scaled difference from the row's maximum, and of the sum of the exponentials. */
enum { DIFFERENCE_BITS = 5, SUM_BITS = 12, SUM_FRACTION_BITS = 31 - SUM_BITS };

static Ints last_axis(Context *ctx, const Node *x)
{
    return ints_range(ctx, rank_of(x) - 1, rank_of(x));
}

/* One value for each row of x, at each of the row's elements. */
static const Node *along_rows(Context *ctx, const Node *per_row, const Node *x)
{
    return graph_broadcast(ctx, per_row, shape_of(x), ints_range(ctx, 0, rank_of(x) - 1));
}

static const Node *row_maximum(Context *ctx, const Node *x)
{
    return along_rows(ctx, graph_reduce(ctx, OP_MAX, x, last_axis(ctx, x)), x);
}

static const Node *row_sums(Context *ctx, const Node *x)
{
    return graph_reduce(ctx, OP_ADD, x, last_axis(ctx, x));
}

static const Node *float_softmax(Context *ctx, const Node *x, float beta)
{
    const Node *shifted = make_binary(ctx, OP_SUB, x, row_maximum(ctx, x));
    const Node *exps = make_unary(ctx, OP_EXP, beta == 1 ? shifted : with_number(ctx, OP_MUL, shifted, beta));
    return make_binary(ctx, OP_DIV, exps, along_rows(ctx, row_sums(ctx, exps), x));
}

/* In Q0, for each distance below the row's maximum. One too far to be scaled without overflow counts for nothing. */
static const Node *exp_table(Context *ctx, double scale)
{
    FixedScale fixed = fixed_scale(fmin(ldexp(scale, 31 - DIFFERENCE_BITS), INT32_MAX));
    double farthest = floor(ldexp((1 << DIFFERENCE_BITS) - 1, 31 - DIFFERENCE_BITS - fixed.exponent));
    const Node *distance = make_convert(ctx, all_bytes(ctx, DTYPE_U8), DTYPE_I32);
    const Node *scaled = graph_rescale(ctx, make_unary(ctx, OP_NEG, distance), &fixed, 1, "distance");
    const Node *is_near = with_number(ctx, OP_LE, distance, fmin(farthest, UINT8_MAX));
    return select_where(ctx, is_near, fixed_exp(ctx, scaled, DIFFERENCE_BITS), graph_fill_like(ctx, distance, 0));
}

/* The largest element adds 1 to the sum and no other adds more, so the row's length bounds the sum's leading bit. */
static int highest_sum_bit(Context *ctx, const Node *x, int fraction_bits)
{
    return (int)min_int(fraction_bits + ilogb((double)max_int(size_along(ctx, x, -1), 1)), 30);
}

static const Node *byte_softmax(Operation *operation, const Node *x, double scale)
{
    Context *ctx = operation->ctx;
    DType dtype = result_dtype(operation);
    const Node *distance = make_binary(ctx, OP_SUB, row_maximum(ctx, x), x);
    const Node *exps = look_up_byte(operation, exp_table(ctx, scale), "exps", distance);
    const Node *halves = with_number(ctx, OP_SHR, exps, SUM_BITS - 1);
    const Node *sums = row_sums(ctx, with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, halves, 1), 1));

    int highest_bit = highest_sum_bit(ctx, x, SUM_FRACTION_BITS);
    const Node *bits = bits_above(ctx, sums, SUM_FRACTION_BITS, highest_bit);
    const Node *headroom = make_binary(ctx, OP_SUB, graph_fill_like(ctx, bits, SUM_BITS - 1), bits);
    const Node *reciprocal = saturating_double(ctx, fixed_reciprocal(ctx, make_binary(ctx, OP_SHL, sums, headroom)));

    int least_shift = 31 - 8 * dtype_bytes(dtype);
    const Node *shift = with_number(ctx, OP_ADD, bits, least_shift);
    if (least_shift + highest_bit - SUM_FRACTION_BITS > 31) { /* Every share of so large a sum rounds to 0. */
        reciprocal = select_where(ctx, with_number(ctx, OP_GT, shift, 31), graph_fill_like(ctx, sums, 0), reciprocal);
        shift = with_number(ctx, OP_MIN, shift, 31);
    }
    const Node *shares = make_op(ctx, OP_REQUANTIZE,
                                 NODES(exps, along_rows(ctx, node_name(reciprocal, "reciprocal"), x),
                                       along_rows(ctx, node_name(shift, "shift"), x)));
    shares = with_number(ctx, OP_ADD, shares, (double)dtype_lowest(dtype).integer);
    return make_convert(ctx, with_number(ctx, OP_MIN, shares, (double)dtype_highest(dtype).integer), dtype);
}

/* The kernels write shares of a fixed size, whatever the model says. */
static void require_result_scale(const Operation *operation, int steps, int32_t zero_point)
{
    Quantization output = result_quantization(operation);
    if (fabs((double)output.scale * steps - 1) > 0.001 || output.zero_point != zero_point)
        fail(operation->ctx, TENON_INVALID_INPUT, "the output must have the scale 1/%d and the zero point %d", steps,
             (int)zero_point);
}

const Node *tflite_softmax(Operation *operation)
{
    enum { BETA };
    const Node *x = operand_of_rank(operation, 0, 1, MAX_RANK);
    float beta = flat_float(operation->options, BETA);
    DType output = result_dtype(operation);
    if (dtype_of(x) == DTYPE_F32)
        return float_softmax(operation->ctx, x, beta);
    if (!(beta > 0) || !isfinite(beta))
        fail(operation->ctx, TENON_INVALID_INPUT, "beta must be a positive number");
    require_types(operation, dtype_of(x) == DTYPE_I8 && (output == DTYPE_I8 || output == DTYPE_I16));
    require_result_scale(operation, 1 << 8 * dtype_bytes(output), (int32_t)dtype_lowest(output).integer);
    return byte_softmax(operation, x, (double)beta * operand_quantization(operation, 0).scale);
}
