#include "read/tflite/fixed_point.h"

#include <math.h>

enum { FRACTION_BITS = 31, NEWTON_STEPS = 3 };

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

const Node *rounded_quotient(Context *ctx, const Node *a, const Node *b)
{
    const Node *half = with_number(ctx, OP_DIV, b, 2);
    const Node *nudge = select_where(ctx, with_number(ctx, OP_LT, a, 0), make_unary(ctx, OP_NEG, half), half);
    return make_binary(ctx, OP_DIV, make_binary(ctx, OP_ADD, a, nudge), b);
}

/* Halving last keeps the rounding from overflowing. */
const Node *rounded_shift(Context *ctx, const Node *x, int places)
{
    if (places == 0)
        return x;
    const Node *size = make_convert(ctx, make_unary(ctx, OP_ABS, x), DTYPE_U32);
    size = with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, size, ldexp(1, places - 1)), places);
    size = make_convert(ctx, size, DTYPE_I32);
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), make_unary(ctx, OP_NEG, size), size);
}

const Node *bits_above(Context *ctx, const Node *x, int least, int most)
{
    const Node *count = NULL;
    for (int bit = least + 1; bit <= most; bit++) {
        const Node *reaches = make_convert(ctx, with_number(ctx, OP_GE, x, ldexp(1, bit)), DTYPE_I32);
        count = count ? make_binary(ctx, OP_ADD, count, reaches) : reaches;
    }
    return count ? count : graph_fill_like(ctx, x, 0);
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

/* Newton's method, from the best straight line. */
const Node *fixed_reciprocal(Context *ctx, const Node *x)
{
    const Node *slope = graph_fill_like(ctx, x, in_format(-32.0 / 17, 2));
    const Node *y = with_number(ctx, OP_ADD, fixed_product(ctx, slope, x), in_format(48.0 / 17, 2));
    const Node *one = graph_fill_like(ctx, x, in_format(1, 2));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        const Node *error = make_binary(ctx, OP_SUB, one, fixed_product(ctx, y, x));
        y = make_binary(ctx, OP_ADD, y, with_number(ctx, OP_MUL, fixed_product(ctx, error, y), 4));
    }
    return y;
}

const Node *saturating_double(Context *ctx, const Node *x)
{
    const Node *doubled = with_number(ctx, OP_MUL, make_convert(ctx, x, DTYPE_U32), 2);
    return make_convert(ctx, with_number(ctx, OP_MIN, doubled, INT32_MAX), DTYPE_I32);
}
