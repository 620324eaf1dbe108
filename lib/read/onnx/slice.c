/* Cutting, joining and padding. */
#include <inttypes.h>

#include "read/onnx/call.h"

const Node *onnx_concat(Call *call)
{
    int rank = rank_of(required_input(call, 0));
    for (int i = 1; i < call->inputs.count; i++)
        input_of_rank(call, i, rank, rank);
    if (call->opset >= 4)
        require_attribute(call, "axis");
    return graph_concat(call->ctx, call->inputs, resolve_axis(call, int_attribute(call, "axis", 1), rank));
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

const Node *onnx_split(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    int axis = resolve_axis(call, int_attribute(call, "axis", 0), rank_of(x));
    int64_t size = fixed_size(ctx, shape_of(x).at[axis]);
    int count = call->node->outputs.count;
    if (call->opset >= 18)
        check_range(call, "num_outputs", INTS(int_attribute(call, "num_outputs", count)), count, count);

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

const Node *onnx_slice(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Ints starts = required_ints(call, "starts", 1, 10), ends = required_ints(call, "ends", 2, 10);
    Ints axes = moved_ints(call, "axes", 3, 10);
    Ints steps = call->opset >= 10 && optional_input(call, 4) ? known_ints(call, 4) : ints_repeat(ctx, 1, starts.count);
    axes = resolve_axes(call, axes.count > 0 ? axes : ints_range(ctx, 0, starts.count), rank_of(x));
    check_length(call, "ends", ends, starts.count);
    check_length(call, "axes", axes, starts.count);
    check_length(call, "steps", steps, starts.count);
    if (ints_find(steps, 0) >= 0)
        fail(ctx, TENON_INVALID_INPUT, "a step cannot be 0");

    Ints firsts = ints_repeat(ctx, 0, rank_of(x)), strides = ints_repeat(ctx, 1, rank_of(x));
    Nodes shape = shape_of(x);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        if (starts.at[i] == 0 && steps.at[i] == 1 && ends.at[i] >= MAX_TENSOR_ELEMENTS)
            continue; /* The whole axis, whose size may be symbolic. */
        Stretch picked = picked_stretch(starts.at[i], ends.at[i], steps.at[i], fixed_size(ctx, shape.at[axis]));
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
