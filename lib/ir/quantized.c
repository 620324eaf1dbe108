#include "ir/quantized.h"

#include <math.h>

#include "support/number.h"
#include "support/text.h"

enum { FRACTION_BITS = 31 };

FixedScale fixed_scale(double real)
{
    int exponent = 0;
    double multiplier = round(ldexp(frexp(real, &exponent), FRACTION_BITS));
    if (multiplier > INT32_MAX) {
        multiplier /= 2;
        exponent++;
    }
    return exponent < -FRACTION_BITS ? (FixedScale){0} : (FixedScale){(int32_t)multiplier, exponent};
}

const Node *graph_integer_constant(Context *ctx, int32_t value, const char *name)
{
    Tensor *tensor = tensor_new(ctx, DTYPE_I32, NO_INTS);
    tensor_set(tensor, 0, (Scalar){.integer = value});
    return graph_constant(ctx, tensor, name);
}

/* A zero point as narrow as its values shows, to the emitter and to readers of the C, that no product can wrap. */
static const Node *narrowed_zero(Context *ctx, const Node *zero, DType dtype)
{
    if (!zero || zero->op != OP_CONSTANT || dtype_bytes(dtype) >= dtype_bytes(dtype_of(zero)) || rank_of(zero) > 0 ||
        !dtype_is_integer(dtype) || !dtype_is_integer(dtype_of(zero)))
        return zero;
    Scalar value = tensor_get(zero->tensor, 0);
    Tensor *narrow = tensor_new(ctx, dtype, NO_INTS);
    tensor_set(narrow, 0, value);
    return tensor_get(narrow, 0).integer == value.integer ? graph_constant(ctx, narrow, zero->name) : zero;
}

const Node *graph_centered(Context *ctx, const Node *values, const Node *zero, DType wide)
{
    zero = narrowed_zero(ctx, zero, dtype_of(values));
    const Node *widened = make_convert(ctx, values, wide);
    return zero ? graph_binary(ctx, OP_SUB, widened, make_convert(ctx, zero, wide)) : widened;
}

static bool applies_parameter(const Node *tensor, Op op)
{
    return tensor->op == op && tensor->in.at[1]->op == OP_BROADCAST;
}

static bool rearranges(Op op)
{
    return op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_SLICE || op == OP_PAD;
}

/* It may be asked about every link of a chain, so it looks only a short way back. */
static const Node *before_rearranging(const Node *tensor)
{
    enum { MOST_STEPS = 32 };
    for (int step = 0; step < MOST_STEPS && rearranges(tensor->op); step++)
        tensor = tensor->in.at[0];
    return tensor;
}

bool expands_bytes(const Node *tensor)
{
    if (applies_parameter(before_rearranging(tensor), OP_MUL))
        tensor = before_rearranging(tensor)->in.at[0];
    if (tensor->op == OP_CONVERT && dtype_is_float(dtype_of(tensor)) && applies_parameter(tensor->in.at[0], OP_SUB))
        tensor = tensor->in.at[0];
    if (applies_parameter(tensor, OP_SUB))
        tensor = tensor->in.at[0];
    return tensor->op == OP_CONVERT && rank_of(tensor) >= 2 && is_widened(tensor) &&
           dtype_bytes(dtype_of(tensor->in.at[0])) == 1;
}

bool is_widened(const Node *tensor)
{
    if (applies_parameter(tensor, OP_SUB) && tensor->in.at[0]->op == OP_CONVERT &&
        tensor->in.at[0]->in.at[0]->op == OP_CONSTANT)
        return is_widened(tensor->in.at[0]); /* weights may have a zero point for each channel */
    if (tensor->op == OP_SUB && dtype_is_integer(dtype_of(tensor))) {
        const Node *zero = tensor->in.at[1]->op == OP_BROADCAST ? tensor->in.at[1]->in.at[0] : tensor->in.at[1];
        return rank_of(zero) == 0 && tensor->in.at[0]->op == OP_CONVERT && is_widened(tensor->in.at[0]);
    }
    if (tensor->op != OP_CONVERT)
        return false;
    DType narrow = dtype_of(tensor->in.at[0]);
    return dtype_is_integer(narrow) && dtype_bytes(narrow) <= 2 && dtype_bytes(dtype_of(tensor)) >= 4;
}

