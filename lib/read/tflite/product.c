#include "read/tflite/product.h"

#include "read/tflite/hybrid.h"

static bool has_zero_points(const TfliteTensor *tensor)
{
    for (int64_t i = 0; i < tensor->zero_points->count; i++)
        if (tensor_get(tensor->zero_points, i).integer != 0)
            return true;
    return false;
}

/* The position of the tensor that a DEQUANTIZE makes the weights from; or TFLITE_NO_TENSOR. */
static int64_t dequantized_tensor(const Operation *operation)
{
    const TfliteOperator *source = operand_source(operation, PRODUCT_WEIGHTS, "DEQUANTIZE");
    return source ? source->inputs.at[0] : TFLITE_NO_TENSOR;
}

/* The tensor that has the scales of integer weights. */
static const TfliteTensor *stored_weights(const Operation *operation)
{
    int64_t stored = dequantized_tensor(operation);
    return stored == TFLITE_NO_TENSOR ? operand_tensor(operation, PRODUCT_WEIGHTS)
                                      : &operation->scope->subgraph->tensors.at[stored];
}

const Node *product_weights(Operation *operation, int least_rank, int most_rank, int channel_axis)
{
    named_operand(operation, PRODUCT_WEIGHTS, "weights");
    const Node *weights = operand_of_rank(operation, PRODUCT_WEIGHTS, least_rank, most_rank);
    if (type_elements(operation->ctx, weights->type) == 0)
        fail(operation->ctx, TENON_INVALID_INPUT, "the weights are empty");
    if (dequantized_tensor(operation) == TFLITE_NO_TENSOR)
        return weights;
    const TfliteTensor *tensor = stored_weights(operation);
    const Node *stored = tflite_value(operation->scope, dequantized_tensor(operation), "weights");
    bool scales_channels =
        tensor->scales->count == 1 || tensor->channel_axis == floor_mod(channel_axis, rank_of(weights));
    bool stays = stored->op == OP_CONSTANT && dtype_of(stored) == DTYPE_I8 && rank_of(stored) == rank_of(weights) &&
                 scales_channels && !has_zero_points(tensor);
    return stays ? stored : weights;
}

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

static const Node *sums_of(Context *ctx, const Product *product, const Node *input, const Node *weights)
{
    if (product->op == OP_DOT)
        return graph_dot(ctx, input, weights);
    return graph_convolution(ctx, product->op, NODES(input, weights), product->window, product->groups, product->shape);
}

static const Tensor *weight_scales(const Operation *operation, const Product *product)
{
    return channel_scales(operation->ctx, stored_weights(operation), channel_count(operation->ctx, product));
}

static void require_symmetric_weights(const Operation *operation)
{
    if (has_zero_points(stored_weights(operation)))
        fail(operation->ctx, TENON_UNSUPPORTED,
             "the weights have a zero point that is not 0; quantise them symmetrically");
}

/* Unless the model dequantises the weights itself, the input is quantised too, and the sums are of integers. */
static const Node *sums_with_byte_weights(Operation *operation, const Product *product)
{
    Context *ctx = operation->ctx;
    require_symmetric_weights(operation);
    const Node *scales = graph_constant(ctx, weight_scales(operation, product), part_name(operation, "scale"));
    if (dequantized_tensor(operation) != TFLITE_NO_TENSOR) {
        const Node *sums = sums_of(ctx, product, product->input, make_convert(ctx, product->weights, DTYPE_F32));
        return graph_binary(ctx, OP_MUL, sums, scales);
    }
    int batch_rank = product->op == OP_DOT ? rank_of(product->input) - 1 : 1;
    QuantizedRows rows = quantize_rows(ctx, product->input, batch_rank, product->is_asymmetric);
    const Node *input = make_convert(ctx, node_name(rows.values, part_name(operation, "input")), DTYPE_I32);
    const Node *sums = sums_of(ctx, product, input, make_convert(ctx, product->weights, DTYPE_I32));
    sums = graph_binary(ctx, OP_MUL, make_convert(ctx, sums, DTYPE_F32), scales);
    return combine_from_axis(ctx, OP_MUL, sums, node_name(rows.scales, part_name(operation, "input_scale")), 0);
}

