/* Activation functions. Each has a rule for floats, and one that follows the reference's integer arithmetic. */
#include <math.h>

#include "read/tflite/fixed_point.h"
#include "read/tflite/sigmoid.h"
#include "read/tflite/table.h"

static bool is_float(Operation *operation)
{
    DType dtype = dtype_of(operand(operation, 0));
    require_types(operation, (dtype == DTYPE_F32 || is_quantized_type(dtype)) && result_dtype(operation) == dtype);
    return dtype == DTYPE_F32;
}

static const Node *quantized_relu(Operation *operation, const Node *x)
{
    double scale = (double)operand_quantization(operation, 0).scale / result_quantization(operation).scale;
    return requantized_result(operation, centered_like(operation, 0, x), scale, ACTIVATION_RELU);
}

/* For the two variants that only LiteRT has, which divides the scales in single precision. */
static const Node *rescale_and_clamp(Operation *operation, const Node *x, Activation activation)
{
    float scale = operand_quantization(operation, 0).scale / result_quantization(operation).scale;
    return requantized_result(operation, centered_like(operation, 0, x), scale, activation);
}

const Node *tflite_relu(Operation *operation)
{
    return is_float(operation) ? activated(operation->ctx, operand(operation, 0), ACTIVATION_RELU)
                               : tabulated(operation, quantized_relu);
}

static const Node *quantized_relu_n1_to_1(Operation *operation, const Node *x)
{
    return rescale_and_clamp(operation, x, ACTIVATION_RELU_N1_TO_1);
}

const Node *tflite_relu_n1_to_1(Operation *operation)
{
    return is_float(operation) ? activated(operation->ctx, operand(operation, 0), ACTIVATION_RELU_N1_TO_1)
                               : tabulated(operation, quantized_relu_n1_to_1);
}

static const Node *quantized_relu_0_to_1(Operation *operation, const Node *x)
{
    Context *ctx = operation->ctx;
    const Node *highest =
        make_convert(ctx, nearest_constant(operation, result_quantization(operation), 1, "highest"), dtype_of(x));
    return graph_binary(ctx, OP_MIN, rescale_and_clamp(operation, x, ACTIVATION_RELU), highest);
}

const Node *tflite_relu_0_to_1(Operation *operation)
{
    return is_float(operation) ? with_number(operation->ctx, OP_MIN, tflite_relu(operation), 1)
                               : tabulated(operation, quantized_relu_0_to_1);
}

/* TFLite Micro does not rescale here: it takes the result to be quantised as the input is. */
const Node *tflite_relu6(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    if (is_float(operation))
        return activated(ctx, x, ACTIVATION_RELU6);
    Quantization input = operand_quantization(operation, 0);
    x = graph_binary(ctx, OP_MAX, x, make_convert(ctx, nearest_constant(operation, input, 0, "lowest"), input.dtype));
    return graph_binary(ctx, OP_MIN, x,
                        make_convert(ctx, nearest_constant(operation, input, 6, "highest"), input.dtype));
}

/* The result from the centred input where that is not negative, and elsewhere from `leak`. */
static const Node *leaky_result(Operation *operation, const Node *x, double scale, const Node *leak, double leak_scale)
{
    Context *ctx = operation->ctx;
    const Node *negative = rescaled(operation, leak, leak_scale, "leak");
    const Node *values =
        select_where(ctx, with_number(ctx, OP_LT, x, 0), negative, rescaled(operation, x, scale, "input"));
    return offset_result(operation, values, ACTIVATION_NONE);
}

static const Node *quantized_leaky_relu(Operation *operation, const Node *x)
{
    float alpha = flat_float(operation->options, 0);
    double input = operand_quantization(operation, 0).scale, output = result_quantization(operation).scale;
    x = centered_like(operation, 0, x);
    const Node *leak = alpha < 0 ? make_unary(operation->ctx, OP_NEG, x) : x;
    return leaky_result(operation, x, input / output, leak, input * fabsf(alpha) / output);
}

const Node *tflite_leaky_relu(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    if (!is_float(operation))
        return tabulated(operation, quantized_leaky_relu);
    return replace_negatives(ctx, x, with_number(ctx, OP_MUL, x, flat_float(operation->options, 0)));
}

const Node *tflite_prelu(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0), *slopes = named_operand(operation, 1, "slopes");
    if (is_float(operation))
        return replace_negatives(ctx, x, graph_binary(ctx, OP_MUL, x, slopes));
    require_types(operation, is_quantized_type(dtype_of(slopes)));
    double input = operand_quantization(operation, 0).scale, output = result_quantization(operation).scale;
    x = centered_operand(operation, 0);
    const Node *leak = graph_binary(ctx, OP_MUL, x, centered_operand(operation, 1));
    return leaky_result(operation, x, input / output, leak, input * operand_quantization(operation, 1).scale / output);
}

