#include "read/tflite/quantization.h"

#include <inttypes.h>
#include <math.h>

enum { LARGEST_EXPONENT = 30 };

bool is_quantized_type(DType dtype)
{
    return dtype == DTYPE_I8 || dtype == DTYPE_U8 || dtype == DTYPE_I16;
}

static void require_scales(Context *ctx, const TfliteTensor *tensor)
{
    if (tensor->scales->count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the tensor \"%.100s\" has no scale; quantise the whole model", tensor->name);
}

Quantization tensor_quantization(Context *ctx, const TfliteTensor *tensor)
{
    DType dtype = tflite_dtype(ctx, tensor);
    require_scales(ctx, tensor);
    double scale = tensor_get_real(tensor->scales, 0);
    int64_t zero_point = tensor->zero_points->count > 0 ? tensor_get(tensor->zero_points, 0).integer : 0;
    if (!isfinite(scale) || scale <= 0)
        fail(ctx, TENON_INVALID_INPUT, "the scale of \"%.100s\" is not a positive number", tensor->name);
    if (zero_point < INT16_MIN || zero_point > UINT16_MAX)
        fail(ctx, TENON_INVALID_INPUT, "the zero point of \"%.100s\" is %" PRId64 ", which is out of range",
             tensor->name, zero_point);
    return (Quantization){dtype, (float)scale, (int32_t)zero_point};
}

Quantization operand_quantization(const Operation *operation, int position)
{
    return tensor_quantization(operation->ctx, operand_tensor(operation, position));
}

Quantization result_quantization(const Operation *operation)
{
    return tensor_quantization(operation->ctx, result_tensor(operation, 0));
}

float symmetric_scale(const Operation *operation, int position)
{
    Quantization quantization = operand_quantization(operation, position);
    if (quantization.zero_point != 0 || operand_tensor(operation, position)->scales->count > 1)
        fail(operation->ctx, TENON_UNSUPPORTED,
             "input %d has a zero point or several scales; quantise it symmetrically, with one scale", position);
    return quantization.scale;
}

const Tensor *channel_scales(Context *ctx, const TfliteTensor *tensor, int axis, int64_t count)
{
    require_scales(ctx, tensor);
    const Tensor *scales = tensor->scales;
    if (scales->count > 1 && scales->count != count)
        fail(ctx, TENON_INVALID_INPUT, "\"%.100s\" has %" PRId64 " scales, but needs 1, or %" PRId64 " along axis %d",
             tensor->name, scales->count, count, axis);
    for (int64_t i = 0; i < scales->count; i++)
        if (!isfinite(tensor_get_real(scales, i)) || tensor_get_real(scales, i) < 0)
            fail(ctx, TENON_INVALID_INPUT, "a scale of \"%.100s\" is negative or not finite", tensor->name);
    return scales;
}

const Node *zero_point_constant(const Operation *operation, Quantization quantization, const char *role)
{
    if (quantization.dtype == DTYPE_I16 && quantization.zero_point == 0)
        return NULL;
    return graph_integer_constant(operation->ctx, quantization.zero_point, part_name(operation, role));
}

const Node *centered_operand(Operation *operation, int position)
{
    const char *role = position == 0 ? "input_zero" : string_printf(operation->ctx, "input%d_zero", position + 1);
    const Node *zero = zero_point_constant(operation, operand_quantization(operation, position), role);
    return graph_centered(operation->ctx, operand(operation, position), zero, DTYPE_I32);
}

FixedScale checked_scale(Context *ctx, double real)
{
    if (!(real >= 0 && real < ldexp(1, LARGEST_EXPONENT)))
        fail(ctx, TENON_INVALID_INPUT, "the scales give a multiplier that is negative or above 2^%d", LARGEST_EXPONENT);
    return fixed_scale(real);
}

const Node *rescaled(const Operation *operation, const Node *values, double scale, const char *role)
{
    FixedScale fixed = checked_scale(operation->ctx, scale);
    return graph_rescale(operation->ctx, values, &fixed, 1, part_name(operation, role));
}

Activation activation_option(const Operation *operation, int field)
{
    int64_t code = flat_integer(operation->options, field, DTYPE_U8);
    if (code > ACTIVATION_RELU6)
        fail(operation->ctx, TENON_UNSUPPORTED,
             "fused activation %" PRId64 " is not supported; only RELU, RELU_N1_TO_1 and RELU6 can be fused", code);
    return (Activation)code;
}

static double lower_bound(Activation activation)
{
    return activation == ACTIVATION_RELU_N1_TO_1 ? -1 : 0;
}

static double upper_bound(Activation activation)
{
    return activation == ACTIVATION_RELU_N1_TO_1 ? 1 : 6;
}

