/*
 * A layer has at most one anchor: a convolution, dot, window or reduction, with the elementwise work after it; or
 * several reductions along the same rows whose results are broadcast back, as in softmax and layer normalisation.
 * Everything else joins its user where that repeats no arithmetic.
 */
#include "graph/boundaries.h"

#include "ir/quantized.h"
#include "support/number.h"

/* Keeps expressions short enough to read. */
enum { MAX_LAYER_OPERATIONS = 48 };

/* A view that several layers read is counted in only one of them, so chains of those need a limit of their own. */
enum { MAX_LAYER_DEPTH = 2 * MAX_LAYER_OPERATIONS };

/* A convolution reads an input with this few channels one value at a time, so any layout will do. */
enum { FEW_CHANNELS = 4 };

/* How a layer reads a tensor, from the easiest to fuse to the hardest. */
typedef enum Reading {
    READ_NEVER,
    READ_IN_STEP,   /* at the position of the element being computed */
    READ_PER_ROW,   /* at that element's row */
    READ_ONCE,      /* each element at most once, along one path */
    READ_AT_RANDOM, /* repeatedly, or from several layers */
    READ_WIDENED,   /* as narrow integers that an anchor widens */
    READ_FROM_MEMORY
} Reading;

typedef struct Layer {
    const Node *anchor;
    int operations;
    bool has_concat;
} Layer;

typedef struct Role {
    int position;
    const Node *anchor; /* the anchor that this tensor follows elementwise, or NULL */
    bool is_swollen;    /* it follows that anchor by way of narrower integers, which are the better ones to store */
    Reading reading;
    Layer *layer;
    int depth; /* the most operations between it and the result of a layer that reads it */
} Role;

static Role *role_of(const Map *roles, const Node *node)
{
    return map_get(roles, node);
}

static bool moves_only_unit_axes(Context *ctx, const Node *reshape)
{
    Nodes from = shape_of(reshape->in.at[0]);
    Nodes to = shape_of(reshape);
    return shape_equal(ctx, nodes_pick(ctx, from, shape_long_axes(ctx, from)),
                       nodes_pick(ctx, to, shape_long_axes(ctx, to)));
}

static bool keeps_positions(Context *ctx, const Node *node)
{
    return op_has(node->op, TRAIT_ELEMENTWISE) || (node->op == OP_RESHAPE && moves_only_unit_axes(ctx, node));
}

/* One bit for each axis longer than 1, set if it is among `axes`. */
static unsigned long_axis_mask(Context *ctx, Nodes shape, Ints axes)
{
    Ints long_axes = shape_long_axes(ctx, shape);
    unsigned mask = 0;
    for (int i = 0; i < long_axes.count; i++)
        mask |= (unsigned)(ints_find(axes, long_axes.at[i]) >= 0) << i;
    return mask;
}

static unsigned row_mask(Context *ctx, const Node *broadcast)
{
    return long_axis_mask(ctx, shape_of(broadcast), node_ints(broadcast, ATTR_AXES));
}

/* Whether a broadcast spreads a reduction's results back over the rows that they came from. */
static bool undoes_reduction(Context *ctx, const Node *broadcast, const Node *reduce)
{
    if (!reduce || reduce->op != OP_REDUCE)
        return false;
    Nodes from = shape_of(reduce->in.at[0]);
    Nodes to = shape_of(broadcast);
    Ints kept = other_axes(ctx, node_ints(reduce, ATTR_AXES), from.count);
    return long_axis_mask(ctx, from, kept) == row_mask(ctx, broadcast) &&
           shape_equal(ctx, nodes_pick(ctx, from, shape_long_axes(ctx, from)),
                       nodes_pick(ctx, to, shape_long_axes(ctx, to)));
}

/* Rows have such a broadcast as their anchor; all that cover the same rows count as one. */
static bool same_anchor(Context *ctx, const Node *a, const Node *b)
{
    return a == b || (a && b && a->op == OP_BROADCAST && b->op == OP_BROADCAST && row_mask(ctx, a) == row_mask(ctx, b));
}

