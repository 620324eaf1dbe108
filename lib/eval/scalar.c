/* Floats are computed as doubles and then rounded. Integers are computed modulo 2^64 and then wrapped. */
#include "eval/scalar.h"

#include <math.h>

#include "eval/eval.h"
#include "support/number.h"

static double real_arithmetic(Op op, double a, double b)
{
    switch (op) {
        /* clang-format off */
    case OP_ADD:   return a + b;
    case OP_SUB:   return a - b;
    case OP_MUL:   return a * b;
    case OP_DIV:   return a / b;
    case OP_REM:   return fmod(a, b);
    case OP_MIN:   return a < b || isnan(a) ? a : b;
    case OP_MAX:   return a > b || isnan(a) ? a : b;
    case OP_NEG:   return -a;
    case OP_ABS:   return fabs(a);
    case OP_POW:   return pow(a, b);
    case OP_EXP:   return exp(a);
    case OP_EXPM1: return expm1(a);
    case OP_LOG:   return log(a);
    case OP_LOG1P: return log1p(a);
    case OP_SQRT:  return sqrt(a);
    case OP_ERF:   return erf(a);
    case OP_SIN:   return sin(a);
    case OP_COS:   return cos(a);
    case OP_TAN:   return tan(a);
    case OP_ASIN:  return asin(a);
    case OP_ACOS:  return acos(a);
    case OP_ATAN:  return atan(a);
    case OP_SINH:  return sinh(a);
    case OP_COSH:  return cosh(a);
    case OP_TANH:  return tanh(a);
    case OP_ASINH: return asinh(a);
    case OP_ACOSH: return acosh(a);
    case OP_ATANH: return atanh(a);
    case OP_FLOOR: return floor(a);
    case OP_CEIL:  return ceil(a);
    case OP_RINT:  return rint(a);
    default:       return NAN; /* the builder allows no other */
        /* clang-format on */
    }
}

/* The signed integer with these bits. */
static int64_t from_bits(uint64_t bits)
{
    return bits <= INT64_MAX ? (int64_t)bits : -(int64_t)~bits - 1;
}

