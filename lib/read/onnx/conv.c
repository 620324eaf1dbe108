/* Convolutions. ONNX puts channels first and the primitive puts them last, so each is wrapped in transposes. */
#include "read/onnx/sample.h"
#include "read/onnx/window.h"

/* Turns a channels-last result into the operator's output. */
static const Node *with_bias(Call *call, const Node *result)
{
    Context *ctx = call->ctx;
    const Node *y = channels_second(ctx, result);
    return optional_input(call, 2) ? combine_from_axis(ctx, OP_ADD, y, input_of_rank(call, 2, 1, 1), 1) : y;
}

static const Node *weights_input(Call *call)
{
    int rank = rank_of(input_of_rank(call, 0, FIRST_SPACE_AXIS + 1, MAX_RANK));
    return input_of_rank(call, 1, rank, rank);
}

static Ints kernel_sizes(Call *call)
{
    Context *ctx = call->ctx;
    Ints sizes = fixed_shape(ctx, nodes_from(shape_of(weights_input(call)), FIRST_SPACE_AXIS));
    Ints stated = ints_attribute(call, "kernel_shape", sizes);
    if (!ints_equal(stated, sizes))
        fail(ctx, TENON_INVALID_INPUT, "\"kernel_shape\" is %s, but the weights have %s", ints_join(ctx, stated, "x"),
             ints_join(ctx, sizes, "x"));
    return sizes;
}

const Node *onnx_conv(Call *call)
{
    Context *ctx = call->ctx;
    Window window = padded_window(call, kernel_sizes(call));
    const Node *x = required_input(call, 0);
    Ints weights_order = ints_concat(ctx, ints_range(ctx, FIRST_SPACE_AXIS, rank_of(x)), INTS(1, 0));
    const Node *weights = graph_transpose(ctx, weights_input(call), weights_order);
    int64_t groups = optional_count_attribute(call, "group");
    return with_bias(call, graph_conv(ctx, channels_last(ctx, x), weights, window, groups));
}

/*
 * A transposed convolution adds x[i] * w[k] to y[i * stride + k]. Put another way,
 *
 *     y[q * stride + phase] = the sum over t of x[q - t] * w[t * stride + phase]
 *
 * which is an ordinary convolution with a set of output channels for each phase. Interleaving those gives y.
 */

/* The part of y that the operator keeps, along one axis. */
typedef struct Kept {
    int64_t start, count;
} Kept;

static Kept kept_part(Call *call, Window window, int axis)
{
    Context *ctx = call->ctx;
    int count = window.sizes.count;
    Ints extra = sized_attribute(call, "output_padding", ints_repeat(ctx, 0, count), count);
    check_range(call, "output_padding", extra, 0, MAX_SETTING);
    int64_t stride = window.strides.at[axis], stretched = checked_mul(ctx, space_size(call, axis), stride);
    int64_t full = checked_add(ctx, stretched, window_span(window, axis) - stride + extra.at[axis]);

    AutoPad auto_pad = auto_pad_attribute(call);
    Ints wanted = ints_attribute(call, "output_shape", NO_INTS);
    if (wanted.count == 0 && auto_pad != AUTO_PAD_SAME_UPPER && auto_pad != AUTO_PAD_SAME_LOWER)
        return (Kept){window.pad_low.at[axis], full - window.pad_low.at[axis] - window.pad_high.at[axis]};

    if (wanted.count != 0 && wanted.count != FIRST_SPACE_AXIS + count)
        check_length(call, "output_shape", wanted, count);
    check_range(call, "output_shape", wanted, 1, MAX_SETTING);
    int64_t size = wanted.count > 0 ? wanted.at[wanted.count - count + axis] : stretched;
    int64_t cut = max_int(full - size, 0);
    return (Kept){auto_pad == AUTO_PAD_SAME_UPPER ? cut / 2 : cut - cut / 2, size};
}

/* Puts `dilation - 1` zeros between the weights along an axis. */
static const Node *dilate(Context *ctx, const Node *weights, int axis, int64_t dilation)
{
    int64_t size = fixed_size(ctx, shape_of(weights).at[axis]);
    const Node *spread = pad_with_zeros(ctx, with_unit_axes(ctx, weights, INTS(axis + 1)), axis + 1, dilation - 1);
    return slice_along(ctx, merge_axes(ctx, spread, axis, axis + 2), axis, 0, 1, (size - 1) * dilation + 1);
}

