/* Short chains of quantised products, in every shape that the integer schedules treat differently. */
#include <inttypes.h>
#include <math.h>

#include "ir/quantized.h"
#include "ir/verify.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/layers.h"
#include "tests/random/network.h"

typedef struct Chain {
    Builder *b;
    const Node *values, *zero;
    Text summary;
    int64_t work;
} Chain;

/* Now and then there is none, or one that no input could equal. */
static const Node *random_zero(Builder *b, DType dtype)
{
    if (one_in(b->random, 8))
        return NULL;
    int64_t low = dtype_lowest(dtype).integer, high = dtype_highest(dtype).integer;
    int64_t inside = random_between(b->random, low + 64, high - 64);
    int64_t zero = random_among(b->random, INTS(inside, inside, inside, inside, inside, low, low, high, high + 2));
    return graph_integer_constant(b->ctx, (int32_t)zero, "zero");
}

static const Node *random_weights(Builder *b, Ints shape, int64_t largest)
{
    return random_constant(b, DTYPE_I8, shape, (double)-largest, (double)min_int(largest, INT8_MAX));
}

/* Scales that spread the results over their range. Powers of two make ties common. */
static void finish_layer(Chain *chain, const Node *sums, int64_t terms, int64_t largest_weight)
{
    Builder *b = chain->b;
    int count = one_in(b->random, 3) ? 1 : (int)LAST(sizes_of(b, sums));
    FixedScale *scales = NEW_ARRAY(b->ctx, FixedScale, count);
    for (int i = 0; i < count; i++) {
        double scale = random_real(b->random, 0.4, 1.6) / sqrt((double)terms) / (double)largest_weight;
        scales[i] = fixed_scale(one_in(b->random, 3) ? exp2(round(log2(scale))) : scale);
    }
    Requantization how = {"layer", scales, count, .dtype = one_in(b->random, 5) ? DTYPE_U8 : DTYPE_I8};
    how.zero = random_zero(b, how.dtype);
    how.is_rectified = one_in(b->random, 2);
    if (one_in(b->random, 5))
        how.highest = graph_integer_constant(b->ctx, (int32_t)dtype_highest(how.dtype).integer - 30, "highest");
    const Node *result = graph_requantized(b->ctx, sums, how);
    if (result->type == chain->values->type && one_in(b->random, 2)) {
        const Node *own = graph_centered(b->ctx, result, how.zero, DTYPE_I32);
        const Node *both =
            make_binary(b->ctx, OP_ADD, own, graph_centered(b->ctx, chain->values, chain->zero, DTYPE_I32));
        FixedScale half = fixed_scale(0.5);
        result = graph_requantized(b->ctx, both, (Requantization){"residual", &half, 1, how.zero, how.dtype});
        text_add(&chain->summary, "+residual");
    }
    chain->work += type_elements(b->ctx, sums->type) * terms;
    chain->values = result;
    chain->zero = how.zero;
}

static QuantizedProduct random_product(Chain *chain, Ints weights, int64_t largest_weight)
{
    Builder *b = chain->b;
    QuantizedProduct product = {chain->values, chain->zero, random_weights(b, weights, largest_weight)};
    if (!one_in(b->random, 5))
        product.bias = random_constant(b, DTYPE_I32, INTS(LAST(weights)), (double)(-40 * largest_weight),
                                       (double)(40 * largest_weight));
    return product;
}

static void add_quantized_dense(Chain *chain, int64_t largest_weight)
{
    Builder *b = chain->b;
    if (one_in(b->random, 2))
        chain->values = reshaped(b, chain->values, INTS(1, type_elements(b->ctx, chain->values->type)));
    int64_t depth = LAST(sizes_of(b, chain->values));
    int64_t columns = depth < 100 && one_in(b->random, 6) ? random_between(b->random, 257, 290) : random_channels(b);
    text_printf(&chain->summary, " dense%" PRId64 "x%" PRId64, depth, columns);
    finish_layer(chain, graph_quantized_dot(b->ctx, random_product(chain, INTS(depth, columns), largest_weight)), depth,
                 largest_weight);
}

