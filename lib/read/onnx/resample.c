/* Each axis is resampled in turn, as a weighted sum of gathers whose positions and weights follow from the sizes. */
#include "read/onnx/resample.h"

#include <math.h>

#include "support/number.h"

static float unbounded_source(Mapping mapping, const AxisResampling *axis, float position)
{
    float old_size = (float)axis->old_size, new_size = (float)axis->new_size;
    float half_pixel = (position + 0.5f) / axis->scale - 0.5f;
    switch (mapping) {
    case MAP_HALF_PIXEL:
        return half_pixel;
    case MAP_HALF_PIXEL_SYMMETRIC:
        return (float)(old_size / 2 * (1 - new_size / axis->unrounded_size) + (position + 0.5) / axis->scale - 0.5);
    case MAP_PYTORCH_HALF_PIXEL:
        return new_size > 1 ? half_pixel : 0;
    case MAP_ALIGN_CORNERS:
        return new_size > 1 ? position * (old_size - 1) / (axis->unrounded_size - 1) : 0;
    case MAP_ASYMMETRIC:
        return position / axis->scale;
    case MAP_TF_HALF_PIXEL_FOR_NN:
        return (position + 0.5f) / axis->scale;
    case MAP_TF_CROP_AND_RESIZE:
        break;
    }
    if (new_size <= 1)
        return (axis->crop_start + axis->crop_end) / 2 * (old_size - 1);
    return axis->crop_start * (old_size - 1) +
           position * (axis->crop_end - axis->crop_start) * (old_size - 1) / (new_size - 1);
}

/* Where in the input a position of the result lies. Only a crop can be far outside, and then how far is no matter. */
static double source_of(const Resampling *resampling, int axis, int64_t position)
{
    const AxisResampling *along = &resampling->axes[axis];
    return fmin(fmax(unbounded_source(resampling->mapping, along, (float)position), -1), (double)along->old_size);
}

static int64_t clamp_to_axis(const AxisResampling *axis, int64_t position)
{
    return min_int(max_int(position, 0), axis->old_size - 1);
}

static double round_source(Rounding rounding, float scale, double source)
{
    if (rounding == ROUND_PREFER_FLOOR)
        return ceil(source - 0.5);
    if (rounding == ROUND_PREFER_CEIL)
        return floor(source + 0.5);
    return rounding == ROUND_CEIL || (rounding == ROUND_CEIL_IF_SHRINKING && scale < 1) ? ceil(source) : floor(source);
}

static Ints nearest_sources(Context *ctx, const Resampling *resampling, int axis)
{
    const AxisResampling *along = &resampling->axes[axis];
    IntVector sources = {0};
    for (int64_t position = 0; position < along->new_size; position++) {
        double source = round_source(resampling->rounding, along->scale, source_of(resampling, axis, position));
        PUSH(ctx, sources, clamp_to_axis(along, (int64_t)source));
    }
    return AS_INTS(sources);
}

/* How often each element is repeated, if that is all that `sources` does; otherwise 0. */
static int64_t repeat_count(Ints sources, int64_t old_size)
{
    int64_t count = sources.count % old_size == 0 ? sources.count / old_size : 0;
    for (int i = 0; i < sources.count && count > 0; i++)
        if (sources.at[i] != i / count)
            return 0;
    return count;
}

static const Node *resample_nearest(Context *ctx, const Node *x, const Resampling *resampling)
{
    Ints counts = ints_repeat(ctx, 1, rank_of(x));
    for (int axis = 0; axis < counts.count; axis++) {
        if (resampling->axes[axis].old_size == 0)
            continue;
        Ints sources = nearest_sources(ctx, resampling, axis);
        int64_t count = repeat_count(sources, resampling->axes[axis].old_size);
        if (count > 0)
            counts = ints_replace(ctx, counts, axis, count);
        else
            x = take_along(ctx, x, axis, sources);
    }
    return repeat_axes(ctx, x, counts, REPEAT_EACH_ELEMENT);
}

