/* Each operation has a rule that gives one element of its result in terms of elements of its operands. */
#include "schedule/express.h"

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/quantized.h"
#include "schedule/operand_names.h"
#include "support/text.h"

typedef struct Writer {
    Context *ctx;
    const Node *result;
    const Map *stored;
    Map *uses;
    Expressed layer;
    NodeVector inputs, stages;
    Map buffers;  /* for each operand, and each member that has a stage */
    Map elements; /* by tensor and position, so that a shared tensor is expressed once */
    Map names;    /* of buffers: how often each was wanted again */
    Map is_surveyed;
    VECTOR(OperandUse) operand_uses;
    Map is_spread; /* for the members that a broadcast repeats */
    bool has_rows; /* some reduction's results are broadcast back */
} Writer;

static const Node *element(Writer *writer, const Node *node, Nodes at);
static const Node *compute_element(Writer *writer, const Node *node, Nodes at);

const char *combiner_noun(Op combiner)
{
    static const char *const nouns[OP_COUNT] = {[OP_ADD] = "sum",     [OP_MUL] = "product", [OP_MIN] = "minimum",
                                                [OP_MAX] = "maximum", [OP_AND] = "all",     [OP_OR] = "any"};
    return nouns[combiner];
}

static const Node *new_buffer(Writer *writer, const Node *tensor, const char *wanted)
{
    Context *ctx = writer->ctx;
    const char *name = wanted;
    for (int *repeats = map_get_name(&writer->names, wanted); map_get_name(&writer->names, name);)
        name = string_printf(ctx, "%s_%d", wanted, ++*repeats + 1);
    map_put_name(ctx, &writer->names, name, NEW(ctx, int));
    Nodes shape = nodes_pick(ctx, shape_of(tensor), shape_long_axes(ctx, shape_of(tensor)));
    return make_var(ctx, name, tensor_type(ctx, dtype_of(tensor), shape));
}

static const Node *load_element(Writer *writer, const Node *tensor, Nodes at)
{
    Context *ctx = writer->ctx;
    return make_load(ctx, map_get(&writer->buffers, tensor),
                     nodes_pick(ctx, at, shape_long_axes(ctx, shape_of(tensor))));
}

static int long_rank(Context *ctx, const Node *tensor)
{
    return shape_long_axes(ctx, shape_of(tensor)).count;
}

static bool is_operand(const Writer *writer, const Node *node)
{
    return map_get(writer->stored, node) && node != writer->result;
}

/* Lists the layer's members and operands. `user` is the nearest user that does more than move or widen. */
static void survey(Writer *writer, const Node *node, const Node *user, int position)
{
    Context *ctx = writer->ctx;
    if (!is_tensor(node) || map_get(&writer->is_surveyed, node))
        return;
    map_put(ctx, &writer->is_surveyed, node, node);
    if (is_operand(writer, node)) {
        PUSH(ctx, writer->layer.operands, node);
        PUSH(ctx, writer->operand_uses, (OperandUse){user, position});
        return;
    }
    for (int i = 0; i < node->in.count; i++) {
        bool is_transparent =
            user && i == 0 && (node->op == OP_BROADCAST || node->op == OP_TRANSPOSE || is_widened(node));
        survey(writer, node->in.at[i], is_transparent ? user : node, is_transparent ? position : i);
    }
    PUSH(ctx, writer->layer.members, node);
    if (op_has(node->op, TRAIT_REDUCES))
        writer->layer.anchor = node;
    if (node->op == OP_BROADCAST && writer->layer.anchor && writer->layer.anchor->op == OP_REDUCE)
        writer->has_rows |= long_rank(ctx, node) > long_rank(ctx, writer->layer.anchor);
    if (node->op == OP_BROADCAST && long_rank(ctx, node) > long_rank(ctx, node->in.at[0]))
        map_put(ctx, &writer->is_spread, without_reshapes(node->in.at[0]), node);
}

/* The name of an axis of an image: batch, up to three of space, and channels. */
static const char *image_axis_name(int axis, int rank)
{
    static const char *const space[] = {"x", "y", "z"};
    return axis == rank - 1 ? "c" : axis == 0 ? "n" : rank - 2 - axis < COUNT_OF(space) ? space[rank - 2 - axis] : NULL;
}

