/* The type rules for operations on whole tensors. */
#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/infer.h"
#include "support/number.h"

static bool axes_within(Ints axes, int rank)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] < 0 || axes.at[i] >= rank || ints_find(axes, axes.at[i]) != i)
            return false;
    return true;
}

/* A list attribute with an entry for each of `count` axes, none below `least` nor beyond any tensor's size. */
static Ints per_axis(Context *ctx, const Node *node, Attribute attribute, int count, int64_t least)
{
    Ints list = node_ints(node, attribute);
    require(ctx, node, list.count == count, "one entry for each axis in its attributes");
    for (int i = 0; i < count; i++)
        require(ctx, node, list.at[i] >= least && list.at[i] <= MAX_TENSOR_ELEMENTS, "attributes within range");
    return list;
}

static int axis_within(Context *ctx, const Node *node, int rank)
{
    require(ctx, node, axes_within(node_ints(node, ATTR_AXIS), rank), "an axis within the rank");
    return (int)node_int(node, ATTR_AXIS);
}

static void require_dtype_kept(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_of(node) == dtype_of(node->in.at[0]), "a result of its operand's element type");
}

const Type *type_broadcast(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    Ints axes = node_ints(node, ATTR_AXES);
    require_dtype_kept(ctx, node);
    require(ctx, node, operand->type->kind != TYPE_STATEMENT && operand->type->lanes == 1, "a tensor or a scalar");
    require(ctx, node, axes.count == rank_of(operand) && axes_within(axes, rank_of(node)) && ints_increase(axes),
            "an increasing result axis for each axis of its operand");
    require(ctx, node, shape_equal(ctx, nodes_pick(ctx, shape_of(node), axes), shape_of(operand)), "sizes that agree");
    return node->type;
}

const Type *type_reshape(Context *ctx, const Node *node)
{
    require_dtype_kept(ctx, node);
    require(ctx, node,
            index_equal(ctx, shape_product(ctx, shape_of(node)), shape_product(ctx, shape_of(node->in.at[0]))),
            "the same number of elements before and after");
    return node->type;
}

const Type *type_transpose(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    Ints axes = node_ints(node, ATTR_AXES);
    require(ctx, node, axes.count == rank_of(operand) && axes_within(axes, axes.count), "each axis exactly once");
    return tensor_type(ctx, dtype_of(operand), nodes_pick(ctx, shape_of(operand), axes));
}

const Type *type_slice(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    require_dtype_kept(ctx, node);
    require(ctx, node, rank_of(node) == rank_of(operand), "a result of its operand's rank");
    Ints starts = per_axis(ctx, node, ATTR_STARTS, rank_of(node), -1);
    Ints strides = per_axis(ctx, node, ATTR_STRIDES, rank_of(node), -MAX_TENSOR_ELEMENTS);
    for (int axis = 0; axis < rank_of(node); axis++) {
        const Node *count = shape_of(node).at[axis];
        require(ctx, node, strides.at[axis] != 0, "strides other than 0");
        if (is_int(count, 0))
            continue;
        const Node *first = make_index(ctx, starts.at[axis]);
        const Node *last = index_affine(ctx, count, strides.at[axis], starts.at[axis] - strides.at[axis]);
        const Node *lowest = strides.at[axis] > 0 ? first : last;
        const Node *room = index_op(ctx, OP_SUB, shape_of(operand).at[axis], strides.at[axis] > 0 ? last : first);
        require(ctx, node, range_of(ctx, NULL, lowest).low >= 0 && range_of(ctx, NULL, room).low > 0,
                "positions that are sure to lie inside its operand");
    }
    return node->type;
}

const Type *type_pad(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    require(ctx, node, node->in.at[1]->type == tensor_type(ctx, dtype_of(operand), NO_NODES),
            "a rank-0 filling of its operand's element type");
    Ints low = per_axis(ctx, node, ATTR_PAD_LOW, rank_of(operand), 0);
    Ints high = per_axis(ctx, node, ATTR_PAD_HIGH, rank_of(operand), 0);
    NodeVector shape = {0};
    for (int axis = 0; axis < rank_of(operand); axis++)
        PUSH(ctx, shape, index_affine(ctx, shape_of(operand).at[axis], 1, low.at[axis] + high.at[axis]));
    return tensor_type(ctx, dtype_of(operand), AS_NODES(shape));
}

