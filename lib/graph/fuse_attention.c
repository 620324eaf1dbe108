/*
 * Attention is a product that gives scores, work along their rows such as a softmax, and a product of the result. This
 * pass does all three for one head at a time, so the scores stay in the cache and only one head's need a place.
 */
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "schedule/automatic.h"

enum { MAX_DEPTH = 40 };

typedef struct Attention {
    Context *ctx;
    const Node *result; /* the second product */
    const Node *head_count;
    const Node *scores; /* the first product */
    bool has_rows;
    Map follows;        /* by tensor: a counter that is positive if it comes from the scores, and negative if not */
    NodeVector members; /* those that do */
    Map inner_uses;

    Rewriter *outer;
    Map heads; /* by tensor: one head's part, with a size of 1 for the heads */
    NodeVector operands, parameters;
} Attention;

/* Heads lie along a tensor's first axis that is longer than 1. Gives -1 if it has none. */
static int head_axis(Context *ctx, const Node *node)
{
    Ints axes = is_tensor(node) ? shape_long_axes(ctx, shape_of(node)) : NO_INTS;
    return axes.count > 0 ? (int)axes.at[0] : -1;
}

static bool has_heads(const Attention *attention, const Node *node)
{
    int axis = head_axis(attention->ctx, node);
    return axis >= 0 && shape_of(node).at[axis] == attention->head_count;
}

/* Whether it is a broadcast that gives every head the same. */
static bool is_shared(Context *ctx, const Node *node)
{
    return node->op == OP_BROADCAST && ints_find(node_ints(node, ATTR_AXES), head_axis(ctx, node)) < 0;
}

/* Whether each head of the result comes from that head of the operands. */
static bool keeps_heads(const Attention *attention, const Node *node)
{
    if (!has_heads(attention, node) || node->in.count == 0)
        return false;
    if (node->op == OP_REDUCE)
        return ints_find(node_ints(node, ATTR_AXES), head_axis(attention->ctx, node->in.at[0])) < 0;
    return op_has(node->op, TRAIT_ELEMENTWISE) || node->op == OP_BROADCAST ||
           (node->op == OP_RESHAPE && has_heads(attention, node->in.at[0]));
}

static bool follows_scores(Attention *attention, const Node *node, int depth)
{
    Context *ctx = attention->ctx;
    if (*map_counter(ctx, &attention->follows, node) != 0)
        return *map_counter(ctx, &attention->follows, node) > 0;
    bool follows = node->op == OP_DOT && !attention->scores && node->type == attention->result->in.at[0]->type &&
                   rank_of(node->in.at[1]) == rank_of(node);
    if (follows)
        attention->scores = node;
    for (int i = 0; i < node->in.count && depth < MAX_DEPTH && keeps_heads(attention, node) && !is_shared(ctx, node);
         i++) {
        if (has_heads(attention, node->in.at[i]) && follows_scores(attention, node->in.at[i], depth + 1)) {
            follows = true;
            ++*map_counter(ctx, &attention->inner_uses, node->in.at[i]);
        }
    }
    if (follows)
        PUSH(ctx, attention->members, node);
    attention->has_rows |= follows && node->op == OP_REDUCE;
    *map_counter(ctx, &attention->follows, node) = follows ? 1 : -1;
    return follows;
}

/* Anything else that read the scores would have them computed twice. */
static bool is_private(Attention *attention, Map *uses)
{
    Context *ctx = attention->ctx;
    ++*map_counter(ctx, &attention->inner_uses, attention->result->in.at[0]);
    Nodes order = AS_NODES(attention->members);
    for (int i = 0; i < order.count; i++)
        if (*map_counter(ctx, &attention->inner_uses, order.at[i]) != *map_counter(ctx, uses, order.at[i]))
            return false;
    return true;
}

static Nodes shape_of_head(const Attention *attention, const Node *node)
{
    return nodes_replace(attention->ctx, shape_of(node), head_axis(attention->ctx, node),
                         make_index(attention->ctx, 1));
}

/* The map steps along a first axis, which needs no copy. */
static Nodes shape_by_head(Context *ctx, const Node *node)
{
    return nodes_from(shape_of(node), head_axis(ctx, node));
}