const Node *activated(Context *ctx, const Node *x, Activation activation)
{
    if (activation == ACTIVATION_NONE)
        return x;
    x = with_number(ctx, OP_MAX, x, lower_bound(activation));
    return activation == ACTIVATION_RELU ? x : with_number(ctx, OP_MIN, x, upper_bound(activation));
}

/* The value of the result that is nearest to a real bound. */
static const Node *bound_constant(const Operation *operation, double real, const char *role)
{
    Quantization output = result_quantization(operation);
    double value = (double)roundf((float)real / output.scale) + output.zero_point;
    value = fmin(fmax(value, (double)dtype_lowest(output.dtype).integer), (double)dtype_highest(output.dtype).integer);
    return graph_integer_constant(operation->ctx, (int32_t)value, part_name(operation, role));
}

Requantization result_requantization(const Operation *operation, Activation activation)
{
    Quantization output = result_quantization(operation);
    Requantization how = {.name = operation->name, .dtype = output.dtype};
    how.zero = zero_point_constant(operation, output, "output_zero");
    how.is_rectified = activation == ACTIVATION_RELU || activation == ACTIVATION_RELU6;
    if (activation == ACTIVATION_RELU_N1_TO_1)
        how.lowest = bound_constant(operation, lower_bound(activation), "lowest");
    if (activation == ACTIVATION_RELU_N1_TO_1 || activation == ACTIVATION_RELU6)
        how.highest = bound_constant(operation, upper_bound(activation), "highest");
    return how;
}

static const Node *wide_constant(Context *ctx, const Tensor *tensor, const char *layer, const char *role)
{
    return make_convert(ctx, graph_constant(ctx, tensor, string_printf(ctx, "%s_%s", layer, role)), DTYPE_I64);
}

/* Shifting by one place less, adding 1 and halving rounds ties upwards. */
static const Node *rescale_wide(Context *ctx, const Node *sums, Requantization how)
{
    enum { DROPPED_BITS = 16, KEPT_BITS = 15 };
    Ints shape = ints_repeat(ctx, how.scale_count, how.scale_count == 1 ? 0 : 1);
    Tensor *multipliers = tensor_new(ctx, DTYPE_I16, shape), *shifts = tensor_new(ctx, DTYPE_I8, shape);
    for (int i = 0; i < how.scale_count; i++) {
        if (how.scales[i].exponent >= KEPT_BITS)
            fail(ctx, TENON_INVALID_INPUT, "the scales give a multiplier above 2^%d", KEPT_BITS - 1);
        int64_t rounded = ((int64_t)how.scales[i].multiplier + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        tensor_set(multipliers, i, (Scalar){.integer = min_int(rounded, INT16_MAX)});
        tensor_set(shifts, i, (Scalar){.integer = KEPT_BITS - how.scales[i].exponent - 1});
    }
    const Node *product = graph_binary(ctx, OP_MUL, sums, wide_constant(ctx, multipliers, how.name, "multiplier"));
    const Node *doubled = graph_binary(ctx, OP_SHR, product, wide_constant(ctx, shifts, how.name, "shift"));
    return make_convert(ctx, with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, doubled, 1), 1), DTYPE_I32);
}

const Node *requantized_sums(Context *ctx, const Node *sums, Requantization how)
{
    if (dtype_of(sums) == DTYPE_I32)
        return graph_requantized(ctx, sums, how);
    const Node *values = rescale_wide(ctx, sums, how);
    if (how.is_rectified)
        values = with_number(ctx, OP_MAX, values, 0);
    const Node *steps[] = {how.zero, how.lowest, how.highest};
    static const Op ops[] = {OP_ADD, OP_MAX, OP_MIN};
    for (int i = 0; i < COUNT_OF(steps); i++)
        values = steps[i] ? graph_binary(ctx, ops[i], values, steps[i]) : values;
    return graph_saturate(ctx, values, how.dtype);
}

const Node *requantized_result(const Operation *operation, const Node *sums, double scale, Activation activation)
{
    FixedScale fixed = checked_scale(operation->ctx, scale);
    Requantization how = result_requantization(operation, activation);
    how.scales = &fixed;
    how.scale_count = 1;
    return requantized_sums(operation->ctx, sums, how);
}

const Node *quantized_activation(const Operation *operation, const Node *x, Activation activation)
{
    Context *ctx = operation->ctx;
    if (activation == ACTIVATION_NONE)
        return x;
    const Node *lowest = bound_constant(operation, lower_bound(activation), "lowest");
    x = graph_binary(ctx, OP_MAX, x, make_convert(ctx, lowest, dtype_of(x)));
    if (activation == ACTIVATION_RELU)
        return x;
    const Node *highest = bound_constant(operation, upper_bound(activation), "highest");
    return graph_binary(ctx, OP_MIN, x, make_convert(ctx, highest, dtype_of(x)));
}
