/* Pools. Quantised ones work on the stored integers, and take the result to have the input's scale. */
#include "read/tflite/fixed_point.h"
#include "read/tflite/quantization.h"
#include "read/tflite/window.h"

enum { OPTION_SIZES = 3, OPTION_ACTIVATION = 5 };

static Ints on_all_axes(Context *ctx, Ints space, int64_t others)
{
    return ints_copy(ctx, INTS(others, space.at[0], space.at[1], others));
}

static Window pool_window(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK);
    require_types(operation, dtype_of(x) == DTYPE_F32 || is_quantized_type(dtype_of(x)));
    Ints sizes = pair_option(operation, OPTION_SIZES, "filter's size", 0);
    Window window = image_window(operation, shape_of(x), sizes, NO_DILATIONS);
    return (Window){on_all_axes(ctx, window.sizes, 1), on_all_axes(ctx, window.strides, 1),
                    on_all_axes(ctx, window.dilations, 1), on_all_axes(ctx, window.pad_low, 0),
                    on_all_axes(ctx, window.pad_high, 0)};
}

static const Node *with_activation(const Operation *operation, const Node *y)
{
    Activation activation = activation_option(operation, OPTION_ACTIVATION);
    return dtype_of(y) == DTYPE_F32 ? activated(operation->ctx, y, activation)
                                    : quantized_activation(operation, y, activation);
}

/* How many of the window's taps fall inside the image, at each place along an axis of the result. */
static const Node *taps_inside(Context *ctx, const Node *x, Window window, int axis, Nodes shape)
{
    int64_t size = window.sizes.at[axis], low = window.pad_low.at[axis];
    if (low == 0 && window.pad_high.at[axis] == 0)
        return graph_fill(ctx, make_number(ctx, DTYPE_I32, (double)size), shape);
    Window line = {INTS(size), INTS(window.strides.at[axis]), INTS(1), INTS(low), INTS(window.pad_high.at[axis])};
    const Node *ones = graph_fill(ctx, make_number(ctx, DTYPE_I32, 1), NODES(shape_of(x).at[axis]));
    return graph_broadcast(ctx, graph_window(ctx, OP_ADD, ones, line), shape, INTS(axis));
}

/* The number of terms of each sum. It is stored once for each pixel, in as few bytes as will do. */
static const Node *tap_counts(const Operation *operation, const Node *x, Window window, const Node *sums)
{
    Context *ctx = operation->ctx;
    Nodes plane = nodes_replace(ctx, nodes_replace(ctx, shape_of(sums), 0, make_index(ctx, 1)), 3, make_index(ctx, 1));
    const Node *rows = taps_inside(ctx, x, window, 1, plane);
    const Node *counts = make_binary(ctx, OP_MUL, rows, taps_inside(ctx, x, window, 2, plane));
    counts = make_convert(ctx, counts, shape_elements(ctx, window.sizes) <= UINT8_MAX ? DTYPE_U8 : DTYPE_I32);
    counts = graph_broadcast_to(ctx, node_name(counts, part_name(operation, "counts")), shape_of(sums));
    return make_convert(ctx, counts, dtype_of(sums));
}

/* The mean of each window's elements that are inside the image. Integer ties go away from zero. */
static const Node *window_means(const Operation *operation, const Node *x, Window window)
{
    Context *ctx = operation->ctx;
    const Node *sums = graph_window(ctx, OP_ADD, x, window);
    int64_t taps = shape_elements(ctx, window.sizes);
    bool is_float = dtype_of(x) == DTYPE_F32;
    if (ints_all(window.pad_high, 0))
        return is_float ? with_number(ctx, OP_DIV, sums, (double)taps) : rounded_quotient(ctx, sums, taps);
    const Node *counts = tap_counts(operation, x, window, sums);
    if (is_float)
        return make_binary(ctx, OP_DIV, sums, counts);
    /* Doubling the sums spares a second table, of half the counts. */
    const Node *doubled = with_number(ctx, OP_MUL, sums, 2);
    const Node *nudged = select_where(ctx, with_number(ctx, OP_LT, sums, 0), make_binary(ctx, OP_SUB, doubled, counts),
                                      make_binary(ctx, OP_ADD, doubled, counts));
    return with_number(ctx, OP_DIV, make_binary(ctx, OP_DIV, nudged, counts), 2);
}

const Node *tflite_average_pool(Operation *operation)
{
    Context *ctx = operation->ctx;
    Window window = pool_window(operation);
    const Node *x = operand(operation, 0);
    if (dtype_of(x) == DTYPE_F32)
        return with_activation(operation, window_means(operation, x, window));
    bool fits = shape_elements(ctx, window.sizes) < INT64_C(1) << (30 - 8 * dtype_bytes(dtype_of(x)));
    const Node *means = window_means(operation, make_convert(ctx, x, fits ? DTYPE_I32 : DTYPE_I64), window);
    return with_activation(operation, make_convert(ctx, means, dtype_of(x)));
}

const Node *tflite_max_pool(Operation *operation)
{
    Window window = pool_window(operation);
    return with_activation(operation, graph_window(operation->ctx, OP_MAX, operand(operation, 0), window));
}

const Node *tflite_l2_pool(Operation *operation)
{
    Context *ctx = operation->ctx;
    Window window = pool_window(operation);
    const Node *x = operand(operation, 0);
    require_types(operation, dtype_of(x) == DTYPE_F32);
    const Node *means = window_means(operation, make_binary(ctx, OP_MUL, x, x), window);
    return with_activation(operation, make_unary(ctx, OP_SQRT, means));
}
