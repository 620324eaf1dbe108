/* Verifying a graph, and the lambdas in it. */
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/infer.h"
#include "ir/verifier.h"

/* A function's type cannot say that one of its parameters is the size of another. */
static void check_closure_sizes(Verifier *v, const Node *node, const Function *function)
{
    Nodes own = own_inputs((Closure){function, node->in});
    Nodes parameters = function_parameters(v->ctx, function);
    for (int i = 0; i < own.count; i++)
        for (int k = 0; k < parameters.count && !is_graph_value(own.at[i]); k++)
            if (is_graph_value(parameters.at[k]) &&
                nodes_find(scalar_variables(v->ctx, NODES(parameters.at[k])), own.at[i]) >= 0)
                verifier_refuse(
                    v, "a function whose parameter %s is a size of %s cannot be a value; have it capture the size",
                    verifier_name(own.at[i]), verifier_name(parameters.at[k]));
}

static void check_named_closure(Verifier *v, const Node *node)
{
    Context *ctx = v->ctx;
    const Function *function = verifier_callee(v, node);
    const Type *type = type_for_arguments(ctx, make_closure(ctx, function, node->in), node->type->parts);
    if (!type_equal(ctx, type, node->type))
        verifier_refuse(v, "this closure of %s is %s, not %s", function->name, type_text(ctx, type),
                        type_text(ctx, node->type));
    check_closure_sizes(v, node, function);
}

static void check_lambda(Verifier *v, const Node *node)
{
    const Function *function = node->function;
    check_closure_sizes(v, node, function);
    if (function->self &&
        !type_equal(v->ctx, function->self->type,
                    closure_type(v->ctx, function, nodes_from(function->inputs, node->type->parameter_count))))
        verifier_refuse(v, "a local function that is %s calls itself as %s", type_text(v->ctx, node->type),
                        type_text(v->ctx, function->self->type));
    int *chain = map_counter(v->ctx, v->lambdas, function);
    if (v->lambdas_around + (*chain > 0 ? *chain : 1) > MAX_INLINING_DEPTH)
        fail(v->ctx, TENON_UNSUPPORTED, "local functions use each other more than %d deep; use a loop",
             MAX_INLINING_DEPTH);
    if (*chain == 0) {
        Verifier inner = {v->ctx, v->status, v->module, v->callees, v->lambdas, function, .name = v->name};
        inner.lambdas_around = v->lambdas_around + 1;
        verify_function(&inner);
        *chain = inner.lambdas_within + 1;
    }
    if (*chain > v->lambdas_within)
        v->lambdas_within = *chain;
}

/* The list of effects is the graph's impure calls, in an order in which each comes after what it uses. */
static void check_effects(Verifier *v, Nodes order)
{
    Nodes effects = v->function->effects;
    int count = 0;
    for (int i = 0; i < order.count; i++) {
        if (!is_impure_call(v->module, order.at[i]))
            continue;
        point_at_origin(v->ctx, order.at[i]->origin);
        if (!v->function->is_impure)
            verifier_refuse(v, "a pure function makes an impure call");
        if (count == effects.count || effects.at[count++] != order.at[i])
            verifier_refuse(v, "an impure call is not in its place among the effects");
    }
    if (count < effects.count)
        verifier_refuse(v, "%s is among the effects, but is no further impure call", verifier_name(effects.at[count]));
}

static void check_tensor(Verifier *v, const Node *node)
{
    point_at_origin(v->ctx, node->origin);
    if (!op_has(node->op, TRAIT_LEAF | TRAIT_ELEMENTWISE | TRAIT_GRAPH | TRAIT_FUNCTIONAL))
        verifier_refuse_op(v, node);
    if (node->op == OP_VAR && !map_get(&v->bindings, node))
        verifier_refuse(v, "%s is not an input", verifier_name(node));
    verify_type(v, node);
    for (int i = 0; i < node->in.count; i++)
        if (!is_graph_value(node->in.at[i]))
            verify_expression(v, node->in.at[i]);
    if (node->op == OP_CALL)
        verify_call(v, node);
    if (node->op == OP_MAKE_CLOSURE)
        check_named_closure(v, node);
    if (node->op == OP_LAMBDA)
        check_lambda(v, node);
}

void verify_graph(Verifier *v)
{
    Context *ctx = v->ctx;
    Nodes outputs = v->function->outputs, results = v->function->results;
    if (results.count != outputs.count)
        verifier_refuse(v, "the number of results is %d, but that of outputs is %d", results.count, outputs.count);
    for (int i = 0; i < results.count; i++)
        if (!type_equal(ctx, outputs.at[i]->type, results.at[i]->type))
            verifier_refuse(v, "the output %s is %s, but its result is %s", verifier_name(outputs.at[i]),
                            type_text(ctx, outputs.at[i]->type), type_text(ctx, results.at[i]->type));
    if (v->function->self)
        verifier_bind(v, v->function->self);
    Nodes order = graph_nodes(ctx, v->function);
    for (int i = 0; i < order.count; i++)
        check_tensor(v, order.at[i]);
    check_effects(v, order);
    for (int i = 0; i < outputs.count; i++)
        verifier_bind(v, outputs.at[i]);
}
