/* Reading and writing windows at positions that come from data. No position that reaches a gather is out of range. */
#include "read/jaxpr/site.h"

DType position_dtype(Context *ctx, const Node *x)
{
    return type_elements(ctx, x->type) <= INT32_MAX ? DTYPE_I32 : DTYPE_I64;
}

/* Indices as signed integers that are at least as wide as `dtype`, each on the same side of every bound. */
static const Node *widened(const Site *site, const Node *indices, DType dtype)
{
    DType own = dtype_of(indices);
    require_valid(site, dtype_is_integer(own), "integer indices");
    if (own == DTYPE_U64)
        indices = with_number(site->ctx, OP_MIN, indices, (double)MAX_TENSOR_ELEMENTS);
    return make_convert(site->ctx, indices, own == DTYPE_U32 || dtype_bytes(own) == 8 ? DTYPE_I64 : dtype);
}

static const Node *both(Context *ctx, const Node *condition_or_null, const Node *condition)
{
    return condition_or_null ? make_binary(ctx, OP_AND, condition_or_null, condition) : condition;
}

/* Where a window of this size starts along an axis of the first operand, once moved so that it fits. */
static const Node *window_start(const Site *site, int axis, int64_t size)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *start = site->operands.at[site->operands.count - rank_of(x) + axis];
    int64_t last = fixed_size(ctx, shape_of(x).at[axis]) - size;
    require_valid(site, last >= 0 && rank_of(start) == 0, "a window that fits, and starts of rank 0");
    DType dtype = last + size <= INT32_MAX ? DTYPE_I32 : DTYPE_I64;
    return make_convert(ctx, clamped(ctx, widened(site, start, dtype), 0, (double)last), dtype);
}

/* The axes along which a window of this shape is smaller than the first operand. */
static Ints partial_axes(const Site *site, Nodes window, int first_start)
{
    Nodes whole = shape_of(site->operands.at[0]);
    require_valid(site, window.count == whole.count && site->operands.count == first_start + whole.count,
                  "a size and a start for each axis");
    IntVector axes = {0};
    for (int axis = 0; axis < whole.count; axis++)
        if (!shape_equal(site->ctx, NODES(window.at[axis]), NODES(whole.at[axis])))
            PUSH(site->ctx, axes, axis);
    return AS_INTS(axes);
}

const Node *jax_dynamic_slice(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    Nodes window = site->results.at[0]->shape;
    Ints axes = partial_axes(site, window, 1);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        const Node *start = window_start(site, axis, fixed_size(ctx, window.at[axis]));
        const Node *steps = graph_iota(ctx, dtype_of(start), NODES(window.at[axis]), 0);
        x = graph_gather(ctx, x, graph_binary(ctx, OP_ADD, steps, start), axis);
    }
    return x;
}

const Node *jax_dynamic_update(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *update = as_declared(ctx, site->operands.at[1], x->type), *is_inside = NULL;
    Ints axes = partial_axes(site, shape_of(update), 2);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        int64_t size = fixed_size(ctx, shape_of(update).at[axis]);
        if (size == 0)
            return x;
        const Node *start = window_start(site, axis, size);
        const Node *steps = graph_iota(ctx, dtype_of(start), NODES(shape_of(x).at[axis]), 0);
        const Node *offsets = graph_binary(ctx, OP_SUB, steps, start);
        const Node *nearest = clamped(ctx, offsets, 0, (double)(size - 1));
        const Node *is_covered = make_binary(ctx, OP_EQ, offsets, nearest);
        is_inside = both(ctx, is_inside, graph_broadcast(ctx, is_covered, shape_of(x), INTS(axis)));
        update = graph_gather(ctx, update, nearest, axis);
    }
    return is_inside ? select_where(ctx, is_inside, update, x) : update;
}

/*
 * Gather and scatter. The operand's axes along which the windows can move are brought together and merged, so that one
 * position names a place on all of them. tenon's gather then lays the windows out as
 *
 *     [whole axes before..., the batch of indices..., the window along the merged axes..., whole axes after...]
 */

typedef struct Numbers {
    Ints window_axes; /* of the result of a gather, or the updates of a scatter */
    Ints dropped;     /* of the operand: those whose window has size 1, and no axis */
    Ints indexed;     /* of the operand: one for each entry of an index vector */
    Ints batched, batched_in_indices;
} Numbers;