/* Likewise for a convolution's weights. */
static const char *weights_axis_name(int axis, int rank)
{
    static const char *const from_last[] = {"co", "ci", "kx", "ky", "kz"};
    return rank - 1 - axis < COUNT_OF(from_last) ? from_last[rank - 1 - axis] : NULL;
}

/* The names of the result's axes that are longer than 1. */
static StringVector axis_names(Writer *writer)
{
    Context *ctx = writer->ctx;
    const Node *anchor = writer->layer.anchor;
    const Node *model = anchor && anchor->op != OP_REDUCE ? anchor : writer->result;
    int rank = rank_of(model);
    Ints window = node_ints(model, ATTR_SIZES);
    bool is_image = is_convolution(model->op) || (model == anchor && window.count > 0 && LAST(window) == 1);
    Ints axes = shape_long_axes(ctx, shape_of(model));
    StringVector names = {0};
    for (int i = 0; i < axes.count; i++) {
        const char *name = is_image ? image_axis_name((int)axes.at[i], rank) : NULL;
        if (model->op == OP_DOT)
            name = axes.at[i] == rank - 1 ? "col" : axes.at[i] == rank - 2 ? "row" : NULL;
        if (model->op == OP_CORRELATE)
            name = weights_axis_name((int)axes.at[i], rank);
        if (!name)
            name = i < 4 ? string_printf(ctx, "%c", "ijlm"[i]) : string_printf(ctx, "i%d", i);
        PUSH(ctx, names, name);
    }
    return names;
}

/* A position in `tensor` with a new variable on each long axis, named after the variable that `like` has there. */
static Nodes fresh_position(Context *ctx, const Node *tensor, Nodes like, NodeVector *axes)
{
    NodeVector at = {0};
    for (int axis = 0; axis < rank_of(tensor); axis++) {
        if (is_int(shape_of(tensor).at[axis], 1)) {
            PUSH(ctx, at, make_index(ctx, 0));
            continue;
        }
        PUSH(ctx, *axes, make_index_var(ctx, like.at[axis]->name));
        PUSH(ctx, at, LAST(*axes));
    }
    return AS_NODES(at);
}

/* Gives `tensor` a stage of its own. Such tensors are read in step with the result, so `like` is all variables. */
static const Node *add_stage(Writer *writer, const Node *tensor, Nodes like, const char *name,
                             const Node *(*rule)(Writer *, const Node *, Nodes))
{
    Context *ctx = writer->ctx;
    NodeVector axes = {0};
    const Node *value = rule(writer, tensor, fresh_position(ctx, tensor, like, &axes));
    const Node *buffer = new_buffer(writer, tensor, name);
    PUSH(ctx, writer->stages, make_stage(ctx, buffer, AS_NODES(axes), value));
    return buffer;
}

static Fold start_fold(Context *ctx, Op combiner, DType dtype)
{
    return (Fold){combiner, make_literal(ctx, dtype, combiner_identity(combiner, dtype)), NULL, make_bool(ctx, true)};
}

static const Node *add_fold_axis(Context *ctx, Fold *fold, const char *name, const Node *extent)
{
    if (is_int(extent, 1))
        return make_index(ctx, 0);
    PUSH(ctx, fold->axes, make_index_var(ctx, name));
    PUSH(ctx, fold->extents, extent);
    return LAST(fold->axes);
}

static void add_condition(Context *ctx, Fold *fold, Op comparison, const Node *a, const Node *b)
{
    fold->condition = make_all(ctx, NODES(fold->condition, make_binary(ctx, comparison, a, b)));
}

static const Node *add_tap_axis(Context *ctx, Fold *fold, Window window, int axis, const Node *at)
{
    const char *name = string_printf(ctx, "k%s", at->name ? at->name : string_printf(ctx, "%d", axis));
    return add_fold_axis(ctx, fold, name, make_index(ctx, window.sizes.at[axis]));
}

/* The position along an axis that one tap of the window at `place` covers. */
static const Node *tap_position(Context *ctx, Window window, int axis, const Node *place, const Node *tap)
{
    return index_op(ctx, OP_ADD, index_affine(ctx, place, window.strides.at[axis], -window.pad_low.at[axis]),
                    index_affine(ctx, tap, window.dilations.at[axis], 0));
}

