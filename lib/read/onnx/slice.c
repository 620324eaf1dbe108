/* Cutting, joining and padding. */
#include <inttypes.h>

#include "read/onnx/sizes.h"

const Node *onnx_concat(Call *call)
{
    int rank = rank_of(required_input(call, 0));
    for (int i = 1; i < call->inputs.count; i++)
        input_of_rank(call, i, rank, rank);
    if (call->opset >= 4)
        require_attribute(call, "axis");
    int axis = checked_axis(call->ctx, int_attribute(call, "axis", 1), rank);
    Nodes others = nodes_replace(call->ctx, shape_of(call->inputs.at[0]), axis, make_index(call->ctx, 1));
    for (int i = 1; i < call->inputs.count; i++)
        expect_same_sizes(call->sizes, others, shape_of(call->inputs.at[i]));
    return graph_concat(call->ctx, call->inputs, axis);
}

/* Equal parts, of which the last may be shorter from opset 18 on. */
static Ints even_parts(Call *call, int64_t size, int count)
{
    int64_t part = call->opset >= 18 ? ceil_div(size, count) : exact_quotient(call, "the axis", size, count);
    IntVector parts = {0};
    for (int64_t i = 0; i < count; i++)
        PUSH(call->ctx, parts, max_int(min_int(part, size - i * part), 0));
    return AS_INTS(parts);
}

static const Node *split_at_run_time(Call *call, const Node *x, int axis)
{
    Context *ctx = call->ctx;
    const Node *size = shape_of(x).at[axis], *start = make_index(ctx, 0);
    int count = call->node->outputs.count;
    bool has_parts = call->opset >= 13 && optional_input(call, 1);
    const Node *even = exact_size_quotient(ctx, size, make_index(ctx, count));
    Nodes parts = has_parts ? sizes_input(call, 1) : NO_NODES;
    for (int i = 0; i < count && !has_parts && even; i++)
        parts = nodes_join(ctx, parts, NODES(even));
    for (int i = 0; i < count && parts.count == count; start = index_op(ctx, OP_ADD, start, parts.at[i++]))
        call->outputs[i] = stretch_along(ctx, x, axis, start, 1, parts.at[i]);
    if (!index_equal(ctx, start, size))
        fixed_size(ctx, size); /* Fixing it is the way out. */
    return call->outputs[0];
}

const Node *onnx_split(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    int axis = checked_axis(ctx, int_attribute(call, "axis", 0), rank_of(x));
    int count = call->node->outputs.count;
    if (call->opset >= 18)
        check_range(call, "num_outputs", INTS(int_attribute(call, "num_outputs", count)), count, count);
    if (!is_literal(shape_of(x).at[axis]))
        return split_at_run_time(call, x, axis);

    int64_t size = fixed_size(ctx, shape_of(x).at[axis]);
    Ints parts = call->opset < 2 && optional_input(call, 1) ? known_ints(call, 1) : moved_ints(call, "split", 1, 13);
    if (parts.count == 0)
        parts = even_parts(call, size, count);
    check_length(call, "split", parts, count);
    check_range(call, "split", parts, 0, size);
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total = checked_add(ctx, total, parts.at[i]);
    if (total != size)
        fail(ctx, TENON_INVALID_INPUT, "the parts add up to %" PRId64 ", but the axis has size %" PRId64, total, size);

    int64_t start = parts.at[0];
    for (int i = 1; i < count; start += parts.at[i++])
        give_output(call, i, slice_along(ctx, x, axis, start, 1, parts.at[i]));
    return slice_along(ctx, x, axis, 0, 1, parts.at[0]);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return min_int(max_int(value, least), most);
}

typedef struct Stretch {
    int64_t start, stride, count;
} Stretch;

/* The elements that start:end:step picks from an axis. */
static Stretch picked_stretch(int64_t start, int64_t end, int64_t step, int64_t size)
{
    bool forwards = step > 0;
    step = clamp(step, -size - 1, size + 1);
    start = clamp(start < 0 ? start + size : start, 0, forwards ? size : size - 1);
    end = clamp(end < 0 ? end + size : end, forwards ? 0 : -1, forwards ? size : size - 1);
    int64_t count = max_int(ceil_div(end - start, step), 0);
    return (Stretch){count > 0 ? start : 0, count > 1 ? step : 1, count};
}

