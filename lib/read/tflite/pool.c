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

/* The divisor of each of the sums. */
static const Node *tap_counts(const Operation *operation, const Node *x, Window window, const Node *sums)
{
    Context *ctx = operation->ctx;
    if (ints_all(window.pad_high, 0))
        return graph_fill_like(ctx, sums, (double)shape_elements(ctx, window.sizes));
    Nodes plane = nodes_replace(ctx, nodes_replace(ctx, shape_of(sums), 0, make_index(ctx, 1)), 3, make_index(ctx, 1));
    const Node *rows = taps_inside(ctx, x, window, 1, plane);
    const Node *counts = make_binary(ctx, OP_MUL, rows, taps_inside(ctx, x, window, 2, plane));
    counts = node_name(make_convert(ctx, counts, dtype_of(sums)), part_name(operation, "counts"));
    return graph_broadcast_to(ctx, counts, shape_of(sums));
}

const Node *tflite_average_pool(Operation *operation)
{
    Context *ctx = operation->ctx;
    Window window = pool_window(operation);
    const Node *x = operand(operation, 0);
    bool is_float = dtype_of(x) == DTYPE_F32;
    const Node *sums = graph_window(ctx, OP_ADD, is_float ? x : make_convert(ctx, x, DTYPE_I32), window);
    const Node *counts = tap_counts(operation, x, window, sums);
    const Node *means = is_float ? make_binary(ctx, OP_DIV, sums, counts) : rounded_quotient(ctx, sums, counts);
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
    const Node *sums = graph_window(ctx, OP_ADD, make_binary(ctx, OP_MUL, x, x), window);
    const Node *means = make_binary(ctx, OP_DIV, sums, tap_counts(operation, x, window, sums));
    return with_activation(operation, make_unary(ctx, OP_SQRT, means));
}
