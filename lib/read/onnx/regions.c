/*
 * Pooling over regions of interest. A region is cut into bins, and how many samples a bin has depends on the region's
 * size. So there is a loop over the regions, and inside it one that takes the next sample of every bin.
 */
#include <math.h>

#include "ir/closure.h"
#include "read/onnx/sample.h"

enum { HEIGHT, WIDTH, SPACE_AXES };

/* A region along one axis. Each is at rank 0, or has an element for each bin. */
typedef struct Span {
    const Node *first, *step; /* sample k of a bin is at first + k * step, */
    const Node *last;         /* or if this is not NULL, here at the furthest */
    const Node *count;        /* of the samples in the largest bin, as a float */
} Span;

typedef struct Pooling {
    Call *call;
    Sampler sampler;
    Nodes bins;
    Span (*span_of)(const struct Pooling *pooling, int axis, const Node *start, const Node *end);
} Pooling;

static double image_size(const Pooling *pooling, int axis)
{
    return (double)fixed_size(pooling->call->ctx, shape_of(pooling->sampler.images).at[1 + axis]);
}

static const Node *zero_unless(Context *ctx, const Node *condition, const Node *x)
{
    condition = graph_broadcast(ctx, condition, shape_of(x), ints_range(ctx, 0, rank_of(condition)));
    return select_where(ctx, condition, x, graph_fill_like(ctx, x, 0));
}

/* One sample of every bin. A sample that is more than a pixel outside the image is 0. */
static const Node *sample_bins(const Pooling *pooling, const Node *image, const Span *spans, Nodes numbers)
{
    Context *ctx = pooling->call->ctx;
    const Node *coordinates[SPACE_AXES], *is_near = NULL;
    for (int axis = 0; axis < SPACE_AXES; axis++) {
        Span span = spans[axis];
        const Node *number = make_convert(ctx, numbers.at[axis], dtype_of(span.first));
        const Node *at = graph_binary(ctx, OP_ADD, span.first, make_binary(ctx, OP_MUL, number, span.step));
        if (span.last)
            at = make_binary(ctx, OP_MIN, at, span.last);
        const Node *is_past_start = with_number(ctx, OP_GE, at, -1);
        is_near = is_near ? make_binary(ctx, OP_AND, is_near, is_past_start) : is_past_start;
        is_near = make_binary(ctx, OP_AND, is_near, with_number(ctx, OP_LE, at, image_size(pooling, axis)));
        coordinates[axis] = clamped(ctx, at, 0, image_size(pooling, axis) - 1);
    }
    const Node *which = graph_broadcast_to(ctx, image, pooling->bins);
    return zero_unless(ctx, is_near, sample_at(ctx, pooling->sampler, which, (Nodes){coordinates, SPACE_AXES}));
}

/* A region that is not finite has none. */
static const Node *sample_count(Context *ctx, Span span)
{
    const Node *count = zero_unless(ctx, with_number(ctx, OP_LE, span.count, MAX_SETTING), span.count);
    return with_number(ctx, OP_MAX, make_convert(ctx, count, DTYPE_I64), 0);
}

/* [bins..., channel] */
static const Node *pool_region(const Pooling *pooling, const Node *image, const Span *spans)
{
    Context *ctx = pooling->call->ctx;
    const Node *images = pooling->sampler.images;
    Op combiner = pooling->sampler.combiner;
    const Node *rows = sample_count(ctx, spans[HEIGHT]), *columns = sample_count(ctx, spans[WIDTH]);
    const Node *count = make_binary(ctx, OP_MUL, rows, columns), *none = graph_fill_like(ctx, count, 0);
    const Node *identity = make_number(ctx, dtype_of(images), combiner == OP_MAX ? -INFINITY : 0);
    const Node *initial = graph_fill(ctx, identity, nodes_join(ctx, pooling->bins, nodes_from(shape_of(images), 3)));

    Trace trace = open_trace(ctx);
    const Node *done = make_var(ctx, "sample", count->type), *pooled = make_var(ctx, "pooled", initial->type);
    const Node *goes_on = make_binary(ctx, OP_LT, done, count);
    const Node *test = close_trace(ctx, &trace, "has_sample", NODES(done, pooled), NODES(goes_on));

    trace = open_trace(ctx);
    done = make_var(ctx, "sample", count->type);
    pooled = make_var(ctx, "pooled", initial->type);
    const Node *row = make_binary(ctx, OP_DIV, done, columns), *column = make_binary(ctx, OP_REM, done, columns);
    const Node *next = make_binary(ctx, combiner, pooled, sample_bins(pooling, image, spans, NODES(row, column)));
    const Node *more = with_number(ctx, OP_ADD, done, 1);
    const Node *step = close_trace(ctx, &trace, "take_sample", NODES(done, pooled), NODES(more, next));

    pooled = results_of(ctx, graph_while(ctx, test, step, NODES(none, initial))).at[1];
    if (combiner == OP_ADD)
        pooled = graph_binary(ctx, OP_DIV, pooled, make_convert(ctx, count, dtype_of(pooled)));
    return zero_unless(ctx, with_number(ctx, OP_GT, count, 0), pooled);
}

