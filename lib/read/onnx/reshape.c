/* Operators that rearrange or repeat a whole tensor. */
#include "ir/rewrite.h"
#include "read/onnx/sizes.h"

const Node *onnx_identity(Call *call)
{
    return required_input(call, 0);
}

const Node *onnx_dropout(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    if (call->opset < 7)
        skip_attribute(call, "is_test");
    skip_attribute(call, call->opset < 12 ? "ratio" : "seed");
    if (call->opset >= 12) {
        bool has_ratio = optional_input(call, 1) != NULL;
        bool trains = optional_input(call, 2) && tensor_get_real(known_element(call, 2), 0) != 0;
        if (trains && (!has_ratio || tensor_get_real(known_element(call, 1), 0) != 0))
            fail(ctx, TENON_UNSUPPORTED, "random dropout is not supported; export the model for inference");
    }
    give_output(call, 1,
                graph_fill(ctx, make_number(ctx, call->opset < 10 ? dtype_of(x) : DTYPE_BOOL, 1), shape_of(x)));
    return x;
}

/* The size that leaves `shape` with as many elements as x, where `shape` has 1 for it so far; or NULL. */
static const Node *inferred_size(Context *ctx, const Node *x, Nodes shape)
{
    /* Symbolic sizes on both sides cancel. */
    Nodes from = shape_of(x);
    for (int axis = 0; axis < shape.count; axis++) {
        int same = is_literal(shape.at[axis]) ? -1 : nodes_find(from, shape.at[axis]);
        if (same >= 0) {
            from = nodes_replace(ctx, from, same, make_index(ctx, 1));
            shape = nodes_replace(ctx, shape, axis, make_index(ctx, 1));
        }
    }
    const Node *total = shape_product(ctx, from), *divisor = shape_product(ctx, shape);
    if (is_int(divisor, 0))
        fail(ctx, TENON_INVALID_INPUT, "a size of -1 cannot be inferred beside a size of 0");
    return is_literal(divisor) ? index_op(ctx, OP_FLOOR_DIV, total, divisor) : exact_size_quotient(ctx, total, divisor);
}

/* A shape with n / 4 in it suits only multiples of 4. Requires that, and gives x with n / 4 * 4 in place of n. */
static const Node *with_whole_multiples(Call *call, const Node *x, Nodes shape)
{
    Context *ctx = call->ctx;
    Nodes quotients = find_nodes(ctx, shape_product(ctx, shape), OP_FLOOR_DIV);
    for (int i = 0; i < quotients.count; i++) {
        const Node *symbol = quotients.at[i]->in.at[0], *divisor = quotients.at[i]->in.at[1];
        int axis = nodes_find(shape_of(x), symbol);
        if (axis >= 0 && symbol->op == OP_VAR && is_literal(divisor) &&
            require_multiple(call->sizes, symbol, divisor->value.integer))
            x = stretch_along(ctx, x, axis, make_index(ctx, 0), 1, index_op(ctx, OP_MUL, quotients.at[i], divisor));
    }
    return x;
}

static bool has_elements_of(Context *ctx, Nodes shape, const Node *x)
{
    return index_equal(ctx, shape_product(ctx, shape), shape_product(ctx, shape_of(x)));
}

const Node *onnx_reshape(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *given = x;
    Nodes sizes = moved_sizes(call, "shape", 1, 5);
    bool zero_copies = !flag_attribute(call, "allowzero", false);
    int inferred = nodes_find(sizes, make_index(ctx, -1));

    NodeVector stated = {0};
    for (int axis = 0; axis < sizes.count; axis++) {
        if (is_int(sizes.at[axis], 0) && zero_copies)
            PUSH(ctx, stated, shape_of(x).at[checked_axis(ctx, axis, rank_of(x))]);
        else
            PUSH(ctx, stated, axis == inferred ? make_index(ctx, 1) : sizes.at[axis]);
    }
    Nodes shape = tensor_type(ctx, dtype_of(x), AS_NODES(stated))->shape; /* This checks the sizes. */
    const Node *missing = inferred >= 0 ? inferred_size(ctx, x, shape) : NULL;
    if (missing)
        shape = nodes_replace(ctx, shape, inferred, missing);
    if (!has_elements_of(ctx, shape, x))
        x = with_whole_multiples(call, x, shape);
    if (!has_elements_of(ctx, shape, x)) {
        fixed_shape(ctx,
                    nodes_join(ctx, shape_of(given), shape)); /* If a size is symbolic, fixing it is the way out. */
        fail(ctx, TENON_INVALID_INPUT, "%s cannot be reshaped to %s", type_text(ctx, x->type), shape_text(ctx, sizes));
    }
    return graph_reshape(ctx, x, shape);
}

const Node *onnx_flatten(Call *call)
{
    const Node *x = required_input(call, 0);
    int64_t stated = int_attribute(call, "axis", 1);
    int axis = stated == rank_of(x) ? rank_of(x) : checked_axis(call->ctx, stated, rank_of(x));
    Nodes shape = shape_of(x);
    const Node *rows = shape_product(call->ctx, (Nodes){shape.at, axis});
    return graph_reshape(call->ctx, x, NODES(rows, shape_product(call->ctx, nodes_from(shape, axis))));
}

