/* The options that convolutions and pools share. Images are [batch, height, width, channel]. */
#ifndef TENON_READ_TFLITE_WINDOW_H
#define TENON_READ_TFLITE_WINDOW_H

#include "read/tflite/operation.h"

enum { IMAGE_RANK = 4, NO_DILATIONS = -1 };

/* Two options, the width's and then the height's, as a list of height and width. */
Ints pair_option(const Operation *operation, int field, const char *what, int64_t absent);

/* The window of `sizes` over an image's height and width. Its padding and strides are the first three options. */
Window image_window(const Operation *operation, Nodes image, Ints sizes, int dilations_field);

#endif