/* Symmetric curves of i8, whose argument is in Q4. */

enum { ARGUMENT_BITS = 4 };

/* `curve` gives its result for -|x|, as an i32 with the result's scale. Too large an argument saturates. */
static const Node *symmetric_curve(Operation *operation, const Node *x,
                                   const Node *(*curve)(Context *ctx, const Node *below_zero, const Node *x))
{
    Context *ctx = operation->ctx;
    FixedScale scale = fixed_scale(ldexp(operand_quantization(operation, 0).scale, 31 - ARGUMENT_BITS));
    double radius = fmin(floor(ldexp((1 << ARGUMENT_BITS) - 1, 31 - ARGUMENT_BITS - scale.exponent)), INT32_MAX);
    x = centered_like(operation, 0, x);
    const Node *argument = graph_rescale(ctx, x, &scale, 1, "argument");
    const Node *y = curve(ctx, make_unary(ctx, OP_NEG, make_unary(ctx, OP_ABS, argument)), argument);
    y = select_where(ctx, with_number(ctx, OP_GE, x, radius), graph_fill_like(ctx, x, INT8_MAX), y);
    y = select_where(ctx, with_number(ctx, OP_LE, x, -radius), graph_fill_like(ctx, x, INT8_MIN), y);
    return graph_saturate(ctx, y, DTYPE_I8);
}

static const Node *logistic_curve(Context *ctx, const Node *below_zero, const Node *x)
{
    const Node *upper = fixed_reciprocal(ctx, fixed_half_of_successor(ctx, fixed_exp(ctx, below_zero, ARGUMENT_BITS)));
    const Node *lower = make_binary(ctx, OP_SUB, graph_fill_like(ctx, x, INT32_MAX), upper);
    const Node *y = select_where(ctx, with_number(ctx, OP_LT, x, 0), lower, upper);
    return with_number(ctx, OP_ADD, rounded_shift(ctx, y, 31 - 8), INT8_MIN);
}

/* Reading the argument as Q5 doubles it. */
static const Node *tanh_curve(Context *ctx, const Node *below_zero, const Node *x)
{
    const Node *half = fixed_half_of_successor(ctx, fixed_exp(ctx, below_zero, ARGUMENT_BITS + 1));
    const Node *size = rounded_shift(ctx, fixed_complement_ratio(ctx, half), 31 - 7);
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), make_unary(ctx, OP_NEG, size), size);
}

/* An i16 input in the steps of the sigmoid's table. A scale near 2^-12, or up to `spare_bits` above, counts as exact.
 */
static const Node *sigmoid_argument(Operation *operation, int spare_bits)
{
    enum { EXACT_BITS = 12, MOST_SHIFT = 31 };
    Context *ctx = operation->ctx;
    float scale = operand_quantization(operation, 0).scale;
    float power = logf(scale) * (1 / logf(2)), bits = roundf(power) + EXACT_BITS;
    bool is_exact = fabsf(power - roundf(power)) < 1e-3f && bits >= 0 && bits <= (float)spare_bits;
    double multiplier = SIGMOID_STEPS_PER_UNIT * (is_exact ? ldexp(1, (int)bits - EXACT_BITS) : scale);
    int shift = 0;
    for (; multiplier <= INT16_MAX / 2.0 && shift < MOST_SHIFT; shift++)
        multiplier *= 2;
    if (multiplier > UINT16_MAX)
        fail(ctx, TENON_INVALID_INPUT, "the input's scale is too large for 16-bit arithmetic");

    const Node *x = make_convert(ctx, operand(operation, 0), DTYPE_I32);
    x = graph_binary(ctx, OP_MUL, x,
                     graph_integer_constant(ctx, (int32_t)multiplier, part_name(operation, "multiplier")));
    x = graph_binary(ctx, OP_ADD, x,
                     graph_integer_constant(ctx, (int32_t)ldexp(0.5, shift), part_name(operation, "half")));
    return graph_binary(ctx, OP_SHR, x, graph_integer_constant(ctx, shift, part_name(operation, "shift")));
}

static const Node *quantized_logistic(Operation *operation, const Node *x)
{
    require_types(operation, dtype_of(x) != DTYPE_U8);
    return dtype_of(x) == DTYPE_I8 ? symmetric_curve(operation, x, logistic_curve)
                                   : logistic_i16(operation, sigmoid_argument(operation, 0));
}

