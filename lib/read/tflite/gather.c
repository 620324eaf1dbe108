/* Operators that take elements at indices. One that is out of range is a run-time error. */
#include "read/tflite/quantization.h"

static const Node *index_operand(Operation *operation, int position)
{
    const Node *indices = named_operand(operation, position, "indices");
    require_types(operation, dtype_is_signed(dtype_of(indices)));
    return dtype_of(indices) == DTYPE_I64 ? indices : make_convert(operation->ctx, indices, DTYPE_I32);
}

/* The position along two merged axes; negative if either part is, or `inner` is past its axis. */
static const Node *merged_index(Context *ctx, const Node *outer, int64_t outer_size, const Node *inner, int64_t size)
{
    if (checked_mul(ctx, outer_size, size) > INT32_MAX)
        fail(ctx, TENON_UNSUPPORTED, "a tensor with more than 2^31 elements cannot be gathered from");
    const Node *fits =
        make_binary(ctx, OP_AND, with_number(ctx, OP_GE, inner, 0), with_number(ctx, OP_LT, inner, (double)size));
    outer = clamped(ctx, outer, -1, (double)outer_size);
    const Node *merged = make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, outer, (double)size), inner);
    return select_where(ctx, fits, merged, graph_fill_like(ctx, inner, -1));
}

/* The first `batch_rank` axes of the data and the indices correspond. */
static const Node *gather_in_batches(Context *ctx, const Node *x, const Node *indices, int axis, int batch_rank)
{
    Nodes batch = {shape_of(x).at, batch_rank};
    if (!shape_equal(ctx, batch, (Nodes){shape_of(indices).at, batch_rank}))
        fail(ctx, TENON_INVALID_INPUT, "the data and the indices differ in their batch axes");
    Nodes between = nodes_pick(ctx, shape_of(x), ints_range(ctx, batch_rank, axis)),
          after = nodes_from(shape_of(x), axis + 1);
    Nodes shape = nodes_join(ctx, nodes_join(ctx, batch, between),
                             nodes_join(ctx, nodes_from(shape_of(indices), batch_rank), after));
    int64_t size = size_along(ctx, x, axis);

    /* As [batch * between * size, after], at [batch, between, indices]. */
    const Node *rows = shape_product(ctx, (Nodes){shape_of(x).at, axis});
    indices = merge_axes(ctx, merge_axes(ctx, indices, batch_rank, rank_of(indices)), 0, batch_rank);
    Nodes grid = nodes_copy(ctx, NODES(shape_of(indices).at[0], shape_product(ctx, between), shape_of(indices).at[1]));
    const Node *row = graph_reshape(ctx, graph_iota(ctx, dtype_of(indices), NODES(rows), 0), (Nodes){grid.at, 2});
    indices = merged_index(ctx, graph_broadcast(ctx, row, grid, INTS(0, 1)), fixed_size(ctx, rows),
                           graph_broadcast(ctx, indices, grid, INTS(0, 2)), size);
    return graph_reshape(ctx, graph_gather(ctx, merge_axes(ctx, x, 0, axis + 1), indices, 0), shape);
}

const Node *tflite_gather(Operation *operation)
{
    enum { AXIS, BATCH_RANK };
    const Node *x = named_operand(operation, 0, "table"), *indices = index_operand(operation, 1);
    int axis = checked_axis(operation->ctx, int_option(operation, AXIS), rank_of(x));
    int64_t batch_rank = int_option(operation, BATCH_RANK);
    batch_rank += batch_rank < 0 ? rank_of(indices) : 0;
    check_within(operation, "the number of batch axes", INTS(batch_rank), 0, min_int(axis, rank_of(indices)));
    return batch_rank == 0 ? graph_gather(operation->ctx, x, indices, axis)
                           : gather_in_batches(operation->ctx, x, indices, axis, (int)batch_rank);
}

/* The last axis of the indices holds a position along each of the data's first axes. */
const Node *tflite_gather_nd(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = named_operand(operation, 0, "table"), *indices = index_operand(operation, 1);
    int last = checked_axis(ctx, -1, rank_of(indices));
    int64_t depth = size_along(ctx, indices, last);
    check_within(operation, "the length of an index", INTS(depth), 1, rank_of(x));
    const Node *merged = slice_along(ctx, indices, last, 0, 1, 1);
    for (int axis = 1; axis < depth; axis++) {
        const Node *inner = slice_along(ctx, indices, last, axis, 1, 1);
        merged = merged_index(ctx, merged, size_along(ctx, x, 0), inner, size_along(ctx, x, 1));
        x = merge_axes(ctx, x, 0, 2);
    }
    return graph_gather(ctx, x, graph_reshape(ctx, merged, (Nodes){shape_of(indices).at, last}), 0);
}

/* A table of integers with a float result is scaled, row by row if it has a scale for each. */
const Node *tflite_embedding_lookup(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *indices = index_operand(operation, 0);
    named_operand(operation, 1, "table");
    const Node *table = operand_of_rank(operation, 1, 1, MAX_RANK), *rows = graph_gather(ctx, table, indices, 0);
    if (dtype_of(table) == result_dtype(operation))
        return rows;
    require_types(operation, dtype_of(table) == DTYPE_I8 && result_dtype(operation) == DTYPE_F32);
    const Tensor *scales = channel_scales(ctx, operand_tensor(operation, 1), size_along(ctx, table, 0));
    const Node *scale = graph_constant(ctx, scales, part_name(operation, "scale"));
    scale = scales->count > 1 ? graph_gather(ctx, scale, indices, 0) : graph_reshape(ctx, scale, NO_NODES);
    return combine_from_axis(ctx, OP_MUL, make_convert(ctx, rows, DTYPE_F32), scale, 0);
}
