#include "graph/results.h"

#include "ir/closure.h"
#include "ir/rewrite.h"

static const Node *first_get(Rewriter *rewriter, const Node *node)
{
    if (node->op != OP_GET)
        return node;
    const Node *tuple = node->in.at[0];
    if (!map_get(rewriter->state, tuple))
        map_put(rewriter->ctx, rewriter->state, tuple,
                NEW_ARRAY(rewriter->ctx, const Node *, tuple->type->parts.count));
    const Node **part = (const Node **)map_get(rewriter->state, tuple) + node_int(node, ATTR_INDEX);
    *part = *part ? *part : node;
    return *part;
}

const Function *with_unique_gets(Context *ctx, const Function *graph)
{
    return rewrite_graph(&(Rewriter){ctx, &(Map){0}, .after = first_get}, graph);
}

Map results_of_calls(Context *ctx, const Function *graph)
{
    Map results = {0};
    Nodes order = graph_nodes(ctx, graph);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (node->op == OP_CALL) {
            Nodes parts = results_of(ctx, node);
            map_put(ctx, &results, node, arena_copy(ctx, &parts, 1, sizeof parts));
        }
        Nodes *parts = node->op == OP_GET ? map_get(&results, node->in.at[0]) : NULL;
        if (parts)
            *parts = nodes_replace(ctx, *parts, (int)node_int(node, ATTR_INDEX), node);
    }
    return results;
}

const Node *producer_of(const Node *tensor)
{
    tensor = without_reshapes(tensor);
    return tensor->op == OP_GET ? tensor->in.at[0] : tensor;
}