/* A box is left, top, right and bottom. `images` says which image each is in. */
static const Node *pool_regions(const Pooling *pooling, const Node *images, const Node *boxes)
{
    Context *ctx = pooling->call->ctx;
    boxes = with_number(ctx, OP_MUL, boxes, float_attribute(pooling->call, "spatial_scale", 1));
    images = make_convert(ctx, images, DTYPE_I64);

    Trace trace = open_trace(ctx);
    const Node *image = make_var(ctx, "image", step_type(ctx, images->type, 0));
    const Node *box = make_var(ctx, "box", step_type(ctx, boxes->type, 0));
    Span spans[SPACE_AXES];
    for (int axis = 0; axis < SPACE_AXES; axis++) {
        const Node *start = element_along(ctx, box, 0, WIDTH - axis);
        const Node *end = element_along(ctx, box, 0, SPACE_AXES + WIDTH - axis);
        spans[axis] = pooling->span_of(pooling, axis, start, end);
    }
    const Node *pooled = graph_transpose(ctx, pool_region(pooling, image, spans), INTS(SPACE_AXES, HEIGHT, WIDTH));
    const Node *body = close_trace(ctx, &trace, "pool_region", NODES(image, box), NODES(pooled));
    return graph_scan(ctx, (Scan){shape_of(boxes).at[0], body, NO_NODES, NODES(images, boxes)});
}

static const Node *images_input(Call *call)
{
    float_input(call, 0);
    return channels_last(call->ctx, input_of_rank(call, 0, 4, 4));
}

static const Node *boxes_input(Call *call, int columns)
{
    float_input(call, 1);
    const Node *boxes = input_of_rank(call, 1, 2, 2);
    if (fixed_size(call->ctx, shape_of(boxes).at[1]) != columns)
        fail(call->ctx, TENON_INVALID_INPUT, "the regions must have %d columns, but are %s", columns,
             type_text(call->ctx, boxes->type));
    return boxes;
}

static const Node *bin_size(const Pooling *pooling, int axis, const Node *length)
{
    Context *ctx = pooling->call->ctx;
    return with_number(ctx, OP_DIV, length, (double)fixed_size(ctx, pooling->bins.at[axis]));
}

/* The samples are the centres of equal parts of a bin. */
static Span aligned_span(const Pooling *pooling, int axis, const Node *start, const Node *end)
{
    static const char *const origins[] = {"half_pixel", "output_half_pixel", NULL};
    Call *call = pooling->call;
    Context *ctx = call->ctx;
    const Node *length = make_binary(ctx, OP_SUB, end, start);
    if (call->opset >= 16 && choice_attribute(call, "coordinate_transformation_mode", origins) == 0)
        start = with_number(ctx, OP_SUB, start, 0.5);
    else
        length = with_number(ctx, OP_MAX, length, 1);
    int64_t ratio = int_attribute(call, "sampling_ratio", 0);
    check_range(call, "sampling_ratio", INTS(ratio), -1, MAX_SETTING);

    const Node *bin = bin_size(pooling, axis, length);
    Span span = {.count = ratio > 0 ? graph_fill_like(ctx, bin, (double)ratio) : make_unary(ctx, OP_CEIL, bin)};
    span.step = make_binary(ctx, OP_DIV, bin, span.count);
    const Node *offsets = graph_binary(ctx, OP_MUL, graph_iota(ctx, dtype_of(bin), pooling->bins, axis), bin);
    const Node *starts = graph_binary(ctx, OP_ADD, start, offsets);
    span.first = graph_binary(ctx, OP_ADD, starts, with_number(ctx, OP_MUL, span.step, 0.5));
    return span;
}