const Node *onnx_squeeze(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Ints axes = resolve_axes(call, moved_ints(call, "axes", 1, 13), rank_of(x));
    if (axes.count == 0) /* Which axes go depends on every size. */
        axes = other_axes(ctx, shape_long_axes(ctx, shape_from_ints(ctx, fixed_shape(ctx, shape_of(x)))), rank_of(x));
    if (!ints_all(fixed_shape(ctx, nodes_pick(ctx, shape_of(x), axes)), 1))
        fail(ctx, TENON_INVALID_INPUT, "the axes [%s] of %s cannot be removed: their sizes must be 1",
             ints_join(ctx, axes, ", "), type_text(ctx, x->type));
    return graph_reshape(ctx, x, nodes_pick(ctx, shape_of(x), other_axes(ctx, axes, rank_of(x))));
}

const Node *onnx_unsqueeze(Call *call)
{
    const Node *x = required_input(call, 0);
    Ints axes = required_ints(call, "axes", 1, 13);
    return with_unit_axes(call->ctx, x, resolve_axes(call, axes, rank_of(x) + axes.count));
}

const Node *onnx_transpose(Call *call)
{
    const Node *x = required_input(call, 0);
    IntVector reversed = {0};
    for (int axis = rank_of(x) - 1; axis >= 0; axis--)
        PUSH(call->ctx, reversed, axis);
    Ints order = sized_attribute(call, "perm", AS_INTS(reversed), rank_of(x));
    return graph_transpose(call->ctx, x, resolve_axes(call, order, rank_of(x)));
}

const Node *onnx_expand(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Nodes shape = sizes_input(call, 1);
    expect_same_sizes(call->sizes, shape_of(x), shape);
    return graph_broadcast_to(ctx, x, broadcast_shapes(ctx, shape_of(x), shape));
}

/* In the first opset, Tile takes one count and one axis, of any type. */
static Ints legacy_repeats(Call *call, int rank)
{
    int64_t count = known_whole_number(call, 1);
    int axis = checked_axis(call->ctx, known_whole_number(call, 2), rank);
    return ints_replace(call->ctx, ints_repeat(call->ctx, 1, rank), axis, count);
}

static const Node *tile_at_run_time(Context *ctx, const Node *x, int axis, const Node *count)
{
    const Node *copies = with_unit_axes(ctx, x, INTS(axis));
    copies = graph_broadcast_to(ctx, copies, nodes_replace(ctx, shape_of(copies), axis, count));
    return merge_axes(ctx, copies, axis, axis + 2);
}

const Node *onnx_tile(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Nodes counts = call->opset < 6 ? shape_from_ints(ctx, legacy_repeats(call, rank_of(x))) : sizes_input(call, 1);
    for (int axis = 0; axis < counts.count && axis < rank_of(x); axis++) {
        if (!is_literal(counts.at[axis])) {
            x = tile_at_run_time(ctx, x, axis, counts.at[axis]);
            counts = nodes_replace(ctx, counts, axis, make_index(ctx, 1));
        }
    }
    Ints repeats = fixed_shape(ctx, counts);
    check_length(call, "repeats", repeats, rank_of(x));
    check_range(call, "repeats", repeats, 0, MAX_SETTING);
    return repeat_axes(call->ctx, x, repeats, REPEAT_WHOLE_AXIS);
}

/* Whether the channel varies fastest along the depth axis, rather than the place in the block. */
static bool channel_is_innermost(Call *call)
{
    static const char *const modes[] = {"DCR", "CRD", NULL};
    return choice_attribute(call, "mode", modes) == 0;
}

/* From the split depth axis, rows and columns to [batch, channel, row, block row, column, block column]. */
static Ints depth_to_space_order(Call *call)
{
    return ints_copy(call->ctx, channel_is_innermost(call) ? INTS(0, 3, 4, 1, 5, 2) : INTS(0, 1, 4, 2, 5, 3));
}

const Node *onnx_depth_to_space(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 4, 4);
    const Node *const *size = shape_of(x).at;
    int64_t block = count_attribute(call, "blocksize");
    int64_t channels = exact_quotient(call, "the channels", fixed_size(ctx, size[1]), block * block);
    Ints depth = channel_is_innermost(call) ? INTS(block, block, channels) : INTS(channels, block, block);
    Nodes split =
        nodes_join(ctx, nodes_join(ctx, NODES(size[0]), shape_from_ints(ctx, depth)), NODES(size[2], size[3]));
    const Node *blocks = graph_transpose(ctx, graph_reshape(ctx, x, split), depth_to_space_order(call));
    return merge_axes(ctx, merge_axes(ctx, blocks, 4, 6), 2, 4);
}

const Node *onnx_space_to_depth(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 4, 4);
    const Node *const *size = shape_of(x).at;
    int64_t block = count_attribute(call, "blocksize");
    int64_t rows = exact_quotient(call, "the rows", fixed_size(ctx, size[2]), block);
    int64_t columns = exact_quotient(call, "the columns", fixed_size(ctx, size[3]), block);
    Nodes split = nodes_join(ctx, NODES(size[0], size[1]), shape_from_ints(ctx, INTS(rows, block, columns, block)));
    Ints order = ints_inverse(ctx, depth_to_space_order(call));
    return merge_axes(ctx, graph_transpose(ctx, graph_reshape(ctx, x, split), order), 1, 4);
}
