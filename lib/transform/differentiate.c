/* Replaces jvp and vjp. Reverse mode is forward mode, then the split into known and unknown, then transposition. */
#include "transform/differentiate.h"

#include "ir/build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/text.h"
#include "transform/forward.h"
#include "transform/rules.h"
#include "transform/transpose.h"

/* A lambda from the chosen arguments and a tangent for each, to the results and a tangent for each. */
static const Node *forward_lambda(const Program *program, const Node *function, Nodes arguments, Ints chosen)
{
    Context *ctx = program->ctx;
    Trace trace = open_trace(ctx);
    Walk walk = {program, WALK_TO_DIFFERENTIATE, .effects = &trace.effects};
    Nodes primals = renew_variables(ctx, nodes_pick(ctx, arguments, chosen));
    NodeVector tangents = {0};
    for (int i = 0; i < chosen.count; i++) {
        PUSH(ctx, tangents, make_var(ctx, NULL, primals.at[i]->type));
        set_tangent(&walk, primals.at[i], LAST(tangents));
        arguments = nodes_replace(ctx, arguments, (int)chosen.at[i], primals.at[i]);
    }
    Nodes results = walk_call(&walk, function, arguments);
    NodeVector result_tangents = {0};
    for (int i = 0; i < results.count; i++)
        PUSH(ctx, result_tangents, or_zero(ctx, tangent_of(&walk, results.at[i]), results.at[i]->type));
    return close_trace(ctx, &trace, NULL, nodes_join(ctx, primals, AS_NODES(tangents)),
                       nodes_join(ctx, results, AS_NODES(result_tangents)));
}

/* The results, then a cotangent for each of `primals`. */
static Nodes pull_back(const Program *program, const Node *forward, Nodes primals, Nodes cotangents,
                       NodeVector *effects)
{
    Context *ctx = program->ctx;
    const Function *both = forward->function;
    bool *is_tangent = NEW_ARRAY(ctx, bool, both->inputs.count);
    bool *is_result_tangent = NEW_ARRAY(ctx, bool, both->outputs.count);
    for (int i = 0; i < primals.count; i++)
        is_tangent[primals.count + i] = true;
    for (int i = 0; i < cotangents.count; i++)
        is_result_tangent[cotangents.count + i] = true;
    Split split = split_function(program, both, is_tangent, is_result_tangent, SPLIT_TO_LINEARIZE);
    for (int i = 0; i < cotangents.count; i++)
        if (split.is_output_unknown[i])
            fail(ctx, TENON_INVALID_INPUT,
                 "a custom_jvp rule computes a result from a tangent; only tangents may depend on those");

    Nodes known = instantiate(ctx, split.known, nodes_join(ctx, primals, forward->in), effects);
    Nodes tangents = renew_variables(ctx, primals);
    Nodes arguments = nodes_join(ctx, nodes_from(known, cotangents.count), tangents);
    for (int i = 0; i < forward->in.count; i++)
        if (!is_graph_value(forward->in.at[i]))
            arguments = nodes_join(ctx, arguments, NODES(forward->in.at[i]));
    return nodes_join(ctx, (Nodes){known.at, cotangents.count},
                      transpose_graph(program, split.unknown, arguments, tangents, cotangents));
}

Nodes expand_derivative(const Program *program, const Node *node, NodeVector *effects)
{
    Context *ctx = program->ctx;
    Nodes arguments = {node->in.at + 1, node->in.at[0]->type->parameter_count};
    Nodes seeds = nodes_from(node->in, 1 + arguments.count);
    Nodes primals = nodes_pick(ctx, arguments, node_ints(node, ATTR_WRT));
    const Node *forward = forward_lambda(program, node->in.at[0], arguments, node_ints(node, ATTR_WRT));
    if (node->op == OP_VJP)
        return pull_back(program, forward, primals, seeds, effects);
    return inline_closure(ctx, (Closure){forward->function, forward->in}, nodes_join(ctx, primals, seeds), effects);
}

static bool has_derivatives(Context *ctx, const Function *graph)
{
    Nodes order = graph->form == FORM_GRAPH ? graph_nodes(ctx, graph) : NO_NODES;
    for (int i = 0; i < order.count; i++)
        if (order.at[i]->op == OP_JVP || order.at[i]->op == OP_VJP ||
            (order.at[i]->function && has_derivatives(ctx, order.at[i]->function)))
            return true;
    return false;
}

static void warn_of_lost_rules(Context *ctx, const Options *options, const Module *module)
{
    const Property *lost = function_property(module_entry(module), PROPERTY_LOST_RULES);
    if (lost && lost->text && options->gradients.count > 0)
        ctx->warning = string_printf(ctx,
                                     "the model's text omits the custom derivative rules of: %s. Their bodies are "
                                     "differentiated instead; to keep the rules, trace jax.grad of the function",
                                     lost->text);
}

const Module *differentiate_module(Context *ctx, const Options *options, const Module *module)
{
    bool is_needed = false;
    for (int i = 0; i < module->functions.count && !is_needed; i++)
        is_needed = has_derivatives(ctx, module->functions.at[i]);
    if (!is_needed)
        return module;
    warn_of_lost_rules(ctx, options, module);

    /* Only the entry and the recursive functions are left to be called; all other graphs are inlined in them. */
    Program program = {ctx, options, module};
    Map reached = {0}, finished = {0};
    StringVector pending = {0};
    PUSH(ctx, pending, module->entry);
    map_put_name(ctx, &reached, module->entry, module);
    for (int i = 0; i < pending.count; i++) {
        const Function *function = module_find(module, pending.at[i]);
        if (function->form != FORM_GRAPH)
            continue;
        function = finish_graph(&program, function);
        map_put_name(ctx, &finished, function->name, function);
        StringVector callees = callee_names(ctx, function);
        for (int j = 0; j < callees.count; j++) {
            if (!map_get_name(&reached, callees.at[j]))
                PUSH(ctx, pending, callees.at[j]);
            map_put_name(ctx, &reached, callees.at[j], module);
        }
    }
    Module *result = NEW(ctx, Module);
    result->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        function = function->form == FORM_GRAPH ? map_get_name(&finished, function->name) : function;
        if (function)
            PUSH(ctx, result->functions, function);
    }
    return with_declarations_of(ctx, result, module);
}

const Pass differentiate_pass = {"Differentiate", "replace jvp and vjp by the operations that compute them",
                                 .on_module = differentiate_module};
