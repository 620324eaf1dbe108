/* The layers of neural networks. Weights start in ONNX's layouts, and are scaled so that values stay near 1. */
#include "tests/random/layers.h"

#include <math.h>

#include "support/number.h"

static const Node *sigmoid(Builder *b, const Node *x)
{
    const Node *divisor = with_scalar(b, OP_ADD, make_unary(b->ctx, OP_EXP, make_unary(b->ctx, OP_NEG, x)), 1);
    return make_binary(b->ctx, OP_DIV, graph_fill_like(b->ctx, x, 1), divisor);
}

/* The choice is made where both sides meet, so rounding cannot make it matter. */
static const Node *rectified(Builder *b, const Node *x, const Node *below_zero)
{
    return make_op(b->ctx, OP_SELECT, NODES(with_scalar(b, OP_LT, x, 0), below_zero, x));
}

const Node *add_activation(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    switch (random_below(b->random, 14)) {
    case 0:
        return with_scalar(b, OP_MIN, with_scalar(b, OP_MAX, x, -0.25), 1);
    case 1:
        return rectified(b, x, with_scalar(b, OP_MUL, x, 0.1));
    case 2:
        return rectified(b, x, make_unary(ctx, OP_EXPM1, x));
    case 3:
        return sigmoid(b, x);
    case 4:
        return make_binary(ctx, OP_MUL, x, sigmoid(b, x));
    case 5:
        return make_unary(ctx, OP_TANH, x);
    case 6:
        return make_unary(ctx, OP_EXP, with_scalar(b, OP_MUL, x, 0.5));
    case 7: {
        const Node *erf = make_unary(ctx, OP_ERF, with_scalar(b, OP_DIV, x, sqrt(2)));
        return make_binary(ctx, OP_MUL, with_scalar(b, OP_MUL, x, 0.5), with_scalar(b, OP_ADD, erf, 1));
    }
    case 8:
        return make_unary(ctx, OP_LOG1P, make_unary(ctx, OP_EXP, x));
    case 9:
        return with_scalar(b, OP_POW, with_scalar(b, OP_ADD, make_unary(ctx, OP_ABS, x), 0.5), 0.75);
    default:
        return with_scalar(b, OP_MAX, x, 0);
    }
}

static const Node *along_axis(Builder *b, const Node *vector, const Node *x, int axis)
{
    return graph_broadcast(b->ctx, vector, shape_of(x), INTS(axis));
}

static const Node *random_vector(Builder *b, const Node *x, int axis, double low, double high)
{
    return random_constant(b, DTYPE_F32, INTS(sizes_of(b, x).at[axis]), low, high);
}

static const Node *with_bias(Builder *b, const Node *x, int axis)
{
    return make_binary(b->ctx, OP_ADD, x, along_axis(b, random_vector(b, x, axis, -0.5, 0.5), x, axis));
}

const Node *add_batch_norm(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    if (rank_of(x) < 2)
        return NULL;
    const Node *mean = random_vector(b, x, 1, -0.5, 0.5);
    const Node *deviation = make_unary(ctx, OP_SQRT, with_scalar(b, OP_ADD, random_vector(b, x, 1, 0.5, 2), 1e-5));
    const Node *scale = make_binary(ctx, OP_DIV, random_vector(b, x, 1, -1.5, 1.5), deviation);
    const Node *centred = make_binary(ctx, OP_SUB, x, along_axis(b, mean, x, 1));
    return with_bias(b, make_binary(ctx, OP_MUL, centred, along_axis(b, scale, x, 1)), 1);
}

/* What commonly follows a convolution or a product, and gets folded or fused into it. */
static const Node *with_epilogue(Builder *b, const Node *x, int channel_axis)
{
    if (!one_in(b->random, 3))
        x = with_bias(b, x, channel_axis);
    if (channel_axis == 1 && one_in(b->random, 3))
        x = add_batch_norm(b, x);
    return one_in(b->random, 3) ? x : add_activation(b, x);
}

