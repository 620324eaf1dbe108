/* The attributes that convolutions and pools share. Every list covers the space axes, which follow batch and channel.
 */
#ifndef TENON_READ_ONNX_WINDOW_H
#define TENON_READ_ONNX_WINDOW_H

#include "read/onnx/call.h"

enum { FIRST_SPACE_AXIS = 2 };

typedef enum AutoPad { AUTO_PAD_NOTSET, AUTO_PAD_VALID, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER } AutoPad;

AutoPad auto_pad_attribute(Call *call);

/* A window of these sizes, with the strides, dilations and padding of the attributes. */
Window window_of_sizes(Call *call, Ints sizes);

/* The window as its attributes state it, over the first input. `sizes` stands in for an absent "kernel_shape". */
Window stated_window(Call *call, Ints sizes);

/* The same, with automatic padding worked out. */
Window padded_window(Call *call, Ints sizes);

/* Extends a window over the space axes to batch and channel. */
Window over_all_axes(Context *ctx, Window window);

/* How many positions the window spans along an axis, gaps included. */
int64_t window_span(Window window, int axis);

/* The size of one of the first input's space axes. */
int64_t space_size(Call *call, int axis);

#endif
