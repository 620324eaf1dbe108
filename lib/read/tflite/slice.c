/* Operators that take parts of a tensor. */
#include <inttypes.h>

#include "read/tflite/operation.h"

/* A start that is not known now is checked when the program runs. */
static const Node *slice_from_data(Context *ctx, const Node *x, const Node *starts, Ints sizes)
{
    for (int axis = 0; axis < sizes.count; axis++) {
        const Node *steps = graph_iota(ctx, dtype_of(starts), NODES(make_index(ctx, sizes.at[axis])), 0);
        x = graph_gather(ctx, x, graph_binary(ctx, OP_ADD, steps, element_along(ctx, starts, 0, axis)), axis);
    }
    return x;
}

/* A size of -1 reaches the end. */
const Node *tflite_slice(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Ints sizes = known_list_of(operation, 2, rank_of(x));
    check_within(operation, "a size", sizes, -1, MAX_TENSOR_ELEMENTS);
    if (ints_find(sizes, -1) < 0 && !is_known(&operation->scope->importer->known, operand(operation, 1)))
        return slice_from_data(ctx, x, reshape_to(ctx, operand(operation, 1), INTS(sizes.count)), sizes);
    Ints starts = known_list_of(operation, 1, rank_of(x));
    for (int axis = 0; axis < sizes.count; axis++) {
        int64_t size = size_along(ctx, x, axis), count = sizes.at[axis] < 0 ? size - starts.at[axis] : sizes.at[axis];
        check_within(operation, "a bound of the slice", INTS(starts.at[axis], starts.at[axis] + count), 0, size);
        sizes = ints_replace(ctx, sizes, axis, count);
    }
    return graph_slice(ctx, x, starts, ints_repeat(ctx, 1, sizes.count), shape_from_ints(ctx, sizes));
}

/* Strided slices follow Python's indexing. Each mask has a bit for each entry of the lists. */

enum { OPEN_BEGINS, OPEN_ENDS, ELLIPSES, NEW_AXES, DROPPED_AXES, ENDS_ARE_OFFSETS };

typedef struct Strided {
    Operation *operation;
    Ints begins, ends, strides;
    IntVector starts, steps, counts; /* for each axis of the input so far */
    IntVector shape;                 /* of the result */
} Strided;

static bool is_masked(const Strided *slice, int mask, int entry)
{
    return (uint64_t)int_option(slice->operation, mask) >> entry & 1;
}

static int64_t next_axis_size(const Strided *slice)
{
    const Node *x = operand(slice->operation, 0);
    if (slice->starts.count == rank_of(x))
        fail(slice->operation->ctx, TENON_INVALID_INPUT, "the slice has more entries than the input has axes");
    return size_along(slice->operation->ctx, x, slice->starts.count);
}

static void take_axis(Strided *slice, int64_t start, int64_t step, int64_t count)
{
    Context *ctx = slice->operation->ctx;
    PUSH(ctx, slice->starts, count > 0 ? start : 0);
    PUSH(ctx, slice->steps, count > 1 ? step : 1);
    PUSH(ctx, slice->counts, count);
    PUSH(ctx, slice->shape, count);
}

static int64_t clamped_bound(int64_t bound, int64_t size, int64_t step)
{
    int64_t outside = step < 0;
    return max_int(min_int(bound < 0 ? bound + size : bound, size - outside), -outside);
}

static void take_entry(Strided *slice, int entry)
{
    int64_t size = next_axis_size(slice), step = slice->strides.at[entry];
    if (step == 0)
        fail(slice->operation->ctx, TENON_INVALID_INPUT, "a stride is 0");
    int64_t first = step > 0 ? 0 : size - 1, past_last = step > 0 ? size : -1;
    int64_t start = is_masked(slice, OPEN_BEGINS, entry) ? first : clamped_bound(slice->begins.at[entry], size, step);
    if (is_masked(slice, DROPPED_AXES, entry)) {
        check_within(slice->operation, "an index", INTS(start), 0, size - 1);
        take_axis(slice, start, 1, 1);
        slice->shape.count--;
        return;
    }
    int64_t end = slice->ends.at[entry] + (flat_flag(slice->operation->options, ENDS_ARE_OFFSETS) ? start : 0);
    end = is_masked(slice, OPEN_ENDS, entry) ? past_last : clamped_bound(end, size, step);
    take_axis(slice, start, step, max_int(ceil_div(end - start, step), 0));
}

/* Takes whole axes, until only those for the entries from `entry` on are left. */
static void take_ellipsis(Strided *slice, int entry)
{
    int end = rank_of(operand(slice->operation, 0));
    for (; entry < slice->begins.count; entry++)
        end -= !is_masked(slice, NEW_AXES, entry);
    while (slice->starts.count < end)
        take_axis(slice, 0, 1, next_axis_size(slice));
}