typedef struct Windows {
    Ints order;            /* of the operand's axes */
    int axis;              /* the merged one */
    const Node *merged;    /* the operand */
    const Node *positions; /* [batch..., window...] */
    const Node *is_inside; /* [batch...], or NULL if no window is left out */
    Nodes shape;           /* of the layout above */
    Ints places;           /* for each axis of that layout that JAX has, its place among JAX's */
} Windows;

static Numbers read_numbers(const Site *site, int windows_rank, const char *const keys[4])
{
    int rank = rank_of(site->operands.at[0]), batch_rank = rank_of(site->operands.at[1]) - 1;
    require_valid(site, batch_rank >= 0, "indices with an axis of index vectors");
    Numbers numbers = {term_axes(site, parameter(site, keys[0]), windows_rank)};
    numbers.batched = axes_parameter(site, "operand_batching_dims", rank);
    numbers.dropped = ints_concat(site->ctx, axes_parameter(site, keys[1], rank), numbers.batched);
    numbers.indexed = axes_parameter(site, keys[2], rank);
    numbers.batched_in_indices = axes_parameter(site, keys[3], batch_rank);
    require_valid(site,
                  other_axes(site->ctx, numbers.dropped, rank).count == numbers.window_axes.count &&
                      numbers.window_axes.count + batch_rank == windows_rank &&
                      numbers.batched.count == numbers.batched_in_indices.count &&
                      is_int(LAST(shape_of(site->operands.at[1])), numbers.indexed.count),
                  "dimension numbers that suit its operands");
    return numbers;
}

/* Where each window starts along an axis of the operand. Notes in `windows` which had to be moved to fit. */
static const Node *starts_along(const Site *site, const Numbers *numbers, Windows *windows, int axis, int64_t size)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *indices = site->operands.at[1];
    Nodes batch = {shape_of(indices).at, rank_of(indices) - 1};
    DType dtype = position_dtype(ctx, x);
    int64_t last = fixed_size(ctx, shape_of(x).at[axis]) - size;
    int entry = ints_find(numbers->indexed, axis), pair = ints_find(numbers->batched, axis);
    require_valid(site, last >= 0, "windows that fit in its operand");
    if (pair >= 0)
        return graph_iota(ctx, dtype, batch, (int)numbers->batched_in_indices.at[pair]);
    if (entry < 0)
        return graph_fill(ctx, make_number(ctx, dtype, 0), batch);
    const Node *given = graph_reshape(ctx, slice_along(ctx, indices, batch.count, entry, 1, 1), batch);
    given = widened(site, given, dtype);
    const Node *start = clamped(ctx, given, 0, (double)last);
    windows->is_inside = both(ctx, windows->is_inside, make_binary(ctx, OP_EQ, given, start));
    return make_convert(ctx, start, dtype);
}

static void find_positions(const Site *site, const Numbers *numbers, Windows *windows, Ints sizes, Ints moving)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *indices = site->operands.at[1];
    Ints batch = ints_range(ctx, 0, rank_of(indices) - 1);
    Nodes shape =
        nodes_join(ctx, nodes_pick(ctx, shape_of(indices), batch), shape_from_ints(ctx, ints_pick(ctx, sizes, moving)));
    const Node *flat = graph_fill(ctx, make_number(ctx, position_dtype(ctx, x), 0), shape);
    for (int axis = 0; axis < rank_of(x); axis++) {
        const Node *at = graph_broadcast(ctx, starts_along(site, numbers, windows, axis, sizes.at[axis]), shape, batch);
        int place = ints_find(moving, axis);
        if (place < 0)
            continue;
        if (sizes.at[axis] > 1)
            at = make_binary(ctx, OP_ADD, at, graph_iota(ctx, dtype_of(at), shape, batch.count + place));
        double extent = (double)fixed_size(ctx, shape_of(x).at[axis]);
        flat = place == 0 ? at : make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, flat, extent), at);
    }
    windows->positions = flat;
}

