/* Removes what only guides derivatives, once they have been taken. */
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

static const Function *without_hints(Context *ctx, Map *finished, const Function *graph);

static const Node *drop_hint(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    switch (node->op) {
    case OP_STOP_GRADIENT:
    case OP_CHECKPOINT_NAME:
        return node->in.at[0];
    case OP_REMAT:
        return graph_invoke(ctx, node->in.at[0], nodes_from(node->in, 1));
    case OP_CUSTOM_JVP:
        return graph_invoke(ctx, node->in.at[0], nodes_from(node->in, 2));
    case OP_CUSTOM_VJP:
        return graph_invoke(ctx, node->in.at[0], nodes_from(node->in, 3));
    case OP_LAMBDA: {
        const Function *function = without_hints(ctx, rewriter->state, node->function);
        return function == node->function ? node : make_lambda(ctx, function, node->in);
    }
    default:
        return node;
    }
}

/* An impure rule made its wrapper an effect, which the call of a pure function is not. */
static Nodes remaining_effects(Context *ctx, Nodes effects)
{
    NodeVector remaining = {0};
    for (int i = 0; i < effects.count; i++)
        if (effects.at[i]->op != OP_INVOKE_PURE_CLOSURE)
            PUSH(ctx, remaining, effects.at[i]);
    return AS_NODES(remaining);
}

/* Lambdas that share a function go on sharing one. */
static const Function *without_hints(Context *ctx, Map *finished, const Function *graph)
{
    if (map_get(finished, graph))
        return map_get(finished, graph);
    Function *changed = function_copy(ctx, rewrite_graph(&(Rewriter){ctx, finished, .after = drop_hint}, graph));
    bool is_same = nodes_equal(changed->effects, graph->effects) && nodes_equal(changed->results, graph->results);
    changed->effects = remaining_effects(ctx, changed->effects);
    map_put(ctx, finished, graph, is_same ? graph : changed);
    return is_same ? graph : changed;
}

static const Function *drop_hints(Context *ctx, const Options *options, const Function *graph)
{
    (void)options;
    return without_hints(ctx, &(Map){0}, graph);
}

const Pass drop_hints_pass = {"DropDerivativeHints",
                              "make remat and custom rules plain calls, and drop stop_gradient and checkpoint_name",
                              FORM_GRAPH, .on_function = drop_hints};
