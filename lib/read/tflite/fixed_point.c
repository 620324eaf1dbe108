#include "read/tflite/fixed_point.h"

#include <math.h>

enum { FRACTION_BITS = 31, ROOT_STEPS = 5 };

static double in_format(double real, int integer_bits)
{
    return round(ldexp(real, FRACTION_BITS - integer_bits));
}

const Node *fixed_product(Context *ctx, const Node *a, const Node *b)
{
    return graph_elementwise(ctx, OP_REQUANTIZE, NODES(a, b, make_number(ctx, DTYPE_I32, 0)));
}

static const Node *times_real(Context *ctx, const Node *x, double real)
{
    return fixed_product(ctx, x, graph_fill_like(ctx, x, in_format(real, 0)));
}

const Node *rounded_quotient(Context *ctx, const Node *a, int64_t divisor)
{
    const Node *half = graph_fill_like(ctx, a, (double)(divisor >> 1));
    const Node *nudge = select_where(ctx, with_number(ctx, OP_LT, a, 0), make_unary(ctx, OP_NEG, half), half);
    return with_number(ctx, OP_DIV, make_binary(ctx, OP_ADD, a, nudge), (double)divisor);
}

/* The size is unsigned, so that rounding it cannot overflow. */
const Node *rounded_shift(Context *ctx, const Node *x, int places)
{
    if (places == 0)
        return x;
    const Node *size = make_convert(ctx, make_unary(ctx, OP_ABS, x), DTYPE_U32);
    size = with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, size, ldexp(1, places - 1)), places);
    size = make_convert(ctx, size, DTYPE_I32);
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), make_unary(ctx, OP_NEG, size), size);
}

const Node *bits_above(Context *ctx, const Node *x, int least)
{
    const Node *place = make_unary(ctx, OP_HIGHEST_BIT, x);
    return least == 0 ? place : with_number(ctx, OP_SUB, with_number(ctx, OP_MAX, place, least), least);
}

/* For x in Q0 from -1/4 to 0: Taylor's series around -1/8, up to the fourth power. */
static const Node *exp_of_fraction(Context *ctx, const Node *x)
{
    const Node *d = with_number(ctx, OP_ADD, x, in_format(0.125, 0));
    const Node *size = make_unary(ctx, OP_ABS, d);
    const Node *square = fixed_product(ctx, size, size);
    const Node *cube = fixed_product(ctx, d, square);
    const Node *tail = make_binary(ctx, OP_ADD, rounded_shift(ctx, fixed_product(ctx, square, square), 2), cube);
    tail = rounded_shift(ctx, make_binary(ctx, OP_ADD, times_real(ctx, tail, 1.0 / 3), square), 1);
    const Node *change = times_real(ctx, make_binary(ctx, OP_ADD, d, tail), exp(-0.125));
    return with_number(ctx, OP_ADD, change, in_format(exp(-0.125), 0));
}

/* x is a fraction of a quarter less some quarters, and each set bit of their number contributes a factor. */
const Node *fixed_exp(Context *ctx, const Node *x, int integer_bits)
{
    enum { LARGEST_POWER = 4 };
    double quarter = in_format(0.25, integer_bits);
    const Node *fraction = with_number(ctx, OP_SUB, with_number(ctx, OP_AND, x, quarter - 1), quarter);
    const Node *quarters = make_binary(ctx, OP_SUB, fraction, x);
    const Node *y = exp_of_fraction(ctx, with_number(ctx, OP_MUL, fraction, ldexp(1, integer_bits)));
    for (int power = -2; power < integer_bits && power <= LARGEST_POWER; power++) {
        const Node *bit = with_number(ctx, OP_AND, quarters, in_format(ldexp(1, power), integer_bits));
        y = select_where(ctx, with_number(ctx, OP_NE, bit, 0), times_real(ctx, y, exp(-ldexp(1, power))), y);
    }
    return select_where(ctx, with_number(ctx, OP_EQ, x, 0), graph_fill_like(ctx, x, INT32_MAX), y);
}

/* x * 2^places, or the largest i32 if that is less. */
static const Node *saturating_shift(Context *ctx, const Node *x, int places)
{
    const Node *overflows = with_number(ctx, OP_GT, x, INT32_MAX >> places);
    return select_where(ctx, overflows, graph_fill_like(ctx, x, INT32_MAX), with_number(ctx, OP_MUL, x, 1 << places));
}

static const Node *from_number(Context *ctx, double number, Op op, const Node *x)
{
    return make_binary(ctx, op, graph_fill_like(ctx, x, number), x);
}

const Node *fixed_reciprocal(Context *ctx, const Node *half)
{
    return saturating_shift(ctx, make_unary(ctx, OP_FIXED_RECIPROCAL, half), 1);
}

const Node *fixed_complement_ratio(Context *ctx, const Node *half)
{
    return saturating_shift(ctx, with_number(ctx, OP_SUB, make_unary(ctx, OP_FIXED_RECIPROCAL, half), in_format(1, 2)),
                            2);
}

const Node *fixed_half_of_successor(Context *ctx, const Node *x)
{
    return with_number(ctx, OP_ADD, with_number(ctx, OP_SHR, x, 1), in_format(0.5, 0));
}