static Nodes widened_operands(Context *ctx, QuantizedProduct product)
{
    DType wide = product.bias ? dtype_of(product.bias) : DTYPE_I32;
    const Node *input = graph_centered(ctx, product.input, product.zero, wide);
    return nodes_copy(ctx, NODES(input, make_convert(ctx, product.weights, wide)));
}

static const Node *with_bias(Context *ctx, const Node *sums, const Node *bias)
{
    return bias ? graph_binary(ctx, OP_ADD, sums, bias) : sums;
}

const Node *graph_quantized_conv(Context *ctx, QuantizedProduct product, Window window, int64_t groups)
{
    Nodes operands = widened_operands(ctx, product);
    return with_bias(ctx, graph_conv(ctx, operands.at[0], operands.at[1], window, groups), product.bias);
}

const Node *graph_quantized_dot(Context *ctx, QuantizedProduct product)
{
    Nodes operands = widened_operands(ctx, product);
    return with_bias(ctx, graph_dot(ctx, operands.at[0], operands.at[1]), product.bias);
}

static const Node *scale_part(Context *ctx, const Tensor *part, const char *name, const char *role)
{
    return make_convert(ctx, graph_constant(ctx, part, string_printf(ctx, "%s_%s", name, role)), DTYPE_I32);
}

/* Scales are nearly always below 1, and then need no shift to the left. */
const Node *graph_rescale(Context *ctx, const Node *values, const FixedScale *scales, int count, const char *name)
{
    Ints shape = ints_repeat(ctx, count, count == 1 ? 0 : 1);
    Tensor *multipliers = tensor_new(ctx, DTYPE_I32, shape);
    Tensor *right = tensor_new(ctx, DTYPE_I8, shape);
    Tensor *left = tensor_new(ctx, DTYPE_I8, shape);
    bool enlarges = false;
    for (int i = 0; i < count; i++) {
        tensor_set(multipliers, i, (Scalar){.integer = scales[i].multiplier});
        tensor_set(right, i, (Scalar){.integer = max_int(-scales[i].exponent, 0)});
        tensor_set(left, i, (Scalar){.integer = min_int(max_int(scales[i].exponent, 0), INT8_MAX)});
        enlarges |= scales[i].exponent > 0;
    }
    if (enlarges)
        values = graph_binary(ctx, OP_SHL, values, scale_part(ctx, left, name, "left_shift"));
    const Node *multiplier = scale_part(ctx, multipliers, name, "multiplier");
    return graph_elementwise(ctx, OP_REQUANTIZE, NODES(values, multiplier, scale_part(ctx, right, name, "shift")));
}

const Node *graph_saturate(Context *ctx, const Node *values, DType dtype)
{
    DType wide = dtype_of(values);
    values = graph_binary(ctx, OP_MAX, values, make_literal(ctx, wide, dtype_lowest(dtype)));
    values = graph_binary(ctx, OP_MIN, values, make_literal(ctx, wide, dtype_highest(dtype)));
    return make_convert(ctx, values, dtype);
}

/* Rescaling keeps a sum's sign, so it may be rectified first, which makes the rounding cheaper. */
const Node *graph_requantized(Context *ctx, const Node *sums, Requantization how)
{
    if (how.is_rectified)
        sums = graph_binary(ctx, OP_MAX, sums, make_number(ctx, DTYPE_I32, 0));
    const Node *values = graph_rescale(ctx, sums, how.scales, how.scale_count, how.name);
    if (how.zero)
        values = graph_binary(ctx, OP_ADD, values, how.zero);
    if (how.lowest)
        values = graph_binary(ctx, OP_MAX, values, how.lowest);
    if (how.highest)
        values = graph_binary(ctx, OP_MIN, values, how.highest);
    return graph_saturate(ctx, values, how.dtype);
}
