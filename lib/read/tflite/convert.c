/* Changes of element type. */
#include "read/tflite/table.h"

const Node *tflite_cast(Operation *operation)
{
    return make_convert(operation->ctx, operand(operation, 0), result_dtype(operation));
}

static const Node *quantize_floats(Operation *operation, const Node *x)
{
    enum { FAR_OUT_OF_RANGE = 1 << 20 };
    Context *ctx = operation->ctx;
    result_quantization(operation);
    const Node *scale = graph_constant(ctx, result_tensor(operation, 0)->scales, part_name(operation, "scale"));
    const Node *steps = rounded_to_integer(ctx, graph_binary(ctx, OP_DIV, x, graph_reshape(ctx, scale, NO_NODES)));
    steps = clamped(ctx, steps, -FAR_OUT_OF_RANGE, FAR_OUT_OF_RANGE);
    return offset_result(operation, steps, ACTIVATION_NONE);
}

static const Node *requantize(Operation *operation, const Node *x)
{
    double scale = (double)operand_quantization(operation, 0).scale / result_quantization(operation).scale;
    return requantized_result(operation, centered_like(operation, 0, x), scale, ACTIVATION_NONE);
}

const Node *tflite_quantize(Operation *operation)
{
    DType from = dtype_of(operand(operation, 0)), to = result_dtype(operation);
    if (result_tensor(operation, 0)->scales->count > 1 || operand_tensor(operation, 0)->scales->count > 1)
        fail(operation->ctx, TENON_UNSUPPORTED, "only weights may have a scale for each channel; quantise per tensor");
    if (from == DTYPE_F32 && is_quantized_type(to))
        return quantize_floats(operation, operand(operation, 0));
    require_types(operation,
                  (is_quantized_type(from) || from == DTYPE_I32) && (is_quantized_type(to) || to == DTYPE_I32));
    return tabulated(operation, requantize);
}

const Node *tflite_dequantize(Operation *operation)
{
    const Node *x = named_operand(operation, 0, "weights");
    if (dtype_is_small_float(dtype_of(x)))
        return make_convert(operation->ctx, x, DTYPE_F32);
    return dequantized_like(operation, 0, x);
}