/* From [in, out / groups, window...] to [taps..., in / groups, groups * phases... * out / groups]. */
static const Node *phase_weights(Call *call, Window window, int64_t groups)
{
    Context *ctx = call->ctx;
    const Node *weights = weights_input(call);
    Ints channels = fixed_shape(ctx, (Nodes){shape_of(weights).at, 2});
    Ints split =
        ints_copy(ctx, INTS(groups, exact_quotient(call, "the channels", channels.at[0], groups), channels.at[1]));
    IntVector tap_axes = {0}, phase_axes = {0};
    for (int i = 0; i < window.sizes.count; i++) {
        int axis = FIRST_SPACE_AXIS + i;
        int64_t stride = window.strides.at[i];
        if (stride > 1) /* Otherwise the convolution itself can dilate. */
            weights = dilate(ctx, weights, axis, window.dilations.at[i]);
        int64_t size = fixed_size(ctx, shape_of(weights).at[axis]);
        weights = pad_with_zeros(ctx, weights, axis, round_up(size, stride) - size);
        PUSH(ctx, tap_axes, split.count);
        PUSH(ctx, phase_axes, split.count + 1);
        split = ints_concat(ctx, split, INTS(ceil_div(size, stride), stride));
    }
    Ints order = ints_concat(ctx, ints_concat(ctx, AS_INTS(tap_axes), INTS(1, 0)), AS_INTS(phase_axes));
    weights = graph_transpose(ctx, reshape_to(ctx, weights, split), ints_concat(ctx, order, INTS(2)));
    weights = merge_axes(ctx, weights, tap_axes.count + 1, rank_of(weights));
    for (int axis = 0; axis < tap_axes.count; axis++) {
        int64_t taps = split.at[tap_axes.at[axis]];
        weights = slice_along(ctx, weights, axis, taps - 1, -1, taps);
    }
    return weights;
}

/* From [batch, space..., groups * phases... * out / groups] to [batch, space * phases..., out]. */
static const Node *interleave_phases(Context *ctx, const Node *y, Ints strides, int64_t groups, const Node *group_size)
{
    int count = strides.count, group_axis = 1 + count;
    Nodes split = nodes_join(ctx, (Nodes){shape_of(y).at, group_axis}, NODES(make_index(ctx, groups)));
    split = nodes_join(ctx, nodes_join(ctx, split, shape_from_ints(ctx, strides)), NODES(group_size));
    Ints order = ints_range(ctx, 0, 1);
    for (int axis = 1; axis <= count; axis++)
        order = ints_concat(ctx, order, INTS(axis, group_axis + axis));
    y = graph_transpose(ctx, graph_reshape(ctx, y, split), ints_concat(ctx, order, INTS(group_axis, split.count - 1)));
    for (int axis = 1; axis <= group_axis; axis++)
        y = merge_axes(ctx, y, axis, axis + 2);
    return y;
}

const Node *onnx_conv_transpose(Call *call)
{
    Context *ctx = call->ctx;
    Window window = stated_window(call, kernel_sizes(call));
    int64_t groups = optional_count_attribute(call, "group");
    const Node *weights = phase_weights(call, window, groups);

    /* The convolution is padded just enough to compute the kept part. */
    int count = window.sizes.count;
    IntVector dilations = {0}, low = {0}, high = {0};
    Kept *kept = NEW_ARRAY(ctx, Kept, count);
    for (int axis = 0; axis < count; axis++) {
        int64_t stride = window.strides.at[axis];
        kept[axis] = kept_part(call, window, axis);
        if (kept[axis].count < 1)
            fail(ctx, TENON_INVALID_INPUT, "\"pads\" leaves nothing of the output");
        PUSH(ctx, dilations, stride == 1 ? window.dilations.at[axis] : 1);
        int64_t reach = (fixed_size(ctx, shape_of(weights).at[axis]) - 1) * LAST(dilations);
        int64_t first = min_int(kept[axis].start / stride, reach);
        PUSH(ctx, low, reach - first);
        PUSH(ctx, high, max_int(ceil_div(kept[axis].start + kept[axis].count, stride) - space_size(call, axis), 0));
        kept[axis].start -= first * stride;
    }
    Window plain = {NO_INTS, ints_repeat(ctx, 1, count), AS_INTS(dilations), AS_INTS(low), AS_INTS(high)};
    const Node *y = graph_conv(ctx, channels_last(ctx, required_input(call, 0)), weights, plain, groups);
    y = interleave_phases(ctx, y, window.strides, groups, shape_of(weights_input(call)).at[1]);
    for (int axis = 0; axis < count; axis++)
        y = slice_along(ctx, y, 1 + axis, kept[axis].start, 1, kept[axis].count);
    return with_bias(call, y);
}
