/* Reading elements at indices that come from data. */
#include "read/onnx/sizes.h"

static const Node *indices_input(Call *call, int least_rank)
{
    const Node *indices = input_of_rank(call, 1, least_rank, MAX_RANK);
    if (dtype_of(indices) != DTYPE_I32 && dtype_of(indices) != DTYPE_I64)
        fail(call->ctx, TENON_INVALID_INPUT, "the indices must be i32 or i64, not %s", dtype_name(dtype_of(indices)));
    return indices;
}

const Node *onnx_gather(Call *call)
{
    Context *ctx = call->ctx;
    const Node *data = required_input(call, 0), *indices = indices_input(call, 0);
    int axis = checked_axis(ctx, int_attribute(call, "axis", 0), rank_of(data));
    const Node *size = shape_of(data).at[axis];
    if (is_literal(size) && size->value.integer <= INT32_MAX)
        return graph_gather(ctx, data, count_from_end(ctx, indices, size->value.integer), axis);
    return graph_gather(ctx, data, count_from_end_of(ctx, indices, size), axis);
}

/* A row-major position that is built up an axis at a time. */
typedef struct Position {
    const Node *flat;   /* i64 */
    const Node *inside; /* whether every coordinate is in range; NULL if they are bound to be */
} Position;

static void append_coordinate(Context *ctx, Position *position, const Node *coordinate, const Node *size)
{
    if (position->flat)
        coordinate = make_binary(ctx, OP_ADD, with_size(ctx, OP_MUL, position->flat, size), coordinate);
    position->flat = coordinate;
}

static void append_index(Context *ctx, Position *position, const Node *index, const Node *size)
{
    index = count_from_end_of(ctx, index, size);
    const Node *inside =
        make_binary(ctx, OP_AND, with_number(ctx, OP_GE, index, 0), with_size(ctx, OP_LT, index, size));
    position->inside = position->inside ? make_binary(ctx, OP_AND, position->inside, inside) : inside;
    append_coordinate(ctx, position, index, size);
}

/* Gathers from the first `axis_count` axes as one. An index out of range stays so, rather than landing in another row.
 */
static const Node *gather_at(Context *ctx, const Node *data, int axis_count, Position position)
{
    const Node *checked = select_where(ctx, position.inside, position.flat, graph_fill_like(ctx, position.flat, -1));
    return graph_gather(ctx, merge_axes(ctx, data, 0, axis_count), checked, 0);
}

static bool is_no_larger(Call *call, const Node *size, const Node *limit)
{
    Context *ctx = call->ctx;
    expect_same_sizes(call->sizes, NODES(size), NODES(limit));
    return require_not_negative(call->sizes, index_op(ctx, OP_SUB, limit, size)) ||
           fixed_size(ctx, size) <= fixed_size(ctx, limit);
}

const Node *onnx_gather_elements(Call *call)
{
    Context *ctx = call->ctx;
    const Node *data = required_input(call, 0), *indices = indices_input(call, 0);
    input_of_rank(call, 1, rank_of(data), rank_of(data));
    int gathered = checked_axis(ctx, int_attribute(call, "axis", 0), rank_of(data));
    Nodes sizes = shape_of(data);

    Position position = {0};
    for (int axis = 0; axis < sizes.count; axis++) {
        if (axis == gathered)
            append_index(ctx, &position, indices, sizes.at[axis]);
        else if (is_no_larger(call, shape_of(indices).at[axis], sizes.at[axis]))
            append_coordinate(ctx, &position, graph_iota(ctx, DTYPE_I64, shape_of(indices), axis), sizes.at[axis]);
        else
            fail(ctx, TENON_INVALID_INPUT, "the indices are larger than the data along axis %d", axis);
    }
    return gather_at(ctx, data, sizes.count, position);
}

const Node *onnx_gather_nd(Call *call)
{
    Context *ctx = call->ctx;
    const Node *data = input_of_rank(call, 0, 1, MAX_RANK), *indices = indices_input(call, 1);
    int last = rank_of(indices) - 1;
    Nodes tuples = {shape_of(indices).at, last};
    int64_t batch_rank = int_attribute(call, "batch_dims", 0), tuple_size = fixed_size(ctx, shape_of(indices).at[last]);
    check_range(call, "batch_dims", INTS(batch_rank), 0, min_int(last, rank_of(data) - 1));
    if (tuple_size < 1 || batch_rank + tuple_size > rank_of(data) ||
        !shape_equal(ctx, (Nodes){tuples.at, (int)batch_rank}, (Nodes){shape_of(data).at, (int)batch_rank}))
        fail(ctx, TENON_INVALID_INPUT, "indices of shape %s do not suit data of shape %s",
             shape_text(ctx, shape_of(indices)), shape_text(ctx, shape_of(data)));

    Nodes sizes = {shape_of(data).at, (int)(batch_rank + tuple_size)};
    Position position = {0};
    for (int axis = 0; axis < batch_rank; axis++)
        append_coordinate(ctx, &position, graph_iota(ctx, DTYPE_I64, tuples, axis), sizes.at[axis]);
    for (int i = 0; i < tuple_size; i++) {
        const Node *index = element_along(ctx, indices, last, i);
        append_index(ctx, &position, index, sizes.at[batch_rank + i]);
    }
    return gather_at(ctx, data, sizes.count, position);
}