static bool integer_less(DType dtype, int64_t a, int64_t b)
{
    return dtype == DTYPE_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static int64_t divide(Op op, DType dtype, int64_t a, int64_t b)
{
    bool quotient = op == OP_DIV || op == OP_FLOOR_DIV;
    if (b == 0)
        return 0;
    if (dtype == DTYPE_U64)
        return from_bits(quotient ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b);
    if (b == -1) /* C leaves the lowest value over -1 undefined */
        return quotient ? from_bits(-(uint64_t)a) : 0;
    if (op == OP_DIV || op == OP_REM)
        return quotient ? a / b : a % b;
    return quotient ? floor_div(a, b) : floor_mod(a, b);
}

static int64_t shift(Op op, DType dtype, int64_t a, int64_t count)
{
    bool moves_all_out = count < 0 || count >= 8 * dtype_bytes(dtype);
    if (op == OP_SHL)
        return moves_all_out ? 0 : from_bits((uint64_t)a << count);
    if (a < 0 && dtype_is_signed(dtype))
        return moves_all_out ? -1 : ~(~a >> count);
    return moves_all_out ? 0 : from_bits((uint64_t)a >> count);
}

static int64_t integer_arithmetic(Op op, DType dtype, int64_t a, int64_t b)
{
    switch (op) {
        /* clang-format off */
    case OP_ADD: return from_bits((uint64_t)a + (uint64_t)b);
    case OP_SUB: return from_bits((uint64_t)a - (uint64_t)b);
    case OP_MUL: return from_bits((uint64_t)a * (uint64_t)b);
    case OP_MIN: return integer_less(dtype, a, b) ? a : b;
    case OP_MAX: return integer_less(dtype, a, b) ? b : a;
    case OP_NEG: return from_bits(-(uint64_t)a);
    case OP_ABS: return integer_less(dtype, a, 0) ? from_bits(-(uint64_t)a) : a;
    case OP_AND: return a & b;
    case OP_OR:  return a | b;
    case OP_XOR: return a ^ b;
    case OP_NOT: return dtype == DTYPE_BOOL ? !a : ~a;
        /* clang-format on */
    case OP_DIV:
    case OP_REM:
    case OP_FLOOR_DIV:
    case OP_FLOOR_MOD:
        return divide(op, dtype, a, b);
    case OP_SHL:
    case OP_SHR:
        return shift(op, dtype, a, b);
    default:
        return 0; /* the builder allows no other */
    }
}

static bool is_less(DType dtype, Scalar a, Scalar b)
{
    return dtype_is_float(dtype) ? a.real < b.real : integer_less(dtype, a.integer, b.integer);
}

static bool is_equal(DType dtype, Scalar a, Scalar b)
{
    return dtype_is_float(dtype) ? a.real == b.real : a.integer == b.integer;
}

Scalar scalar_apply(Op op, DType dtype, Scalar a, Scalar b)
{
    switch (op) {
        /* clang-format off */
    case OP_EQ: return (Scalar){.integer = is_equal(dtype, a, b)};
    case OP_NE: return (Scalar){.integer = !is_equal(dtype, a, b)};
    case OP_LT: return (Scalar){.integer = is_less(dtype, a, b)};
    case OP_LE: return (Scalar){.integer = is_less(dtype, a, b) || is_equal(dtype, a, b)};
    case OP_GT: return (Scalar){.integer = is_less(dtype, b, a)};
    case OP_GE: return (Scalar){.integer = is_less(dtype, b, a) || is_equal(dtype, a, b)};
        /* clang-format on */
    default:
        if (dtype_is_float(dtype))
            return dtype_normalize(dtype, (Scalar){.real = real_arithmetic(op, a.real, b.real)});
        return dtype_normalize(dtype, (Scalar){.integer = integer_arithmetic(op, dtype, a.integer, b.integer)});
    }
}

static Scalar saturate(double value, DType to)
{
    bool is_signed = dtype_is_signed(to);
    double too_high = ldexp(1, 8 * dtype_bytes(to) - is_signed);
    if (isnan(value))
        return (Scalar){.integer = 0};
    if (value >= too_high)
        return dtype_highest(to);
    if (value <= (is_signed ? -too_high : 0))
        return dtype_lowest(to);
    return (Scalar){.integer = is_signed ? (int64_t)value : from_bits((uint64_t)value)};
}

/* Goes straight to the wanted precision, since rounding twice can miss the nearest float. */
static double integer_to_real(int64_t value, DType from, DType to)
{
    if (to != DTYPE_F64)
        return from == DTYPE_U64 ? (float)(uint64_t)value : (float)value;
    return from == DTYPE_U64 ? (double)(uint64_t)value : (double)value;
}

Scalar scalar_convert(Scalar value, DType from, DType to)
{
    if (dtype_is_float(from) == dtype_is_float(to))
        return dtype_normalize(to, value);
    if (dtype_is_float(to))
        return dtype_normalize(to, (Scalar){.real = integer_to_real(value.integer, from, to)});
    return to == DTYPE_BOOL ? (Scalar){.integer = value.real != 0} : saturate(value.real, to);
}

static Scalar requantize(int64_t x, int64_t multiplier, int64_t places)
{
    const int64_t one = (int64_t)1 << 31, divisor = (int64_t)1 << floor_mod(places, 32);
    int64_t scaled = floor_div(x * multiplier + one / 2, one);
    int64_t size = (max_int(scaled, -scaled) + divisor / 2) / divisor;
    return dtype_normalize(DTYPE_I32, (Scalar){.integer = scaled < 0 ? -size : size});
}

/* The estimate has 29 bits after its point, so a product of two such has 27. */
static Scalar fixed_reciprocal(int64_t x)
{
    enum { STEPS = 3, ONE = 1 << 29 };
    x = max_int(x, 1 << 30);
    int64_t estimate = llround(48.0 / 17 * ONE) + requantize(llround(-32.0 / 17 * ONE), x, 0).integer;
    for (int step = 0; step < STEPS; step++)
        estimate += 4 * requantize(ONE - requantize(estimate, x, 0).integer, estimate, 0).integer;
    return (Scalar){.integer = estimate};
}

Scalar eval_elementwise(const Node *node, const Scalar *operands)
{
    DType dtype = dtype_of(node->in.at[0]);
    if (node->op == OP_SELECT)
        return operands[0].integer ? operands[1] : operands[2];
    if (node->op == OP_REQUANTIZE)
        return requantize(operands[0].integer, operands[1].integer, operands[2].integer);
    if (node->op == OP_HIGHEST_BIT)
        return (Scalar){.integer = ilogb((double)max_int(operands[0].integer, 1))};
    if (node->op == OP_FIXED_RECIPROCAL)
        return fixed_reciprocal(operands[0].integer);
    if (node->op == OP_CONVERT)
        return scalar_convert(operands[0], dtype, dtype_of(node));
    return scalar_apply(node->op, dtype, operands[0], operands[node->in.count - 1]);
}