/* Whether a start or an end counts back from the end of its axis. Unless that is certain, a bound makes it so. */
static bool counts_back(Call *call, const Node *place)
{
    Context *ctx = call->ctx;
    Range range = range_of(ctx, call->sizes->facts, place);
    bool is_back = range.low < 0 && range.high <= 0;
    if (!require_not_negative(call->sizes, is_back ? index_affine(ctx, place, -1, -1) : place))
        fixed_size(ctx, place);
    return is_back;
}

/* Exporters write a huge number for "to the end": 10^9, or the limit of some type. */
static bool is_past_any_end(Call *call, const Node *place, const Node *size)
{
    enum { LEAST_HUGE = 1000000000 };
    if (!is_literal(place) || (place->value.integer > -LEAST_HUGE && place->value.integer < LEAST_HUGE))
        return false;
    int64_t reach = place->value.integer < 0 ? -1 - place->value.integer : place->value.integer;
    return reach >= MAX_TENSOR_ELEMENTS || require_not_negative(call->sizes, index_affine(call->ctx, size, -1, reach));
}

/* A start or an end as a position, which is limited only on the side that it does not count from. */
static const Node *position_of(Call *call, const Node *place, const Node *size, const Node *first, const Node *last)
{
    if (is_past_any_end(call, place, size))
        return place->value.integer < 0 ? first : last;
    if (counts_back(call, place))
        return limited_size(call->sizes, OP_MAX, index_op(call->ctx, OP_ADD, place, size), first);
    return limited_size(call->sizes, OP_MIN, place, last);
}

static const Node *slice_at_run_time(Call *call, const Node *x, int axis, const Node *start, const Node *end,
                                     int64_t step)
{
    Context *ctx = call->ctx;
    const Node *size = shape_of(x).at[axis], *zero = make_index(ctx, 0);
    const Node *first = make_index(ctx, step > 0 ? 0 : -1), *last = index_op(ctx, OP_ADD, size, first);
    check_range(call, "steps", INTS(step), -MAX_SETTING, MAX_SETTING);
    bool is_plain = step > 0 && is_literal(start) && start->value.integer >= 0 && start->value.integer < MAX_SETTING;
    if (!is_plain) /* A plain start past the end gives no elements anyway. */
        start = position_of(call, start, size, zero, last);
    if (step < 0)
        start = limited_size(call->sizes, OP_MIN, start, last);
    const Node *distance = index_op(ctx, OP_SUB, position_of(call, end, size, first, last), start);
    const Node *count = index_ceil_div(ctx, index_affine(ctx, distance, step > 0 ? 1 : -1, 0), step > 0 ? step : -step);
    return stretch_along(ctx, x, axis, start, step, limited_size(call->sizes, OP_MAX, count, zero));
}

const Node *onnx_slice(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Nodes starts = moved_sizes(call, "starts", 1, 10), ends = moved_sizes(call, "ends", 2, 10);
    Ints axes = moved_ints(call, "axes", 3, 10);
    Ints steps = call->opset >= 10 && optional_input(call, 4) ? known_ints(call, 4) : ints_repeat(ctx, 1, starts.count);
    axes = resolve_axes(call, axes.count > 0 ? axes : ints_range(ctx, 0, starts.count), rank_of(x));
    check_length(call, "ends", ints_repeat(ctx, 0, ends.count), starts.count);
    check_length(call, "axes", axes, starts.count);
    check_length(call, "steps", steps, starts.count);
    if (ints_find(steps, 0) >= 0)
        fail(ctx, TENON_INVALID_INPUT, "a step cannot be 0");

    Ints firsts = ints_repeat(ctx, 0, rank_of(x)), strides = ints_repeat(ctx, 1, rank_of(x));
    Nodes shape = shape_of(x);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        if (!shape_is_fixed(NODES(starts.at[i], ends.at[i], shape.at[axis]))) {
            x = slice_at_run_time(call, x, axis, starts.at[i], ends.at[i], steps.at[i]);
            shape = nodes_replace(ctx, shape, axis, shape_of(x).at[axis]);
            continue;
        }
        Stretch picked = picked_stretch(starts.at[i]->value.integer, ends.at[i]->value.integer, steps.at[i],
                                        shape.at[axis]->value.integer);
        firsts = ints_replace(ctx, firsts, axis, picked.start);
        strides = ints_replace(ctx, strides, axis, picked.stride);
        shape = nodes_replace(ctx, shape, axis, make_index(ctx, picked.count));
    }
    return graph_slice(ctx, x, firsts, strides, shape);
}

typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } PadMode;

/* The element that stands at `position`, which may lie outside the axis. */
static int64_t padded_source(PadMode mode, int64_t position, int64_t size)
{
    if (mode == PAD_WRAP)
        return floor_mod(position, size);
    if (mode == PAD_EDGE || size == 1)
        return clamp(position, 0, size - 1);
    int64_t period = 2 * (size - 1), phase = floor_mod(position, period);
    return phase < size ? phase : period - phase;
}

static const Node *pad_by_copying(Context *ctx, PadMode mode, const Node *x, int axis, int64_t low, int64_t high)
{
    if (low == 0 && high == 0)
        return x;
    int64_t size = fixed_size(ctx, shape_of(x).at[axis]);
    if (size == 0)
        fail(ctx, TENON_INVALID_INPUT, "axis %d is empty, so it has nothing to pad with", axis);
    check_table_size(ctx, low + size + high);
    IntVector sources = {0};
    for (int64_t position = -low; position < size + high; position++)
        PUSH(ctx, sources, padded_source(mode, position, size));
    return take_along(ctx, x, axis, AS_INTS(sources));
}

static const Node *pad_filling(Call *call, DType dtype)
{
    if (call->opset >= 11 && optional_input(call, 2))
        return structural_input(call, 2);
    return real_filling(call->ctx, dtype, call->opset < 11 ? float_attribute(call, "value", 0) : 0);
}

/* Takes away what negative amounts ask for. If that is more than there is, it comes out of the other side's padding. */
static const Node *crop(Context *ctx, const Node *x, int axis, int64_t *low, int64_t *high)
{
    if (*low >= 0 && *high >= 0)
        return x;
    int64_t size = fixed_size(ctx, shape_of(x).at[axis]), padded = *low + size + *high;
    if (padded < 0)
        fail(ctx, TENON_INVALID_INPUT, "\"pads\" takes more from axis %d than there is", axis);
    int64_t start = max_int(-*low, 0), kept = max_int(size - start + min_int(*high, 0), 0);
    *low = clamp(*low, 0, padded);
    *high = padded - kept - *low;
    return slice_along(ctx, x, axis, start, 1, kept);
}

const Node *onnx_pad(Call *call)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *filling = pad_filling(call, dtype_of(x));
    int rank = rank_of(x);
    PadMode mode = (PadMode)choice_attribute(call, "mode", modes);
    Ints pads = required_ints(call, call->opset < 2 ? "paddings" : "pads", 1, 11);
    Ints axes = call->opset >= 18 && optional_input(call, 3) ? known_ints(call, 3) : ints_range(ctx, 0, rank);
    axes = resolve_axes(call, axes, rank);
    check_length(call, "pads", pads, 2 * axes.count);
    check_range(call, "pads", pads, -MAX_SETTING, MAX_SETTING);

    int64_t *low = NEW_ARRAY(ctx, int64_t, rank), *high = NEW_ARRAY(ctx, int64_t, rank);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        low[axis] = pads.at[i];
        high[axis] = pads.at[axes.count + i];
        x = crop(ctx, x, axis, &low[axis], &high[axis]);
        if (mode != PAD_CONSTANT)
            x = pad_by_copying(ctx, mode, x, axis, low[axis], high[axis]);
    }
    return mode == PAD_CONSTANT ? graph_pad(ctx, x, filling, (Ints){low, rank}, (Ints){high, rank}) : x;
}
