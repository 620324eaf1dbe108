/* Experimental operators of the first opsets, which ONNX has dropped but old models still have. */
#include "read/onnx/call.h"

static const Node *times_attribute(Call *call, const Node *x, const char *name)
{
    return with_number(call->ctx, OP_MUL, x, float_attribute(call, name, 1));
}

const Node *onnx_affine(Call *call)
{
    const Node *scaled = times_attribute(call, float_input(call, 0), "alpha");
    return with_number(call->ctx, OP_ADD, scaled, float_attribute(call, "beta", 0));
}

const Node *onnx_scale(Call *call)
{
    return times_attribute(call, float_input(call, 0), "scale");
}

const Node *onnx_scaled_tanh(Call *call)
{
    const Node *curve = make_unary(call->ctx, OP_TANH, times_attribute(call, float_input(call, 0), "beta"));
    return times_attribute(call, curve, "alpha");
}

const Node *onnx_image_scaler(Call *call)
{
    Context *ctx = call->ctx;
    const Node *scaled = onnx_scale(call);
    const Tensor *bias = tensor_attribute(call, "bias", ONNX_FLOATS);
    if (!bias)
        return scaled;
    return combine_from_axis(ctx, OP_ADD, scaled,
                             make_convert(ctx, graph_constant(ctx, bias, "bias"), dtype_of(scaled)), 1);
}

/* "border" is left, top, right and bottom. "scale", a height and a width, overrides the last two. */
const Node *onnx_crop(Call *call)
{
    const Node *x = input_of_rank(call, 0, 4, 4);
    Ints border = ints_attribute(call, "border", NO_INTS), sizes = ints_attribute(call, "scale", NO_INTS);
    check_length(call, "border", border, 4);
    check_range(call, "border", border, 0, MAX_SETTING);
    check_length(call, "scale", sizes, sizes.count > 0 ? 2 : 0);
    for (int i = 0; i < 2; i++) {
        int64_t start = border.at[1 - i], rest = fixed_size(call->ctx, shape_of(x).at[2 + i]) - start;
        int64_t size = sizes.count > 0 ? sizes.at[i] : rest - border.at[3 - i];
        check_range(call, "the cropped size", INTS(size), 0, rest);
        x = slice_along(call->ctx, x, 2 + i, start, 1, size);
    }
    return x;
}
