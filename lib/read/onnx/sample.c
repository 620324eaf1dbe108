#include "read/onnx/sample.h"

/* The pixels around each point along one space axis. */
typedef struct Taps {
    const Node *pixels;  /* whole numbers as floats, which may be outside the image */
    const Node *weights; /* NULL for the nearest pixel */
} Taps;

static Ints channels_last_order(Context *ctx, int rank)
{
    return ints_concat(ctx, other_axes(ctx, INTS(1), rank), INTS(1));
}

const Node *channels_last(Context *ctx, const Node *x)
{
    return graph_transpose(ctx, x, channels_last_order(ctx, rank_of(x)));
}

const Node *channels_second(Context *ctx, const Node *x)
{
    return graph_transpose(ctx, x, ints_inverse(ctx, channels_last_order(ctx, rank_of(x))));
}

static const Node *spread_over(Context *ctx, const Node *x, Nodes shape)
{
    return graph_broadcast(ctx, x, shape, ints_range(ctx, 0, rank_of(x)));
}

/* The coefficients start with that of the cube. */
static const Node *cubic(Context *ctx, const Node *x, const double coefficients[4])
{
    const Node *sum = graph_fill_like(ctx, x, coefficients[0]);
    for (int i = 1; i < 4; i++)
        sum = with_number(ctx, OP_ADD, make_binary(ctx, OP_MUL, sum, x), coefficients[i]);
    return sum;
}

static const Node *weight_at(Context *ctx, SampleMode mode, const Node *distance)
{
    static const double near[] = {1.25, -2.25, 0, 1}, far[] = {-0.75, 3.75, -6, 3}; /* Keys's kernel for a = -0.75 */
    if (mode == SAMPLE_LINEAR)
        return make_binary(ctx, OP_SUB, graph_fill_like(ctx, distance, 1), distance);
    const Node *if_near = cubic(ctx, distance, near), *if_far = cubic(ctx, distance, far);
    return select_where(ctx, with_number(ctx, OP_LE, distance, 1), if_near, if_far);
}

/* The taps run along `axis` of `shape`, which starts with that of the coordinates. */
static Taps taps_around(Context *ctx, SampleMode mode, const Node *coordinates, Nodes shape, int axis)
{
    if (mode == SAMPLE_NEAREST)
        return (Taps){make_unary(ctx, OP_RINT, coordinates), NULL};
    const Node *offsets = graph_iota(ctx, dtype_of(coordinates), shape, axis);
    if (mode == SAMPLE_CUBIC)
        offsets = with_number(ctx, OP_SUB, offsets, 1);
    coordinates = spread_over(ctx, coordinates, shape);
    const Node *below = make_unary(ctx, OP_FLOOR, coordinates),
               *fraction = make_binary(ctx, OP_SUB, coordinates, below);
    const Node *weights = weight_at(ctx, mode, make_unary(ctx, OP_ABS, make_binary(ctx, OP_SUB, fraction, offsets)));
    return (Taps){make_binary(ctx, OP_ADD, below, offsets), weights};
}

/* Folds a coordinate into the range from `low` to `high`. */
static const Node *mirrored(Context *ctx, const Node *x, double low, double high)
{
    const Node *distance = make_unary(ctx, OP_ABS, with_number(ctx, OP_SUB, x, low));
    const Node *phase = with_number(ctx, OP_REM, distance, 2 * (high - low));
    const Node *from_high = make_unary(ctx, OP_ABS, with_number(ctx, OP_SUB, phase, high - low));
    return make_binary(ctx, OP_SUB, graph_fill_like(ctx, x, high), from_high);
}

/* The pixel that stands for each, as an index that is in range whatever the coordinate was. */
static const Node *source_pixels(Context *ctx, Surround surround, const Node *pixels, double size)
{
    if (surround == SURROUND_MIRROR_AT_EDGE)
        pixels = mirrored(ctx, pixels, -0.5, size - 0.5);
    if (surround == SURROUND_MIRROR_AT_PIXEL && size > 1)
        pixels = mirrored(ctx, pixels, 0, size - 1);
    return clamped(ctx, make_convert(ctx, pixels, DTYPE_I64), 0, size - 1);
}

static const Node *is_inside(Context *ctx, const Node *pixels, double size)
{
    const Node *is_past_start = with_number(ctx, OP_GE, pixels, 0);
    return make_binary(ctx, OP_AND, is_past_start, with_number(ctx, OP_LT, pixels, size));
}

static const Node *accumulate(Context *ctx, Op op, const Node *so_far, const Node *next)
{
    return so_far ? make_binary(ctx, op, so_far, next) : next;
}

const Node *sample_at(Context *ctx, Sampler sampler, const Node *which, Nodes coordinates)
{
    int first_tap = rank_of(which), tap_axes = sampler.mode == SAMPLE_NEAREST ? 0 : coordinates.count;
    Ints tap_counts = ints_repeat(ctx, sampler.mode == SAMPLE_CUBIC ? 4 : 2, tap_axes);
    Nodes shape = nodes_join(ctx, shape_of(which), shape_from_ints(ctx, tap_counts));
    const Node *positions = spread_over(ctx, which, shape), *weights = NULL, *inside = NULL;
    for (int axis = 0; axis < coordinates.count; axis++) {
        double size = (double)fixed_size(ctx, shape_of(sampler.images).at[1 + axis]);
        if (size == 0)
            fail(ctx, TENON_INVALID_INPUT, "the images are empty, so there is nothing to sample");
        const Node *along = coordinates.at[axis];
        if (sampler.surround == SURROUND_BORDER) /* Further out nothing changes, and an infinity has no fraction. */
            along = clamped(ctx, along, -1, size);
        Taps taps = taps_around(ctx, sampler.mode, along, shape, first_tap + axis);
        positions = with_number(ctx, OP_MUL, positions, size);
        positions = make_binary(ctx, OP_ADD, positions, source_pixels(ctx, sampler.surround, taps.pixels, size));
        weights = accumulate(ctx, OP_MUL, weights, taps.weights);
        if (sampler.surround == SURROUND_ZEROS)
            inside = accumulate(ctx, OP_AND, inside, is_inside(ctx, taps.pixels, size));
    }
    const Node *terms = graph_gather(ctx, merge_axes(ctx, sampler.images, 0, 1 + coordinates.count), positions, 0);
    if (weights)
        terms = combine_from_axis(ctx, OP_MUL, terms, make_convert(ctx, weights, dtype_of(terms)), 0);
    if (inside) {
        inside = spread_over(ctx, inside, shape_of(terms));
        terms = select_where(ctx, inside, terms, graph_fill_like(ctx, terms, 0));
    }
    return graph_reduce(ctx, sampler.combiner, terms, ints_range(ctx, first_tap, shape.count));
}
