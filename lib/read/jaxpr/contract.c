/* Matrix products, convolutions and pooling. */
#include "read/jaxpr/site.h"
#include "support/number.h"

/* An operand at the result's element type, which `preferred_element_type` may have widened. */
static const Node *factor(const Site *site, int position)
{
    DType own = dtype_of(site->operands.at[position]), result = site->results.at[0]->dtype;
    bool is_narrowed = dtype_is_float(own) && dtype_bytes(own) > dtype_bytes(result);
    return make_convert(site->ctx, site->operands.at[position], is_narrowed ? own : result);
}

/* Which axes of one side of a product play which part. */
typedef struct Side {
    Ints summed, batch, free;
} Side;

static Side product_side(const Site *site, int position)
{
    const JaxTerm *numbers = parameter(site, "dimension_numbers");
    int rank = rank_of(site->operands.at[position]);
    Side side = {0};
    side.summed = term_axes(site, term_item(site, term_item(site, numbers, 0), position), rank);
    side.batch = term_axes(site, term_item(site, term_item(site, numbers, 1), position), rank);
    side.free = other_axes(site->ctx, ints_concat(site->ctx, side.summed, side.batch), rank);
    return side;
}

static const Node *in_order(Context *ctx, const Node *x, Ints first, Ints second, Ints third)
{
    return graph_transpose(ctx, x, ints_concat(ctx, ints_concat(ctx, first, second), third));
}

const Node *jax_dot(const Site *site)
{
    Context *ctx = site->ctx;
    Side left = product_side(site, 0), right = product_side(site, 1);
    const Node *a = in_order(ctx, factor(site, 0), left.batch, left.free, left.summed);
    const Node *b = in_order(ctx, factor(site, 1), right.batch, right.summed, right.free);
    a = merge_axes(ctx, a, rank_of(a) - left.summed.count, rank_of(a));
    b = merge_axes(ctx, b, rank_of(b) - right.free.count, rank_of(b));
    b = merge_axes(ctx, b, right.batch.count, rank_of(b) - 1);
    const Type *result = site->results.at[0];
    return make_convert(ctx, graph_reshape(ctx, graph_dot(ctx, a, b), result->shape), result->dtype);
}

static Ints optional_factors(const Site *site, const char *key, int count)
{
    return has_parameter(site, key) ? ints_parameter(site, key, count, 1) : ints_repeat(site->ctx, 1, count);
}

/*
 * Reads the padding of `window`, whose axes start at `first_axis`. Gives x with what a window cannot do done to it:
 * dilated, and cut where the padding is negative.
 */
static const Node *prepare_input(const Site *site, const Node *x, int first_axis, const char *dilation_key,
                                 Window *window)
{
    Context *ctx = site->ctx;
    int count = window->strides.count;
    Ints low = column_parameter(site, "padding", count, 0), high = column_parameter(site, "padding", count, 1);
    Ints dilations = optional_factors(site, dilation_key, count);
    Ints cut_low = ints_repeat(ctx, 0, rank_of(x)), cut_high = cut_low, gaps = cut_low;
    for (int i = 0; i < count; i++) {
        gaps = ints_replace(ctx, gaps, first_axis + i, dilations.at[i] - 1);
        if (low.at[i] >= 0 && high.at[i] >= 0)
            continue;
        cut_low = ints_replace(ctx, cut_low, first_axis + i, low.at[i]);
        cut_high = ints_replace(ctx, cut_high, first_axis + i, high.at[i]);
        low = ints_replace(ctx, low, i, 0);
        high = ints_replace(ctx, high, i, 0);
    }
    window->pad_low = low;
    window->pad_high = high;
    const Node *neutral = make_literal(ctx, dtype_of(x), combiner_identity(site->op, dtype_of(x)));
    return pad_general(ctx, x, graph_fill(ctx, neutral, NO_NODES), cut_low, cut_high, gaps);
}

/* The axes that a specification lists, taken in this order. */
static Ints layout(const Site *site, const char *key, Ints order)
{
    Ints axes = axes_parameter(site, key, order.count);
    require_valid(site, axes.count == order.count, "a part for each axis in its dimension numbers");
    return ints_pick(site->ctx, axes, order);
}

/* From [groups * batch, space..., in] to [batch, space..., groups * in]. */
static const Node *groups_to_channels(Context *ctx, const Node *x, int64_t groups)
{
    int rank = rank_of(x);
    Ints split = INTS(groups, fixed_size(ctx, shape_of(x).at[0]) / groups);
    x = graph_reshape(ctx, x, nodes_join(ctx, shape_from_ints(ctx, split), nodes_from(shape_of(x), 1)));
    return merge_axes(ctx, in_order(ctx, x, ints_range(ctx, 1, rank), INTS(0), INTS(rank)), rank - 1, rank + 1);
}

const Node *jax_conv(const Site *site)
{
    Context *ctx = site->ctx;
    int rank = rank_of(site->operands.at[0]);
    int64_t batch_groups = int_parameter(site, "batch_group_count"),
            groups = int_parameter(site, "feature_group_count");
    require_valid(site, rank >= 2 && batch_groups > 0 && groups > 0, "batch and channel axes, and at least one group");
    Ints space = ints_range(ctx, 2, rank), channels_last = ints_concat(ctx, ints_concat(ctx, INTS(0), space), INTS(1));
    const Node *x = graph_transpose(ctx, factor(site, 0), layout(site, "lhs_spec", channels_last));
    const Node *weights =
        graph_transpose(ctx, factor(site, 1), layout(site, "rhs_spec", ints_concat(ctx, space, INTS(1, 0))));
    if (batch_groups > 1)
        x = groups_to_channels(ctx, x, batch_groups);
    Window window = {.strides = ints_parameter(site, "window_strides", space.count, 1)};
    window.dilations = optional_factors(site, "rhs_dilation", space.count);
    x = prepare_input(site, x, 1, "lhs_dilation", &window);
    const Node *y = graph_conv(ctx, x, weights, window, max_int(groups, batch_groups));
    y = graph_transpose(ctx, y, ints_inverse(ctx, layout(site, "out_spec", channels_last)));
    return make_convert(ctx, y, site->results.at[0]->dtype);
}

static const Node *pool(const Site *site, const Node *x)
{
    Window window = {.sizes = ints_parameter(site, "window_dimensions", rank_of(x), 1)};
    window.strides = ints_parameter(site, "window_strides", rank_of(x), 1);
    window.dilations = optional_factors(site, "window_dilation", rank_of(x));
    x = prepare_input(site, x, 0, "base_dilation", &window);
    return graph_window(site->ctx, site->op, x, window);
}

const Node *jax_reduce_window(const Site *site)
{
    return pool(site, site->operands.at[0]);
}

/* (cotangent, operand): JAX's own gradient of pooling by maximum or minimum. */
const Node *jax_unpool(const Site *site)
{
    Context *ctx = site->ctx;
    Site pooling = *site;
    pooling.op = parameter_is(site, "select_prim", "ge") ? OP_MAX : OP_MIN;
    require_valid(site, pooling.op == OP_MAX || parameter_is(site, "select_prim", "le"), "ge or le to select with");
    Trace trace = open_trace(ctx);
    const Node *x = make_var(ctx, "x", site->operands.at[1]->type);
    const Node *function = close_trace(ctx, &trace, "pool", NODES(x), NODES(pool(&pooling, x)));
    Node vjp = {
        .op = OP_VJP, .in = NODES(function, site->operands.at[1], site->operands.at[0]), .attributes = &INTS(0)};
    return results_of(ctx, node_make(ctx, vjp)).at[1];
}
