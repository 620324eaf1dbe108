/* Operators that normalise each row, along the last axis: softmax, its logarithm, and the L2 norm. */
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

/* For each distance below the row's maximum. */
typedef struct Distances {
    FixedScale scale;
    const Node *scaled;  /* in Q5, and negative */
    const Node *is_near; /* One that is too far to be scaled without overflow counts for nothing. */
} Distances;

static Distances all_distances(Context *ctx, double scale)
{
    FixedScale fixed = fixed_scale(fmin(ldexp(scale, 31 - DIFFERENCE_BITS), INT32_MAX));
    double farthest = floor(ldexp((1 << DIFFERENCE_BITS) - 1, 31 - DIFFERENCE_BITS - fixed.exponent));
    const Node *distance = make_convert(ctx, all_bytes(ctx, DTYPE_U8), DTYPE_I32);
    return (Distances){fixed, graph_rescale(ctx, make_unary(ctx, OP_NEG, distance), &fixed, 1, "distance"),
                       with_number(ctx, OP_LE, distance, fmin(farthest, UINT8_MAX))};
}

/* In Q0. */
static const Node *exp_table(Context *ctx, Distances distances)
{
    return select_where(ctx, distances.is_near, fixed_exp(ctx, distances.scaled, DIFFERENCE_BITS),
                        make_number(ctx, DTYPE_I32, 0));
}

/* x / 2^places with ties upwards, in a way that cannot overflow. */
static const Node *shift_and_round(Context *ctx, const Node *x, const Node *places_less_one)
{
    return with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, graph_binary(ctx, OP_SHR, x, places_less_one), 1), 1);
}

static const Node *as_summand(Context *ctx, const Node *exps)
{
    return shift_and_round(ctx, exps, make_number(ctx, DTYPE_I32, SUM_BITS - 1));
}

/* The largest element adds 1 to the sum and no other adds more, so the row's length bounds the sum's leading bit. */
static int most_bits_above_one(Context *ctx, const Node *x)
{
    return (int)min_int(ilogb((double)max_int(size_along(ctx, x, -1), 1)), SUM_BITS - 1);
}

static const Node *byte_softmax(Operation *operation, const Node *x, double scale)
{
    Context *ctx = operation->ctx;
    DType dtype = result_dtype(operation);
    Origin *explained = arena_copy(ctx, ctx->origin, 1, sizeof *explained);
    explained->method =
        "The table has e^-d with 31 bits after the point, for each distance d below the maximum. The sum "
        "keeps 19 of them, rounded, and is moved up to bit 30 for its reciprocal. The shift undoes "
        "that move, and leaves each share in the output's steps.";
    ctx->origin = explained;
    const Node *distance = make_binary(ctx, OP_SUB, row_maximum(ctx, x), x);
    const Node *exps = look_up_byte(operation, exp_table(ctx, all_distances(ctx, scale)), "exps", distance);
    const Node *sums = row_sums(ctx, as_summand(ctx, exps));

    const Node *top_bit = make_unary(ctx, OP_HIGHEST_BIT, sums);
    if (most_bits_above_one(ctx, x) == SUM_BITS - 1) /* So long a row may wrap the sum. */
        top_bit = with_number(ctx, OP_MAX, top_bit, SUM_FRACTION_BITS);
    const Node *headroom = make_binary(ctx, OP_SUB, graph_fill_like(ctx, top_bit, 30), top_bit);
    const Node *reciprocal = fixed_reciprocal(ctx, make_binary(ctx, OP_SHL, sums, headroom));

    int least_shift = 31 - 8 * dtype_bytes(dtype);
    const Node *shift = with_number(ctx, OP_ADD, top_bit, least_shift - SUM_FRACTION_BITS);
    if (least_shift + most_bits_above_one(ctx, x) > 31) { /* Every share of so large a sum rounds to 0. */
        reciprocal = select_where(ctx, with_number(ctx, OP_GT, shift, 31), graph_fill_like(ctx, sums, 0), reciprocal);
        shift = with_number(ctx, OP_MIN, shift, 31);
    }
    const Node *shares = make_op(ctx, OP_REQUANTIZE,
                                 NODES(exps, along_rows(ctx, node_name(reciprocal, "reciprocal"), x),
                                       along_rows(ctx, node_name(shift, "shift"), x)));
    shares = with_number(ctx, OP_ADD, shares, (double)dtype_lowest(dtype).integer);
    return make_convert(ctx, with_number(ctx, OP_MIN, shares, (double)dtype_highest(dtype).integer), dtype);
}