const Node *tflite_logistic(Operation *operation)
{
    return is_float(operation) ? sigmoid(operation->ctx, operand(operation, 0))
                               : tabulated(operation, quantized_logistic);
}

static const Node *quantized_tanh(Operation *operation, const Node *x)
{
    require_types(operation, dtype_of(x) != DTYPE_U8);
    return dtype_of(x) == DTYPE_I8 ? symmetric_curve(operation, x, tanh_curve)
                                   : tanh_i16(operation, sigmoid_argument(operation, 1));
}

const Node *tflite_tanh(Operation *operation)
{
    return is_float(operation) ? make_unary(operation->ctx, OP_TANH, operand(operation, 0))
                               : tabulated(operation, quantized_tanh);
}

/* Hard swish works in 16 bits. */

static const Node *short_product(Context *ctx, const Node *x, FixedScale scale)
{
    int64_t multiplier = min_int(((int64_t)scale.multiplier + (1 << 15)) >> 16, INT16_MAX);
    return with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, with_number(ctx, OP_MUL, x, (double)multiplier), 1 << 14),
                       15);
}

static const Node *short_saturating_shift(Context *ctx, const Node *x, int places)
{
    x = with_number(ctx, OP_MUL, x, 1 << min_int(places, 16));
    return make_convert(ctx, graph_saturate(ctx, x, DTYPE_I16), DTYPE_I32);
}

/* relu6(x + 3) / 6, in Q0.15. */
static const Node *hard_sigmoid_gate(Context *ctx, const Node *x, double scale)
{
    FixedScale to_thirds = checked_scale(ctx, scale / (3.0 / 32768));
    if (to_thirds.exponent > 0) {
        x = short_product(ctx, short_saturating_shift(ctx, x, to_thirds.exponent - 1), to_thirds);
        x = short_saturating_shift(ctx, x, 1);
    } else {
        x = rounded_shift(ctx, short_product(ctx, x, to_thirds), -to_thirds.exponent);
    }
    return with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, x, 1 << 15), 1);
}

static const Node *quantized_hard_swish(Operation *operation, const Node *x)
{
    enum { EXTRA_BITS = 7 };
    Context *ctx = operation->ctx;
    require_types(operation, dtype_of(x) != DTYPE_I16);
    double scale = ldexp(operand_quantization(operation, 0).scale, -EXTRA_BITS);
    FixedScale to_result = checked_scale(ctx, scale / result_quantization(operation).scale);
    if (to_result.exponent > 0)
        fail(ctx, TENON_INVALID_INPUT, "the input's scale must be less than 128 times the output's");
    x = with_number(ctx, OP_MUL, centered_like(operation, 0, x), 1 << EXTRA_BITS);
    const Node *gated = make_binary(ctx, OP_MUL, hard_sigmoid_gate(ctx, x, scale), short_product(ctx, x, to_result));
    gated = rounded_shift(ctx, with_number(ctx, OP_DIV, gated, 1 << 15), -to_result.exponent);
    return offset_result(operation, gated, ACTIVATION_NONE);
}

const Node *tflite_hard_swish(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    if (!is_float(operation))
        return tabulated(operation, quantized_hard_swish);
    const Node *gate = activated(ctx, with_number(ctx, OP_ADD, x, 3), ACTIVATION_RELU6);
    return with_number(ctx, OP_DIV, make_binary(ctx, OP_MUL, x, gate), 6);
}

static float elu(float x)
{
    return x < 0 ? expf(x) - 1 : x;
}

const Node *tflite_elu(Operation *operation)
{
    const Node *x = operand(operation, 0);
    if (is_float(operation))
        return replace_negatives(operation->ctx, x, make_unary(operation->ctx, OP_EXPM1, x));
    require_types(operation, dtype_of(x) == DTYPE_I8);
    return curve_result(operation, elu);
}

static float exact_gelu(float x)
{
    return 0.5f * x * erfcf(x * (float)-M_SQRT1_2);
}

static float tanh_gelu(float x)
{
    float cubic = 0.044715f * x * x * x;
    return 0.5f * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + cubic)));
}

const Node *tflite_gelu(Operation *operation)
{
    bool uses_tanh = flat_flag(operation->options, 0);
    if (is_float(operation))
        return gelu_of(operation->ctx, operand(operation, 0), uses_tanh);
    return curve_result(operation, uses_tanh ? tanh_gelu : exact_gelu);
}
