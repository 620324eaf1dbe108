/* Reading the bits of one element type as another. */
#include "read/onnx/call.h"

/* C lets any object be read and written as bytes. */
static const char copy_bytes_text[] = "(x: $0[n]) -> y: $T[n] loops {\n"
                                      "  view source: u8[n * $1] = x at 0;\n"
                                      "  view target: u8[n * $1] = y at 0;\n"
                                      "  for i in 0..n * $1 { target[i] = source[i]; }\n"
                                      "}";

const Node *onnx_bit_cast(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    require_attribute(call, "to");
    DType from = dtype_of(x), to = dtype_attribute(call, "to", from);
    if (dtype_bytes(from) != dtype_bytes(to))
        fail(ctx, TENON_INVALID_INPUT, "%s and %s differ in width", dtype_name(from), dtype_name(to));
    if (from == to || (!dtype_is_float(from) && !dtype_is_float(to)))
        return make_convert(ctx, x, to);
    KernelText kernel = {string_printf(ctx, "bits_of_%s_as", dtype_name(from)),
                         to,
                         "Copies the bytes of each element",
                         copy_bytes_text,
                         {dtype_name(from), string_printf(ctx, "%d", dtype_bytes(to))}};
    const Node *flat = merge_axes(ctx, x, 0, rank_of(x));
    return graph_reshape(ctx, call_kernel(call->kernels, kernel, NODES(flat)).at[0], shape_of(x));
}