static float reciprocal_of_successor(float x)
{
    return 1 / (1 + x);
}

/* Exponentials from -10 to 0, and reciprocals from 1 to 2, are interpolated in tables with results in Q0.15. */
static const Node *short_softmax(Operation *operation, const Node *x, double scale)
{
    enum { UNIT_BIT = 15, FARTHEST = 10 };
    Context *ctx = operation->ctx;
    Quantization fraction = {DTYPE_I16, 2.0f / UINT16_MAX, 0};
    Curve exp_curve = {expf, {DTYPE_I16, (float)FARTHEST / UINT16_MAX, INT16_MAX}, fraction};
    Curve reciprocal_curve = {reciprocal_of_successor, {DTYPE_I16, 1.0f / UINT16_MAX, INT16_MIN}, fraction};

    const Node *wide = make_convert(ctx, x, DTYPE_I32);
    const Node *below = make_binary(ctx, OP_SUB, wide, make_convert(ctx, row_maximum(ctx, x), DTYPE_I32));
    below = with_number(ctx, OP_ADD, rescaled(operation, below, scale / ((double)FARTHEST / UINT16_MAX), "input"),
                        INT16_MAX);
    const Node *exps = look_up_curve(operation, exp_curve, "exps", graph_saturate(ctx, below, DTYPE_I16));
    exps = make_convert(ctx, exps, DTYPE_I32);
    const Node *sums = row_sums(ctx, exps);

    const Node *bits = bits_above(ctx, sums, UNIT_BIT - 1);
    const Node *headroom = make_binary(ctx, OP_SUB, graph_fill_like(ctx, bits, 31 - UNIT_BIT), bits);
    const Node *normal =
        shift_and_round(ctx, make_binary(ctx, OP_SHL, sums, headroom), make_number(ctx, DTYPE_I32, 13));
    normal = graph_saturate(ctx, with_number(ctx, OP_SUB, normal, 3 << UNIT_BIT), DTYPE_I16);
    const Node *reciprocal =
        make_convert(ctx, look_up_curve(operation, reciprocal_curve, "reciprocals", normal), DTYPE_I32);
    const Node *shift = node_name(with_number(ctx, OP_ADD, bits, UNIT_BIT - 2), "shift");
    const Node *shares = make_binary(ctx, OP_MUL, exps, along_rows(ctx, node_name(reciprocal, "reciprocal"), x));
    return graph_saturate(ctx, shift_and_round(ctx, shares, along_rows(ctx, shift, x)), DTYPE_I16);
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
    require_types(operation, (dtype_of(x) == DTYPE_I8 && output == DTYPE_I8) ||
                                 ((dtype_of(x) == DTYPE_I8 || dtype_of(x) == DTYPE_I16) && output == DTYPE_I16));
    double scale = (double)beta * operand_quantization(operation, 0).scale;
    if (dtype_of(x) == DTYPE_I16) {
        require_result_scale(operation, -INT16_MIN, 0);
        return short_softmax(operation, x, scale);
    }
    require_result_scale(operation, 1 << 8 * dtype_bytes(output), (int32_t)dtype_lowest(output).integer);
    return byte_softmax(operation, x, scale);
}

