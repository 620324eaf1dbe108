/* Pooling. */
#include <math.h>

#include "ir/arith.h"
#include "read/onnx/window.h"

/* With "ceil_mode", a last window may overhang the padding, as long as it starts before the input's end. */
static Window apply_ceil_mode(Call *call, Window window)
{
    if (!flag_attribute(call, "ceil_mode", false))
        return window;
    for (int axis = 0; axis < window.sizes.count; axis++) {
        int64_t stride = window.strides.at[axis], span = window_span(window, axis);
        int64_t end = window.pad_low.at[axis] + space_size(call, axis);
        int64_t last_start = round_up(end + window.pad_high.at[axis] - span, stride);
        if (last_start >= end)
            last_start -= stride;
        window.pad_high = ints_replace(call->ctx, window.pad_high, axis, max_int(last_start + span - end, 0));
    }
    return window;
}

static Window stated_pool_window(Call *call)
{
    require_attribute(call, "kernel_shape");
    return padded_window(call, NO_INTS);
}

static Window pool_window(Call *call)
{
    return over_all_axes(call->ctx, apply_ceil_mode(call, stated_pool_window(call)));
}

/* How many elements each window averages, over the space axes; NULL if all average a whole window. */
static const Node *averaged_counts(Call *call, Window stated, Window window)
{
    Context *ctx = call->ctx;
    Nodes space = nodes_from(shape_of(required_input(call, 0)), FIRST_SPACE_AXIS);
    if (flag_attribute(call, "count_include_pad", false)) {
        /* The stated padding counts, but not the overhang of ceil_mode. */
        for (int axis = 0; axis < space.count; axis++) {
            int64_t counted = min_int(stated.pad_high.at[axis], window.pad_high.at[axis]);
            const Node *size = index_affine(ctx, space.at[axis], 1, window.pad_low.at[axis] + counted);
            space = nodes_replace(ctx, space, axis, size);
            window.pad_high = ints_replace(ctx, window.pad_high, axis, window.pad_high.at[axis] - counted);
        }
        window.pad_low = ints_repeat(ctx, 0, space.count);
    }
    if (ints_all(window.pad_low, 0) && ints_all(window.pad_high, 0))
        return NULL;
    const Node *ones = graph_fill(ctx, make_number(ctx, dtype_of(required_input(call, 0)), 1), space);
    return graph_window(ctx, OP_ADD, ones, window);
}

const Node *onnx_average_pool(Call *call)
{
    Context *ctx = call->ctx;
    Window stated = stated_pool_window(call), window = apply_ceil_mode(call, stated);
    const Node *sums = graph_window(ctx, OP_ADD, float_input(call, 0), over_all_axes(ctx, window));
    const Node *counts = averaged_counts(call, stated, window);
    if (counts)
        return combine_from_axis(ctx, OP_DIV, sums, counts, FIRST_SPACE_AXIS);
    return with_number(ctx, OP_MUL, sums, 1 / (double)shape_elements(ctx, window.sizes));
}

static double norm_exponent(Call *call)
{
    double p = call->opset < 2 ? float_attribute(call, "p", 2) : (double)int_attribute(call, "p", 2);
    if (!(p > 0 && isfinite(p)))
        fail(call->ctx, TENON_INVALID_INPUT, "\"p\" must be positive and finite");
    return p;
}

const Node *onnx_lp_pool(Call *call)
{
    Context *ctx = call->ctx;
    double p = norm_exponent(call);
    const Node *powers = absolute_power(ctx, float_input(call, 0), p);
    return power_of(ctx, graph_window(ctx, OP_ADD, powers, pool_window(call)), 1 / p);
}

