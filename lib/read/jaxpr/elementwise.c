/* Elementwise primitives. An operand may have rank 0, or axes of size 1. */
#include <math.h>

#include "read/jaxpr/site.h"

static const Node *negated_where(Context *ctx, const Node *condition, const Node *x)
{
    return select_where(ctx, condition, make_unary(ctx, OP_NEG, x), x);
}

static const Node *is_nan(Context *ctx, const Node *x)
{
    return make_binary(ctx, OP_NE, x, x);
}

static const Node *reciprocal(Context *ctx, const Node *x)
{
    return power_of(ctx, x, -1);
}

/* JAX also orders bools, and `mul` may ask for a wider result. */
const Node *jax_elementwise(const Site *site)
{
    Context *ctx = site->ctx;
    DType result = site->results.at[0]->dtype, working = dtype_of(site->operands.at[0]);
    if (working == DTYPE_BOOL && (site->op == OP_MAX || site->op == OP_MIN || op_has(site->op, TRAIT_COMPARES)))
        working = DTYPE_U8;
    else if (has_parameter(site, "out_dtype"))
        working = result;
    else
        return graph_elementwise(ctx, site->op, site->operands);
    NodeVector operands = {0};
    for (int i = 0; i < site->operands.count; i++)
        PUSH(ctx, operands, make_convert(ctx, site->operands.at[i], working));
    return make_convert(ctx, graph_elementwise(ctx, site->op, AS_NODES(operands)), result);
}

Nodes jax_identity(const Site *site)
{
    return site->operands;
}

const Node *jax_convert(const Site *site)
{
    const Node *x = site->operands.at[0];
    if (dtype_is_float(dtype_of(x)))
        x = as_declared(site->ctx, x, site->results.at[0]);
    return make_convert(site->ctx, x, site->results.at[0]->dtype);
}

const Node *jax_reduce_precision(const Site *site)
{
    static const struct {
        DType dtype;
        int exponent, mantissa;
    } formats[] = {{DTYPE_F16, 5, 10}, {DTYPE_BF16, 8, 7}, {DTYPE_F32, 8, 23}, {DTYPE_F64, 11, 52}};
    const Node *x = site->operands.at[0];
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (int_parameter(site, "exponent_bits") == formats[i].exponent &&
            int_parameter(site, "mantissa_bits") == formats[i].mantissa)
            return make_convert(site->ctx, make_convert(site->ctx, x, formats[i].dtype), dtype_of(x));
    fail(site->ctx, TENON_UNSUPPORTED, "this precision is not supported; use that of f16, bf16, f32 or f64");
}

const Node *jax_select(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *which = site->operands.at[0], *chosen = site->operands.at[1];
    for (int i = 2; i < site->operands.count; i++) {
        const Node *is_reached = dtype_of(which) == DTYPE_BOOL ? which : with_number(ctx, OP_GE, which, i - 1);
        chosen = select_where(ctx, is_reached, site->operands.at[i], chosen);
    }
    return chosen;
}

/* Unlike max and min, this gives x no share of the derivative where it equals the bound. */
static const Node *stop_at(Context *ctx, const Node *x, Op is_past, const Node *bound)
{
    const Node *stops = graph_binary(ctx, is_past, x, bound), *fixed = filling_of(bound);
    if (dtype_is_float(dtype_of(bound)) && !(fixed && is_literal(fixed) && !isnan(fixed->value.real)))
        stops = graph_binary(ctx, OP_OR, stops, is_nan(ctx, bound));
    return select_where(ctx, stops, bound, x);
}

const Node *clamp_between(Context *ctx, const Node *x, const Node *low, const Node *high)
{
    const Node *raised = stop_at(ctx, x, OP_LE, low);
    return high ? stop_at(ctx, raised, OP_GE, high) : raised;
}

const Node *jax_clamp(const Site *site)
{
    return clamp_between(site->ctx, site->operands.at[1], site->operands.at[0], site->operands.at[2]);
}

const Node *jax_sign(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *sign = make_unary(ctx, OP_STOP_GRADIENT, x); /* zeros and NaN stay */
    if (!dtype_is_unsigned(dtype_of(x)))
        sign = select_where(ctx, with_number(ctx, OP_LT, x, 0), graph_fill_like(ctx, x, -1), sign);
    return select_where(ctx, with_number(ctx, OP_GT, x, 0), graph_fill_like(ctx, x, 1), sign);
}

