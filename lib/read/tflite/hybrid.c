#include "read/tflite/hybrid.h"

#include "read/tflite/quantization.h"

static const Node *one_if_zero(Context *ctx, const Node *range, const Node *otherwise)
{
    return select_where(ctx, with_number(ctx, OP_EQ, range, 0), graph_fill_like(ctx, otherwise, 1), otherwise);
}

static QuantizedRows quantize_symmetrically(Context *ctx, const Node *x, Ints axes)
{
    const Node *range = graph_reduce(ctx, OP_MAX, make_unary(ctx, OP_ABS, x), axes);
    const Node *inverse =
        one_if_zero(ctx, range, make_binary(ctx, OP_DIV, graph_fill_like(ctx, range, INT8_MAX), range));
    const Node *steps = rounded_to_integer(ctx, combine_with_reduced(ctx, OP_MUL, x, inverse, axes));
    return (QuantizedRows){graph_saturate(ctx, steps, DTYPE_I8), with_number(ctx, OP_DIV, range, INT8_MAX)};
}

/* From the end of the range that is nearer to 0, in double precision; a symmetric range gives a tie to round. */
static const Node *zero_points(Context *ctx, const Node *lowest, const Node *highest, const Node *scales)
{
    const Node *below = make_binary(ctx, OP_DIV, make_unary(ctx, OP_NEG, lowest), scales);
    const Node *above = make_binary(ctx, OP_DIV, highest, scales);
    const Node *uses_lowest =
        make_binary(ctx, OP_LT, with_number(ctx, OP_SUB, below, INT8_MIN), with_number(ctx, OP_ADD, above, INT8_MAX));
    const Node *from_highest = with_number(ctx, OP_ADD, make_unary(ctx, OP_NEG, above), INT8_MAX);
    const Node *zero = select_where(ctx, uses_lowest, with_number(ctx, OP_ADD, below, INT8_MIN), from_highest);
    return rounded_to_integer(ctx, zero);
}

static QuantizedRows quantize_asymmetrically(Context *ctx, const Node *x, Ints axes)
{
    const Node *lowest = make_convert(ctx, with_number(ctx, OP_MIN, graph_reduce(ctx, OP_MIN, x, axes), 0), DTYPE_F64);
    const Node *highest = make_convert(ctx, with_number(ctx, OP_MAX, graph_reduce(ctx, OP_MAX, x, axes), 0), DTYPE_F64);
    const Node *range = make_binary(ctx, OP_SUB, highest, lowest);
    const Node *exact_scales = one_if_zero(ctx, range, with_number(ctx, OP_DIV, range, UINT8_MAX));
    const Node *zeros = node_name(zero_points(ctx, lowest, highest, exact_scales), "zero");
    const Node *scales = make_convert(ctx, exact_scales, DTYPE_F32);

    /* The limit changes no result, but keeps a compiler from fusing the product with the sum and rounding once. */
    const Node *steps = combine_with_reduced(ctx, OP_MUL, x, power_of(ctx, scales, -1), axes);
    steps = with_number(ctx, OP_MIN, steps, 2 * UINT8_MAX);
    steps =
        rounded_to_integer(ctx, combine_with_reduced(ctx, OP_ADD, steps, make_convert(ctx, zeros, DTYPE_F32), axes));
    steps = clamped(ctx, steps, INT8_MIN, INT8_MAX);
    return (QuantizedRows){make_convert(ctx, combine_with_reduced(ctx, OP_SUB, steps, zeros, axes), DTYPE_I16), scales};
}

QuantizedRows quantize_rows(Context *ctx, const Node *x, int batch_rank, bool is_asymmetric)
{
    Ints axes = ints_range(ctx, batch_rank, rank_of(x));
    return is_asymmetric ? quantize_asymmetrically(ctx, x, axes) : quantize_symmetrically(ctx, x, axes);
}
