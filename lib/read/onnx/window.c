#include "read/onnx/window.h"

AutoPad auto_pad_attribute(Call *call)
{
    static const char *const choices[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    if (string_equal(string_attribute(call, "auto_pad", ""), ""))
        return AUTO_PAD_NOTSET;
    return (AutoPad)choice_attribute(call, "auto_pad", choices);
}

static Ints checked_list(Call *call, const char *name, Ints absent, int count, int64_t least)
{
    Ints list = sized_attribute(call, name, absent, count);
    check_range(call, name, list, least, MAX_SETTING);
    return list;
}

Window window_of_sizes(Call *call, Ints sizes)
{
    Context *ctx = call->ctx;
    int count = sizes.count;
    Window window = {sizes};
    window.strides = checked_list(call, "strides", ints_repeat(ctx, 1, count), count, 1);
    window.dilations = checked_list(call, "dilations", ints_repeat(ctx, 1, count), count, 1);
    Ints pads = checked_list(call, "pads", ints_repeat(ctx, 0, 2 * count), 2 * count, 0);
    window.pad_low = (Ints){pads.at, count};
    window.pad_high = (Ints){pads.at + count, count};
    return window;
}

Window stated_window(Call *call, Ints sizes)
{
    int count = rank_of(input_of_rank(call, 0, FIRST_SPACE_AXIS + 1, MAX_RANK)) - FIRST_SPACE_AXIS;
    Window window = window_of_sizes(call, checked_list(call, "kernel_shape", sizes, count, 1));
    if (auto_pad_attribute(call) != AUTO_PAD_NOTSET && !(ints_all(window.pad_low, 0) && ints_all(window.pad_high, 0)))
        fail(call->ctx, TENON_INVALID_INPUT, "\"pads\" and \"auto_pad\" cannot both be given");
    return window;
}

Window over_all_axes(Context *ctx, Window window)
{
    return (Window){ints_concat(ctx, INTS(1, 1), window.sizes), ints_concat(ctx, INTS(1, 1), window.strides),
                    ints_concat(ctx, INTS(1, 1), window.dilations), ints_concat(ctx, INTS(0, 0), window.pad_low),
                    ints_concat(ctx, INTS(0, 0), window.pad_high)};
}

int64_t window_span(Window window, int axis)
{
    return (window.sizes.at[axis] - 1) * window.dilations.at[axis] + 1;
}

int64_t space_size(Call *call, int axis)
{
    return fixed_size(call->ctx, shape_of(required_input(call, 0)).at[FIRST_SPACE_AXIS + axis]);
}

Window padded_window(Call *call, Ints sizes)
{
    Window window = stated_window(call, sizes);
    AutoPad auto_pad = auto_pad_attribute(call);
    if (auto_pad != AUTO_PAD_SAME_UPPER && auto_pad != AUTO_PAD_SAME_LOWER)
        return window;

    /* There is one output for each stride that starts inside the input. */
    for (int axis = 0; axis < window.sizes.count; axis++) {
        int64_t stride = window.strides.at[axis];
        int64_t from_last_start = stride == 1 ? 1 : floor_mod(space_size(call, axis) - 1, stride) + 1;
        int64_t total = max_int(window_span(window, axis) - from_last_start, 0);
        int64_t low = auto_pad == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
        window.pad_low = ints_replace(call->ctx, window.pad_low, axis, low);
        window.pad_high = ints_replace(call->ctx, window.pad_high, axis, total - low);
    }
    return window;
}