static double filter_weight(const Resampling *resampling, double distance)
{
    double d = fabs(distance), a = resampling->cubic_coefficient;
    if (resampling->interpolation == INTERPOLATE_LINEAR)
        return fmax(1 - d, 0);
    if (d < 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* One term of the sum: for each position of the result, an element of the input and its weight. */
typedef struct Tap {
    IntVector sources;
    Tensor *weights;
    bool is_used;
} Tap;

typedef struct Filter {
    Tap *taps;
    int64_t tap_count;
    double sharpness; /* below 1, the filter is widened against aliasing */
} Filter;

static double tap_weight(const Resampling *resampling, int axis, Filter filter, double source, int64_t element)
{
    if (resampling->exclude_outside && element != clamp_to_axis(&resampling->axes[axis], element))
        return 0;
    return filter_weight(resampling, ((double)element - source) * filter.sharpness);
}

static void add_position(Context *ctx, const Resampling *resampling, int axis, Filter filter, int64_t position)
{
    double source = source_of(resampling, axis, position), total = 0;
    int64_t first = (int64_t)floor(source) + 1 - filter.tap_count / 2;
    for (int64_t t = 0; t < filter.tap_count; t++)
        total += tap_weight(resampling, axis, filter, source, first + t);
    for (int64_t t = 0; t < filter.tap_count; t++) {
        double weight = tap_weight(resampling, axis, filter, source, first + t);
        PUSH(ctx, filter.taps[t].sources, clamp_to_axis(&resampling->axes[axis], first + t));
        tensor_set(filter.taps[t].weights, position, (Scalar){.real = total != 0 ? weight / total : 0});
        filter.taps[t].is_used |= weight != 0;
    }
}

static Filter make_filter(Context *ctx, const Resampling *resampling, int axis, DType dtype)
{
    const AxisResampling *along = &resampling->axes[axis];
    Filter filter = {.sharpness = resampling->antialias ? fmin(along->scale, 1) : 1};
    double radius = resampling->interpolation == INTERPOLATE_LINEAR ? 1 : 2;
    filter.tap_count = 2 * (int64_t)fmin(ceil(radius / filter.sharpness), INT32_MAX);
    check_table_size(ctx, filter.tap_count * max_int(along->new_size, 1));
    filter.taps = NEW_ARRAY(ctx, Tap, filter.tap_count);
    for (int64_t t = 0; t < filter.tap_count; t++)
        filter.taps[t].weights = tensor_new(ctx, dtype, INTS(along->new_size));
    for (int64_t position = 0; position < along->new_size; position++)
        add_position(ctx, resampling, axis, filter, position);
    return filter;
}

static const Node *interpolate_axis(Context *ctx, const Node *x, const Resampling *resampling, int axis)
{
    Filter filter = make_filter(ctx, resampling, axis, dtype_of(x));
    const Node *sum = NULL;
    for (int64_t t = 0; t < filter.tap_count; t++) {
        const Tap *tap = &filter.taps[t];
        if (!tap->is_used && (sum || t + 1 < filter.tap_count))
            continue;
        const Node *elements = take_along(ctx, x, axis, AS_INTS(tap->sources));
        const Node *term = combine_from_axis(ctx, OP_MUL, elements, graph_constant(ctx, tap->weights, "shares"), axis);
        sum = sum ? make_binary(ctx, OP_ADD, sum, term) : term;
    }
    return sum;
}

/* Puts the outside value wherever the crop leaves the input along an axis. */
static const Node *fill_outside(Context *ctx, const Node *y, const Resampling *resampling, int axis)
{
    const AxisResampling *along = &resampling->axes[axis];
    Tensor *outside = tensor_new(ctx, DTYPE_BOOL, INTS(along->new_size));
    bool any = false;
    for (int64_t position = 0; position < along->new_size; position++) {
        double source = source_of(resampling, axis, position);
        if (source < 0 || source > (double)(along->old_size - 1)) {
            tensor_set(outside, position, (Scalar){.integer = 1});
            any = true;
        }
    }
    if (!any)
        return y;
    const Node *mask = graph_broadcast(ctx, graph_constant(ctx, outside, "outside"), shape_of(y), INTS(axis));
    return select_where(ctx, mask, real_filling(ctx, dtype_of(y), resampling->outside_value), y);
}

const Node *resample(Context *ctx, const Node *x, const Resampling *resampling)
{
    int rank = rank_of(x);
    for (int axis = 0; axis < rank; axis++)
        check_table_size(ctx, resampling->axes[axis].new_size);
    if (resampling->interpolation == INTERPOLATE_NEAREST)
        x = resample_nearest(ctx, x, resampling);
    for (int axis = rank - 1; axis >= 0 && resampling->interpolation != INTERPOLATE_NEAREST; axis--)
        if (resampling->axes[axis].old_size > 0)
            x = interpolate_axis(ctx, x, resampling, axis);
    for (int axis = 0; axis < rank && resampling->mapping == MAP_TF_CROP_AND_RESIZE; axis++)
        x = fill_outside(ctx, x, resampling, axis);
    return x;
}