/* A gather from a constant list, which reads its indices as an elementwise operation would. */
static bool is_lookup(const Node *node)
{
    return node->op == OP_GATHER && node->in.at[0]->op == OP_CONSTANT && rank_of(node->in.at[0]) == 1;
}

/* Of the anchors before an elementwise operation, it joins the last, when the others' results are ready. */
static const Node *find_anchor(Context *ctx, const Map *roles, const Node *node)
{
    if (op_has(node->op, TRAIT_REDUCES))
        return node;
    if (node->op == OP_BROADCAST && is_tensor(node->in.at[0]))
        return undoes_reduction(ctx, node, role_of(roles, node->in.at[0])->anchor) ? node : NULL;
    if (is_lookup(node)) { /* It may be part of rows, but would keep a product's tile from being vectors. */
        const Node *anchor = role_of(roles, node->in.at[1])->anchor;
        return anchor && anchor->op == OP_BROADCAST ? anchor : NULL;
    }
    const Node *last = NULL;
    for (int i = 0; i < node->in.count && keeps_positions(ctx, node); i++) {
        const Node *anchor = role_of(roles, node->in.at[i])->anchor;
        if (anchor && (!last || role_of(roles, anchor)->position > role_of(roles, last)->position))
            last = anchor;
    }
    return last;
}

static bool is_view(const Node *node)
{
    return node->op == OP_BROADCAST || node->op == OP_IOTA || node->op == OP_SLICE || node->op == OP_TRANSPOSE ||
           node->op == OP_RESHAPE || node->op == OP_PATCHES;
}

/* A load does this for free, and the result would take no less memory. */
static bool is_free_conversion(const Node *node)
{
    if (node->op != OP_CONVERT)
        return false;
    DType from = dtype_of(node->in.at[0]), to = dtype_of(node);
    return dtype_is_integer(from) && dtype_is_integer(to) && dtype_bytes(from) <= 2 &&
           dtype_bytes(from) <= dtype_bytes(to);
}

static bool is_swollen(const Map *roles, const Node *node, const Node *anchor)
{
    if (!anchor || !is_tensor(node) || dtype_bytes(dtype_of(node)) <= 2 || op_has(node->op, TRAIT_REDUCES))
        return false;
    bool follows_narrow = node->op == OP_CONVERT && is_widened(node);
    for (int i = 0; i < node->in.count; i++)
        follows_narrow |=
            role_of(roles, node->in.at[i])->anchor == anchor && role_of(roles, node->in.at[i])->is_swollen;
    return follows_narrow && anchor->op != OP_BROADCAST;
}

static bool overfills_layer(const Node *node, const Role *role)
{
    return role->depth >= MAX_LAYER_DEPTH ||
           (role->layer->operations >= MAX_LAYER_OPERATIONS && node->op != OP_BROADCAST) ||
           (role->layer->has_concat && node->op == OP_CONCAT && node->in.count >= CONCAT_GROUP);
}

static bool must_be_stored(Context *ctx, const Node *node, const Role *role)
{
    if (op_has(node->op, TRAIT_LEAF | TRAIT_FUNCTIONAL) || node->op == OP_CALL || role->reading == READ_FROM_MEMORY)
        return true;
    if (node->op == OP_RESHAPE && !moves_only_unit_axes(ctx, node))
        return true;
    if (node->in.count == 0 || filling_of(node) || role->reading == READ_WIDENED)
        return false;
    if (overfills_layer(node, role))
        return true;
    if (is_view(node) || is_free_conversion(node))
        return false;
    if (role->reading == READ_PER_ROW)
        return role->anchor && !undoes_reduction(ctx, role->layer->anchor, role->anchor);
    /* Patches that are made from one value of each window are smaller as that value. */
    if (role->anchor && role->anchor->op == OP_BROADCAST && role->reading == READ_ONCE && role->layer->anchor &&
        role->layer->anchor->op == OP_OVERLAP_ADD)
        return false;
    if (role->anchor && !role->is_swollen)
        return role->reading != READ_IN_STEP || !same_anchor(ctx, role->anchor, role->layer->anchor);
    return role->reading == READ_AT_RANDOM;
}