/* `outer` is the shape that JAX gives the windows. */
static Windows find_windows(const Site *site, const Numbers *numbers, Nodes outer)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    Ints whole = fixed_shape(ctx, shape_of(x)), kept = other_axes(ctx, numbers->dropped, whole.count);
    IntVector sizes = {0}, moving = {0}, places = {0};
    for (int axis = 0; axis < whole.count; axis++) {
        int place = ints_find(kept, axis);
        PUSH(ctx, sizes, place < 0 ? 1 : fixed_size(ctx, outer.at[numbers->window_axes.at[place]]));
        if (LAST(sizes) != whole.at[axis])
            PUSH(ctx, moving, axis);
    }
    Windows windows = {.axis = moving.count > 0 ? (int)moving.at[0] : 0};
    Ints leading = ints_concat(ctx, ints_range(ctx, 0, windows.axis), AS_INTS(moving));
    windows.order = ints_concat(ctx, leading, other_axes(ctx, leading, whole.count));
    windows.merged = merge_axes(ctx, graph_transpose(ctx, x, windows.order), windows.axis, leading.count);
    find_positions(site, numbers, &windows, AS_INTS(sizes), AS_INTS(moving));
    windows.shape = shape_of(graph_gather(ctx, windows.merged, windows.positions, windows.axis));

    Ints batch_places = other_axes(ctx, numbers->window_axes, outer.count);
    for (int i = 0; i <= whole.count; i++) {
        for (int j = 0; i == windows.axis && j < batch_places.count; j++)
            PUSH(ctx, places, batch_places.at[j]);
        int place = i < whole.count ? ints_find(kept, windows.order.at[i]) : -1;
        if (place >= 0)
            PUSH(ctx, places, numbers->window_axes.at[place]);
    }
    windows.places = AS_INTS(places);
    return windows;
}

/* Whether windows that do not fit are left out. Otherwise they are moved. */
static bool leaves_out(const Site *site, bool if_promised)
{
    if (parameter_is(site, "mode", "PROMISE_IN_BOUNDS"))
        return if_promised;
    if (!parameter_is(site, "mode", "CLIP") && !parameter_is(site, "mode", "FILL_OR_DROP"))
        fail(site->ctx, TENON_UNSUPPORTED, "this mode is not supported; use \"clip\", \"fill\" or \"drop\"");
    return !parameter_is(site, "mode", "CLIP");
}

/* `values`, which are in tenon's layout, but `otherwise` in the windows that are left out. */
static const Node *where_inside(Context *ctx, const Windows *windows, const Node *values, int first_batch_axis,
                                const Node *otherwise)
{
    if (!windows->is_inside)
        return values;
    Ints batch = ints_range(ctx, first_batch_axis, first_batch_axis + rank_of(windows->is_inside));
    return select_where(ctx, graph_broadcast(ctx, windows->is_inside, shape_of(values), batch), values, otherwise);
}

static const Node *fill_value(const Site *site, DType dtype)
{
    const JaxTerm *given = has_parameter(site, "fill_value") ? parameter(site, "fill_value") : NULL;
    if (!given && !dtype_is_float(dtype))
        return make_literal(site->ctx, dtype, dtype_is_signed(dtype) ? dtype_lowest(dtype) : dtype_highest(dtype));
    const char *text = !given ? "nan" : given->has_list ? term_item(site, given, 0)->word : given->word;
    const Node *exact = literal_from_text(site->ctx, text, dtype),
               *real = literal_from_text(site->ctx, text, DTYPE_F64);
    require_valid(site, exact || real, "a number to fill with");
    return exact ? exact : make_convert(site->ctx, real, dtype);
}

const Node *jax_gather(const Site *site)
{
    static const char *const keys[] = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                                       "start_indices_batching_dims"};
    Context *ctx = site->ctx;
    Nodes outer = site->results.at[0]->shape;
    Numbers numbers = read_numbers(site, outer.count, keys);
    Windows windows = find_windows(site, &numbers, outer);
    const Node *taken = graph_gather(ctx, windows.merged, windows.positions, windows.axis);
    if (leaves_out(site, false))
        taken = where_inside(ctx, &windows, taken, windows.axis, fill_value(site, dtype_of(taken)));
    taken = graph_reshape(ctx, taken, nodes_pick(ctx, outer, windows.places));
    return graph_transpose(ctx, taken, ints_inverse(ctx, windows.places));
}

/* The position of each update in one list, with -1 for those that are left out. */
static const Node *listed_positions(Context *ctx, const Windows *windows)
{
    const Node *none = graph_fill_like(ctx, windows->positions, -1);
    return merge_axes(ctx, where_inside(ctx, windows, windows->positions, 0, none), 0, rank_of(none));
}

