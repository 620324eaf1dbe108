#include "graph/rows.h"

#include "support/number.h"

static const Reach all_of_it = {NO_AXIS};

static Reach same_rows(int64_t axis)
{
    return (Reach){(int)axis, 1, 0, 0};
}

int leading_axis(const Node *tensor)
{
    for (int axis = 0; axis < rank_of(tensor); axis++)
        if (!is_int(shape_of(tensor).at[axis], 1))
            return axis;
    return NO_AXIS;
}

/* The axis of a reshape's operand that is this axis of its result; or NO_AXIS if the reshape splits or merges it. */
static int axis_before_reshape(Context *ctx, const Node *reshape, int axis)
{
    Nodes from = shape_of(reshape->in.at[0]), to = shape_of(reshape);
    for (int i = 0; i < from.count; i++)
        if (from.at[i] == to.at[axis] &&
            shape_product(ctx, (Nodes){from.at, i}) == shape_product(ctx, (Nodes){to.at, axis}))
            return i;
    return NO_AXIS;
}

/* Where the lists of a window have an axis; or NO_AXIS for a convolution's batch. */
static int window_axis(const Node *operation, int axis)
{
    return operation->op == OP_CONV ? axis - 1 : axis;
}

static Reach window_reach(Context *ctx, const Node *operation, int axis)
{
    Window window = window_of(ctx, operation);
    int i = window_axis(operation, axis);
    if (i == NO_AXIS)
        return same_rows(axis);
    int64_t first = -window.pad_low.at[i];
    return (Reach){axis, window.strides.at[i], first, first + ((window.sizes.at[i] - 1) * window.dilations.at[i])};
}

static bool sees_rows_from_every_place(Context *ctx, const Node *operation, int axis)
{
    Reach reach = window_reach(ctx, operation, axis);
    int64_t last_place = fixed_size(ctx, shape_of(operation).at[axis]) - 1;
    return reach.last >= 0 &&
           (last_place * reach.stride) + reach.first < fixed_size(ctx, shape_of(operation->in.at[0]).at[axis]);
}

bool can_compute_rows(Context *ctx, const Node *operation, int axis)
{
    bool is_last = axis == rank_of(operation) - 1;
    switch (operation->op) {
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_PAD:
    case OP_GATHER:
    case OP_REDUCE:
        return true;
    case OP_RESHAPE:
        return axis_before_reshape(ctx, operation, axis) != NO_AXIS;
    case OP_SLICE:
        return node_ints(operation, ATTR_STRIDES).at[axis] > 0;
    case OP_CONCAT:
    case OP_IOTA:
        return axis != node_int(operation, ATTR_AXIS);
    case OP_DOT:
        return !is_last;
    case OP_CONV:
        return !is_last && sees_rows_from_every_place(ctx, operation, axis);
    case OP_WINDOW:
        return sees_rows_from_every_place(ctx, operation, axis);
    default:
        return op_has(operation->op, TRAIT_ELEMENTWISE);
    }
}

static Reach gather_reach(const Node *gather, int axis, int position)
{
    int64_t first = node_int(gather, ATTR_AXIS), end = first + rank_of(gather->in.at[1]);
    if (axis >= first && axis < end)
        return position == 1 ? same_rows(axis - first) : all_of_it;
    return position == 1 ? all_of_it : same_rows(axis < first ? axis : axis - (end - first) + 1);
}

Reach operand_reach(Context *ctx, const Node *operation, int axis, int position)
{
    switch (operation->op) {
    case OP_BROADCAST:
        return same_rows(ints_find(node_ints(operation, ATTR_AXES), axis));
    case OP_RESHAPE:
        return same_rows(axis_before_reshape(ctx, operation, axis));
    case OP_TRANSPOSE:
        return same_rows(node_ints(operation, ATTR_AXES).at[axis]);
    case OP_SLICE: {
        int64_t start = node_ints(operation, ATTR_STARTS).at[axis];
        return (Reach){axis, node_ints(operation, ATTR_STRIDES).at[axis], start, start};
    }
    case OP_PAD: {
        int64_t low = node_ints(operation, ATTR_PAD_LOW).at[axis];
        return position == 0 ? (Reach){axis, 1, -low, -low} : all_of_it;
    }
    case OP_GATHER:
        return gather_reach(operation, axis, position);
    case OP_REDUCE:
        return same_rows(other_axes(ctx, node_ints(operation, ATTR_AXES), rank_of(operation->in.at[0])).at[axis]);
    case OP_DOT:
        return position == 0 || axis < rank_of(operation->in.at[1]) - 2 ? same_rows(axis) : all_of_it;
    case OP_CONV:
    case OP_WINDOW:
        return position == 0 ? window_reach(ctx, operation, axis) : all_of_it;
    default:
        return same_rows(axis);
    }
}

