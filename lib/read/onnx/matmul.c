/* Matrix products. */
#include <math.h>

#include "read/onnx/sizes.h"

static const Node *scale_by_attribute(Call *call, const Node *x, const char *name)
{
    double factor = float_attribute(call, name, 1);
    bool is_count = factor >= 0 && factor <= MAX_SETTING && factor == floor(factor);
    if (!dtype_is_float(dtype_of(x)) && !is_count)
        fail(call->ctx, TENON_UNSUPPORTED, "for integers, \"%s\" must be a whole number and not negative", name);
    return factor == 1 ? x : with_number(call->ctx, OP_MUL, x, factor);
}

const Node *onnx_gemm(Call *call)
{
    Context *ctx = call->ctx;
    bool any_rank = call->opset >= 29;
    const Node *a = input_of_rank(call, 0, any_rank ? 1 : 2, any_rank ? MAX_RANK : 2);
    const Node *b = input_of_rank(call, 1, 2, 2), *c = optional_input(call, 2);
    if (call->opset < 7)
        skip_attribute(call, "broadcast"); /* The shape of C tells the same. */
    if (int_attribute(call, "transA", 0) != 0)
        a = swap_last_axes(ctx, a);
    if (int_attribute(call, "transB", 0) != 0)
        b = swap_last_axes(ctx, b);

    const Node *product = scale_by_attribute(call, graph_dot(ctx, a, b), "alpha");
    if (float_attribute(call, "beta", 1) == 0 || !c)
        return product;
    return combine_from_axis(ctx, OP_ADD, product, scale_by_attribute(call, c, "beta"), rank_of(product) - rank_of(c));
}

/* All but the last `kept` axes. */
static Nodes leading_sizes(const Node *x, int kept)
{
    return (Nodes){shape_of(x).at, rank_of(x) - kept};
}

const Node *onnx_matmul(Call *call)
{
    Context *ctx = call->ctx;
    const Node *a = input_of_rank(call, 0, 1, MAX_RANK), *b = input_of_rank(call, 1, 1, MAX_RANK);
    expect_same_sizes(call->sizes, shape_of(a), NODES(shape_of(b).at[max_int(rank_of(b) - 2, 0)]));
    if (rank_of(b) == 1)
        return graph_reshape(ctx, graph_dot(ctx, a, with_unit_axes(ctx, b, INTS(1))), leading_sizes(a, 1));
    if (rank_of(b) == 2)
        return graph_dot(ctx, a, b);

    int a_kept = rank_of(a) == 1 ? 1 : 2;
    expect_same_sizes(call->sizes, leading_sizes(a, a_kept), leading_sizes(b, 2));
    Nodes batch = broadcast_shapes(ctx, leading_sizes(a, a_kept), leading_sizes(b, 2));
    return graph_dot(ctx, with_batch(ctx, a, batch, a_kept), with_batch(ctx, b, batch, 2));
}
