/*
 * Chooses layouts. Convolution is channels-last, so a channels-first model arrives with a transpose on each side of
 * every convolution. Moving each transpose past the operations that follow it lets it meet the next one and cancel,
 * which leaves the whole network channels-last.
 */
#include "eval/eval.h"
#include "ir/quantized.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

/* A transpose that moves only axes of size 1 moves no data. */
static const Node *transpose_or_reshape(Context *ctx, const Node *operand, Ints axes)
{
    const Node *node = graph_transpose(ctx, operand, axes);
    if (node->op != OP_TRANSPOSE)
        return node;
    Ints moved = ints_pick(ctx, node_ints(node, ATTR_AXES), shape_long_axes(ctx, shape_of(node)));
    return ints_increase(moved) ? graph_reshape(ctx, node->in.at[0], shape_of(node)) : node;
}

/* An operation rebuilt in the layout beneath its transposed operand, and the transpose that is then due. */
typedef struct Sunk {
    const Node *inner;
    Ints axes;
} Sunk;

/* The same operation on untransposed operands. Its attributes follow their axes. */
static Sunk sink_past_same_rank(Context *ctx, const Node *node, Ints axes)
{
    Ints inverse = ints_inverse(ctx, axes);
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++) {
        bool is_laid_out = i == 0 || op_has(node->op, TRAIT_ELEMENTWISE) || node->op == OP_CONCAT;
        PUSH(ctx, operands, is_laid_out ? transpose_or_reshape(ctx, node->in.at[i], inverse) : node->in.at[i]);
    }
    Ints attributes[MAX_ATTRIBUTES];
    for (int i = 0; i < op_attribute_count(node->op); i++) {
        Attribute attribute = op_info(node->op)->attributes[i];
        attributes[i] = node->attributes[i];
        if (attribute == ATTR_AXIS)
            attributes[i] = ints_pick(ctx, axes, attributes[i]);
        else if (attribute_info(attribute)->kind == HOLDS_LIST)
            attributes[i] = ints_pick(ctx, attributes[i], inverse);
    }
    Node draft = *node;
    draft.in = AS_NODES(operands);
    draft.attributes = attributes;
    draft.type = tensor_type(ctx, dtype_of(node), nodes_pick(ctx, shape_of(node), inverse));
    return (Sunk){node_make(ctx, draft), axes};
}

static Sunk sink_past_reduce(Context *ctx, const Node *node, Ints axes)
{
    Ints reduced = ints_pick(ctx, axes, node_ints(node, ATTR_AXES));
    Ints kept = ints_pick(ctx, axes, other_axes(ctx, node_ints(node, ATTR_AXES), axes.count));
    const Node *inner =
        graph_reduce(ctx, (Op)node_int(node, ATTR_COMBINER), node->in.at[0]->in.at[0], ints_sorted(ctx, reduced));
    return (Sunk){inner, ints_inverse(ctx, ints_sorting_order(ctx, kept))};
}

/*
 * Carries a reordering of axes through a reshape, which may split any axis but may merge only those that stay
 * neighbours. Axis i of `from` goes to place places[i]; this finds the order that the axes of `to` then have.
 */
static bool carry_order(Context *ctx, Nodes from_shape, Ints places, Nodes to_shape, Ints *order)
{
    if (!shape_is_fixed(from_shape) || !shape_is_fixed(to_shape) || is_int(shape_product(ctx, to_shape), 0))
        return false;
    Ints long_axes = shape_long_axes(ctx, from_shape);
    Ints from = ints_pick(ctx, fixed_shape(ctx, from_shape), long_axes);
    Ints to = fixed_shape(ctx, to_shape);
    places = ints_inverse(ctx, ints_sorting_order(ctx, ints_pick(ctx, places, long_axes)));

    IntVector result_places = {0};
    int next = 0;
    int64_t taken = 1; /* the elements in the axes of `from` so far, and in those of `to` */
    int64_t given = 1;
    int64_t place = -1;
    for (int axis = 0; axis < to.count; axis++) {
        bool starts_run = taken == given && to.at[axis] != 1;
        if (starts_run)
            place = places.at[next];
        for (given *= to.at[axis]; taken < given; taken *= from.at[next++], starts_run = false)
            if (!starts_run && places.at[next] != places.at[next - 1] + 1)
                return false;
        PUSH(ctx, result_places, place);
    }
    *order = ints_sorting_order(ctx, AS_INTS(result_places));
    return true;
}

static Sunk sink_past_reshape(Context *ctx, const Node *node, Ints axes)
{
    const Node *transpose = node->in.at[0];
    Ints order;
    if (!carry_order(ctx, shape_of(transpose), axes, shape_of(node), &order))
        return (Sunk){0};
    const Node *inner = graph_reshape(ctx, transpose->in.at[0], nodes_pick(ctx, shape_of(node), order));
    return (Sunk){inner, ints_inverse(ctx, order)};
}

