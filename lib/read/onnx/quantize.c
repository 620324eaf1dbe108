/* Linear quantisation. Scales and zero points stay tensors, since they are trained values like any weight. */
#include "read/onnx/call.h"

/* `x op parameter`, for a parameter of the whole tensor, of each position along "axis", or of each block along it. */
static const Node *apply_parameter(Call *call, Op op, const Node *x, const Node *parameter)
{
    Context *ctx = call->ctx;
    int64_t stated_axis = int_attribute(call, "axis", 1), block_size = int_attribute(call, "block_size", 0);
    check_range(call, "block_size", INTS(block_size), 0, MAX_SETTING);
    parameter = make_convert(ctx, parameter, dtype_of(x));
    if (shape_long_axes(ctx, shape_of(parameter)).count == 0)
        return graph_binary(ctx, op, x, graph_reshape(ctx, parameter, NO_NODES));

    int axis = resolve_axis(call, stated_axis, rank_of(x));
    if (rank_of(parameter) != (block_size == 0 ? 1 : rank_of(x)))
        fail(ctx, TENON_INVALID_INPUT, "a scale or zero point of shape %s does not suit the input's shape %s",
             shape_text(ctx, shape_of(parameter)), shape_text(ctx, shape_of(x)));
    if (block_size == 0)
        return combine_from_axis(ctx, op, x, parameter, axis);

    Ints counts = ints_replace(ctx, ints_repeat(ctx, 1, rank_of(x)), axis, block_size);
    const Node *repeated = repeat_axes(ctx, parameter, counts, REPEAT_EACH_ELEMENT);
    return make_binary(ctx, op, x, slice_along(ctx, repeated, axis, 0, 1, fixed_size(ctx, shape_of(x).at[axis])));
}

static void check_quantized_type(const Call *call, DType dtype, const Node *zero_point)
{
    if (!dtype_is_integer(dtype) || dtype_bytes(dtype) > 4)
        fail(call->ctx, TENON_INVALID_INPUT, "quantised values must be integers of up to 32 bits, not %s",
             dtype_name(dtype));
    if (zero_point && dtype_of(zero_point) != dtype)
        fail(call->ctx, TENON_INVALID_INPUT, "the zero point must be %s, but is %s", dtype_name(dtype),
             dtype_name(dtype_of(zero_point)));
}

static DType real_type_attribute(Call *call, const char *name)
{
    DType dtype = dtype_attribute(call, name, dtype_of(float_input(call, 1)));
    if (!dtype_is_float(dtype))
        fail(call->ctx, TENON_INVALID_INPUT, "\"%s\" must be a floating-point type", name);
    if (dtype == DTYPE_F16)
        fail(call->ctx, TENON_UNSUPPORTED, "quantisation in float16 is not supported; use float scales and a Cast");
    return dtype;
}

const Node *onnx_quantize(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *scale = float_input(call, 1), *zero_point = optional_input(call, 2);
    DType quantized = dtype_attribute(call, "output_dtype", zero_point ? dtype_of(zero_point) : DTYPE_U8);
    check_quantized_type(call, quantized, zero_point);
    skip_attribute(call, "saturate"); /* Integers always saturate. */

    x = make_convert(ctx, x, real_type_attribute(call, "precision"));
    const Node *steps = make_unary(ctx, OP_RINT, apply_parameter(call, OP_DIV, x, scale));
    if (zero_point && dtype_bytes(quantized) == 4) /* A float cannot hold every such sum. */
        steps = make_convert(ctx, steps, DTYPE_F64);
    return make_convert(ctx, zero_point ? apply_parameter(call, OP_ADD, steps, zero_point) : steps, quantized);
}

const Node *onnx_dequantize(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *scale = float_input(call, 1), *zero_point = optional_input(call, 2);
    check_quantized_type(call, dtype_of(x), zero_point);
    if (zero_point)
        x = apply_parameter(call, OP_SUB, make_convert(ctx, x, dtype_bytes(dtype_of(x)) < 4 ? DTYPE_I32 : DTYPE_I64),
                            zero_point);
    return apply_parameter(call, OP_MUL, make_convert(ctx, x, real_type_attribute(call, "output_dtype")), scale);
}