static const Node *float_result(Operation *operation, const Product *product, const Node *bias)
{
    Context *ctx = operation->ctx;
    const Node *sums = dtype_of(product->weights) == DTYPE_I8 ? sums_with_byte_weights(operation, product)
                                                              : sums_of(ctx, product, product->input, product->weights);
    return activated(ctx, bias ? graph_binary(ctx, OP_ADD, sums, bias) : sums, product->activation);
}

static Requantization product_requantization(const Operation *operation, const Product *product)
{
    Context *ctx = operation->ctx;
    float input = operand_quantization(operation, product->input_position).scale;
    float output = result_quantization(operation).scale;
    const Tensor *weights = weight_scales(operation, product);
    FixedScale *scales = NEW_ARRAY(ctx, FixedScale, weights->count);
    for (int64_t i = 0; i < weights->count; i++)
        scales[i] = checked_scale(ctx, input * tensor_get_real(weights, i) / output);
    Requantization how = result_requantization(operation, product->activation);
    how.scales = scales;
    how.scale_count = (int)weights->count;
    return how;
}

/* Only a matrix product's second factor may have a zero point, as it must be allowed to if it is computed. */
static const Node *weights_zero_point(Operation *operation, const Product *product)
{
    const TfliteTensor *tensor = operand_tensor(operation, PRODUCT_WEIGHTS);
    bool is_computed = !is_known(&operation->scope->importer->known, product->weights);
    if (product->op == OP_DOT && tensor->scales->count == 1 && (is_computed || has_zero_points(tensor)))
        return zero_point_constant(operation, tensor_quantization(operation->ctx, tensor), "weights_zero");
    require_symmetric_weights(operation);
    return NULL;
}

static const Node *integer_sums(Operation *operation, const Product *product, const Node *bias)
{
    Context *ctx = operation->ctx;
    Quantization input = operand_quantization(operation, product->input_position);
    bool is_wide = input.dtype == DTYPE_I16 && (!bias || dtype_of(bias) != DTYPE_I32);
    const Node *zero = zero_point_constant(operation, input, "input_zero");
    const Node *weights_zero = weights_zero_point(operation, product);
    if (!is_wide && !weights_zero && product->op != OP_CONV_TRANSPOSE) {
        QuantizedProduct usual = {product->input, zero, product->weights, bias};
        return product->op == OP_DOT ? graph_quantized_dot(ctx, usual)
                                     : graph_quantized_conv(ctx, usual, product->window, product->groups);
    }
    DType wide = is_wide ? DTYPE_I64 : DTYPE_I32;
    const Node *centered = graph_centered(ctx, product->input, zero, wide);
    const Node *sums = sums_of(ctx, product, centered, graph_centered(ctx, product->weights, weights_zero, wide));
    return bias ? graph_binary(ctx, OP_ADD, sums, make_convert(ctx, bias, wide)) : sums;
}

const Node *product_result(Operation *operation, const Product *product)
{
    const Node *bias = bias_operand(operation, product);
    DType input = dtype_of(product->input), weights = dtype_of(product->weights);
    require_types(operation, result_dtype(operation) == input && (weights == input || weights == DTYPE_I8));
    if (input == DTYPE_F32) {
        require_types(operation, !bias || dtype_of(bias) == DTYPE_F32);
        return float_result(operation, product, bias);
    }
    bool has_usable_bias =
        !bias || dtype_of(bias) == DTYPE_I32 || (input == DTYPE_I16 && dtype_is_signed(dtype_of(bias)));
    require_types(operation, (input == DTYPE_I8 || input == DTYPE_I16) && has_usable_bias &&
                                 dequantized_tensor(operation) == TFLITE_NO_TENSOR);
    const Node *sums = integer_sums(operation, product, bias);
    return requantized_sums(operation->ctx, sums, product_requantization(operation, product));
}
