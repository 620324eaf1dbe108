/* Channels-last int8 networks over signals and images: tall enough to be cut into strips, and small enough to
 * interpret. */
#include <math.h>

#include "ir/quantized.h"
#include "ir/verify.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/layers.h"
#include "tests/random/network.h"

static int64_t some_channels(Builder *b)
{
    return random_among(b->random, INTS(1, 2, 3, 4, 4, 5, 8, 8, 12, 16));
}

static const Node *zero_point(Builder *b)
{
    return graph_integer_constant(b->ctx, (int32_t)random_between(b->random, -20, 20), "zero");
}

/* The scale keeps a sum of `terms` products spread over the range of int8, so that a wrong term shows. */
static const Node *narrowed(Builder *b, const Node *sums, double scale)
{
    FixedScale fixed = fixed_scale(scale);
    return graph_requantized(b->ctx, sums, (Requantization){"layer", &fixed, 1, zero_point(b), DTYPE_I8});
}

/* Over the space axes, or over all axes. */
static Window random_window(Builder *b, const Node *x, bool keeps_size, bool has_all_axes)
{
    Context *ctx = b->ctx;
    IntVector sizes = {0}, strides = {0}, dilations = {0}, low = {0}, high = {0};
    bool is_pointwise = !has_all_axes && one_in(b->random, 3);
    for (int axis = !has_all_axes; axis < rank_of(x) - !has_all_axes; axis++) {
        bool moves = axis > 0 && axis < rank_of(x) - 1 && !is_pointwise;
        int64_t extent = sizes_of(b, x).at[axis];
        PUSH(ctx, sizes, moves ? random_among(b->random, INTS(1, 2, 3, 3, 3, 5)) : 1);
        PUSH(ctx, strides, moves && !keeps_size && extent > 6 ? random_among(b->random, INTS(1, 1, 2, 2, 3)) : 1);
        PUSH(ctx, dilations, moves && one_in(b->random, 6) ? 2 : 1);
        int64_t reach = (LAST(sizes) - 1) * LAST(dilations);
        bool is_padded = keeps_size || extent <= 2 * reach || !one_in(b->random, 3);
        PUSH(ctx, low, is_padded ? random_between(b->random, 0, reach) : 0);
        PUSH(ctx, high, is_padded ? reach - LAST(low) : 0);
    }
    return (Window){AS_INTS(sizes), AS_INTS(strides), AS_INTS(dilations), AS_INTS(low), AS_INTS(high)};
}

/* With no `channels`, it is depthwise. */
static const Node *convolved(Builder *b, const Node *x, int64_t channels, bool keeps_size)
{
    Context *ctx = b->ctx;
    Window window = random_window(b, x, keeps_size, false);
    int64_t in = LAST(sizes_of(b, x)), groups = channels > 0 ? 1 : in, out = channels > 0 ? channels : in;
    Nodes shape = nodes_join(ctx, shape_from_ints(ctx, window.sizes), shape_from_ints(ctx, INTS(in / groups, out)));
    QuantizedProduct product = {x, zero_point(b)};
    product.weights = random_constant(b, DTYPE_I8, fixed_shape(ctx, shape), -127, 127);
    product.bias = random_constant(b, DTYPE_I32, INTS(out), -500, 500);
    double terms = (double)(type_elements(ctx, product.weights->type) / out);
    return narrowed(b, graph_quantized_conv(ctx, product, window, groups), 1 / (80 * sqrt(terms)));
}

static const Node *added(Builder *b, const Node *x, const Node *y)
{
    const Node *first = graph_centered(b->ctx, x, zero_point(b), DTYPE_I32);
    return narrowed(b, graph_binary(b->ctx, OP_ADD, first, graph_centered(b->ctx, y, zero_point(b), DTYPE_I32)), 0.7);
}

static const Node *padded(Builder *b, const Node *x)
{
    int64_t *low = NEW_ARRAY(b->ctx, int64_t, rank_of(x)), *high = NEW_ARRAY(b->ctx, int64_t, rank_of(x));
    low[1] = random_between(b->random, 1, 5);
    high[1] = random_between(b->random, 0, 5);
    const Node *filling = random_constant(b, DTYPE_I8, NO_INTS, -100, 100);
    return graph_pad(b->ctx, x, filling, (Ints){low, rank_of(x)}, (Ints){high, rank_of(x)});
}