Reach reach_through(Reach outer, Reach inner)
{
    if (inner.axis == NO_AXIS)
        return all_of_it;
    return (Reach){inner.axis, outer.stride * inner.stride, (outer.first * inner.stride) + inner.first,
                   (outer.last * inner.stride) + inner.last};
}

/* Those in the padding included. */
static Rows covered_rows(Reach reach, Rows rows)
{
    return (Rows){reach.axis, (rows.begin * reach.stride) + reach.first,
                  ((rows.end - 1) * reach.stride) + reach.last + 1};
}

Rows reached_rows(Reach reach, Rows rows, int64_t size)
{
    Rows covered = covered_rows(reach, rows);
    return (Rows){reach.axis, max_int(covered.begin, 0), min_int(covered.end, size)};
}

Nodes shape_of_rows(Context *ctx, const Node *tensor, Rows rows)
{
    return nodes_replace(ctx, shape_of(tensor), rows.axis, make_index(ctx, rows.end - rows.begin));
}

static Ints with_item(Context *ctx, Ints list, int position, int64_t item)
{
    int64_t *items = arena_copy(ctx, list.at, (size_t)list.count, sizeof *items);
    items[position] = item;
    return (Ints){items, list.count};
}

/* Rows in the middle have real neighbours in place of padding. */
static Window window_for_rows(Context *ctx, const Node *operation, Rows rows)
{
    Window window = window_of(ctx, operation);
    int i = window_axis(operation, rows.axis);
    if (i == NO_AXIS)
        return window;
    Rows covered = covered_rows(operand_reach(ctx, operation, rows.axis, 0), rows);
    int64_t size = fixed_size(ctx, shape_of(operation->in.at[0]).at[rows.axis]);
    window.pad_low = with_item(ctx, window.pad_low, i, max_int(-covered.begin, 0));
    window.pad_high = with_item(ctx, window.pad_high, i, max_int(covered.end - size, 0));
    return window;
}

const Node *compute_rows(Context *ctx, const Node *operation, Rows rows, Nodes operands)
{
    Nodes shape = shape_of_rows(ctx, operation, rows);
    switch (operation->op) {
    case OP_BROADCAST:
    case OP_IOTA:
        return node_make(ctx, (Node){.op = operation->op,
                                     .type = tensor_type(ctx, dtype_of(operation), shape),
                                     .in = operands,
                                     .attributes = operation->attributes});
    case OP_RESHAPE:
        return graph_reshape(ctx, operands.at[0], shape);
    case OP_SLICE:
        return graph_slice(ctx, operands.at[0], with_item(ctx, node_ints(operation, ATTR_STARTS), rows.axis, 0),
                           node_ints(operation, ATTR_STRIDES), shape);
    case OP_PAD: {
        if (!operands.at[0])
            return graph_broadcast(ctx, operands.at[1], shape, NO_INTS);
        Window padding = window_for_rows(ctx, operation, rows);
        return graph_pad(ctx, operands.at[0], operands.at[1], padding.pad_low, padding.pad_high);
    }
    case OP_CONV:
        return graph_conv(ctx, operands.at[0], operands.at[1], window_for_rows(ctx, operation, rows),
                          node_int(operation, ATTR_GROUPS));
    case OP_WINDOW:
        return graph_window(ctx, (Op)node_int(operation, ATTR_COMBINER), operands.at[0],
                            window_for_rows(ctx, operation, rows));
    default:
        return node_make(ctx, (Node){.op = operation->op, .in = operands, .attributes = operation->attributes});
    }
}
