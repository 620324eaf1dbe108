/* Arithmetic, logic, comparisons and casts. */
#include <math.h>

#include "read/onnx/sizes.h"

enum { FIRST_OPSET_WITH_NUMPY_BROADCASTING = 7 };

const Node *onnx_unary(Call *call)
{
    return make_unary(call->ctx, call->op, required_input(call, 0));
}

/* Old opsets broadcast only the second input, whose axes line up with the first's from "axis" on. */
static const Node *second_input(Call *call)
{
    const Node *a = required_input(call, 0), *b = required_input(call, 1);
    if (call->opset >= FIRST_OPSET_WITH_NUMPY_BROADCASTING) {
        expect_same_sizes(call->sizes, shape_of(a), shape_of(b));
        return b;
    }
    bool lines_up_at_axis = flag_attribute(call, "broadcast", false) && has_attribute(call, "axis");
    int64_t axis = int_attribute(call, "axis", 0);
    if (!lines_up_at_axis || rank_of(b) == 0)
        return b;
    int following = rank_of(a) - checked_axis(call->ctx, axis, rank_of(a));
    return with_unit_axes(call->ctx, b, ints_range(call->ctx, rank_of(b), following));
}

const Node *onnx_binary(Call *call)
{
    const Node *b = second_input(call);
    return graph_binary(call->ctx, call->op, required_input(call, 0), b);
}

const Node *onnx_variadic(Call *call)
{
    const Node *result = required_input(call, 0);
    for (int i = 1; i < call->inputs.count; i++) {
        expect_same_sizes(call->sizes, shape_of(result), shape_of(required_input(call, i)));
        result = graph_binary(call->ctx, call->op, result, required_input(call, i));
    }
    return result;
}

const Node *onnx_mean(Call *call)
{
    return with_number(call->ctx, OP_DIV, onnx_variadic(call), call->inputs.count);
}

const Node *onnx_bit_shift(Call *call)
{
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};
    require_attribute(call, "direction");
    call->op = choice_attribute(call, "direction", directions) == 0 ? OP_SHL : OP_SHR;
    return onnx_binary(call);
}

static const Node *cast_to(Call *call, DType dtype)
{
    /* These two apply only to 8-bit floats. */
    skip_attribute(call, "saturate");
    skip_attribute(call, "round_mode");
    return make_convert(call->ctx, required_input(call, 0), dtype);
}

const Node *onnx_cast(Call *call)
{
    require_attribute(call, "to");
    if (call->opset < 6)
        return cast_to(call, onnx_dtype_named(call->ctx, string_attribute(call, "to", "")));
    return cast_to(call, onnx_dtype(call->ctx, int_attribute(call, "to", 0)));
}

const Node *onnx_cast_like(Call *call)
{
    return cast_to(call, dtype_of(required_input(call, 1)));
}

const Node *onnx_is_inf(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = float_input(call, 0);
    bool negative = flag_attribute(call, "detect_negative", true);
    bool positive = flag_attribute(call, "detect_positive", true);
    if (negative && positive)
        return with_number(ctx, OP_EQ, make_unary(ctx, OP_ABS, x), INFINITY);
    if (negative || positive)
        return with_number(ctx, OP_EQ, x, positive ? INFINITY : -INFINITY);
    return graph_fill(ctx, make_bool(ctx, false), shape_of(x));
}

const Node *onnx_is_nan(Call *call)
{
    const Node *x = float_input(call, 0);
    return make_binary(call->ctx, OP_NE, x, x);
}

const Node *onnx_mod(Call *call)
{
    Context *ctx = call->ctx;
    const Node *dividend = required_input(call, 0), *divisor = required_input(call, 1);
    const Node *remainder = graph_binary(ctx, OP_REM, dividend, divisor);
    if (flag_attribute(call, "fmod", false) || dtype_is_unsigned(dtype_of(remainder)))
        return remainder;

    /* The result takes the divisor's sign, even if it is a floating-point zero. */
    const Node *is_negative = with_number(ctx, OP_LT, divisor, 0);
    const Node *signs_differ = graph_binary(ctx, OP_XOR, with_number(ctx, OP_LT, remainder, 0), is_negative);
    const Node *moved = select_where(ctx, signs_differ, graph_binary(ctx, OP_ADD, remainder, divisor), remainder);
    const Node *zero = graph_fill_like(ctx, divisor, 0);
    if (dtype_is_float(dtype_of(divisor)))
        zero = select_where(ctx, is_negative, graph_fill_like(ctx, divisor, -0.0), zero);
    return select_where(ctx, with_number(ctx, OP_EQ, remainder, 0), zero, moved);
}

static const Node *power_in_double(Context *ctx, const Node *base, const Node *exponent)
{
    const Node *power =
        graph_binary(ctx, OP_POW, make_convert(ctx, base, DTYPE_F64), make_convert(ctx, exponent, DTYPE_F64));
    return make_convert(ctx, power, dtype_of(base));
}

/* Repeated squaring, since a double cannot hold every 64-bit result. */
static const Node *integer_power(Context *ctx, const Node *base, const Node *exponent)
{
    enum { EXPONENT_LIMIT = 64 }; /* from here on, every base but 0 and ±1 overflows */
    exponent = make_convert(ctx, exponent, DTYPE_I64);
    const Node *product = graph_fill_like(ctx, base, 1), *square = base;
    for (int bit = 1; bit < EXPONENT_LIMIT; bit *= 2) {
        const Node *has_bit = with_number(ctx, OP_NE, with_number(ctx, OP_AND, exponent, bit), 0);
        product = select_where(ctx, has_bit, graph_binary(ctx, OP_MUL, product, square), product);
        square = make_binary(ctx, OP_MUL, square, square);
    }
    const Node *is_small = with_number(ctx, OP_LT, make_convert(ctx, exponent, DTYPE_U64), EXPONENT_LIMIT);
    return select_where(ctx, is_small, product, power_in_double(ctx, base, exponent));
}

const Node *onnx_pow(Call *call)
{
    Context *ctx = call->ctx;
    const Node *base = required_input(call, 0), *exponent = second_input(call);
    if (!dtype_is_float(dtype_of(base)))
        return dtype_is_float(dtype_of(exponent)) ? power_in_double(ctx, base, exponent)
                                                  : integer_power(ctx, base, exponent);

    if (shape_long_axes(ctx, shape_of(exponent)).count == 0 && is_known(call->known, exponent)) {
        const Node *power = power_of(ctx, base, tensor_get_real(known_value(call->known, exponent), 0));
        return graph_reshape(ctx, power, broadcast_shapes(ctx, shape_of(base), shape_of(exponent)));
    }
    if (dtype_of(exponent) != dtype_of(base))
        return power_in_double(ctx, base, exponent);
    return graph_binary(ctx, OP_POW, base, exponent);
}

const Node *onnx_reciprocal(Call *call)
{
    return power_of(call->ctx, float_input(call, 0), -1);
}

const Node *onnx_sign(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    const Node *sign = select_where(ctx, with_number(ctx, OP_GT, x, 0), graph_fill_like(ctx, x, 1), x);
    if (dtype_is_unsigned(dtype_of(x)))
        return sign;
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), graph_fill_like(ctx, x, -1), sign);
}

const Node *onnx_where(Call *call)
{
    const Node *condition = required_input(call, 0), *if_true = required_input(call, 1);
    for (int i = 0; i < 3; i++)
        expect_same_sizes(call->sizes, shape_of(required_input(call, i)), shape_of(required_input(call, (i + 1) % 3)));
    return select_where(call->ctx, condition, if_true, required_input(call, 2));
}