const Node *tflite_strided_slice(Operation *operation)
{
    Context *ctx = operation->ctx;
    Strided slice = {operation, known_list(operation, 1)};
    int count = slice.begins.count;
    check_within(operation, "the number of entries", INTS(count), 0, MAX_RANK);
    slice.ends = known_list_of(operation, 2, count);
    slice.strides = known_list_of(operation, 3, count);
    for (int entry = 0; entry < count; entry++) {
        if (is_masked(&slice, ELLIPSES, entry))
            take_ellipsis(&slice, entry + 1);
        else if (is_masked(&slice, NEW_AXES, entry))
            PUSH(ctx, slice.shape, 1);
        else
            take_entry(&slice, entry);
    }
    take_ellipsis(&slice, count);
    const Node *part = graph_slice(ctx, operand(operation, 0), AS_INTS(slice.starts), AS_INTS(slice.steps),
                                   shape_from_ints(ctx, AS_INTS(slice.counts)));
    return reshape_to(ctx, part, AS_INTS(slice.shape));
}

const Node *tflite_reverse(Operation *operation)
{
    const Node *x = operand(operation, 0);
    Ints axes = known_list(operation, 1);
    for (int i = 0; i < axes.count; i++) {
        int axis = checked_axis(operation->ctx, axes.at[i], rank_of(x));
        int64_t size = size_along(operation->ctx, x, axis);
        x = slice_along(operation->ctx, x, axis, size - 1, -1, size);
    }
    return x;
}

/* Gives each part as an output. One size may be -1, for what the others leave. */
static void split_into(Operation *operation, const Node *x, int axis, Ints sizes)
{
    Context *ctx = operation->ctx;
    int64_t total = size_along(ctx, x, axis), left = total;
    check_within(operation, "the size of a part", sizes, -1, total);
    for (int i = 0; i < sizes.count; i++)
        left -= max_int(sizes.at[i], 0);
    if (ints_find(sizes, -1) >= 0 && left >= 0)
        sizes = ints_replace(ctx, sizes, ints_find(sizes, -1), left);
    else if (left != 0)
        fail(ctx, TENON_INVALID_INPUT, "the parts do not add up to the axis's size, %" PRId64, total);
    int64_t start = 0;
    for (int i = 0; i < sizes.count; start += sizes.at[i++])
        give_result(operation, i, slice_along(ctx, x, axis, start, 1, sizes.at[i]));
}

const Node *tflite_split(Operation *operation)
{
    const Node *x = operand(operation, 1);
    int axis = checked_axis(operation->ctx, known_list_of(operation, 0, 1).at[0], rank_of(x));
    int count = (int)max_int(result_count(operation), 1);
    split_into(operation, x, axis, ints_repeat(operation->ctx, size_along(operation->ctx, x, axis) / count, count));
    return NULL;
}

const Node *tflite_split_v(Operation *operation)
{
    const Node *x = operand(operation, 0);
    int axis = checked_axis(operation->ctx, known_list_of(operation, 2, 1).at[0], rank_of(x));
    split_into(operation, x, axis, known_list_of(operation, 1, result_count(operation)));
    return NULL;
}

const Node *tflite_unpack(Operation *operation)
{
    enum { AXIS = 1 };
    const Node *x = operand(operation, 0);
    int axis = checked_axis(operation->ctx, int_option(operation, AXIS), rank_of(x));
    split_into(operation, x, axis, ints_repeat(operation->ctx, 1, result_count(operation)));
    for (int i = 0; i < result_count(operation); i++)
        give_result(operation, i, without_axis(operation->ctx, operation->outputs[i], axis));
    return NULL;
}

/* The update moves as little as it must to lie inside. Each element then comes from it or from the input. */
const Node *tflite_dynamic_update_slice(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0), *update = operand_of_rank(operation, 1, rank_of(x), rank_of(x));
    const Node *starts = reshape_to(ctx, operand(operation, 2), INTS(rank_of(x)));
    require_types(operation, dtype_of(starts) == DTYPE_I32 || dtype_of(starts) == DTYPE_I64);
    const Node *is_inside = graph_fill(ctx, make_bool(ctx, true), shape_of(x));
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t size = size_along(ctx, x, axis), count = size_along(ctx, update, axis);
        check_within(operation, "a size of the update", INTS(count), 0, size);
        if (count == size)
            continue;
        if (count == 0)
            return x;
        const Node *start = with_number(ctx, OP_MAX, element_along(ctx, starts, 0, axis), 0);
        start = with_number(ctx, OP_MIN, start, (double)(size - count));
        const Node *offsets =
            graph_binary(ctx, OP_SUB, graph_iota(ctx, dtype_of(starts), NODES(shape_of(x).at[axis]), 0), start);
        const Node *nearest = clamped(ctx, offsets, 0, (double)(count - 1));
        is_inside = combine_from_axis(ctx, OP_AND, is_inside, make_binary(ctx, OP_EQ, offsets, nearest), axis);
        update = count == 1 ? update : graph_gather(ctx, update, nearest, axis);
    }
    return select_where(ctx, is_inside, update, x);
}
