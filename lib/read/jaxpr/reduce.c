/* Reductions, running totals and sorting. */
#include "read/jaxpr/site.h"

const Node *jax_reduce(const Site *site)
{
    const Node *x = site->operands.at[0];
    Op combiner = site->op;
    if (dtype_of(x) == DTYPE_BOOL)
        combiner = combiner == OP_MAX ? OP_OR : combiner == OP_MIN ? OP_AND : combiner;
    Ints axes = term_axes(site, parameter(site, "axes"), rank_of(x));
    return graph_reduce(site->ctx, combiner, x, ints_sorted(site->ctx, axes));
}

const Node *jax_arg_extreme(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    if (dtype_of(x) == DTYPE_BOOL)
        x = make_convert(ctx, x, DTYPE_U8);
    Ints axes = axes_parameter(site, "axes", rank_of(x));
    require_valid(site, axes.count == 1, "one axis");
    const Node *positions = graph_iota(ctx, site->results.at[0]->dtype, shape_of(x), (int)axes.at[0]);
    return best_position(ctx, x, graph_reduce(ctx, site->op, x, axes), positions, axes, OP_MIN);
}

/* Each round doubles how many elements a total covers. OP_LOG stands for the logarithm of a sum of exponentials. */
const Node *jax_cumulative(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    int axis = axis_parameter(site, "axis", rank_of(x));
    int64_t size = fixed_size(ctx, shape_of(x).at[axis]);
    bool is_reversed = parameter_is(site, "reverse", "True");
    for (int64_t reach = 1; reach < size; reach *= 2) {
        const Node *early = slice_along(ctx, x, axis, 0, 1, size - reach);
        const Node *late = slice_along(ctx, x, axis, reach, 1, size - reach);
        const Node *both = site->op == OP_LOG ? log_add_exp(ctx, early, late) : make_binary(ctx, site->op, early, late);
        const Node *done = slice_along(ctx, x, axis, is_reversed ? size - reach : 0, 1, reach);
        x = graph_concat(ctx, is_reversed ? NODES(both, done) : NODES(done, both), axis);
    }
    return x;
}

/* x over `shape`, which has one more axis, at `axis`. */
static const Node *repeated_at(Context *ctx, const Node *x, Nodes shape, int axis)
{
    return graph_broadcast(ctx, x, shape, other_axes(ctx, INTS(axis), shape.count));
}

static Nodes with_size_at(Context *ctx, Nodes shape, int axis, const Node *size)
{
    return nodes_join(ctx, nodes_join(ctx, (Nodes){shape.at, axis}, NODES(size)), nodes_from(shape, axis));
}

/* The place of each element after a stable sort, which is how many others come before it. */
static const Node *sorted_places(Context *ctx, Nodes keys, int axis, bool is_descending)
{
    Nodes pairs = with_size_at(ctx, shape_of(keys.at[0]), axis, shape_of(keys.at[0]).at[axis]);
    const Node *other_position = graph_iota(ctx, DTYPE_I32, pairs, axis + 1);
    const Node *is_before = make_binary(ctx, OP_LT, other_position, graph_iota(ctx, DTYPE_I32, pairs, axis));
    for (int i = keys.count - 1; i >= 0; i--) {
        const Node *own = repeated_at(ctx, keys.at[i], pairs, axis + !is_descending);
        const Node *other = repeated_at(ctx, keys.at[i], pairs, axis + is_descending);
        const Node *is_not_after = make_unary(ctx, OP_NOT, sorts_before(ctx, own, other));
        is_before = make_binary(ctx, OP_AND, is_before, is_not_after);
        is_before = make_binary(ctx, OP_OR, is_before, sorts_before(ctx, other, own));
    }
    return graph_reduce(ctx, OP_ADD, make_convert(ctx, is_before, DTYPE_I32), INTS(axis + 1));
}