static const Node *random_weights(Builder *b, Ints shape, int64_t terms)
{
    double limit = sqrt(3.0 / (double)max_int(terms, 1));
    if (one_in(b->random, 12))
        return random_input(b, DTYPE_F32, shape, -limit, limit);
    return random_constant(b, DTYPE_F32, shape, -limit, limit);
}

typedef struct WindowLists {
    IntVector sizes, strides, dilations, pad_low, pad_high;
} WindowLists;

/* Adds an axis of `extent` elements. The window fits in the padded axis, and is no wider than `most_taps`. */
static void add_window_axis(Builder *b, WindowLists *lists, int64_t extent, int64_t most_taps, bool keeps_size)
{
    Random *random = b->random;
    int64_t size = min_int(random_among(random, INTS(1, 2, 3, 3, 3, 3, 4, 5, 7)), most_taps);
    int64_t dilation = random_among(random, INTS(1, 1, 1, 1, 1, 2, 3));
    int64_t reach = (size - 1) * dilation;
    int64_t low = one_in(random, 2) ? reach / 2 : random_between(random, 0, reach);
    int64_t high = keeps_size || one_in(random, 2) ? reach - low : random_between(random, 0, reach);
    if (!keeps_size && extent > reach && one_in(random, 4))
        low = high = 0;
    PUSH(b->ctx, lists->sizes, size);
    PUSH(b->ctx, lists->strides, keeps_size ? 1 : random_among(random, INTS(1, 1, 1, 1, 2, 2, 3)));
    PUSH(b->ctx, lists->dilations, dilation);
    PUSH(b->ctx, lists->pad_low, low);
    PUSH(b->ctx, lists->pad_high, keeps_size ? high : max_int(high, reach + 1 - extent - low));
}

static Window as_window(const WindowLists *lists)
{
    return (Window){AS_INTS(lists->sizes), AS_INTS(lists->strides), AS_INTS(lists->dilations), AS_INTS(lists->pad_low),
                    AS_INTS(lists->pad_high)};
}

static bool is_image(const Node *x)
{
    return rank_of(x) >= 3 && rank_of(x) <= 5;
}

static Ints joined(Context *ctx, Ints first, Ints second)
{
    IntVector all = {0};
    for (int i = 0; i < first.count + second.count; i++)
        PUSH(ctx, all, i < first.count ? first.at[i] : second.at[i - first.count]);
    return AS_INTS(all);
}

static const Node *convolve(Builder *b, const Node *x, int64_t channels, int64_t groups, bool keeps_size)
{
    Context *ctx = b->ctx;
    Ints sizes = sizes_of(b, x), space_axes = ints_range(ctx, 2, rank_of(x));
    int64_t most_taps = one_in(b->random, groups == 1 ? 3 : 10) ? 1 : space_axes.count == 3 ? 3 : 7;
    WindowLists lists = {0};
    for (int axis = 2; axis < sizes.count; axis++)
        add_window_axis(b, &lists, sizes.at[axis], most_taps, keeps_size);
    Window window = as_window(&lists);
    if (!keeps_size && one_in(b->random, 12)) /* so wide that some windows see only padding */
        lists.pad_low.at[random_below(b->random, space_axes.count)] += 3;

    int64_t depth = sizes.at[1] / groups;
    const Node *weights =
        random_weights(b, joined(ctx, INTS(channels, depth), window.sizes), depth * shape_elements(ctx, window.sizes));
    Ints channels_last = joined(ctx, INTS(0), joined(ctx, space_axes, INTS(1)));
    const Node *y = graph_conv(ctx, graph_transpose(ctx, x, channels_last),
                               graph_transpose(ctx, weights, joined(ctx, space_axes, INTS(1, 0))), window, groups);
    return with_epilogue(b, graph_transpose(ctx, y, ints_inverse(ctx, channels_last)), 1);
}

