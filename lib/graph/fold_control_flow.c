/*
 * Computes the branches, loops and recursions whose operands are all known. One that has effects, or that
 * try_function gives up, is left for the running program.
 */
#include "eval/eval.h"
#include "ir/call_graph.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "transform/named_constants.h"

typedef struct Folder {
    const Module *module;
    Known known;
    Map results; /* of each folded operation that gave a tuple */
    Map bodies;  /* so that lambdas that share a function go on sharing one */
    bool has_folded;
} Folder;

static bool has_known_operands(Folder *folder, const Node *node)
{
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = node->in.at[i];
        bool is_closure = operand->op == OP_LAMBDA || operand->op == OP_MAKE_CLOSURE;
        if (!(is_closure ? has_known_operands(folder, operand) : is_known(&folder->known, operand)))
            return false;
    }
    return true;
}

static bool may_fold(Folder *folder, const Node *node)
{
    const Function *callee = node->op == OP_CALL ? module_find(folder->module, node->text) : NULL;
    bool is_control = node->op == OP_SWITCH || node->op == OP_WHILE_LOOP || node->op == OP_SCAN || node->op == OP_MAP;
    bool is_call = node->op == OP_INVOKE_PURE_CLOSURE || (callee && callee->form == FORM_GRAPH);
    return (is_control || is_call) && !is_impure_call(folder->module, node) && has_known_operands(folder, node);
}

static bool reads_weights(Context *ctx, const Module *module, const Function *graph)
{
    Map reached = reached_through_calls(ctx, module, graph);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *callee = module->functions.at[i];
        if (map_get_name(&reached, callee->name) && constants_in(ctx, callee).count > 0)
            return true;
    }
    return constants_in(ctx, graph).count > 0;
}

/* The operation's results as constants, or as literals where no weights went in; none if it cannot be computed. */
static Nodes computed_results(Context *ctx, const Module *module, const Node *node)
{
    Nodes results = results_of(ctx, node);
    const char **names = NEW_ARRAY(ctx, const char *, results.count);
    for (int i = 0; i < results.count; i++)
        if (!is_tensor(results.at[i]) || !shape_is_fixed(shape_of(results.at[i])))
            return NO_NODES;
    const Function *graph = graph_function(ctx, "known", NO_NODES, results, names);
    TensorVector outputs = {0};
    if (!try_function(ctx, module, graph, &outputs))
        return NO_NODES;
    bool is_trained = reads_weights(ctx, module, graph);
    NodeVector values = {0};
    for (int i = 0; i < results.count; i++) {
        const Tensor *value = outputs.at[i];
        PUSH(ctx, values,
             is_trained || value->count != 1
                 ? graph_constant(ctx, value, NULL)
                 : graph_fill(ctx, make_literal(ctx, value->dtype, tensor_get(value, 0)), shape_of(results.at[i])));
    }
    return AS_NODES(values);
}

static const Function *fold_graph(Context *ctx, Folder *folder, const Function *graph);

static const Node *take_result(Rewriter *rewriter, const Node *node)
{
    const Folder *folder = rewriter->state;
    const Nodes *results = node->op == OP_GET ? map_get(&folder->results, node->in.at[0]) : NULL;
    return results ? results->at[node_int(node, ATTR_INDEX)] : NULL;
}

static const Node *fold_operation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Folder *folder = rewriter->state;
    if (node->op == OP_LAMBDA) {
        const Function *body = fold_graph(ctx, folder, node->function);
        return body == node->function ? node : make_lambda(ctx, body, node->in);
    }
    Nodes results = may_fold(folder, node) ? computed_results(ctx, folder->module, node) : NO_NODES;
    folder->has_folded |= results.count > 0;
    if (results.count > 1)
        map_put(ctx, &folder->results, rewriter->original, arena_copy(ctx, &results, 1, sizeof results));
    return results.count == 1 ? results.at[0] : node;
}

static const Function *fold_graph(Context *ctx, Folder *folder, const Function *graph)
{
    if (!map_get(&folder->bodies, graph)) {
        const Function *folded = rewrite_graph(&(Rewriter){ctx, folder, take_result, fold_operation}, graph);
        map_put(ctx, &folder->bodies, graph, folder->has_folded ? folded : graph);
    }
    return map_get(&folder->bodies, graph);
}

/* A result may be the index of a branch, or be captured by a loop; InlineCalls takes it in, and more may be known. */
static const Module *fold_control_flow(Context *ctx, const Options *options, const Module *module)
{
    for (;;) {
        Folder folder = {module, {ctx}};
        Module *folded = NEW(ctx, Module);
        folded->entry = module->entry;
        for (int i = 0; i < module->functions.count; i++) {
            const Function *function = module->functions.at[i];
            PUSH(ctx, folded->functions, function->form == FORM_GRAPH ? fold_graph(ctx, &folder, function) : function);
        }
        if (!folder.has_folded)
            return module;
        module = inline_calls_pass.on_module(ctx, options, folded);
    }
}

const Pass fold_control_flow_pass = {"FoldControlFlow", "compute the branches, loops and recursions that are known",
                                     .on_module = fold_control_flow};
