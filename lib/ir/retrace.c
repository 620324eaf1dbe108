#include "ir/retrace.h"

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/rewrite.h"

typedef struct Retracer {
    CallSizes sizes;
    Map *closed; /* by function: the copy of each lambda that captures nothing, so that it stays shared */
} Retracer;

static const Type *settled_type(Context *ctx, const CallSizes *sizes, const Type *type)
{
    return substitute_sizes(ctx, type, AS_NODES(sizes->vars), AS_NODES(sizes->values));
}

static Function *copy_graph(Context *ctx, Retracer *retracer, const Function *graph, Nodes from, Nodes to);

static const Node *copy_lambda(Context *ctx, Map *closed, const Node *lambda, Nodes captured)
{
    const Function *function = lambda->function;
    Nodes own = own_inputs((Closure){function, captured});
    Function tail = {.inputs = nodes_from(function->inputs, own.count)};
    Retracer retracer = {call_sizes(ctx, &tail, captured), closed};
    Trace trace = open_trace(ctx);
    Nodes open = implicit_sizes(ctx, function);
    for (int i = 0; i < open.count; i++) {
        if (nodes_find(AS_NODES(retracer.sizes.vars), open.at[i]) >= 0)
            continue;
        PUSH(ctx, retracer.sizes.vars, open.at[i]);
        PUSH(ctx, retracer.sizes.values, make_index_var(ctx, open.at[i]->name));
    }
    NodeVector parameters = {0};
    for (int i = 0; i < own.count; i++)
        PUSH(ctx, parameters, make_var(ctx, own.at[i]->name, settled_type(ctx, &retracer.sizes, own.at[i]->type)));
    Nodes from = function->inputs, to = nodes_join(ctx, AS_NODES(parameters), captured);
    if (function->self) {
        trace.self = make_var(ctx, function->self->name, settled_type(ctx, &retracer.sizes, function->self->type));
        from = nodes_join(ctx, from, NODES(function->self));
        to = nodes_join(ctx, to, NODES(trace.self));
    }
    const Function *copy = copy_graph(ctx, &retracer, function, from, to);
    for (int i = 0; i < copy->effects.count; i++)
        PUSH(ctx, trace.effects, copy->effects.at[i]);
    const Node *traced = close_trace(ctx, &trace, function->name, AS_NODES(parameters), copy->results);
    return node_name(lambda_like(ctx, traced, function), lambda->name ? lambda->name : function->name);
}

static const Node *copy_operation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Retracer *retracer = rewriter->state;
    if (!is_graph_value(node))
        return NULL;
    if (op_has(node->op, TRAIT_LEAF))
        return node;
    Node draft = *node;
    draft.in = rewrite_all(rewriter, node->in);
    draft.type = settled_type(ctx, &retracer->sizes, node->type);
    if (node->op != OP_LAMBDA)
        return node_make(ctx, draft);
    if (node->in.count > 0)
        return copy_lambda(ctx, retracer->closed, node, draft.in);
    if (!map_get(retracer->closed, node->function)) {
        const Node *copy = copy_lambda(ctx, retracer->closed, node, NO_NODES);
        map_put(ctx, retracer->closed, node->function, copy);
    }
    return map_get(retracer->closed, node->function);
}

static Function *copy_graph(Context *ctx, Retracer *retracer, const Function *graph, Nodes from, Nodes to)
{
    Rewriter rewriter = {ctx, retracer, copy_operation};
    for (int i = 0; i < retracer->sizes.vars.count; i++)
        map_put(ctx, &rewriter.done, retracer->sizes.vars.at[i], retracer->sizes.values.at[i]);
    for (int i = 0; i < from.count; i++)
        map_put(ctx, &rewriter.done, from.at[i], to.at[i]);
    return function_copy(ctx, rewrite_graph(&rewriter, graph));
}

Function *retrace_graph(Context *ctx, const Function *graph, Nodes from, Nodes to)
{
    Retracer retracer = {.closed = &(Map){0}};
    for (int i = 0; i < from.count; i++) {
        if (is_graph_value(from.at[i]))
            continue;
        PUSH(ctx, retracer.sizes.vars, from.at[i]);
        PUSH(ctx, retracer.sizes.values, to.at[i]);
    }
    return copy_graph(ctx, &retracer, graph, from, to);
}

const Function *with_traced_lambdas(Context *ctx, const Function *function)
{
    Nodes order = function->form == FORM_GRAPH ? graph_nodes(ctx, function) : NO_NODES;
    for (int i = 0; i < order.count; i++)
        if (order.at[i]->op == OP_LAMBDA)
            return retrace_graph(ctx, function, NO_NODES, NO_NODES);
    return function;
}