const Node *onnx_roi_align(Call *call)
{
    static const char *const modes[] = {"avg", "max", NULL};
    Op combiner = choice_attribute(call, "mode", modes) == 0 ? OP_ADD : OP_MAX;
    int64_t height = int_attribute(call, "output_height", 1), width = int_attribute(call, "output_width", 1);
    check_range(call, "output_height", INTS(height), 1, MAX_SETTING);
    check_range(call, "output_width", INTS(width), 1, MAX_SETTING);
    Sampler sampler = {images_input(call), SAMPLE_LINEAR, SURROUND_BORDER, combiner};
    Pooling pooling = {call, sampler, shape_from_ints(call->ctx, INTS(height, width)), aligned_span};
    const Node *boxes = boxes_input(call, 4);
    return pool_regions(&pooling, input_of_rank(call, 2, 1, 1), boxes);
}

/* Ties go away from zero. */
static const Node *rounded(Context *ctx, const Node *x)
{
    const Node *magnitude = make_unary(ctx, OP_FLOOR, with_number(ctx, OP_ADD, make_unary(ctx, OP_ABS, x), 0.5));
    const Node *negated = make_unary(ctx, OP_NEG, magnitude);
    return select_where(ctx, with_number(ctx, OP_LT, x, 0), negated, magnitude);
}

/* The samples are the pixels of the image that a bin touches. */
static Span whole_pixel_span(const Pooling *pooling, int axis, const Node *start, const Node *end)
{
    Context *ctx = pooling->call->ctx;
    start = rounded(ctx, start);
    const Node *length = with_number(ctx, OP_ADD, make_binary(ctx, OP_SUB, rounded(ctx, end), start), 1);
    const Node *bin = bin_size(pooling, axis, with_number(ctx, OP_MAX, length, 1));
    const Node *numbers = graph_iota(ctx, dtype_of(bin), pooling->bins, axis);
    const Node *first = make_unary(ctx, OP_FLOOR, graph_binary(ctx, OP_MUL, numbers, bin));
    const Node *limit = make_unary(ctx, OP_CEIL, graph_binary(ctx, OP_MUL, with_number(ctx, OP_ADD, numbers, 1), bin));
    first = with_number(ctx, OP_MAX, graph_binary(ctx, OP_ADD, first, start), 0);
    limit = with_number(ctx, OP_MIN, graph_binary(ctx, OP_ADD, limit, start), image_size(pooling, axis));

    const Node *counts = make_binary(ctx, OP_SUB, limit, first), *last = with_number(ctx, OP_SUB, limit, 1);
    Span span = {first, graph_fill_like(ctx, bin, 1)};
    span.count = graph_reduce(ctx, OP_MAX, counts, INTS(HEIGHT, WIDTH));
    const Node *far_outside = graph_fill_like(ctx, last, -2); /* so that an empty bin gives 0 */
    span.last = select_where(ctx, with_number(ctx, OP_GT, counts, 0), last, far_outside);
    return span;
}

const Node *onnx_max_roi_pool(Call *call)
{
    Context *ctx = call->ctx;
    Ints bins = sized_attribute(call, "pooled_shape", NO_INTS, SPACE_AXES);
    check_range(call, "pooled_shape", bins, 1, MAX_SETTING);
    Sampler sampler = {images_input(call), SAMPLE_NEAREST, SURROUND_BORDER, OP_MAX};
    Pooling pooling = {call, sampler, shape_from_ints(ctx, bins), whole_pixel_span};
    const Node *rows = boxes_input(call, 5), *images = merge_axes(ctx, slice_along(ctx, rows, 1, 0, 1, 1), 0, 2);
    return pool_regions(&pooling, images, slice_along(ctx, rows, 1, 1, 1, 4));
}