/* The same, and the fold skips it if it lies in the padding. */
static const Node *covered_position(Context *ctx, Fold *fold, Window window, int axis, const Node *place,
                                    const Node *tap, const Node *size)
{
    const Node *position = tap_position(ctx, window, axis, place, tap);
    if (window.pad_low.at[axis] > 0)
        add_condition(ctx, fold, OP_GE, position, make_index(ctx, 0));
    if (window.pad_high.at[axis] > 0)
        add_condition(ctx, fold, OP_LT, position, size);
    return position;
}

/* Where windows do not overlap, a position has at most one tap, so there is nothing to sum. */
static const Node *covering_tap(Context *ctx, Fold *fold, Window window, int axis, const Node *position)
{
    int64_t size = window.sizes.at[axis], stride = window.strides.at[axis];
    if (size == 1 || size > stride || window.dilations.at[axis] > 1)
        return add_tap_axis(ctx, fold, window, axis, position);
    const Node *tap =
        index_op(ctx, OP_FLOOR_MOD, index_affine(ctx, position, 1, window.pad_low.at[axis]), make_index(ctx, stride));
    if (size < stride)
        add_condition(ctx, fold, OP_LT, tap, make_index(ctx, size));
    return tap;
}

/* The place, among `places`, of the window that has this tap at a position. The fold skips it if there is none. */
static const Node *covering_place(Context *ctx, Fold *fold, Window window, int axis, const Node *position,
                                  const Node *tap, const Node *size, const Node *places)
{
    int64_t low = window.pad_low.at[axis];
    const Node *stride = make_index(ctx, window.strides.at[axis]);
    const Node *offset = index_affine(ctx, position, 1, low);
    bool is_summed = tap->op == OP_VAR && fold->axes.count > 0 && tap == LAST(fold->axes);
    if (is_summed)
        offset = index_op(ctx, OP_SUB, offset, index_affine(ctx, tap, window.dilations.at[axis], 0));
    if (!is_int(stride, 1) && (is_summed || window.sizes.at[axis] == 1))
        add_condition(ctx, fold, OP_EQ, index_op(ctx, OP_FLOOR_MOD, offset, stride), make_index(ctx, 0));
    if (low < (is_summed ? (window.sizes.at[axis] - 1) * window.dilations.at[axis] : 0))
        add_condition(ctx, fold, OP_GE, offset, make_index(ctx, 0));
    const Node *end = index_affine(ctx, places, window.strides.at[axis], 0);
    if (range_of(ctx, NULL, index_op(ctx, OP_SUB, end, size)).low < low)
        add_condition(ctx, fold, OP_LT, offset, end);
    return index_op(ctx, OP_FLOOR_DIV, offset, stride);
}

/* The input channel that is number `channel` of the group that an output channel belongs to. */
static const Node *grouped_channel(Context *ctx, const Node *node, Nodes weights, const Node *channel, const Node *out)
{
    int64_t groups = node_int(node, ATTR_GROUPS);
    const Node *group = make_index(ctx, 0);
    if (groups > 1)
        group = index_op(ctx, OP_FLOOR_DIV, out, make_index(ctx, fixed_size(ctx, LAST(weights)) / groups));
    return index_op(ctx, OP_ADD, make_binary(ctx, OP_MUL, group, weights.at[weights.count - 2]), channel);
}

static const Node *fold_products(Writer *writer, Fold *fold, const Node *node, Nodes left_at, Nodes right_at)
{
    const Node *left = element(writer, node->in.at[0], left_at);
    fold->term = make_binary(writer->ctx, OP_MUL, left, element(writer, node->in.at[1], right_at));
    return make_fold(writer->ctx, fold);
}