static const Node *cropped(Builder *b, const Node *x)
{
    int64_t *sizes = changeable_sizes(b, x), *starts = NEW_ARRAY(b->ctx, int64_t, rank_of(x));
    int64_t *strides = arena_copy(b->ctx, INTS(1, 1, 1, 1).at, (size_t)rank_of(x), sizeof *strides);
    starts[1] = random_between(b->random, 0, sizes[1] / 4);
    strides[1] = random_between(b->random, 1, 2);
    sizes[1] = ceil_div(sizes[1] - starts[1], strides[1]);
    return graph_slice(b->ctx, x, (Ints){starts, rank_of(x)}, (Ints){strides, rank_of(x)},
                       shape_from_ints(b->ctx, (Ints){sizes, rank_of(x)}));
}

static const Node *add_int8_layer(Builder *b, const Node *x, Text *summary)
{
    static const char *const kinds[] = {"conv",     "conv", "conv", "depthwise", "depthwise", "residual", "residual",
                                        "branches", "pool", "pad",  "crop",      "second",    "table",    "float"};
    Context *ctx = b->ctx;
    const char *kind = kinds[random_below(b->random, COUNT_OF(kinds))];
    text_printf(summary, " %s", kind);
    int64_t channels = some_channels(b);
    if (string_equal(kind, "conv") || string_equal(kind, "depthwise"))
        return convolved(b, x, string_equal(kind, "conv") ? channels : 0, false);
    if (string_equal(kind, "residual"))
        return added(b, x, convolved(b, convolved(b, x, channels, true), LAST(sizes_of(b, x)), true));
    if (string_equal(kind, "branches")) {
        const Node *first = convolved(b, x, channels, true);
        return graph_concat(ctx, nodes_join(ctx, NODES(first), NODES(convolved(b, x, 0, true))), rank_of(x) - 1);
    }
    if (string_equal(kind, "pool"))
        return graph_window(ctx, OP_MAX, x, random_window(b, x, false, true));
    if (string_equal(kind, "second") || string_equal(kind, "table"))
        return added(
            b, x,
            (string_equal(kind, "table") ? random_constant : random_input)(b, DTYPE_I8, sizes_of(b, x), -128, 127));
    if (string_equal(kind, "float")) {
        const Node *pooled =
            graph_window(ctx, OP_MAX, make_convert(ctx, x, DTYPE_F32), random_window(b, x, true, true));
        return make_convert(ctx, graph_window(ctx, OP_MIN, pooled, random_window(b, x, false, true)), DTYPE_I8);
    }
    return string_equal(kind, "pad") ? padded(b, x) : cropped(b, x);
}

Network random_int8_chain(Context *ctx, uint64_t seed)
{
    Builder builder = {ctx, &(Random){seed}}, *b = &builder;
    IntVector shape = {0};
    bool is_signal = one_in(b->random, 3);
    PUSH(ctx, shape, one_in(b->random, 10) ? 3 : 1);
    PUSH(ctx, shape, random_between(b->random, 8, is_signal ? 60 : 20));
    if (!is_signal)
        PUSH(ctx, shape, random_between(b->random, 1, 7));
    PUSH(ctx, shape, random_between(b->random, 1, 4));
    const Node *x = random_input(b, DTYPE_I8, AS_INTS(shape), -128, 127);

    Text summary = {ctx};
    text_add(&summary, type_text(ctx, x->type));
    NodeVector results = {0};
    for (int position = 1, count = 2 + random_below(b->random, 5); position <= count; position++) {
        Origin *origin = NEW(ctx, Origin);
        *origin = (Origin){.node = string_printf(ctx, "layer_%d", position), .position = position};
        ctx->origin = origin;
        x = add_int8_layer(b, x, &summary);
        ctx->origin = NULL;
        if (position == count || one_in(b->random, 12))
            PUSH(ctx, results, x);
    }
    const Module *module = module_with_results(b, AS_NODES(results));
    verify_module(ctx, module, TENON_INTERNAL_ERROR);
    return (Network){module, b->samples, text_string(&summary)};
}