/* If the first of two transposes could not sink past the reshape between them, the second may rise: a channel shuffle.
 */
static const Node *join_transposes(Context *ctx, const Node *node)
{
    const Node *operand = node->in.at[0];
    Ints axes = node_ints(node, ATTR_AXES);
    Ints order;
    if (operand->op == OP_RESHAPE && operand->in.at[0]->op == OP_TRANSPOSE &&
        carry_order(ctx, shape_of(operand), ints_inverse(ctx, axes), shape_of(operand->in.at[0]), &order))
        return graph_reshape(ctx, transpose_or_reshape(ctx, operand->in.at[0], order), shape_of(node));
    return transpose_or_reshape(ctx, operand, axes);
}

/* A table gives its entries in the layout of the indices. */
static bool looks_up_transposed(Known *known, const Node *node)
{
    return node->op == OP_GATHER && rank_of(node->in.at[0]) == 1 && node->in.at[1]->op == OP_TRANSPOSE &&
           !is_known(known, node->in.at[1]);
}

/* A transpose that has reached a product goes back before the widening of its integers, and so moves only bytes. */
static const Node *widen_after_transpose(Context *ctx, const Node *operand)
{
    const Node *wide = operand->op == OP_TRANSPOSE ? operand->in.at[0] : NULL;
    if (!wide || !dtype_is_integer(dtype_of(wide)) || !is_widened(wide))
        return operand;
    NodeVector parts = {0};
    for (int i = 0; i < wide->in.count; i++)
        PUSH(ctx, parts,
             widen_after_transpose(ctx, graph_transpose(ctx, wide->in.at[i], node_ints(operand, ATTR_AXES))));
    return node_with(ctx, wide, AS_NODES(parts));
}

/* The first operand that is a transpose of something computed at run time. */
static const Node *transposed_operand(Known *known, const Node *node)
{
    int candidates = op_has(node->op, TRAIT_ELEMENTWISE) || node->op == OP_CONCAT ? node->in.count : 1;
    for (int i = 0; i < candidates && i < node->in.count; i++)
        if (node->in.at[i]->op == OP_TRANSPOSE && !is_known(known, node->in.at[i]))
            return node->in.at[i];
    return NULL;
}

static Sunk sink_past(Context *ctx, const Node *node, Ints axes)
{
    if (node->op == OP_REDUCE)
        return sink_past_reduce(ctx, node, axes);
    if (node->op == OP_RESHAPE)
        return sink_past_reshape(ctx, node, axes);
    bool keeps_axes = op_has(node->op, TRAIT_ELEMENTWISE) || node->op == OP_CONCAT || node->op == OP_SLICE ||
                      node->op == OP_PAD || node->op == OP_WINDOW ||
                      (node->op == OP_GATHER && rank_of(node->in.at[1]) == 1);
    return keeps_axes ? sink_past_same_rank(ctx, node, axes) : (Sunk){0};
}

static const Node *sink_transpose(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op == OP_TRANSPOSE)
        return join_transposes(ctx, node);
    if (node->op == OP_CONV || node->op == OP_DOT) {
        const Node *left = widen_after_transpose(ctx, node->in.at[0]);
        return node_with(ctx, node, NODES(left, widen_after_transpose(ctx, node->in.at[1])));
    }
    if (looks_up_transposed(rewriter->state, node)) {
        const Node *entries = graph_gather(ctx, node->in.at[0], node->in.at[1]->in.at[0], 0);
        return graph_transpose(ctx, node_name(entries, node->name), node_ints(node->in.at[1], ATTR_AXES));
    }
    if (node->op == OP_RESHAPE && node->in.at[0]->op == OP_RESHAPE)
        node = graph_reshape(ctx, node->in.at[0], shape_of(node));

    const Node *transpose = transposed_operand(rewriter->state, node);
    Sunk sunk = transpose ? sink_past(ctx, node, node_ints(transpose, ATTR_AXES)) : (Sunk){0};
    return sunk.inner ? transpose_or_reshape(ctx, node_name(sunk.inner, node->name), sunk.axes) : node;
}

static const Function *sink_transposes(Context *ctx, const Options *options, const Function *graph)
{
    (void)options;
    Known known = known_in(ctx, graph);
    return rewrite_graph(&(Rewriter){ctx, &known, .after = sink_transpose}, graph);
}

const Pass sink_transposes_pass = {"SinkTransposes", "move transposes later until they cancel", FORM_GRAPH,
                                   .on_function = sink_transposes};