/* The result has 4 bits after the point, so whatever would overflow Q5 is far below its range. */
static const Node *byte_log_softmax(Operation *operation, const Node *x)
{
    enum { RESULT_FRACTION_BITS = 4 };
    Context *ctx = operation->ctx;
    require_result_scale(operation, 1 << RESULT_FRACTION_BITS, INT8_MAX);
    Distances all = all_distances(ctx, operand_quantization(operation, 0).scale);
    const Node *distance = make_binary(ctx, OP_SUB, row_maximum(ctx, x), x);
    const Node *sums = row_sums(ctx, look_up_byte(operation, as_summand(ctx, exp_table(ctx, all)), "exps", distance));
    const Node *log_of_sum = node_name(fixed_log(ctx, sums), "log_of_sum");

    /* The reference gives up on a distance that it judges to overflow, which for a large scale may even be 0. */
    double inverse = ldexp(1.0 / all.scale.multiplier, 31 - all.scale.exponent);
    const Node *limit = rescaled(operation, with_number(ctx, OP_ADD, log_of_sum, INT32_MIN), inverse, "inverse");
    const Node *is_kept = make_binary(ctx, OP_GT, make_unary(ctx, OP_NEG, make_convert(ctx, distance, DTYPE_I32)),
                                      along_rows(ctx, node_name(limit, "limit"), x));

    const Node *far = make_number(ctx, DTYPE_I32, ldexp(-17, 31 - DIFFERENCE_BITS));
    const Node *table = select_where(ctx, all.is_near, graph_binary(ctx, OP_MAX, all.scaled, far), far);
    const Node *logs =
        make_binary(ctx, OP_SUB, look_up_byte(operation, table, "logs", distance), along_rows(ctx, log_of_sum, x));
    logs = with_number(ctx, OP_ADD, rounded_shift(ctx, logs, 31 - DIFFERENCE_BITS - RESULT_FRACTION_BITS), INT8_MAX);
    return graph_saturate(ctx, select_where(ctx, is_kept, logs, make_number(ctx, DTYPE_I32, INT8_MIN)), DTYPE_I8);
}

const Node *tflite_log_softmax(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, 0, 1, MAX_RANK);
    require_types(operation, dtype_of(x) == DTYPE_F32 || dtype_of(x) == DTYPE_I8);
    if (dtype_of(x) == DTYPE_I8)
        return byte_log_softmax(operation, x);
    const Node *shifted = make_binary(ctx, OP_SUB, x, row_maximum(ctx, x));
    const Node *sums = row_sums(ctx, make_unary(ctx, OP_EXP, shifted));
    return make_binary(ctx, OP_SUB, shifted, along_rows(ctx, make_unary(ctx, OP_LOG, sums), x));
}

/* The result has the scale 1/128. */
static const Node *byte_l2_normalization(Operation *operation)
{
    enum { RESULT_FRACTION_BITS = 7 };
    Context *ctx = operation->ctx;
    /* As a product of each row with itself, the squares are not stored. */
    const Node *stored = operand(operation, 0), *x = centered_operand(operation, 0);
    const Node *columns = centered_like(operation, 0, with_unit_axes(ctx, stored, INTS(rank_of(x))));
    FixedFactors factors = fixed_inverse_root(ctx, graph_dot(ctx, x, columns));
    factors.shift = with_number(ctx, OP_SUB, factors.shift, RESULT_FRACTION_BITS);
    return graph_saturate(ctx, fixed_apply(ctx, x, factors), DTYPE_I8);
}

const Node *tflite_l2_normalization(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, 0, 1, MAX_RANK);
    refuse_activation(operation, 0);
    require_types(operation, dtype_of(x) == DTYPE_F32 || dtype_of(x) == DTYPE_I8);
    if (dtype_of(x) == DTYPE_I8)
        return byte_l2_normalization(operation);
    const Node *norms = make_unary(ctx, OP_SQRT, row_sums(ctx, make_binary(ctx, OP_MUL, x, x)));
    return make_binary(ctx, OP_DIV, x, along_rows(ctx, with_number(ctx, OP_MAX, norms, 1e-6f), x));
}