const Node *jax_round(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *even = make_unary(ctx, OP_RINT, x);
    if (parameter_is(site, "rounding_method", "1") || parameter_is(site, "rounding_method", "TO_NEAREST_EVEN"))
        return even;
    const Node *is_tie = with_number(ctx, OP_EQ, make_unary(ctx, OP_ABS, make_binary(ctx, OP_SUB, x, even)), 0.5);
    const Node *away =
        select_where(ctx, with_number(ctx, OP_LT, x, 0), make_unary(ctx, OP_FLOOR, x), make_unary(ctx, OP_CEIL, x));
    return select_where(ctx, is_tie, away, even);
}

const Node *jax_is_finite(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    const Node *highest = make_literal(ctx, dtype_of(x), dtype_highest(dtype_of(x)));
    return graph_binary(ctx, isinf(highest->value.real) ? OP_LT : OP_LE, make_unary(ctx, OP_ABS, x), highest);
}

const Node *sorts_before(Context *ctx, const Node *a, const Node *b)
{
    if (dtype_of(a) == DTYPE_BOOL)
        return graph_binary(ctx, OP_AND, make_unary(ctx, OP_NOT, a), b);
    const Node *is_less = graph_binary(ctx, OP_LT, a, b);
    if (!dtype_is_float(dtype_of(a)))
        return is_less;
    return graph_binary(ctx, OP_OR, is_less, graph_binary(ctx, OP_AND, make_binary(ctx, OP_EQ, a, a), is_nan(ctx, b)));
}

const Node *jax_compare_in_order(const Site *site)
{
    const Node *a = site->operands.at[0], *b = site->operands.at[1];
    return site->op == OP_LT ? sorts_before(site->ctx, a, b)
                             : make_unary(site->ctx, OP_NOT, sorts_before(site->ctx, b, a));
}

static const Node *shift_right_as(const Site *site, bool is_signed)
{
    Context *ctx = site->ctx;
    DType own = dtype_of(site->operands.at[0]), working = own;
    for (DType dtype = DTYPE_I8; dtype <= DTYPE_U64 && dtype_is_integer(own); dtype++)
        if (dtype_bytes(dtype) == dtype_bytes(own) && dtype_is_signed(dtype) == is_signed)
            working = dtype;
    const Node *x = make_convert(ctx, site->operands.at[0], working);
    return make_convert(ctx, graph_binary(ctx, OP_SHR, x, make_convert(ctx, site->operands.at[1], working)), own);
}

const Node *jax_shift_signed(const Site *site)
{
    return shift_right_as(site, true);
}

const Node *jax_shift_unsigned(const Site *site)
{
    return shift_right_as(site, false);
}

/* Powers */

const Node *jax_square(const Site *site)
{
    return power_of(site->ctx, site->operands.at[0], 2);
}

const Node *jax_one_minus_square(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *one = graph_fill_like(ctx, x, 1);
    return make_binary(ctx, OP_MUL, make_binary(ctx, OP_ADD, one, x), make_binary(ctx, OP_SUB, one, x));
}

const Node *jax_integer_pow(const Site *site)
{
    Context *ctx = site->ctx;
    int64_t exponent = int_parameter(site, "y");
    const Node *square = site->operands.at[0], *power = NULL;
    for (int64_t left = exponent < 0 ? -exponent : exponent; left > 0; left /= 2) {
        if (left % 2 == 1)
            power = power ? make_binary(ctx, OP_MUL, power, square) : square;
        square = power_of(ctx, square, 2);
    }
    return exponent == 0 ? graph_fill_like(ctx, square, 1) : exponent < 0 ? reciprocal(ctx, power) : power;
}

const Node *jax_pow(const Site *site)
{
    const Node *base = site->operands.at[0];
    return graph_binary(site->ctx, OP_POW, base, make_convert(site->ctx, site->operands.at[1], dtype_of(base)));
}

const Node *jax_rsqrt(const Site *site)
{
    return reciprocal(site->ctx, make_unary(site->ctx, OP_SQRT, site->operands.at[0]));
}

const Node *jax_cbrt(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    return negated_where(ctx, with_number(ctx, OP_LT, x, 0), absolute_power(ctx, x, 1.0 / 3));
}

const Node *jax_multiply_add(const Site *site)
{
    const Node *product = graph_binary(site->ctx, OP_MUL, site->operands.at[0], site->operands.at[1]);
    return graph_binary(site->ctx, OP_ADD, product, site->operands.at[2]);
}

/* (x, the coefficients from the constant term up) */
const Node *jax_polynomial(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *sum = LAST(site->operands);
    for (int i = site->operands.count - 2; i > 0; i--)
        sum = graph_binary(ctx, OP_ADD, graph_binary(ctx, OP_MUL, sum, site->operands.at[0]), site->operands.at[i]);
    return graph_broadcast_to(ctx, sum, site->results.at[0]->shape);
}

