#include "read/tflite/quantization.h"

#include <inttypes.h>
#include <math.h>

enum { LARGEST_EXPONENT = 30 };

bool is_quantized_type(DType dtype)
{
    return dtype == DTYPE_I8 || dtype == DTYPE_U8 || dtype == DTYPE_I16;
}

bool is_quantized_operand(const Operation *operation, int position)
{
    const TfliteTensor *tensor = operand_tensor(operation, position);
    return is_quantized_type(tflite_dtype(operation->ctx, tensor)) && tensor->scales->count > 0;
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

const Tensor *channel_scales(Context *ctx, const TfliteTensor *tensor, int64_t count)
{
    require_scales(ctx, tensor);
    const Tensor *scales = tensor->scales;
    if (scales->count > 1 && scales->count != count)
        fail(ctx, TENON_INVALID_INPUT,
             "\"%.100s\" has %" PRId64 " scales, but needs 1, or %" PRId64 ", one for each channel", tensor->name,
             scales->count, count);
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

const Node *centered_like(const Operation *operation, int position, const Node *values)
{
    const char *role = position == 0 ? "input_zero" : string_printf(operation->ctx, "input%d_zero", position + 1);
    const Node *zero = zero_point_constant(operation, operand_quantization(operation, position), role);
    return graph_centered(operation->ctx, values, zero, DTYPE_I32);
}

const Node *centered_operand(Operation *operation, int position)
{
    return centered_like(operation, position, operand(operation, position));
}

/* One value, or one for each position along an axis of x, at each element of x. */
static const Node *along_channels(Context *ctx, const Node *values, const Node *x, int axis)
{
    if (is_int(shape_of(values).at[0], 1))
        return graph_broadcast_to(ctx, graph_reshape(ctx, values, NO_NODES), shape_of(x));
    return graph_broadcast(ctx, values, shape_of(x), INTS(axis));
}

const Node *dequantized_like(const Operation *operation, int position, const Node *values)
{
    Context *ctx = operation->ctx;
    const TfliteTensor *tensor = operand_tensor(operation, position);
    require_types(operation, is_quantized_type(dtype_of(values)) || dtype_of(values) == DTYPE_I32);
    int axis = tensor->scales->count > 1 ? checked_axis(ctx, tensor->channel_axis, rank_of(values)) : 0;
    const Tensor *scales = channel_scales(ctx, tensor, rank_of(values) > 0 ? size_along(ctx, values, axis) : 1);
    Tensor *zeros = tensor_new(ctx, DTYPE_I32, scales->shape);
    for (int64_t i = 0; i < zeros->count && tensor->zero_points->count > 0; i++)
        tensor_set(
            zeros, i,
            dtype_normalize(DTYPE_I32, tensor_get(tensor->zero_points, min_int(i, tensor->zero_points->count - 1))));

    const Node *zero = along_channels(ctx, graph_constant(ctx, zeros, part_name(operation, "zero")), values, axis);
    const Node *steps =
        make_convert(ctx, make_binary(ctx, OP_SUB, make_convert(ctx, values, DTYPE_I32), zero), DTYPE_F32);
    const Node *scale = graph_constant(ctx, scales, part_name(operation, "scale"));
    return make_binary(ctx, OP_MUL, steps, along_channels(ctx, scale, values, axis));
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

/* Adding a whole half would carry the number just below 1/2 up to 1. */
const Node *rounded_to_integer(Context *ctx, const Node *x)
{
    double half = dtype_of(x) == DTYPE_F32 ? nextafterf(0.5f, 0) : nextafter(0.5, 0);
    const Node *nudge =
        select_where(ctx, with_number(ctx, OP_LT, x, 0), graph_fill_like(ctx, x, -half), graph_fill_like(ctx, x, half));
    return make_convert(ctx, make_binary(ctx, OP_ADD, x, nudge), DTYPE_I32);
}

Activation activation_option(const Operation *operation, int field)
{
    int64_t code = flat_integer(operation->options, field, DTYPE_U8);
    if (code > ACTIVATION_RELU6)
        fail(operation->ctx, TENON_UNSUPPORTED,
             "fused activation %" PRId64 " is not supported; only RELU, RELU_N1_TO_1 and RELU6 can be fused", code);
    return (Activation)code;
}

void refuse_activation(const Operation *operation, int field)
{
    if (activation_option(operation, field) != ACTIVATION_NONE)
        fail(operation->ctx, TENON_UNSUPPORTED,
             "a fused activation is not supported here; make it an operator of its own");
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

const Node *nearest_constant(const Operation *operation, Quantization quantization, double real, const char *role)
{
    double value = (double)roundf((float)real / quantization.scale) + quantization.zero_point;
    value = fmax(value, (double)dtype_lowest(quantization.dtype).integer);
    value = fmin(value, (double)dtype_highest(quantization.dtype).integer);
    return graph_integer_constant(operation->ctx, (int32_t)value, part_name(operation, role));
}

static const Node *result_bound(const Operation *operation, double real, const char *role)
{
    return nearest_constant(operation, result_quantization(operation), real, role);
}

Requantization result_requantization(const Operation *operation, Activation activation)
{
    Quantization output = result_quantization(operation);
    Requantization how = {.name = operation->name, .dtype = output.dtype};
    how.zero = zero_point_constant(operation, output, "output_zero");
    how.is_rectified = activation == ACTIVATION_RELU || activation == ACTIVATION_RELU6;
    if (activation == ACTIVATION_RELU_N1_TO_1)
        how.lowest = result_bound(operation, lower_bound(activation), "lowest");
    if (activation == ACTIVATION_RELU_N1_TO_1 || activation == ACTIVATION_RELU6)
        how.highest = result_bound(operation, upper_bound(activation), "highest");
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

static const Node *offset_and_clamp(Context *ctx, const Node *values, Requantization how)
{
    if (how.is_rectified)
        values = with_number(ctx, OP_MAX, values, 0);
    const Node *steps[] = {how.zero, how.lowest, how.highest};
    static const Op ops[] = {OP_ADD, OP_MAX, OP_MIN};
    for (int i = 0; i < COUNT_OF(steps); i++)
        values = steps[i] ? graph_binary(ctx, ops[i], values, steps[i]) : values;
    return graph_saturate(ctx, values, how.dtype);
}

const Node *requantized_sums(Context *ctx, const Node *sums, Requantization how)
{
    if (dtype_of(sums) == DTYPE_I32)
        return graph_requantized(ctx, sums, how);
    return offset_and_clamp(ctx, rescale_wide(ctx, sums, how), how);
}

const Node *offset_result(const Operation *operation, const Node *values, Activation activation)
{
    return offset_and_clamp(operation->ctx, values, result_requantization(operation, activation));
}

const Node *fixed_scaled_result(const Operation *operation, const Node *sums, FixedScale scale, Activation activation)
{
    Requantization how = result_requantization(operation, activation);
    how.scales = &scale;
    how.scale_count = 1;
    return requantized_sums(operation->ctx, sums, how);
}

const Node *requantized_result(const Operation *operation, const Node *sums, double scale, Activation activation)
{
    return fixed_scaled_result(operation, sums, checked_scale(operation->ctx, scale), activation);
}

/* The reference starts each sum from a stored 0, so it subtracts the zero point once more than there are terms. */
const Node *accumulated_result(const Operation *operation, const Node *sums, const Node *counts)
{
    enum { EXTRA_BITS = 19 };
    Context *ctx = operation->ctx;
    Quantization input = operand_quantization(operation, 0);
    require_types(operation, input.dtype == DTYPE_I8);
    counts = graph_binary(ctx, OP_ADD, counts, make_number(ctx, DTYPE_I32, 1));
    const Node *zeros = graph_binary(ctx, OP_MUL, counts, zero_point_constant(operation, input, "input_zero"));
    sums = with_number(ctx, OP_MUL, graph_binary(ctx, OP_SUB, sums, zeros), 1 << EXTRA_BITS);
    double scale = ldexp(input.scale, -EXTRA_BITS) / result_quantization(operation).scale;
    return requantized_result(operation, sums, scale, ACTIVATION_NONE);
}

const Node *quantized_activation(const Operation *operation, const Node *x, Activation activation)
{
    Context *ctx = operation->ctx;
    if (activation == ACTIVATION_NONE)
        return x;
    const Node *lowest = result_bound(operation, lower_bound(activation), "lowest");
    x = graph_binary(ctx, OP_MAX, x, make_convert(ctx, lowest, dtype_of(x)));
    if (activation == ACTIVATION_RELU)
        return x;
    const Node *highest = result_bound(operation, upper_bound(activation), "highest");
    return graph_binary(ctx, OP_MIN, x, make_convert(ctx, highest, dtype_of(x)));
}
