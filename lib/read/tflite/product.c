#include "read/tflite/product.h"

enum { WEIGHTS = 1 };

static int64_t channel_count(Context *ctx, const Product *product)
{
    return size_along(ctx, product->weights, -1);
}

/* Or NULL. Its scales are not looked at: they follow from the others, and old converters wrote odd ones. */
static const Node *bias_operand(Operation *operation, const Product *product)
{
    Context *ctx = operation->ctx;
    if (!has_operand(operation, product->bias_position))
        return NULL;
    const Node *bias = named_operand(operation, product->bias_position, "bias");
    if (type_elements(ctx, bias->type) != channel_count(ctx, product))
        fail(ctx, TENON_INVALID_INPUT, "the bias is %s, but there are %s output channels", type_text(ctx, bias->type),
             size_text(ctx, LAST(shape_of(product->weights))));
    return reshape_to(ctx, bias, INTS(channel_count(ctx, product)));
}

static const Node *float_result(Operation *operation, const Product *product, const Node *bias)
{
    Context *ctx = operation->ctx;
    const Node *sums = product->op == OP_DOT
                           ? graph_dot(ctx, product->input, product->weights)
                           : graph_conv(ctx, product->input, product->weights, product->window, product->groups);
    return activated(ctx, bias ? graph_binary(ctx, OP_ADD, sums, bias) : sums, product->activation);
}

static const Node *integer_sums(Context *ctx, const Product *product, QuantizedProduct operands)
{
    return product->op == OP_DOT ? graph_quantized_dot(ctx, operands)
                                 : graph_quantized_conv(ctx, operands, product->window, product->groups);
}

static const Tensor *weight_scales(const Operation *operation, const Product *product)
{
    Context *ctx = operation->ctx;
    const TfliteTensor *weights = operand_tensor(operation, WEIGHTS);
    for (int64_t i = 0; i < weights->zero_points->count; i++)
        if (tensor_get(weights->zero_points, i).integer != 0)
            fail(ctx, TENON_UNSUPPORTED, "the weights have a zero point that is not 0; quantise them symmetrically");
    return channel_scales(ctx, weights, product->channel_axis, channel_count(ctx, product));
}

static Requantization product_requantization(const Operation *operation, const Product *product)
{
    Context *ctx = operation->ctx;
    float input = operand_quantization(operation, product->input_position).scale;
    float output = result_quantization(operation).scale;
    const Tensor *weights = weight_scales(operation, product);
    FixedScale *scales = NEW_ARRAY(ctx, FixedScale, weights->count);
    for (int64_t i = 0; i < weights->count; i++) {
        double sums = input * tensor_get_real(weights, i);
        bool is_rounded = product->multiplies_scales_as_floats && weights->count == 1;
        scales[i] = checked_scale(ctx, (is_rounded ? (float)sums : sums) / output);
    }
    Requantization how = result_requantization(operation, product->activation);
    how.scales = scales;
    how.scale_count = (int)weights->count;
    return how;
}

static const Node *quantized_result(Operation *operation, const Product *product, const Node *bias)
{
    Context *ctx = operation->ctx;
    Quantization input = operand_quantization(operation, product->input_position);
    if (input.dtype == DTYPE_I16 && product->has_wide_sums)
        bias = bias ? make_convert(ctx, bias, DTYPE_I64) : graph_fill(ctx, make_number(ctx, DTYPE_I64, 0), NO_NODES);
    const Node *zero = zero_point_constant(operation, input, "input_zero");
    const Node *sums = integer_sums(ctx, product, (QuantizedProduct){product->input, zero, product->weights, bias});
    return requantized_sums(ctx, sums, product_requantization(operation, product));
}

const Node *product_result(Operation *operation, const Product *product)
{
    const Node *bias = bias_operand(operation, product);
    DType input = dtype_of(product->input), weights = dtype_of(product->weights);
    require_types(operation, result_dtype(operation) == input);
    if (input == DTYPE_F32) {
        require_types(operation, weights == DTYPE_F32 && (!bias || dtype_of(bias) == DTYPE_F32));
        return float_result(operation, product, bias);
    }
    bool has_usable_bias = !bias || dtype_of(bias) == DTYPE_I32 || (dtype_of(bias) == DTYPE_I64 && input == DTYPE_I16);
    require_types(operation, (input == DTYPE_I8 || input == DTYPE_I16) && weights == DTYPE_I8 && has_usable_bias);
    return quantized_result(operation, product, bias);
}