/* Also of its transpose, which differs only in the pixels that it reads. */
static const Node *conv_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    Nodes input = shape_of(node->in.at[0]);
    Nodes weights = shape_of(node->in.at[1]);
    Window window = window_of(ctx, node);
    Fold fold = start_fold(ctx, OP_ADD, dtype_of(node));
    NodeVector input_at = {0};
    NodeVector weights_at = {0};

    PUSH(ctx, input_at, at.at[0]);
    for (int axis = 0; axis < window.sizes.count; axis++) {
        const Node *here = at.at[axis + 1], *size = input.at[axis + 1];
        if (node->op == OP_CONV) {
            PUSH(ctx, weights_at, add_tap_axis(ctx, &fold, window, axis, here));
            PUSH(ctx, input_at, covered_position(ctx, &fold, window, axis, here, LAST(weights_at), size));
        } else {
            PUSH(ctx, weights_at, covering_tap(ctx, &fold, window, axis, here));
            PUSH(ctx, input_at,
                 covering_place(ctx, &fold, window, axis, here, LAST(weights_at), shape_of(node).at[axis + 1], size));
        }
    }
    const Node *channel = add_fold_axis(ctx, &fold, "ci", weights.at[window.sizes.count]);
    PUSH(ctx, input_at, grouped_channel(ctx, node, weights, channel, LAST(at)));
    PUSH(ctx, weights_at, channel);
    PUSH(ctx, weights_at, LAST(at));
    return fold_products(writer, &fold, node, AS_NODES(input_at), AS_NODES(weights_at));
}

static const Node *correlate_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    Nodes input = shape_of(node->in.at[0]);
    Nodes output = shape_of(node->in.at[1]);
    Window window = window_of(ctx, node);
    Fold fold = start_fold(ctx, OP_ADD, dtype_of(node));
    NodeVector input_at = {0};
    NodeVector output_at = {0};

    for (int axis = 0; axis < at.count - 1; axis++) {
        const char *name = image_axis_name(axis, at.count);
        const Node *place = add_fold_axis(ctx, &fold, name ? name : string_printf(ctx, "r%d", axis), output.at[axis]);
        PUSH(ctx, output_at, place);
        PUSH(ctx, input_at,
             axis == 0 ? place
                       : covered_position(ctx, &fold, window, axis - 1, place, at.at[axis - 1], input.at[axis]));
    }
    PUSH(ctx, input_at, grouped_channel(ctx, node, shape_of(node), at.at[at.count - 2], LAST(at)));
    PUSH(ctx, output_at, LAST(at));
    return fold_products(writer, &fold, node, AS_NODES(input_at), AS_NODES(output_at));
}

static const Node *dot_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    Fold fold = start_fold(ctx, OP_ADD, dtype_of(node));
    const Node *k = add_fold_axis(ctx, &fold, "k", LAST(shape_of(node->in.at[0])));
    Nodes batch = {at.at, rank_of(node->in.at[1]) - 2};
    return fold_products(writer, &fold, node, nodes_replace(ctx, at, at.count - 1, k),
                         nodes_join(ctx, batch, NODES(k, LAST(at))));
}

static const Node *window_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    const Node *input = node->in.at[0];
    Fold fold = start_fold(ctx, (Op)node_int(node, ATTR_COMBINER), dtype_of(node));
    NodeVector input_at = {0};
    Window window = window_of(ctx, node);
    for (int axis = 0; axis < at.count; axis++) {
        const Node *tap = add_tap_axis(ctx, &fold, window, axis, at.at[axis]);
        PUSH(ctx, input_at, covered_position(ctx, &fold, window, axis, at.at[axis], tap, shape_of(input).at[axis]));
    }
    fold.term = element(writer, input, AS_NODES(input_at));
    return make_fold(ctx, &fold);
}

static const Node *overlap_add_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    const Node *patches = node->in.at[0];
    Nodes places = nodes_from(shape_of(patches), rank_of(patches) - at.count);
    Window window = window_of(ctx, node);
    Fold fold = start_fold(ctx, OP_ADD, dtype_of(node));
    NodeVector taps = {0};
    NodeVector place = {0};
    for (int axis = 0; axis < at.count; axis++) {
        const Node *tap = covering_tap(ctx, &fold, window, axis, at.at[axis]);
        if (window.sizes.at[axis] > 1)
            PUSH(ctx, taps, tap);
        PUSH(ctx, place,
             covering_place(ctx, &fold, window, axis, at.at[axis], tap, shape_of(node).at[axis], places.at[axis]));
    }
    fold.term = element(writer, patches, nodes_join(ctx, AS_NODES(taps), AS_NODES(place)));
    return make_fold(ctx, &fold);
}