static const Node *new_parameter(Attention *attention, const Node *node, const char *name)
{
    Context *ctx = attention->ctx;
    const Type *type = tensor_type(ctx, dtype_of(node), nodes_from(shape_by_head(ctx, node), 1));
    PUSH(ctx, attention->operands, node);
    PUSH(ctx, attention->parameters, make_var(ctx, name, type));
    return graph_reshape(ctx, LAST(attention->parameters), shape_of_head(attention, node));
}

static const Node *one_head(Attention *attention, const Node *node, int depth);

static const Node *remake_for_head(Attention *attention, const Node *node, int depth)
{
    Context *ctx = attention->ctx;
    if (node == attention->scores) {
        const Node *queries = new_parameter(attention, node->in.at[0], "queries");
        return node_with(ctx, node, NODES(queries, new_parameter(attention, node->in.at[1], "keys")));
    }
    if (depth >= MAX_DEPTH || !keeps_heads(attention, node))
        return new_parameter(attention, node, "term");
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = node->in.at[i];
        const Node *part =
            is_shared(ctx, node) ? rewrite(attention->outer, operand) : one_head(attention, operand, depth + 1);
        PUSH(ctx, operands, part);
    }
    ctx->origin = node->origin;
    if (node->op == OP_BROADCAST)
        return graph_broadcast(ctx, operands.at[0], shape_of_head(attention, node), node_ints(node, ATTR_AXES));
    return node->op == OP_RESHAPE ? graph_reshape(ctx, operands.at[0], shape_of_head(attention, node))
                                  : node_with(ctx, node, AS_NODES(operands));
}

static const Node *one_head(Attention *attention, const Node *node, int depth)
{
    if (!map_get(&attention->heads, node)) {
        const Node *head = remake_for_head(attention, node, depth);
        map_put(attention->ctx, &attention->heads, node, head);
    }
    return map_get(&attention->heads, node);
}

static const Node *map_over_heads(Attention *attention)
{
    Context *ctx = attention->ctx;
    const Node *result = attention->result;
    Trace trace = open_trace(ctx);
    const Node *shares = one_head(attention, result->in.at[0], 0);
    const Node *head = node_with(ctx, result, NODES(shares, new_parameter(attention, result->in.at[1], "values")));
    ctx->origin = result->origin;
    head = graph_reshape(ctx, head, nodes_from(shape_by_head(ctx, result), 1));
    const Node *body = close_trace(ctx, &trace, "attention_head", AS_NODES(attention->parameters), NODES(head));
    NodeVector operands = {0};
    for (int i = 0; i < attention->operands.count; i++) {
        const Node *whole = attention->operands.at[i];
        PUSH(ctx, operands, graph_reshape(ctx, rewrite(attention->outer, whole), shape_by_head(ctx, whole)));
    }
    const Node *heads = graph_map(
        ctx, (Mapping){attention->head_count, body, AS_NODES(operands), ints_repeat(ctx, 0, operands.count), INTS(0)});
    return graph_reshape(ctx, heads, shape_of(result));
}

typedef struct Fuser {
    Map uses;
    int64_t least_bytes; /* of the scores */
} Fuser;

static const Node *fuse_if_attention(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Fuser *fuser = rewriter->state;
    if (node->op != OP_DOT || rank_of(node) < 3 || rank_of(node->in.at[1]) != rank_of(node))
        return NULL;
    Ints batch = shape_long_axes(ctx, (Nodes){shape_of(node).at, rank_of(node) - 2});
    const Node *shares = node->in.at[0];
    if (batch.count == 0 || typical_elements(ctx, shape_of(shares)) * element_bytes(shares) < fuser->least_bytes)
        return NULL;
    Attention attention = {ctx, node, shape_of(node).at[batch.at[0]], .outer = rewriter};
    bool suits = follows_scores(&attention, shares, 0) && attention.has_rows && is_private(&attention, &fuser->uses);
    return suits ? map_over_heads(&attention) : NULL;
}

static const Function *fuse_attention(Context *ctx, const Options *options, const Function *graph)
{
    const Target *target = kernel_target(options);
    if (target->device || target->is_microcontroller)
        return graph;
    Fuser fuser = {count_uses(ctx, graph), target->l2_bytes};
    return rewrite_graph(&(Rewriter){ctx, &fuser, .before = fuse_if_attention}, graph);
}

const Pass fuse_attention_pass = {"FuseAttention", "compute large attention one head at a time", FORM_GRAPH,
                                  .on_function = fuse_attention};
