/* Passes walk all the time, so every walk uses the same tables. None begins while another is under way. */
#include "ir/walk.h"

#include <string.h>

typedef struct Pending {
    const Node *node;
    int next_operand;
} Pending;

typedef struct Walker {
    Context *ctx;
    uint64_t number;      /* of this walk */
    uint64_t *last_walks; /* by node id: the walk that last met it */
    size_t capacity;      /* of those */
    VECTOR(Pending) stack;
    NodeVector found;
    Nodes roots, order; /* in one block: those of the last graph, since most passes leave it as it is */
} Walker;

static Walker *start_walk(Context *ctx)
{
    if (!ctx->walker)
        ctx->walker = arena_copy(ctx, &(Walker){ctx}, 1, sizeof(Walker));
    Walker *walker = ctx->walker;
    if (walker->capacity < (size_t)ctx->node_count) {
        uint64_t *larger = block_alloc(ctx, 2 * (size_t)ctx->node_count * sizeof *larger);
        if (walker->last_walks)
            block_free(ctx, walker->last_walks);
        walker->last_walks = larger;
        walker->capacity = 2 * (size_t)ctx->node_count;
    }
    walker->number++;
    walker->stack.count = walker->found.count = 0;
    return walker;
}

static bool meets_first(Walker *walker, const Node *node)
{
    bool is_first = walker->last_walks[node->id] != walker->number;
    walker->last_walks[node->id] = walker->number;
    return is_first;
}

static Nodes in_scratch(Context *ctx, Nodes list)
{
    if (list.count == 0)
        return NO_NODES;
    const Node **copy = scratch_alloc(ctx, (size_t)list.count, sizeof(const Node *));
    memcpy(copy, list.at, (size_t)list.count * sizeof(const Node *));
    return (Nodes){copy, list.count};
}

Nodes graph_order(Context *ctx, Nodes roots)
{
    Walker *walker = start_walk(ctx);
    if (nodes_equal(roots, walker->roots))
        return in_scratch(ctx, walker->order);
    Nodes order = graph_order_since(ctx, roots, 0);
    const Node **remembered = block_alloc(ctx, ((size_t)roots.count + (size_t)order.count) * sizeof(const Node *));
    for (int i = 0; i < roots.count + order.count; i++)
        remembered[i] = i < roots.count ? roots.at[i] : order.at[i - roots.count];
    if (walker->roots.at)
        block_free(ctx, (void *)walker->roots.at);
    walker->roots = (Nodes){remembered, roots.count};
    walker->order = (Nodes){remembered + roots.count, order.count};
    return order;
}

Nodes graph_order_since(Context *ctx, Nodes roots, int first_id)
{
    Walker *walker = start_walk(ctx);
    const Node above_roots = {.in = roots};
    PUSH(ctx, walker->stack, (Pending){&above_roots, 0});
    while (walker->stack.count > 0) {
        Pending *top = &LAST(walker->stack);
        if (top->next_operand == top->node->in.count) {
            if (--walker->stack.count > 0)
                PUSH(ctx, walker->found, top->node);
            continue;
        }
        const Node *operand = top->node->in.at[top->next_operand++];
        if (is_graph_value(operand) && operand->id >= first_id && meets_first(walker, operand))
            PUSH(ctx, walker->stack, (Pending){operand, 0});
    }
    return in_scratch(ctx, AS_NODES(walker->found));
}

static void collect(Walker *walker, const Node *node)
{
    if (!meets_first(walker, node))
        return;
    PUSH(walker->ctx, walker->found, node);
    for (int i = 0; i < node->in.count && !is_graph_value(node); i++)
        collect(walker, node->in.at[i]);
    Nodes declared_sizes = is_declaration(node) ? shape_of(node->in.at[0]) : NO_NODES;
    for (int axis = 0; axis < declared_sizes.count; axis++)
        collect(walker, declared_sizes.at[axis]);
}

/* Valid until the next walk. */
static Nodes walk_inside(Context *ctx, const Node *node)
{
    Walker *walker = start_walk(ctx);
    collect(walker, node);
    return AS_NODES(walker->found);
}

Nodes subnodes(Context *ctx, const Node *node)
{
    return in_scratch(ctx, walk_inside(ctx, node));
}

Nodes nodes_having_op(Context *ctx, Nodes list, Op op)
{
    NodeVector found = {0};
    for (int i = 0; i < list.count; i++)
        if (list.at[i]->op == op)
            PUSH(ctx, found, list.at[i]);
    return AS_NODES(found);
}

Nodes find_nodes(Context *ctx, const Node *node, Op op)
{
    return nodes_having_op(ctx, walk_inside(ctx, node), op);
}

Nodes find_accesses(Context *ctx, const Node *node, const Node *buffer)
{
    Nodes all = walk_inside(ctx, node);
    NodeVector found = {0};
    for (int i = 0; i < all.count; i++)
        if (is_access(all.at[i]) && access_buffer(all.at[i]) == buffer)
            PUSH(ctx, found, all.at[i]);
    return AS_NODES(found);
}

bool contains(Context *ctx, const Node *node, const Node *part)
{
    /* Shallow trees are the common case, and are cheaper to walk than to remember. */
    enum { SHALLOW = 6 };
    if (node->depth > SHALLOW)
        return nodes_find(walk_inside(ctx, node), part) >= 0;
    for (int i = 0; i < node->in.count && node->depth > 0; i++)
        if (contains(ctx, node->in.at[i], part))
            return true;
    return node == part;
}

bool contains_any(Context *ctx, const Node *node, Nodes parts)
{
    for (int i = 0; i < parts.count; i++)
        if (contains(ctx, node, parts.at[i]))
            return true;
    return false;
}

bool reads_memory(Context *ctx, const Node *node)
{
    return find_nodes(ctx, node, OP_LOAD).count > 0;
}

LoopVector loops_in(Context *ctx, const Node *statement)
{
    Nodes found = find_nodes(ctx, statement, OP_FOR);
    LoopVector loops = {0};
    for (int i = 0; i < found.count; i++)
        PUSH(ctx, loops, loop_parts(found.at[i]));
    return loops;
}

bool has_loop_of_kind(Context *ctx, const Node *statement, LoopKind kind)
{
    Nodes loops = find_nodes(ctx, statement, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        if (loop_parts(loops.at[i]).kind == kind)
            return true;
    return false;
}