/* Depthwise, grouped or plain. */
static const Node *random_conv(Builder *b, const Node *x, bool keeps_size)
{
    int64_t channels = sizes_of(b, x).at[1];
    if (channels > 0 && one_in(b->random, 4))
        return convolve(b, x, channels * random_among(b->random, INTS(1, 1, 1, 2, 3)), channels, keeps_size);
    int64_t groups = random_among(b->random, INTS(2, 2, 3, 4, 8));
    if (channels % groups == 0 && one_in(b->random, 2))
        return convolve(b, x, groups * random_among(b->random, INTS(1, 2, 3, 5, 8, 16)), groups, keeps_size);
    return convolve(b, x, random_channels(b), 1, keeps_size);
}

const Node *add_conv(Builder *b, const Node *x)
{
    return is_image(x) ? random_conv(b, x, false) : NULL;
}

const Node *add_residual_block(Builder *b, const Node *x)
{
    if (!is_image(x))
        return NULL;
    const Node *inner = one_in(b->random, 2) ? x : random_conv(b, x, true);
    const Node *y = convolve(b, inner, sizes_of(b, x).at[1], 1, true);
    const Node *sum = make_op(b->ctx, OP_ADD, one_in(b->random, 2) ? NODES(x, y) : NODES(y, x));
    return one_in(b->random, 2) ? sum : add_activation(b, sum);
}

/* An average divides by the taps that are not in the padding, or else by all of them. */
static const Node *pool(Builder *b, const Node *x, bool keeps_size)
{
    Context *ctx = b->ctx;
    Ints sizes = sizes_of(b, x);
    WindowLists lists = {0};
    for (int axis = 0; axis < sizes.count; axis++)
        add_window_axis(b, &lists, sizes.at[axis], axis < 2 ? 1 : 4, axis < 2 || keeps_size);
    Window window = as_window(&lists);
    if (one_in(b->random, 2))
        return graph_window(ctx, OP_MAX, x, window);
    const Node *sum = graph_window(ctx, OP_ADD, x, window);
    if (one_in(b->random, 2))
        return with_scalar(b, OP_DIV, sum, (double)shape_elements(ctx, window.sizes));
    const Node *ones = graph_fill(ctx, make_number(ctx, DTYPE_F32, 1),
                                  shape_from_ints(ctx, joined(ctx, INTS(1, 1), (Ints){sizes.at + 2, sizes.count - 2})));
    return graph_binary(ctx, OP_DIV, sum, graph_window(ctx, OP_ADD, ones, window));
}

const Node *add_pool(Builder *b, const Node *x)
{
    return is_image(x) ? pool(b, x, false) : NULL;
}

const Node *add_branches(Builder *b, const Node *x)
{
    if (!is_image(x))
        return NULL;
    NodeVector branches = {0};
    for (int count = 2 + random_below(b->random, 2); count > 0; count--) {
        int kind = random_below(b->random, 5);
        PUSH(b->ctx, branches, kind == 0 ? x : kind == 1 ? pool(b, x, true) : random_conv(b, x, true));
    }
    return graph_concat(b->ctx, AS_NODES(branches), 1);
}

/* Keeps the axes, with size 1. */
static const Node *reduce_keeping(Builder *b, Op combiner, const Node *x, Ints axes)
{
    int64_t *sizes = changeable_sizes(b, x);
    for (int i = 0; i < axes.count; i++)
        sizes[axes.at[i]] = 1;
    return reshaped(b, graph_reduce(b->ctx, combiner, x, axes), (Ints){sizes, rank_of(x)});
}

static const Node *mean(Builder *b, const Node *x, Ints axes)
{
    int64_t count = shape_elements(b->ctx, ints_pick(b->ctx, sizes_of(b, x), axes));
    return with_scalar(b, OP_DIV, reduce_keeping(b, OP_ADD, x, axes), (double)count);
}

const Node *add_global_pool(Builder *b, const Node *x)
{
    if (!is_image(x))
        return NULL;
    Ints space_axes = ints_range(b->ctx, 2, rank_of(x));
    return one_in(b->random, 4) ? reduce_keeping(b, OP_MAX, x, space_axes) : mean(b, x, space_axes);
}

