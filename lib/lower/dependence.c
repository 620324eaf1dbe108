#include "lower/dependence.h"

#include <inttypes.h>

#include "ir/arith.h"
#include "ir/region.h"
#include "ir/rewrite.h"

/* They do if, on some axis, each iteration moves on by at least the width of all that it accesses. */
bool iterations_keep_apart(Context *ctx, Loop loop, const Node *buffer)
{
    const Span *spans = accessed_spans(ctx, loop.body, buffer);
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        int64_t stride = 0;
        if (spans[axis].is_unknown || !spans[axis].low || !index_stride(ctx, spans[axis].low, loop.var, &stride))
            continue;
        const Node *reach = index_op(ctx, OP_SUB, spans[axis].high, spans[axis].low);
        if (is_literal(reach) && reach->value.integer < imaxabs(stride))
            return true;
    }
    return false;
}

/* `views` are in the order of their declarations. */
static const Node *storage_of(Nodes views, const Node *buffer)
{
    for (int i = views.count - 1; i >= 0; i--)
        if (views.at[i]->in.at[0] == buffer)
            buffer = views.at[i]->in.at[1];
    return buffer;
}

bool uses_alias(Context *ctx, const Function *kernel, Loop loop, const Node *buffer)
{
    Nodes parts = subnodes(ctx, kernel->body);
    Nodes views = NO_NODES;
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_VIEW || parts.at[i]->op == OP_MATCH)
            views = nodes_join(ctx, views, NODES(parts.at[i]));
    Nodes variables = find_nodes(ctx, loop.body, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (variables.at[i] != buffer && storage_of(views, variables.at[i]) == storage_of(views, buffer))
            return true;
    return false;
}