/* Lays each window of x out on axes of its own: [batch, channel, position, offset, position, offset...]. */
static const Node *window_patches(Context *ctx, const Node *x, Window window, Nodes pooled_shape, Op combiner)
{
    const Node *identity = make_literal(ctx, dtype_of(x), combiner_identity(combiner, dtype_of(x)));
    x = graph_pad(ctx, x, graph_fill(ctx, identity, NO_NODES), window.pad_low, window.pad_high);
    for (int axis = pooled_shape.count - 1; axis >= FIRST_SPACE_AXIS; axis--) {
        Nodes shape = NODES(pooled_shape.at[axis], make_index(ctx, window.sizes.at[axis]));
        const Node *starts =
            with_number(ctx, OP_MUL, graph_iota(ctx, DTYPE_I64, shape, 0), (double)window.strides.at[axis]);
        const Node *offsets =
            with_number(ctx, OP_MUL, graph_iota(ctx, DTYPE_I64, shape, 1), (double)window.dilations.at[axis]);
        x = graph_gather(ctx, x, make_binary(ctx, OP_ADD, starts, offsets), axis);
    }
    return x;
}

/* For each window, the row-major position in x of its first maximum. */
static const Node *maximum_positions(Context *ctx, const Node *x, const Node *maxima, Window window)
{
    const Node *numbering = graph_iota(ctx, DTYPE_I64, NODES(shape_product(ctx, shape_of(x))), 0);
    numbering = graph_reshape(ctx, numbering, shape_of(x));
    const Node *positions = window_patches(ctx, numbering, window, shape_of(maxima), OP_MIN);
    const Node *patches = window_patches(ctx, x, window, shape_of(maxima), OP_MAX);
    IntVector offset_axes = {0};
    for (int axis = FIRST_SPACE_AXIS + 1; axis < rank_of(patches); axis += 2)
        PUSH(ctx, offset_axes, axis);
    return best_position(ctx, patches, maxima, positions, AS_INTS(offset_axes), OP_MIN);
}

/* Renumbers positions in x so that the first space axis varies fastest. */
static const Node *in_column_major(Context *ctx, const Node *positions, const Node *x)
{
    Ints space = fixed_shape(ctx, nodes_from(shape_of(x), FIRST_SPACE_AXIS));
    const Node *rest = positions, *within_channel = graph_fill_like(ctx, positions, 0);
    for (int axis = space.count - 1; axis >= 0; axis--) {
        double size = (double)space.at[axis];
        within_channel = make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, within_channel, size),
                                     with_number(ctx, OP_REM, rest, size));
        rest = with_number(ctx, OP_DIV, rest, size);
    }
    return make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, rest, (double)shape_elements(ctx, space)), within_channel);
}

const Node *onnx_max_pool(Call *call)
{
    Context *ctx = call->ctx;
    Window window = pool_window(call);
    const Node *x = required_input(call, 0), *maxima = graph_window(ctx, OP_MAX, x, window);
    bool column_major = flag_attribute(call, "storage_order", false);
    if (wants_output(call, 1)) {
        const Node *positions = maximum_positions(ctx, x, maxima, window);
        give_output(call, 1, column_major ? in_column_major(ctx, positions, x) : positions);
    }
    return maxima;
}

static Ints space_axes(Call *call)
{
    return ints_range(call->ctx, FIRST_SPACE_AXIS, rank_of(input_of_rank(call, 0, FIRST_SPACE_AXIS, MAX_RANK)));
}

const Node *onnx_global_average_pool(Call *call)
{
    Ints axes = space_axes(call);
    return with_unit_axes(call->ctx, mean_over(call->ctx, float_input(call, 0), axes), axes);
}

const Node *onnx_global_max_pool(Call *call)
{
    Ints axes = space_axes(call);
    return with_unit_axes(call->ctx, graph_reduce(call->ctx, OP_MAX, required_input(call, 0), axes), axes);
}

const Node *onnx_global_lp_pool(Call *call)
{
    Context *ctx = call->ctx;
    Ints axes = space_axes(call);
    double p = norm_exponent(call);
    const Node *sums = graph_reduce(ctx, OP_ADD, absolute_power(ctx, float_input(call, 0), p), axes);
    return with_unit_axes(ctx, power_of(ctx, sums, 1 / p), axes);
}
