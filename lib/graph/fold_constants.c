/* Computes what is known now. Shape arithmetic, batch normalisation and weight packing are all folded here. */
#include "eval/eval.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

/* A folded constant goes by the name of the first weights that it was made from. */
static const char *source_name(Context *ctx, const Node *node)
{
    Nodes sources = graph_order(ctx, NODES(node));
    for (int i = 0; i < sources.count; i++)
        if (sources.at[i]->op == OP_CONSTANT && sources.at[i]->name)
            return sources.at[i]->name;
    return node->name;
}

/* Plans the replacement of a tensor that the running program needs. Broadcasts and iotas are cheaper to compute. */
static void fold_if_known(Rewriter *rewriter, Known *known, const Node *node)
{
    Context *ctx = rewriter->ctx;
    while (node->op == OP_BROADCAST)
        node = node->in.at[0];
    if (!is_tensor(node) || node->in.count == 0 || map_get(&rewriter->done, node) || !is_known(known, node))
        return;
    ctx->origin = node->origin;
    map_put(ctx, &rewriter->done, node, graph_constant(ctx, known_value(known, node), source_name(ctx, node)));
}

static const Function *fold_constants(Context *ctx, const Options *options, const Function *graph)
{
    (void)options;
    Known known = {ctx};
    Rewriter rewriter = {ctx};
    Nodes order = graph_nodes(ctx, graph);
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count && !is_known(&known, order.at[i]); j++)
            fold_if_known(&rewriter, &known, order.at[i]->in.at[j]);
    for (int i = 0; i < graph->results.count; i++)
        fold_if_known(&rewriter, &known, graph->results.at[i]);
    return rewrite_graph(&rewriter, graph);
}

const Pass fold_constants_pass = {"FoldConstant", "compute what does not depend on the inputs", FORM_GRAPH,
                                  .on_function = fold_constants};