const Type *type_concat(Context *ctx, const Node *node)
{
    require(ctx, node, node->in.count > 0, "at least one operand");
    const Node *first = node->in.at[0];
    int axis = axis_within(ctx, node, rank_of(first));
    const Node *total = make_index(ctx, 0);
    for (int i = 0; i < node->in.count; i++) {
        const Node *part = node->in.at[i];
        require(ctx, node, dtype_of(part) == dtype_of(first) && rank_of(part) == rank_of(first),
                "operands of one element type and rank");
        const Node *size = shape_of(part).at[axis];
        require(ctx, node, shape_equal(ctx, shape_of(part), nodes_replace(ctx, shape_of(first), axis, size)),
                "shapes that differ on its axis only");
        total = index_op(ctx, OP_ADD, total, size);
    }
    return tensor_type(ctx, dtype_of(first), nodes_replace(ctx, shape_of(first), axis, total));
}

const Type *type_gather(Context *ctx, const Node *node)
{
    const Node *data = node->in.at[0];
    const Node *indices = node->in.at[1];
    int axis = axis_within(ctx, node, rank_of(data));
    require(ctx, node, dtype_is_integer(dtype_of(indices)), "integer indices");
    Nodes leading = nodes_join(ctx, (Nodes){shape_of(data).at, axis}, shape_of(indices));
    return tensor_type(ctx, dtype_of(data), nodes_join(ctx, leading, nodes_from(shape_of(data), axis + 1)));
}

const Type *type_scatter_add(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_of(node->in.at[0]) != DTYPE_BOOL, "a base of numbers");
    require(ctx, node, type_equal(ctx, node->in.at[2]->type, type_gather(ctx, node)),
            "updates of the type that gathering from its base would give");
    return node->in.at[0]->type;
}

const Type *type_iota(Context *ctx, const Node *node)
{
    axis_within(ctx, node, rank_of(node));
    require(ctx, node, dtype_of(node) != DTYPE_BOOL, "a numeric result");
    return node->type;
}

const Type *type_reduce(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    Ints axes = node_ints(node, ATTR_AXES);
    require_combiner(ctx, node, dtype_of(operand));
    require(ctx, node, axes_within(axes, rank_of(operand)) && ints_increase(axes), "increasing axes within the rank");
    NodeVector shape = {0};
    for (int axis = 0; axis < rank_of(operand); axis++)
        if (ints_find(axes, axis) < 0)
            PUSH(ctx, shape, shape_of(operand).at[axis]);
    return tensor_type(ctx, dtype_of(operand), AS_NODES(shape));
}

/* How many places a window has along each axis of `space`. */
static Nodes window_positions(Context *ctx, const Node *node, Nodes space, Ints sizes)
{
    Ints strides = per_axis(ctx, node, ATTR_STRIDES, space.count, 1);
    Ints dilations = per_axis(ctx, node, ATTR_DILATIONS, space.count, 1);
    Ints low = per_axis(ctx, node, ATTR_PAD_LOW, space.count, 0);
    Ints high = per_axis(ctx, node, ATTR_PAD_HIGH, space.count, 0);
    NodeVector positions = {0};
    for (int axis = 0; axis < space.count; axis++) {
        require(ctx, node, sizes.at[axis] >= 1, "a window that is not empty");
        int64_t reach = checked_mul(ctx, sizes.at[axis] - 1, dilations.at[axis]);
        const Node *starts = index_affine(ctx, space.at[axis], 1, low.at[axis] + high.at[axis] - reach);
        require(ctx, node, !is_literal(starts) || starts->value.integer > 0 || is_int(space.at[axis], 0),
                "a window that fits in its padded input");
        bool is_empty = is_literal(starts) && starts->value.integer <= 0;
        PUSH(ctx, positions, is_empty ? make_index(ctx, 0) : index_ceil_div(ctx, starts, strides.at[axis]));
    }
    return AS_NODES(positions);
}

const Type *type_window(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    require_combiner(ctx, node, dtype_of(operand));
    Ints sizes = per_axis(ctx, node, ATTR_SIZES, rank_of(operand), 1);
    return tensor_type(ctx, dtype_of(operand), window_positions(ctx, node, shape_of(operand), sizes));
}

