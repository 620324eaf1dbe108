/* Resampling a tensor along its axes, as Resize and Upsample do. */
#ifndef TENON_READ_ONNX_RESAMPLE_H
#define TENON_READ_ONNX_RESAMPLE_H

#include "read/compose.h"

typedef enum Interpolation { INTERPOLATE_NEAREST, INTERPOLATE_LINEAR, INTERPOLATE_CUBIC } Interpolation;

typedef enum Rounding {
    ROUND_PREFER_FLOOR,
    ROUND_PREFER_CEIL,
    ROUND_FLOOR,
    ROUND_CEIL,
    ROUND_CEIL_IF_SHRINKING
} Rounding;

/* How a position in the result maps to one in the input. */
typedef enum Mapping {
    MAP_HALF_PIXEL,
    MAP_HALF_PIXEL_SYMMETRIC,
    MAP_PYTORCH_HALF_PIXEL,
    MAP_ALIGN_CORNERS,
    MAP_ASYMMETRIC,
    MAP_TF_HALF_PIXEL_FOR_NN,
    MAP_TF_CROP_AND_RESIZE
} Mapping;

/* Positions are computed in float, since nearest-neighbour results in other runtimes hang on that rounding. */
typedef struct AxisResampling {
    int64_t old_size, new_size; /* both 0 for an axis that is left alone */
    float scale;
    float unrounded_size;
    float crop_start, crop_end; /* as fractions of the axis */
} AxisResampling;

typedef struct Resampling {
    Interpolation interpolation;
    Rounding rounding;
    Mapping mapping;
    double cubic_coefficient, outside_value;
    bool antialias, exclude_outside;
    AxisResampling axes[MAX_RANK];
} Resampling;

const Node *resample(Context *ctx, const Node *x, const Resampling *resampling);

#endif