/* Exponentials and angles */

const Node *jax_exp2(const Site *site)
{
    return make_binary(site->ctx, OP_POW, graph_fill_like(site->ctx, site->operands.at[0], 2), site->operands.at[0]);
}

/* By way of f64, so that a power of two gives a whole number. */
const Node *jax_log2(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *natural = make_unary(ctx, OP_LOG, make_convert(ctx, x, DTYPE_F64));
    return make_convert(ctx, with_number(ctx, OP_DIV, natural, M_LN2), dtype_of(x));
}

/* The exponential never overflows, so neither does the derivative. */
const Node *jax_logistic(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *is_positive = with_number(ctx, OP_GT, x, 0);
    const Node *small = make_unary(ctx, OP_EXP, negated_where(ctx, is_positive, x));
    const Node *numerator = select_where(ctx, is_positive, graph_fill_like(ctx, x, 1), small);
    return make_binary(ctx, OP_DIV, numerator, with_number(ctx, OP_ADD, small, 1));
}

const Node *log_add_exp(Context *ctx, const Node *a, const Node *b)
{
    const Node *gap = graph_binary(ctx, OP_SUB, a, b), *has_no_gap = is_nan(ctx, gap);
    const Node *is_a_larger = with_number(ctx, OP_GT, gap, 0);
    const Node *below =
        select_where(ctx, has_no_gap, graph_fill_like(ctx, gap, 0), negated_where(ctx, is_a_larger, gap));
    const Node *excess = make_unary(ctx, OP_LOG1P, make_unary(ctx, OP_EXP, below));
    const Node *sum = make_binary(ctx, OP_ADD, select_where(ctx, is_a_larger, a, b), excess);
    return select_where(ctx, has_no_gap, graph_binary(ctx, OP_ADD, a, b), sum);
}

/* 1 - erf(x) loses every digit as x grows, so from 2 on this is Laplace's continued fraction. */
const Node *jax_erfc(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    const Node *far = clamp_between(ctx, x, graph_fill_like(ctx, x, 1), graph_fill_like(ctx, x, 30)), *fraction = far;
    for (int k = dtype_of(x) == DTYPE_F64 ? 60 : 16; k > 0; k--)
        fraction = make_binary(ctx, OP_ADD, far, make_binary(ctx, OP_DIV, graph_fill_like(ctx, x, k / 2.0), fraction));
    const Node *bell = make_unary(ctx, OP_EXP, make_unary(ctx, OP_NEG, power_of(ctx, far, 2)));
    const Node *tail = make_binary(ctx, OP_DIV, bell, with_number(ctx, OP_MUL, fraction, sqrt(M_PI)));
    const Node *near = make_binary(ctx, OP_SUB, graph_fill_like(ctx, x, 1), make_unary(ctx, OP_ERF, x));
    return select_where(ctx, with_number(ctx, OP_GE, x, 2), tail, near);
}

static const Node *has_minus_sign(Context *ctx, const Node *x)
{
    return make_binary(ctx, OP_OR, with_number(ctx, OP_LT, x, 0), with_number(ctx, OP_LT, reciprocal(ctx, x), 0));
}

/* Finds the angle within the first octant, and reflects it. */
const Node *jax_atan2(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *is_below = has_minus_sign(ctx, site->operands.at[0]),
               *is_left = has_minus_sign(ctx, site->operands.at[1]);
    const Node *y = negated_where(ctx, is_below, site->operands.at[0]),
               *x = negated_where(ctx, is_left, site->operands.at[1]);
    const Node *is_steep = graph_binary(ctx, OP_GT, y, x);
    const Node *less = select_where(ctx, is_steep, x, y), *more = select_where(ctx, is_steep, y, x);
    const Node *ratio = make_binary(ctx, OP_DIV, less, more);
    const Node *limit = make_convert(ctx, with_number(ctx, OP_NE, more, 0), dtype_of(x)); /* of 0 / 0 or inf / inf */
    const Node *is_limit = make_binary(ctx, OP_AND, is_nan(ctx, ratio), make_binary(ctx, OP_EQ, less, more));
    const Node *angle = make_unary(ctx, OP_ATAN, select_where(ctx, is_limit, limit, ratio));
    angle = select_where(ctx, is_steep, make_binary(ctx, OP_SUB, graph_fill_like(ctx, angle, M_PI_2), angle), angle);
    angle = select_where(ctx, is_left, make_binary(ctx, OP_SUB, graph_fill_like(ctx, angle, M_PI), angle), angle);
    return negated_where(ctx, is_below, angle);
}