const Type *type_patches(Context *ctx, const Node *node)
{
    const Node *whole = node->op == OP_PATCHES ? node->in.at[0] : node;
    Nodes patches = shape_of(node->op == OP_PATCHES ? node : node->in.at[0]);
    require_dtype_kept(ctx, node);
    require(ctx, node, node->op == OP_PATCHES || dtype_of(node) != DTYPE_BOOL, "numbers");
    Nodes taps = taps_shape(ctx, per_axis(ctx, node, ATTR_SIZES, rank_of(whole), 1));
    require(ctx, node,
            patches.count == taps.count + rank_of(whole) && shape_equal(ctx, (Nodes){patches.at, taps.count}, taps),
            "patches with an axis for each size that is not 1, and then one for each axis of the whole");
    per_axis(ctx, node, ATTR_STRIDES, rank_of(whole), 1);
    per_axis(ctx, node, ATTR_DILATIONS, rank_of(whole), 1);
    per_axis(ctx, node, ATTR_PAD_LOW, rank_of(whole), -MAX_TENSOR_ELEMENTS);
    return node->type;
}

static void require_factors(Context *ctx, const Node *node)
{
    DType dtype = dtype_of(node->in.at[0]);
    require(ctx, node, dtype == dtype_of(node->in.at[1]) && dtype != DTYPE_BOOL, "numbers of one element type");
}

const Type *type_dot(Context *ctx, const Node *node)
{
    Nodes a = shape_of(node->in.at[0]);
    Nodes b = shape_of(node->in.at[1]);
    int batch = b.count - 2;
    require_factors(ctx, node);
    require(ctx, node,
            batch >= 0 && a.count > batch && shape_equal(ctx, (Nodes){a.at, batch}, (Nodes){b.at, batch}) &&
                index_equal(ctx, LAST(a), b.at[batch]),
            "shapes [batch..., rows..., k] and [batch..., k, n]");
    return tensor_type(ctx, dtype_of(node->in.at[0]), nodes_replace(ctx, a, a.count - 1, LAST(b)));
}

/* The shape that a convolution with the attributes of `node` gives. */
static Nodes convolved_shape(Context *ctx, const Node *node, Nodes input, Nodes weights_shape)
{
    int spaces = input.count - 2;
    require_factors(ctx, node);
    require(ctx, node, spaces >= 0 && weights_shape.count == input.count,
            "an input and weights of one rank, at least 2");
    Ints weights = fixed_shape(ctx, weights_shape);
    int64_t groups = node_int(node, ATTR_GROUPS);
    require(ctx, node, groups >= 1 && LAST(weights) % groups == 0, "output channels that divide into its groups");
    require(ctx, node, fixed_size(ctx, LAST(input)) == checked_mul(ctx, weights.at[spaces], groups),
            "as many input channels as its weights and groups take");
    Nodes space = window_positions(ctx, node, (Nodes){input.at + 1, spaces}, weights);
    Nodes leading = nodes_join(ctx, NODES(input.at[0]), space);
    return nodes_join(ctx, leading, NODES(make_index(ctx, LAST(weights))));
}

const Type *type_conv(Context *ctx, const Node *node)
{
    Nodes shape = convolved_shape(ctx, node, shape_of(node->in.at[0]), shape_of(node->in.at[1]));
    return tensor_type(ctx, dtype_of(node->in.at[0]), shape);
}

const Type *type_conv_transpose(Context *ctx, const Node *node)
{
    Nodes input = shape_of(node->in.at[0]);
    Nodes weights = shape_of(node->in.at[1]);
    int last = input.count - 1;
    require_dtype_kept(ctx, node);
    require(ctx, node, last >= 1 && rank_of(node) == input.count, "an input and a result of one rank, at least 2");
    /* Space goes from the result to the input, and channels the other way. */
    Nodes shape = convolved_shape(ctx, node, nodes_replace(ctx, shape_of(node), last, LAST(input)), weights);
    require(ctx, node, shape_equal(ctx, shape, nodes_replace(ctx, input, last, LAST(shape_of(node)))),
            "a result with the weights' channels, in which the window has a place for each pixel of its input");
    return node->type;
}

const Type *type_correlate(Context *ctx, const Node *node)
{
    require_dtype_kept(ctx, node);
    Nodes output = convolved_shape(ctx, node, shape_of(node->in.at[0]), shape_of(node));
    require(ctx, node, shape_equal(ctx, output, shape_of(node->in.at[1])),
            "the input and the output of a convolution by weights of its shape");
    return node->type;
}

/* The verifier compares a call with its callee. */
const Type *type_call(Context *ctx, const Node *node)
{
    (void)ctx;
    return node->type;
}