/* Squeeze and excite. */
const Node *add_gate(Builder *b, const Node *x)
{
    if (!is_image(x))
        return NULL;
    const Node *gate = convolve(b, add_global_pool(b, x), sizes_of(b, x).at[1], 1, true);
    return graph_binary(b->ctx, OP_MUL, x, sigmoid(b, gate));
}

/* Multiplies the last axis by a matrix, or by one for each element of the first `batch_rank` axes. */
static const Node *project(Builder *b, const Node *x, int batch_rank)
{
    Context *ctx = b->ctx;
    Ints sizes = sizes_of(b, x);
    int64_t depth = LAST(sizes), width = random_channels(b);
    const Node *weights = batch_rank == 0 && one_in(b->random, 2)
                              ? graph_transpose(ctx, random_weights(b, INTS(width, depth), depth), INTS(1, 0))
                              : random_weights(b, joined(ctx, (Ints){sizes.at, batch_rank}, INTS(depth, width)), depth);
    return with_epilogue(b, graph_dot(ctx, x, weights), sizes.count - 1);
}

const Node *add_dense(Builder *b, const Node *x)
{
    Ints sizes = sizes_of(b, x);
    if (sizes.count < 2)
        return NULL;
    int64_t features = shape_elements(b->ctx, (Ints){sizes.at + 1, sizes.count - 1});
    return features > 2000 ? NULL : project(b, reshaped(b, x, INTS(sizes.at[0], features)), 0);
}

const Node *add_matmul(Builder *b, const Node *x)
{
    if (rank_of(x) == 0)
        return NULL;
    return project(b, x, one_in(b->random, 3) ? random_below(b->random, (int)min_int(rank_of(x), 3)) : 0);
}

static const Node *softmax(Builder *b, const Node *x, int axis, bool logarithm)
{
    Context *ctx = b->ctx;
    const Node *shifted = graph_binary(ctx, OP_SUB, x, reduce_keeping(b, OP_MAX, x, INTS(axis)));
    const Node *powers = make_unary(ctx, OP_EXP, shifted), *total = reduce_keeping(b, OP_ADD, powers, INTS(axis));
    if (logarithm)
        return graph_binary(ctx, OP_SUB, shifted, make_unary(ctx, OP_LOG, total));
    return graph_binary(ctx, OP_DIV, powers, total);
}

const Node *add_softmax(Builder *b, const Node *x)
{
    if (rank_of(x) == 0)
        return NULL;
    int axis = one_in(b->random, 2) ? rank_of(x) - 1 : random_below(b->random, rank_of(x));
    return softmax(b, x, axis, one_in(b->random, 4));
}

/* Both sides of both products are computed. */
const Node *add_attention(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    int rank = rank_of(x);
    if (rank < 2 || sizes_of(b, x).at[rank - 2] > 80)
        return NULL;
    const Node *keys = graph_transpose(ctx, x, joined(ctx, ints_range(ctx, 0, rank - 2), INTS(rank - 1, rank - 2)));
    const Node *scores = with_scalar(b, OP_DIV, graph_dot(ctx, x, keys), (double)max_int(LAST(sizes_of(b, x)), 1));
    return one_in(b->random, 3) ? scores : graph_dot(ctx, softmax(b, scores, rank - 1, false), x);
}

/* The epsilon is large, since a small variance would magnify rounding errors. */
const Node *add_layer_norm(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    if (rank_of(x) == 0)
        return NULL;
    int first = random_below(b->random, rank_of(x));
    Ints axes = ints_range(ctx, first, one_in(b->random, 2) ? first + 1 : rank_of(x));
    const Node *centred = graph_binary(ctx, OP_SUB, x, mean(b, x, axes));
    const Node *variance = mean(b, make_binary(ctx, OP_MUL, centred, centred), axes);
    const Node *y =
        graph_binary(ctx, OP_DIV, centred, make_unary(ctx, OP_SQRT, with_scalar(b, OP_ADD, variance, 0.05)));
    const Node *scale = along_axis(b, random_vector(b, x, first, 0.5, 1.5), x, first);
    return with_bias(b, make_binary(ctx, OP_MUL, y, scale), first);
}