static const Node *reduce_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    const Node *input = node->in.at[0];
    Fold fold = start_fold(ctx, (Op)node_int(node, ATTR_COMBINER), dtype_of(node));
    NodeVector input_at = {0};
    for (int axis = 0, kept = 0; axis < rank_of(input); axis++) {
        int count = fold.axes.count;
        const char *name = count < 3 ? string_printf(ctx, "%c", "rst"[count]) : string_printf(ctx, "r%d", count);
        bool is_reduced = ints_find(node_ints(node, ATTR_AXES), axis) >= 0;
        PUSH(ctx, input_at, is_reduced ? add_fold_axis(ctx, &fold, name, shape_of(input).at[axis]) : at.at[kept++]);
    }
    fold.term = element(writer, input, AS_NODES(input_at));
    return make_fold(ctx, &fold);
}

static const Node *lazy_choice(Context *ctx, const Node *condition, const Node *if_true, const Node *if_false)
{
    return make_op(ctx, OP_COND, NODES(condition, if_true, if_false));
}

static const Node *pad_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    NodeVector inner = {0};
    NodeVector inside = {0};
    for (int axis = 0; axis < at.count; axis++) {
        int64_t low = node_ints(node, ATTR_PAD_LOW).at[axis];
        PUSH(ctx, inner, index_affine(ctx, at.at[axis], 1, -low));
        if (low > 0)
            PUSH(ctx, inside, make_likely(ctx, OP_GE, LAST(inner), make_index(ctx, 0)));
        if (node_ints(node, ATTR_PAD_HIGH).at[axis] > 0)
            PUSH(ctx, inside, make_likely(ctx, OP_LT, LAST(inner), shape_of(node->in.at[0]).at[axis]));
    }
    const Node *value = element(writer, node->in.at[0], AS_NODES(inner));
    return lazy_choice(ctx, make_all(ctx, AS_NODES(inside)), value, element(writer, node->in.at[1], NO_NODES));
}

static const Node *patches_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    const Node *whole = node->in.at[0];
    Window window = window_of(ctx, node);
    int first_place = at.count - rank_of(whole);
    NodeVector inner = {0};
    NodeVector inside = {0};
    for (int axis = 0, next = 0; axis < rank_of(whole); axis++) {
        const Node *tap = window.sizes.at[axis] > 1 ? at.at[next++] : make_index(ctx, 0);
        PUSH(ctx, inner, tap_position(ctx, window, axis, at.at[first_place + axis], tap));
        const Node *last_place = index_affine(ctx, shape_of(node).at[first_place + axis], 1, -1);
        const Node *last = tap_position(ctx, window, axis, last_place, make_index(ctx, window.sizes.at[axis] - 1));
        if (window.pad_low.at[axis] > 0)
            PUSH(ctx, inside, make_likely(ctx, OP_GE, LAST(inner), make_index(ctx, 0)));
        if (range_of(ctx, NULL, index_op(ctx, OP_SUB, shape_of(whole).at[axis], last)).low <= 0)
            PUSH(ctx, inside, make_likely(ctx, OP_LT, LAST(inner), shape_of(whole).at[axis]));
    }
    const Node *value = element(writer, whole, AS_NODES(inner));
    const Node *zero = make_number(ctx, dtype_of(node), 0);
    return inside.count == 0 ? value : lazy_choice(ctx, make_all(ctx, AS_NODES(inside)), value, zero);
}

/* A binary search among the parts, so that many of them do not nest deeply. The first begins at `start`. */
static const Node *concat_element(Writer *writer, Nodes parts, int axis, const Node *start, Nodes at)
{
    Context *ctx = writer->ctx;
    if (parts.count == 1)
        return element(writer, parts.at[0], nodes_replace(ctx, at, axis, index_op(ctx, OP_SUB, at.at[axis], start)));
    int half = parts.count / 2;
    const Node *middle = start;
    for (int i = 0; i < half; i++)
        middle = index_op(ctx, OP_ADD, middle, shape_of(parts.at[i]).at[axis]);
    const Node *early = concat_element(writer, (Nodes){parts.at, half}, axis, start, at);
    const Node *late = concat_element(writer, nodes_from(parts, half), axis, middle, at);
    return lazy_choice(ctx, make_likely(ctx, OP_LT, at.at[axis], middle), early, late);
}

