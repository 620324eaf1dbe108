/* Primitives that make tensors or move their elements. The result's type in the text gives the sizes. */
#include "read/jaxpr/site.h"
#include "support/number.h"

static Nodes result_shape(const Site *site)
{
    return site->results.at[0]->shape;
}

const Node *jax_iota(const Site *site)
{
    int axis = axis_parameter(site, "dimension", result_shape(site).count);
    DType dtype = site->results.at[0]->dtype;
    const Node *positions =
        graph_iota(site->ctx, dtype_is_integer(dtype) ? dtype : DTYPE_I32, result_shape(site), axis);
    return make_convert(site->ctx, positions, dtype);
}

const Node *jax_empty(const Site *site)
{
    return graph_fill(site->ctx, make_number(site->ctx, site->results.at[0]->dtype, 0), result_shape(site));
}

const Node *jax_size(const Site *site)
{
    int64_t size = fixed_size(site->ctx, size_parameter(site, "dim"));
    return graph_scalar(site->ctx, site->results.at[0]->dtype, (double)size);
}

const Node *jax_broadcast(const Site *site)
{
    const Node *x = site->operands.at[0];
    Ints axes = axes_parameter(site, "broadcast_dimensions", result_shape(site).count);
    require_valid(site, axes.count == rank_of(x), "a result axis for each axis of its operand");
    return graph_broadcast(site->ctx, x, result_shape(site), axes);
}

const Node *jax_squeeze(const Site *site)
{
    return graph_reshape(site->ctx, site->operands.at[0], result_shape(site));
}

const Node *jax_reshape(const Site *site)
{
    const Node *x = site->operands.at[0];
    if (has_parameter(site, "dimensions"))
        x = graph_transpose(site->ctx, x, axes_parameter(site, "dimensions", rank_of(x)));
    return graph_reshape(site->ctx, x, result_shape(site));
}

const Node *jax_transpose(const Site *site)
{
    const Node *x = site->operands.at[0];
    return graph_transpose(site->ctx, x, axes_parameter(site, "permutation", rank_of(x)));
}

const Node *jax_tile(const Site *site)
{
    const Node *x = site->operands.at[0];
    return repeat_axes(site->ctx, x, ints_parameter(site, "reps", rank_of(x), 0), REPEAT_WHOLE_AXIS);
}

const Node *jax_reverse(const Site *site)
{
    const Node *x = site->operands.at[0];
    Ints axes = term_axes(site, parameter(site, "dimensions"), rank_of(x));
    for (int i = 0; i < axes.count; i++) {
        int64_t size = fixed_size(site->ctx, shape_of(x).at[axes.at[i]]);
        x = slice_along(site->ctx, x, (int)axes.at[i], size - 1, -1, size);
    }
    return x;
}

const Node *jax_slice(const Site *site)
{
    const Node *x = site->operands.at[0];
    Ints starts = ints_parameter(site, "start_indices", rank_of(x), 0), strides = ints_repeat(site->ctx, 1, rank_of(x));
    if (has_parameter(site, "strides"))
        strides = ints_parameter(site, "strides", rank_of(x), 1);
    return graph_slice(site->ctx, x, starts, strides, result_shape(site));
}

const Node *jax_concatenate(const Site *site)
{
    return graph_concat(site->ctx, site->operands, axis_parameter(site, "dimension", result_shape(site).count));
}

const Node *jax_stack(const Site *site)
{
    int axis = axis_parameter(site, "axis", result_shape(site).count);
    NodeVector parts = {0};
    for (int i = 0; i < site->operands.count; i++) {
        require_valid(site, rank_of(site->operands.at[i]) >= axis, "an axis within the rank");
        PUSH(site->ctx, parts, with_unit_axes(site->ctx, site->operands.at[i], INTS(axis)));
    }
    return graph_concat(site->ctx, AS_NODES(parts), axis);
}

static Nodes split_into(const Site *site, Ints sizes)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    int axis = axis_parameter(site, "axis", rank_of(x));
    NodeVector parts = {0};
    int64_t start = 0;
    for (int i = 0; i < sizes.count; i++) {
        PUSH(ctx, parts,
             graph_reshape(ctx, slice_along(ctx, x, axis, start, 1, sizes.at[i]), site->results.at[i]->shape));
        start += sizes.at[i];
    }
    return AS_NODES(parts);
}

Nodes jax_split(const Site *site)
{
    return split_into(site, ints_parameter(site, "sizes", site->results.count, 0));
}

Nodes jax_unstack(const Site *site)
{
    return split_into(site, ints_repeat(site->ctx, 1, site->results.count));
}

const Node *pad_general(Context *ctx, const Node *x, const Node *filling, Ints low, Ints high, Ints interior)
{
    /* What is left at the end is one pad, which a convolution or a window can then absorb. */
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t before = low.at[axis], after = high.at[axis], gap = interior.at[axis];
        if (gap > 0 && !is_int(shape_of(x).at[axis], 0)) {
            x = pad_along(ctx, with_unit_axes(ctx, x, INTS(axis + 1)), filling, axis + 1, 0, gap);
            x = merge_axes(ctx, x, axis, axis + 2);
            after -= gap;
        }
        if (before < 0 || after < 0) {
            int64_t size = fixed_size(ctx, shape_of(x).at[axis]) + before + after;
            x = slice_along(ctx, pad_along(ctx, x, filling, axis, before, after), axis, max_int(-before, 0), 1, size);
            before = after = 0;
        }
        low = ints_replace(ctx, low, axis, before);
        high = ints_replace(ctx, high, axis, after);
    }
    return graph_pad(ctx, x, filling, low, high);
}

const Node *jax_pad(const Site *site)
{
    const Node *x = site->operands.at[0];
    Ints low = column_parameter(site, "padding_config", rank_of(x), 0);
    Ints high = column_parameter(site, "padding_config", rank_of(x), 1);
    Ints interior = column_parameter(site, "padding_config", rank_of(x), 2);
    return pad_general(site->ctx, x, site->operands.at[1], low, high, interior);
}