/* For each element of the sorted result, of this shape, where along the axis it comes from. */
static const Node *sorted_sources(Context *ctx, const Node *places, int axis, Nodes shape)
{
    Nodes pairs = with_size_at(ctx, shape, axis + 1, shape_of(places).at[axis]);
    const Node *lands_here =
        make_binary(ctx, OP_EQ, repeated_at(ctx, places, pairs, axis), graph_iota(ctx, DTYPE_I32, pairs, axis));
    const Node *source = graph_iota(ctx, DTYPE_I32, pairs, axis + 1);
    return graph_reduce(ctx, OP_ADD, select_where(ctx, lands_here, source, make_number(ctx, DTYPE_I32, 0)),
                        INTS(axis + 1));
}

static const Node *take_sources(Context *ctx, const Node *x, const Node *sources, int axis)
{
    Ints sizes = fixed_shape(ctx, shape_of(x));
    DType dtype = position_dtype(ctx, x);
    const Node *flat = graph_fill(ctx, make_number(ctx, dtype, 0), shape_of(sources));
    for (int i = 0; i < sizes.count; i++) {
        const Node *coordinate =
            i == axis ? make_convert(ctx, sources, dtype) : graph_iota(ctx, dtype, shape_of(flat), i);
        flat = make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, flat, (double)sizes.at[i]), coordinate);
    }
    return graph_gather(ctx, merge_axes(ctx, x, 0, sizes.count), flat, 0);
}

Nodes jax_sort(const Site *site)
{
    Context *ctx = site->ctx;
    Nodes shape = shape_of(site->operands.at[0]);
    int axis = axis_parameter(site, "dimension", shape.count);
    int64_t key_count = int_parameter(site, "num_keys");
    require_valid(site, key_count > 0 && key_count <= site->operands.count, "an operand for each key");
    const Node *places = sorted_places(ctx, (Nodes){site->operands.at, (int)key_count}, axis, false);
    const Node *sources = sorted_sources(ctx, places, axis, shape);
    NodeVector sorted = {0};
    for (int i = 0; i < site->operands.count; i++) {
        require_valid(site, shape_equal(ctx, shape_of(site->operands.at[i]), shape), "operands of one shape");
        PUSH(ctx, sorted, take_sources(ctx, site->operands.at[i], sources, axis));
    }
    return AS_NODES(sorted);
}

Nodes jax_top_k(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *x = site->operands.at[0];
    int axis = has_parameter(site, "axis") ? axis_parameter(site, "axis", rank_of(x)) : rank_of(x) - 1;
    int64_t count = int_parameter(site, "k");
    require_valid(site, axis >= 0 && count >= 0 && count <= fixed_size(ctx, shape_of(x).at[axis]),
                  "k elements to choose");
    Nodes shape = nodes_replace(ctx, shape_of(x), axis, make_index(ctx, count));
    const Node *sources = sorted_sources(ctx, sorted_places(ctx, NODES(x), axis, true), axis, shape);
    return nodes_copy(ctx, NODES(take_sources(ctx, x, sources, axis), sources));
}

/* (sorted, queries) gives [the batch axes of both..., the other axes of sorted..., those of the queries...]. */
const Node *jax_search(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *sorted = site->operands.at[0], *queries = site->operands.at[1];
    const Type *result = site->results.at[0];
    int axis = axis_parameter(site, "dimension", rank_of(sorted)), batch = axis_parameter(site, "batch_dims", axis + 1);
    Nodes pairs = with_size_at(ctx, result->shape, result->shape.count, shape_of(sorted).at[axis]);
    int last = result->shape.count, first_query = rank_of(sorted) - 1;
    require_valid(site, first_query <= last && last - first_query + batch == rank_of(queries),
                  "a result for each query");
    Ints before = ints_concat(ctx, ints_range(ctx, 0, axis), INTS(last));
    sorted = graph_broadcast(ctx, sorted, pairs, ints_concat(ctx, before, ints_range(ctx, axis, first_query)));
    queries = graph_broadcast(ctx, queries, pairs,
                              ints_concat(ctx, ints_range(ctx, 0, batch), ints_range(ctx, first_query, last)));
    const Node *is_passed = parameter_is(site, "side", "left")
                                ? sorts_before(ctx, sorted, queries)
                                : make_unary(ctx, OP_NOT, sorts_before(ctx, queries, sorted));
    return graph_reduce(ctx, OP_ADD, make_convert(ctx, is_passed, result->dtype), INTS(last));
}
