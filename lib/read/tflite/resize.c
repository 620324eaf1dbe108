/* Resizing an image's height and width. Where each result comes from is worked out while reading. */
#include <math.h>

#include "read/tflite/fixed_point.h"
#include "read/tflite/quantization.h"
#include "read/tflite/window.h"

/* Integer images are sampled at positions with this many bits after the point. */
enum { POSITION_BITS = 10, PIXEL = 1 << POSITION_BITS };

typedef struct Resizing {
    int64_t from, to;
    int64_t from_span, to_span; /* their ratio is the scale */
    bool aligns_corners, has_centers;
} Resizing;

/* Its two options are the fields from `field` on. */
static Resizing axis_resizing(Operation *operation, int axis, int field)
{
    Resizing resizing = {size_along(operation->ctx, operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK), axis)};
    resizing.to = known_list_of(operation, 1, 2).at[axis - 1];
    check_within(operation, "a size", INTS(resizing.from, resizing.to), 1, LARGEST_COUNT);
    resizing.aligns_corners = flat_flag(operation->options, field);
    resizing.has_centers = flat_flag(operation->options, field + 1);
    int ends = resizing.aligns_corners && resizing.to > 1;
    resizing.from_span = resizing.from - ends;
    resizing.to_span = resizing.to - ends;
    return resizing;
}

static float scaled_position(Resizing resizing, int64_t i)
{
    return ((float)i + (resizing.has_centers ? 0.5f : 0)) * ((float)resizing.from_span / (float)resizing.to_span);
}

static int64_t clamped_pixel(Resizing resizing, double pixel)
{
    return max_int(min_int((int64_t)pixel, resizing.from - 1), 0);
}

const Node *tflite_resize_nearest(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    for (int axis = 1; axis <= 2; axis++) {
        Resizing resizing = axis_resizing(operation, axis, 0);
        IntVector pixels = {0};
        for (int64_t i = 0; i < resizing.to; i++) {
            float position = scaled_position(resizing, i);
            PUSH(ctx, pixels, clamped_pixel(resizing, resizing.aligns_corners ? roundf(position) : floorf(position)));
        }
        x = take_along(ctx, x, axis, AS_INTS(pixels));
    }
    return x;
}

/* For each result along an axis: the pixels on either side, and how far it lies towards the second. */
typedef struct Neighbours {
    IntVector before, after;
    Tensor *fractions;
} Neighbours;

static double bilinear_position(Resizing resizing, int64_t i, bool is_float)
{
    if (is_float)
        return scaled_position(resizing, i) - (resizing.has_centers ? 0.5f : 0);
    int64_t step = (PIXEL * resizing.from_span + resizing.to_span / 2) / resizing.to_span;
    int64_t offset = resizing.has_centers ? step / 2 - PIXEL / 2 : 0;
    return (double)(i * step + offset) / PIXEL;
}

static Neighbours find_neighbours(Operation *operation, int axis, bool is_float)
{
    enum { OPTIONS = 2 };
    Context *ctx = operation->ctx;
    Resizing resizing = axis_resizing(operation, axis, OPTIONS);
    if (resizing.aligns_corners && resizing.has_centers)
        fail(ctx, TENON_INVALID_INPUT, "align_corners and half_pixel_centers cannot both be set");
    Neighbours neighbours = {.fractions = tensor_new(ctx, is_float ? DTYPE_F32 : DTYPE_I16, INTS(resizing.to))};
    for (int64_t i = 0; i < resizing.to; i++) {
        double position = bilinear_position(resizing, i, is_float), fraction = position - floor(position);
        PUSH(ctx, neighbours.before, clamped_pixel(resizing, floor(position)));
        PUSH(ctx, neighbours.after, clamped_pixel(resizing, ceil(position)));
        Scalar stored = is_float ? (Scalar){.real = (float)fraction} : (Scalar){.integer = (int64_t)(fraction * PIXEL)};
        tensor_set(neighbours.fractions, i, stored);
    }
    return neighbours;
}

/* Integers gain the bits of a position. */
static const Node *blend(Context *ctx, const Node *const ends[2], const Node *fractions, int axis)
{
    const Node *rise = make_binary(ctx, OP_SUB, ends[1], ends[0]);
    const Node *base = dtype_is_float(dtype_of(rise)) ? ends[0] : with_number(ctx, OP_MUL, ends[0], PIXEL);
    return make_binary(ctx, OP_ADD, base,
                       combine_from_axis(ctx, OP_MUL, rise, make_convert(ctx, fractions, dtype_of(rise)), axis));
}

const Node *tflite_resize_bilinear(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    DType dtype = dtype_of(x), wide = dtype == DTYPE_I8 ? DTYPE_I32 : dtype == DTYPE_I16 ? DTYPE_I64 : dtype;
    require_types(operation, dtype == DTYPE_F32 || dtype == DTYPE_I8 || dtype == DTYPE_I16);
    Neighbours rows = find_neighbours(operation, 1, dtype == DTYPE_F32);
    Neighbours columns = find_neighbours(operation, 2, dtype == DTYPE_F32);
    const Node *across = graph_constant(ctx, columns.fractions, part_name(operation, "column_fractions"));
    const Node *lines[2];
    for (int i = 0; i < 2; i++) {
        const Node *row = take_along(ctx, x, 1, i == 0 ? AS_INTS(rows.before) : AS_INTS(rows.after));
        const Node *left = make_convert(ctx, take_along(ctx, row, 2, AS_INTS(columns.before)), wide);
        const Node *right = make_convert(ctx, take_along(ctx, row, 2, AS_INTS(columns.after)), wide);
        lines[i] = blend(ctx, NODES(left, right).at, across, 2);
    }
    const Node *y = blend(ctx, lines, graph_constant(ctx, rows.fractions, part_name(operation, "row_fractions")), 1);
    return dtype == DTYPE_F32 ? y : make_convert(ctx, rounded_quotient(ctx, y, 1 << 2 * POSITION_BITS), dtype);
}