static Window random_window(Builder *b, Ints space)
{
    IntVector sizes = {0}, strides = {0}, dilations = {0}, low = {0}, high = {0};
    bool is_pointwise = one_in(b->random, 5), is_padded = !one_in(b->random, 3);
    for (int axis = 0; axis < space.count; axis++) {
        PUSH(b->ctx, sizes,
             is_pointwise ? 1
                          : random_among(b->random, space.count > 2 ? INTS(1, 2, 3) : INTS(1, 2, 3, 3, 3, 3, 4, 5, 7)));
        PUSH(b->ctx, strides, random_among(b->random, INTS(1, 1, 1, 1, 2, 2, 3)));
        PUSH(b->ctx, dilations, random_among(b->random, INTS(1, 1, 1, 1, 1, 2, 3)));
        int64_t reach = (LAST(sizes) - 1) * LAST(dilations);
        int64_t padding = is_padded ? reach : max_int(0, reach + 1 - space.at[axis]);
        PUSH(b->ctx, low, one_in(b->random, 4) ? random_between(b->random, 0, padding) : padding / 2);
        PUSH(b->ctx, high, padding - LAST(low));
    }
    return (Window){AS_INTS(sizes), AS_INTS(strides), AS_INTS(dilations), AS_INTS(low), AS_INTS(high)};
}

static void add_quantized_conv(Chain *chain, int64_t largest_weight)
{
    Builder *b = chain->b;
    Ints shape = sizes_of(b, chain->values);
    Window window = random_window(b, (Ints){shape.at + 1, shape.count - 2});
    int64_t in = LAST(shape), groups = 1, out = one_in(b->random, 4) ? in : random_channels(b);
    if (one_in(b->random, 2)) {
        groups = in % 2 == 0 && one_in(b->random, 8) ? 2 : in;
        out = in * random_among(b->random, INTS(1, 1, 1, 1, 2));
    }
    IntVector weights = {0};
    for (int axis = 0; axis < window.sizes.count; axis++)
        PUSH(b->ctx, weights, window.sizes.at[axis]);
    PUSH(b->ctx, weights, in / groups);
    int64_t terms = shape_elements(b->ctx, AS_INTS(weights));
    PUSH(b->ctx, weights, out);
    text_printf(&chain->summary, " %s%s", groups > 1 ? "grouped" : "conv", ints_join(b->ctx, AS_INTS(weights), "x"));
    QuantizedProduct product = random_product(chain, AS_INTS(weights), largest_weight);
    finish_layer(chain, graph_quantized_conv(b->ctx, product, window, groups), terms, largest_weight);
}

static Ints random_image_shape(Builder *b)
{
    IntVector shape = {0};
    int64_t space_axes = random_among(b->random, INTS(1, 2, 2, 2, 2, 2, 3));
    PUSH(b->ctx, shape, one_in(b->random, 6) ? 2 : 1);
    for (int axis = 0; axis < space_axes; axis++)
        PUSH(b->ctx, shape, random_between(b->random, 1, space_axes == 1 ? 50 : space_axes == 2 ? 14 : 5));
    PUSH(b->ctx, shape, one_in(b->random, 2) ? 4 * random_between(b->random, 1, 6) : random_channels(b));
    return AS_INTS(shape);
}

Network random_quantized_network(Context *ctx, uint64_t seed)
{
    enum { ENOUGH_WORK = 2000000 };
    Builder builder = {ctx, &(Random){seed}}, *b = &builder;
    DType dtype = one_in(b->random, 5) ? DTYPE_U8 : DTYPE_I8;
    Chain chain = {b, .summary = {ctx}};
    chain.values = random_input(b, dtype, random_image_shape(b), (double)dtype_lowest(dtype).integer,
                                (double)dtype_highest(dtype).integer);
    chain.zero = random_zero(b, dtype);
    text_add(&chain.summary, type_text(ctx, chain.values->type));
    NodeVector results = {0};
    for (int64_t left = random_between(b->random, 1, 4); left > 0 && chain.work < ENOUGH_WORK; left--) {
        if (chain.work > 0 && one_in(b->random, 3))
            PUSH(ctx, results, chain.values);
        /* With tiny weights, scales rise above 1. */
        int64_t largest_weight = one_in(b->random, 8) ? 1 : 128;
        (rank_of(chain.values) < 3 || one_in(b->random, 5) ? add_quantized_dense : add_quantized_conv)(&chain,
                                                                                                       largest_weight);
    }
    PUSH(ctx, results, chain.values);
    const Module *module = module_with_results(b, AS_NODES(results));
    verify_module(ctx, module, TENON_INTERNAL_ERROR);
    return (Network){module, b->samples, text_string(&chain.summary), chain.work};
}