/* CheckIndices has made sure that the index is in range. */
static const Node *gather_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    int axis = (int)node_int(node, ATTR_AXIS);
    int index_rank = rank_of(node->in.at[1]);
    const Node *index = element(writer, node->in.at[1], (Nodes){nodes_from(at, axis).at, index_rank});
    Nodes leading = nodes_join(ctx, (Nodes){at.at, axis}, NODES(make_convert(ctx, index, DTYPE_INDEX)));
    return element(writer, node->in.at[0], nodes_join(ctx, leading, nodes_from(at, axis + index_rank)));
}

/* Where a view's operand has the element. Reshapes inside a layer only add or remove axes of size 1. */
static Nodes viewed_position(Context *ctx, const Node *node, Nodes at)
{
    if (node->op == OP_BROADCAST)
        return nodes_pick(ctx, at, node_ints(node, ATTR_AXES));
    if (node->op == OP_TRANSPOSE)
        return nodes_pick(ctx, at, ints_inverse(ctx, node_ints(node, ATTR_AXES)));
    const Node *operand = node->in.at[0];
    Nodes long_at = nodes_pick(ctx, at, shape_long_axes(ctx, shape_of(node)));
    NodeVector inner = {0};
    for (int axis = 0, next = 0; axis < rank_of(operand); axis++) {
        if (node->op == OP_SLICE)
            PUSH(ctx, inner,
                 index_affine(ctx, at.at[axis], node_ints(node, ATTR_STRIDES).at[axis],
                              node_ints(node, ATTR_STARTS).at[axis]));
        else
            PUSH(ctx, inner, is_int(shape_of(operand).at[axis], 1) ? make_index(ctx, 0) : long_at.at[next++]);
    }
    return AS_NODES(inner);
}

static const Node *elementwise_element(Writer *writer, const Node *node, Nodes at)
{
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(writer->ctx, operands, element(writer, node->in.at[i], at));
    return node_with(writer->ctx, node, AS_NODES(operands));
}

static const Node *compute_element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    switch (node->op) {
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_TRANSPOSE:
    case OP_SLICE:
        return filling_of(node) ? filling_of(node) : element(writer, node->in.at[0], viewed_position(ctx, node, at));
    case OP_PAD:
        return pad_element(writer, node, at);
    case OP_CONCAT:
        return concat_element(writer, node->in, (int)node_int(node, ATTR_AXIS), make_index(ctx, 0), at);
    case OP_GATHER:
        return gather_element(writer, node, at);
    case OP_IOTA:
        return make_convert(ctx, at.at[node_int(node, ATTR_AXIS)], dtype_of(node));
    case OP_REDUCE:
        return reduce_element(writer, node, at);
    case OP_WINDOW:
        return window_element(writer, node, at);
    case OP_DOT:
        return dot_element(writer, node, at);
    case OP_PATCHES:
        return patches_element(writer, node, at);
    case OP_OVERLAP_ADD:
        return overlap_add_element(writer, node, at);
    case OP_CONV:
    case OP_CONV_TRANSPOSE:
        return conv_element(writer, node, at);
    case OP_CORRELATE:
        return correlate_element(writer, node, at);
    default:
        return elementwise_element(writer, node, at);
    }
}

static bool is_all_variables(Context *ctx, const Node *node, Nodes at)
{
    Nodes long_at = nodes_pick(ctx, at, shape_long_axes(ctx, shape_of(node)));
    for (int i = 0; i < long_at.count; i++)
        if (long_at.at[i]->op != OP_VAR)
            return false;
    return true;
}

