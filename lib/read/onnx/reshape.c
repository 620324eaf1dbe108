/* Operators that rearrange or repeat a whole tensor. */
#include "ir/arith.h"
#include "read/onnx/call.h"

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

/* The size that leaves `shape` with as many elements as x, where `shape` has 1 for it so far. */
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
    int64_t divisor = shape_elements(ctx, fixed_shape(ctx, shape));
    if (divisor == 0)
        fail(ctx, TENON_INVALID_INPUT, "a size of -1 cannot be inferred beside a size of 0");
    return index_op(ctx, OP_FLOOR_DIV, shape_product(ctx, from), make_index(ctx, divisor));
}

const Node *onnx_reshape(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Ints sizes = required_ints(call, "shape", 1, 5);
    bool zero_copies = !flag_attribute(call, "allowzero", false);
    int inferred = ints_find(sizes, -1);

    NodeVector stated = {0};
    for (int axis = 0; axis < sizes.count; axis++) {
        if (sizes.at[axis] == 0 && zero_copies)
            PUSH(ctx, stated, shape_of(x).at[resolve_axis(call, axis, rank_of(x))]);
        else
            PUSH(ctx, stated, make_index(ctx, axis == inferred ? 1 : sizes.at[axis]));
    }
    Nodes shape = tensor_type(ctx, dtype_of(x), AS_NODES(stated))->shape; /* This checks the sizes. */
    if (inferred >= 0)
        shape = nodes_replace(ctx, shape, inferred, inferred_size(ctx, x, shape));
    if (!index_equal(ctx, shape_product(ctx, shape), shape_product(ctx, shape_of(x)))) {
        fixed_shape(ctx, shape_of(x)); /* If a size is symbolic, fixing it is the way out. */
        fail(ctx, TENON_INVALID_INPUT, "%s cannot be reshaped to [%s]", type_text(ctx, x->type),
             ints_join(ctx, sizes, ", "));
    }
    return graph_reshape(ctx, x, shape);
}

const Node *onnx_flatten(Call *call)
{
    const Node *x = required_input(call, 0);
    int64_t stated = int_attribute(call, "axis", 1);
    int axis = stated == rank_of(x) ? rank_of(x) : resolve_axis(call, stated, rank_of(x));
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
    Ints order = ints_attribute(call, "perm", AS_INTS(reversed));
    check_length(call, "perm", order, rank_of(x));
    return graph_transpose(call->ctx, x, resolve_axes(call, order, rank_of(x)));
}

const Node *onnx_expand(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    return graph_broadcast_to(ctx, x, broadcast_shapes(ctx, shape_of(x), shape_from_ints(ctx, known_ints(call, 1))));
}

/* In the first opset, Tile takes one count and one axis, of any type. */
static Ints legacy_repeats(Call *call, int rank)
{
    int64_t count = known_whole_number(call, 1);
    int axis = resolve_axis(call, known_whole_number(call, 2), rank);
    return ints_replace(call->ctx, ints_repeat(call->ctx, 1, rank), axis, count);
}

const Node *onnx_tile(Call *call)
{
    const Node *x = required_input(call, 0);
    Ints repeats = call->opset < 6 ? legacy_repeats(call, rank_of(x)) : known_ints(call, 1);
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