/* Combines into each place along `axis` the values that are listed for it, by comparing every pair. */
static const Node *combine_by_place(Context *ctx, Op combiner, const Windows *windows, const Node *values, int axis)
{
    Nodes before =
        nodes_join(ctx, (Nodes){shape_of(values).at, axis}, NODES(shape_of(windows->merged).at[windows->axis]));
    Nodes pairs = nodes_join(ctx, before, nodes_from(shape_of(values), axis));
    const Node *listed = graph_broadcast(ctx, listed_positions(ctx, windows), pairs, INTS(axis + 1));
    const Node *is_here = make_binary(ctx, OP_EQ, listed, graph_iota(ctx, dtype_of(listed), pairs, axis));
    const Node *neutral = make_literal(ctx, dtype_of(values), combiner_identity(combiner, dtype_of(values)));
    values = graph_broadcast(ctx, values, pairs, other_axes(ctx, INTS(axis), pairs.count));
    return graph_reduce(ctx, combiner, select_where(ctx, is_here, values, neutral), INTS(axis + 1));
}

/* Each place takes the last update that is listed for it. If none is listed twice, a sum finds that one sooner. */
static const Node *overwrite(const Site *site, const Windows *windows, const Node *updates)
{
    Context *ctx = site->ctx;
    int axis = windows->axis;
    const Node *serials = graph_iota(ctx, position_dtype(ctx, updates), NODES(shape_of(updates).at[axis]), 0), *writers;
    if (parameter_is(site, "unique_indices", "True") && leaves_out(site, true)) {
        const Node *listed = listed_positions(ctx, windows), *none = make_number(ctx, dtype_of(serials), -1);
        const Node *raised = select_where(ctx, with_number(ctx, OP_GE, listed, 0), with_number(ctx, OP_ADD, serials, 1),
                                          graph_fill_like(ctx, serials, 0));
        writers = graph_fill(ctx, none, NODES(shape_of(windows->merged).at[axis]));
        writers = graph_scatter_add(ctx, writers, with_number(ctx, OP_MAX, listed, 0), raised, 0);
    } else {
        writers = combine_by_place(ctx, OP_MAX, windows, serials, 0);
    }
    const Node *written = graph_gather(ctx, updates, with_number(ctx, OP_MAX, writers, 0), axis);
    const Node *is_written = graph_broadcast(ctx, with_number(ctx, OP_GE, writers, 0), shape_of(written), INTS(axis));
    return select_where(ctx, is_written, written, windows->merged);
}

static const Node *scatter_merged(const Site *site, const Windows *windows, const Node *updates)
{
    Context *ctx = site->ctx;
    int axis = windows->axis;
    if (site->op == OP_ADD || site->op == OP_SUB) {
        updates = site->op == OP_SUB ? make_unary(ctx, OP_NEG, updates) : updates;
        updates = where_inside(ctx, windows, updates, axis, graph_fill_like(ctx, updates, 0));
        return graph_scatter_add(ctx, windows->merged, windows->positions, updates, axis);
    }
    updates = merge_axes(ctx, updates, axis, axis + rank_of(windows->positions));
    if (site->op != OP_VAR)
        return make_binary(ctx, site->op, windows->merged, combine_by_place(ctx, site->op, windows, updates, axis));
    if (has_parameter(site, "update_jaxpr"))
        fail(ctx, TENON_UNSUPPORTED,
             "a scatter that applies a function is not supported; use set, add, mul, min or max");
    return overwrite(site, windows, updates);
}

const Node *jax_scatter(const Site *site)
{
    static const char *const keys[] = {"update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims",
                                       "scatter_indices_batching_dims"};
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0], *updates = site->operands.at[2];
    Numbers numbers = read_numbers(site, rank_of(updates), keys);
    Windows windows = find_windows(site, &numbers, shape_of(updates));
    if (!leaves_out(site, true))
        windows.is_inside = NULL;
    updates = graph_reshape(ctx, graph_transpose(ctx, updates, windows.places), windows.shape);
    const Node *result =
        graph_reshape(ctx, scatter_merged(site, &windows, updates), nodes_pick(ctx, shape_of(x), windows.order));
    return graph_transpose(ctx, result, ints_inverse(ctx, windows.order));
}