/* The name of the stage that `node` gets, or NULL if it is computed where it is used. */
static const char *stage_name(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    if (op_has(node->op, TRAIT_REDUCES))
        return node_ints(node, ATTR_COMBINER).count == 0 ? "sum" : combiner_noun((Op)node_int(node, ATTR_COMBINER));
    /* Among rows, costly work is not done again by each stage that needs it, nor for each element of a row. */
    if (!writer->has_rows || node == writer->result || !is_all_variables(ctx, node, at))
        return NULL;
    if (dtype_is_integer(dtype_of(node)) && op_has(node->op, TRAIT_ELEMENTWISE) && !is_widened(node) &&
        map_get(&writer->is_spread, node))
        return node->name ? identifier_from(ctx, node->name) : "of_row";
    if (!op_has(node->op, TRAIT_LIBM))
        return NULL;
    bool is_per_row = long_rank(ctx, node) < long_rank(ctx, writer->result);
    return is_per_row || *map_counter(ctx, writer->uses, node) > 1 ? string_printf(ctx, "%ss", op_text(node->op))
                                                                   : NULL;
}

static const Node *element(Writer *writer, const Node *node, Nodes at)
{
    Context *ctx = writer->ctx;
    const char *name = map_get(&writer->buffers, node) ? NULL : stage_name(writer, node, at);
    if (name)
        map_put(ctx, &writer->buffers, node, add_stage(writer, node, at, name, compute_element));
    if (map_get(&writer->buffers, node))
        return load_element(writer, node, at);

    Nodes key = nodes_join(ctx, NODES(node), at);
    size_t key_bytes = (size_t)key.count * sizeof(const Node *);
    const Node *value = map_get_bytes(&writer->elements, key.at, key_bytes);
    if (!value) {
        value = compute_element(writer, node, at);
        map_put_bytes(ctx, &writer->elements, key.at, key_bytes, value);
    }
    return value;
}

/* The graph's symbolic sizes and scalar inputs that the layer uses become its last inputs. */
static void add_scalar_inputs(Writer *writer)
{
    Context *ctx = writer->ctx;
    Nodes users = nodes_join(ctx, AS_NODES(writer->layer.operands), AS_NODES(writer->layer.members));
    for (int i = 0; i < writer->layer.members.count; i++)
        if (filling_of(writer->layer.members.at[i]))
            users = nodes_join(ctx, users, writer->layer.members.at[i]->in);
    Nodes scalars = scalar_variables(ctx, users);
    for (int i = 0; i < scalars.count; i++) {
        PUSH(ctx, writer->layer.operands, scalars.at[i]);
        PUSH(ctx, writer->inputs, scalars.at[i]);
    }
}

static Expressed write_kernel(Writer *writer, const Node *result)
{
    Context *ctx = writer->ctx;
    StringVector names = axis_names(writer);
    NodeVector like = {0};
    for (int axis = 0, next = 0; axis < rank_of(result); axis++)
        PUSH(ctx, like, make_index_var(ctx, is_int(shape_of(result).at[axis], 1) ? NULL : names.at[next++]));
    const Node *output = add_stage(writer, result, AS_NODES(like), "output", element);

    add_scalar_inputs(writer);

    writer->layer.kernel = NEW(ctx, Function);
    *writer->layer.kernel = (Function){.form = FORM_STAGES,
                                       .inputs = AS_NODES(writer->inputs),
                                       .outputs = nodes_copy(ctx, NODES(output)),
                                       .body = make_op(ctx, OP_SEQ, AS_NODES(writer->stages))};
    return writer->layer;
}

static void add_input(Writer *writer, const Node *operand, const char *name)
{
    PUSH(writer->ctx, writer->inputs, new_buffer(writer, operand, name));
    map_put(writer->ctx, &writer->buffers, operand, LAST(writer->inputs));
}

Expressed express_layer(Context *ctx, const Node *result, const Map *stored, Map *uses)
{
    Writer writer = {ctx, result, stored, uses};
    survey(&writer, result, NULL, 0);
    StringVector names = name_operands(ctx, &writer.layer, writer.operand_uses.at);
    for (int i = 0; i < names.count; i++)
        add_input(&writer, writer.layer.operands.at[i], names.at[i]);
    return write_kernel(&writer, result);
}

Expressed express_copy(Context *ctx, const Node *tensor)
{
    Writer writer = {ctx, tensor};
    PUSH(ctx, writer.layer.operands, tensor);
    add_input(&writer, tensor, "input");
    return write_kernel(&writer, tensor);
}