/* log(r * 2^(1/4)) in Q6, for r in Q0 from sqrt(1/2) to 1: a ratio of polynomials. */
static const Node *log_of_fraction(Context *ctx, const Node *r)
{
    double root = sqrt(sqrt(2)), center = in_format(1 / root, 0);
    const Node *q = with_number(ctx, OP_MUL, with_number(ctx, OP_SUB, r, center), 2);
    const Node *mean = with_number(ctx, OP_SHR, with_number(ctx, OP_SUB, r, center - 1), 1);
    mean = with_number(ctx, OP_ADD, mean, center);
    const Node *size = make_unary(ctx, OP_ABS, q), *square = fixed_product(ctx, size, size);
    const Node *cubic = times_real(ctx, fixed_product(ctx, q, square), 11.0 / 240 * root);
    const Node *above = make_binary(ctx, OP_ADD, fixed_product(ctx, q, r), cubic);
    const Node *inner = with_number(ctx, OP_ADD, q, in_format(2 / root - root, 0));
    inner = make_binary(ctx, OP_ADD, inner, times_real(ctx, square, root / 20));
    const Node *below = make_binary(ctx, OP_ADD, fixed_product(ctx, inner, mean), times_real(ctx, q, root / 4));
    return fixed_product(ctx, rounded_shift(ctx, above, 6), fixed_reciprocal(ctx, fixed_half_of_successor(ctx, below)));
}

/* x is a power of sqrt(2) times a fraction. The power is either whole or half, and both are tried. */
const Node *fixed_log(Context *ctx, const Node *x)
{
    enum { UNIT_BIT = 19, TOP_BIT = 30 };
    const Node *whole = bits_above(ctx, x, UNIT_BIT);
    const Node *normal = make_binary(ctx, OP_SHL, x, from_number(ctx, TOP_BIT - UNIT_BIT, OP_SUB, whole));
    const Node *first = saturating_shift(ctx, times_real(ctx, normal, M_SQRT1_2), 1);

    const Node *half = bits_above(ctx, times_real(ctx, x, M_SQRT1_2), UNIT_BIT - 1);
    const Node *is_smaller = make_binary(ctx, OP_GT, half, whole);
    const Node *fraction = select_where(ctx, is_smaller, make_binary(ctx, OP_MIN, first, normal), first);
    const Node *power = with_number(ctx, OP_MUL, whole, in_format(1, 6));
    const Node *rest = select_where(ctx, is_smaller, graph_fill_like(ctx, x, in_format(0.75, 6)),
                                    graph_fill_like(ctx, x, in_format(0.25, 6)));
    const Node *of_power = times_real(ctx, make_binary(ctx, OP_ADD, power, rest), M_LN2);
    return with_number(ctx, OP_MUL, make_binary(ctx, OP_ADD, of_power, log_of_fraction(ctx, fraction)), 2);
}

/* 1 / sqrt(2 * x) in Q3, for x in Q3 from 1/4 to 1: Newton's method, from 1. */
static const Node *newton_inverse_root(Context *ctx, const Node *x)
{
    const Node *half = with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, x, 1), 1);
    const Node *y = graph_fill_like(ctx, x, in_format(1, 3));
    for (int step = 0; step < ROOT_STEPS; step++) {
        const Node *cube = saturating_shift(ctx, fixed_product(ctx, fixed_product(ctx, y, y), y), 6);
        const Node *grown = fixed_product(ctx, y, graph_fill_like(ctx, x, in_format(1.5, 3)));
        y = with_number(ctx, OP_MUL, make_binary(ctx, OP_SUB, grown, fixed_product(ctx, cube, half)), 8);
    }
    return times_real(ctx, y, M_SQRT1_2);
}

/* x is first moved by pairs of bits, until its leading bit is number 27 or 28. */
FixedFactors fixed_inverse_root(Context *ctx, const Node *x)
{
    enum { NORMAL_PAIRS = 14, NORMAL_SHIFT = 11 };
    const Node *pairs = with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, bits_above(ctx, x, 0), 1), 1);
    const Node *places = with_number(ctx, OP_MUL, from_number(ctx, NORMAL_PAIRS, OP_SUB, pairs), 2);
    const Node *normal = select_where(ctx, with_number(ctx, OP_LT, places, 0), with_number(ctx, OP_SHR, x, 2),
                                      make_binary(ctx, OP_SHL, x, places));
    const Node *root = newton_inverse_root(ctx, with_number(ctx, OP_SHR, normal, 1));
    const Node *shift = with_number(ctx, OP_SUB, pairs, NORMAL_PAIRS - NORMAL_SHIFT);
    root = make_binary(ctx, OP_SHL, root, with_number(ctx, OP_MAX, make_unary(ctx, OP_NEG, shift), 0));
    root = select_where(ctx, with_number(ctx, OP_LE, x, 1), graph_fill_like(ctx, x, INT32_MAX), root);
    return (FixedFactors){root, with_number(ctx, OP_MAX, shift, 0)};
}

const Node *fixed_apply(Context *ctx, const Node *x, FixedFactors factors)
{
    const Node *left = with_number(ctx, OP_MAX, make_unary(ctx, OP_NEG, factors.shift), 0);
    const Node *right = clamped(ctx, factors.shift, 0, FRACTION_BITS);
    const Node *vanishes = with_number(ctx, OP_GT, factors.shift, FRACTION_BITS);
    const Node *multiplier = select_where(ctx, vanishes, make_number(ctx, DTYPE_I32, 0), factors.multiplier);
    return graph_elementwise(ctx, OP_REQUANTIZE, NODES(graph_binary(ctx, OP_SHL, x, left), multiplier, right));
}
