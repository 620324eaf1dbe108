/* Computes what is known now. Shape arithmetic, batch normalisation and weight packing are all folded here. */
#include "eval/eval.h"
#include "ir/closure.h"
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

static const Function *fold_tensors(Context *ctx, const Function *graph)
{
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

typedef struct CallFolder {
    const Module *module;
    Known known;
    Map folded; /* by tuple: the constants for its parts */
} CallFolder;

static bool are_known(Known *known, Nodes operands)
{
    for (int i = 0; i < operands.count; i++) {
        const Node *operand = operands.at[i];
        bool is_closure = operand->op == OP_LAMBDA || operand->op == OP_MAKE_CLOSURE;
        if (is_closure ? !are_known(known, operand->in) : !is_known(known, operand))
            return false;
    }
    return true;
}

static bool may_be_folded(Context *ctx, CallFolder *folder, const Node *node)
{
    bool calls_graph = node->op == OP_CALL ? module_find(folder->module, node->text)->form == FORM_GRAPH
                                           : op_has(node->op, TRAIT_CALLS);
    if (!calls_graph || is_impure_call(folder->module, node) || !are_known(&folder->known, node->in))
        return false;
    Nodes results = results_of(ctx, node);
    for (int i = 0; i < results.count; i++)
        if (!is_tensor(results.at[i]))
            return false;
    return true;
}

/* Whether a loop ends cannot be told beforehand, so it is tried. */
static const Node *fold_call(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    CallFolder *folder = rewriter->state;
    const Node *const *parts = node->op == OP_GET ? map_get(&folder->folded, node->in.at[0]) : NULL;
    if (parts)
        return parts[node_int(node, ATTR_INDEX)];
    if (!may_be_folded(ctx, folder, node))
        return node;
    Nodes results = results_of(ctx, node);
    TensorVector values = {0};
    const Function *graph = graph_function(ctx, "", NO_NODES, results, NEW_ARRAY(ctx, const char *, results.count));
    if (!try_function(ctx, folder->module, graph, &values))
        return node;
    NodeVector constants = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(ctx, constants, graph_constant(ctx, values.at[i], NULL));
    map_put(ctx, &folder->folded, node, constants.at);
    return constants.count == 1 ? constants.at[0] : node;
}

static const Module *fold_constants(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Module *folded = NEW(ctx, Module);
    folded->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        Rewriter calls = {ctx, &(CallFolder){module, {ctx}}, .after = fold_call};
        PUSH(ctx, folded->functions,
             function->form == FORM_GRAPH ? fold_tensors(ctx, rewrite_graph(&calls, function)) : function);
    }
    return folded;
}

const Pass fold_constants_pass = {"FoldConstant", "compute what does not depend on the inputs",
                                  .on_module = fold_constants};