static bool reads_any_layout(const Node *conv)
{
    const Node *channels = LAST(shape_of(conv->in.at[0]));
    return conv->in.at[0]->op == OP_TRANSPOSE && node_int(conv, ATTR_GROUPS) == 1 &&
           channels->value.integer <= FEW_CHANNELS;
}

/* How operand `position` is read, given how `node` is. */
static Reading operand_reading(Context *ctx, const Node *node, const Role *role, int position)
{
    if (op_has(node->op, TRAIT_FUNCTIONAL))
        return READ_FROM_MEMORY;
    if (role->reading == READ_WIDENED)
        return node->op == OP_CONVERT ? READ_FROM_MEMORY : position == 0 ? READ_WIDENED : READ_AT_RANDOM;
    Reading stored = is_widened(node->in.at[position]) ? READ_WIDENED : READ_FROM_MEMORY;
    Reading once = role->reading == READ_AT_RANDOM ? READ_AT_RANDOM : READ_ONCE;
    switch (node->op) {
    case OP_BROADCAST: {
        bool is_row = role->reading == READ_IN_STEP && role->anchor && same_anchor(ctx, node, role->layer->anchor);
        return is_row ? READ_PER_ROW : READ_AT_RANDOM;
    }
    case OP_REDUCE:
        return role->reading == READ_PER_ROW ? READ_IN_STEP : READ_ONCE;
    case OP_CONV:
        return position == 0 && reads_any_layout(node) ? READ_AT_RANDOM : stored;
    case OP_CONV_TRANSPOSE:
    case OP_CORRELATE:
    case OP_DOT:
    case OP_WINDOW:
        return stored;
    case OP_CALL:
        return READ_FROM_MEMORY;
    case OP_OVERLAP_ADD:
        return READ_ONCE;
    case OP_GATHER:
        return position == 1 && is_lookup(node) ? role->reading : READ_AT_RANDOM;
    case OP_PATCHES:
        return READ_AT_RANDOM;
    case OP_PAD:
        return position == 0 ? once : READ_AT_RANDOM;
    default:
        return keeps_positions(ctx, node) ? role->reading : once;
    }
}

static void add_reading(Role *role, const Role *reader, Reading reading)
{
    Layer *layer = reader->layer;
    bool agrees = role->layer == layer && role->reading == reading && reading != READ_ONCE;
    if (role->reading != READ_NEVER && !agrees && reading < READ_AT_RANDOM)
        reading = READ_AT_RANDOM;
    if (reading > role->reading)
        role->reading = reading;
    role->layer = layer;
    role->depth = (int)max_int(role->depth, reader->depth + 1);
}

Map choose_stored_tensors(Context *ctx, const Function *graph)
{
    Nodes order = graph_nodes(ctx, graph);
    Map roles = {0};
    for (int i = 0; i < order.count; i++) {
        Role *role = NEW(ctx, Role);
        *role = (Role){i, find_anchor(ctx, &roles, order.at[i])};
        role->is_swollen = is_swollen(&roles, order.at[i], role->anchor);
        map_put(ctx, &roles, order.at[i], role);
    }
    for (int i = 0; i < graph->results.count; i++)
        role_of(&roles, graph->results.at[i])->reading = READ_FROM_MEMORY;

    Map stored = {0};
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.at[i];
        Role *role = role_of(&roles, node);
        bool is_stored = must_be_stored(ctx, node, role);
        if (is_stored) {
            map_put(ctx, &stored, node, node);
            role->reading = READ_IN_STEP;
            role->depth = 0;
            role->layer = NEW(ctx, Layer);
            role->layer->anchor = role->anchor;
        }
        role->layer->operations += node->op != OP_BROADCAST;
        role->layer->has_concat |= node->op == OP_CONCAT;
        for (int j = 0; j < node->in.count; j++)
            if (is_tensor(node->in.at[j]))
                add_reading(role_of(&roles, node->in.at[j]), role,
                            is_stored && node->op == OP_RESHAPE ? READ_FROM_MEMORY
                                                                : operand_reading(ctx, node, role, j));
    }
    return stored;
}
