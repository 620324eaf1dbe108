#include "read/tflite/window.h"

enum { OPTION_PADDING, OPTION_STRIDES };
enum { PADDING_SAME, PADDING_VALID };

Ints pair_option(const Operation *operation, int field, const char *what, int64_t absent)
{
    int64_t width = count_option(operation, field, what, absent);
    return ints_copy(operation->ctx, INTS(count_option(operation, field + 1, what, absent), width));
}

Window image_window(const Operation *operation, Nodes image, Ints sizes, int dilations_field)
{
    Context *ctx = operation->ctx;
    int64_t padding = flat_integer(operation->options, OPTION_PADDING, DTYPE_U8);
    if (padding != PADDING_SAME && padding != PADDING_VALID)
        fail(ctx, TENON_INVALID_INPUT, "the padding is neither SAME nor VALID");
    Window window = {ints_copy(ctx, sizes), pair_option(operation, OPTION_STRIDES, "stride", 0)};
    window.dilations = dilations_field == NO_DILATIONS ? ints_repeat(ctx, 1, 2)
                                                       : pair_option(operation, dilations_field, "dilation", 1);
    IntVector low = {0}, high = {0};
    for (int axis = 0; axis < 2; axis++) {
        /* With SAME there is one output for each stride that starts inside the image. */
        int64_t from_last_start = floor_mod(fixed_size(ctx, image.at[1 + axis]) - 1, window.strides.at[axis]) + 1;
        int64_t span = (sizes.at[axis] - 1) * window.dilations.at[axis] + 1;
        int64_t total = padding == PADDING_SAME ? max_int(span - from_last_start, 0) : 0;
        PUSH(ctx, low, total / 2);
        PUSH(ctx, high, total - total / 2);
    }
    window.pad_low = AS_INTS(low);
    window.pad_high = AS_INTS(high);
    return window;
}
