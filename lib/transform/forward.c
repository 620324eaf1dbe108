#include "transform/forward.h"

#include "ir/build.h"
#include "ir/rewrite.h"
#include "support/text.h"
#include "transform/rules.h"
#include "transform/signature.h"

const Node *tangent_of(const Walk *walk, const Node *value)
{
    return map_get(&walk->tangents, value);
}

void set_tangent(Walk *walk, const Node *value, const Node *tangent)
{
    if (tangent && (!is_tensor(value) || dtype_is_float(dtype_of(value))))
        map_put(walk->program->ctx, &walk->tangents, value, tangent);
}

static bool any_varies(const Walk *walk, Nodes values)
{
    for (int i = 0; i < values.count; i++)
        if (tangent_of(walk, values.at[i]))
            return true;
    return false;
}

static Nodes tangents_or_zeros(Walk *walk, Nodes values)
{
    Context *ctx = walk->program->ctx;
    NodeVector tangents = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(ctx, tangents, or_zero(ctx, tangent_of(walk, values.at[i]), values.at[i]->type));
    return AS_NODES(tangents);
}

Nodes keep_operation(Walk *walk, const Node *operation)
{
    if (is_impure_call(walk->program->module, operation))
        PUSH(walk->program->ctx, *walk->effects, operation);
    return results_of(walk->program->ctx, operation);
}

const Node *as_kept_lambda(Context *ctx, const Node *lambda)
{
    Function *kept = function_copy(ctx, lambda->function);
    function_set_property(ctx, kept, (Property){PROPERTY_KEEPS_CALLS, .number = true});
    return make_lambda(ctx, kept, lambda->in);
}

bool keeps_calls(const Program *program, const Node *function)
{
    Closure closure;
    return known_closure(program->module, function, &closure) &&
           function_property(closure.function, PROPERTY_KEEPS_CALLS);
}

/* Whether running a graph may call the function of this name. Custom rules run only when it is differentiated. */
static bool may_call(const Program *program, const Function *graph, const char *name, Map *visited)
{
    Context *ctx = program->ctx;
    if (!graph || graph->form != FORM_GRAPH || ++*map_counter(ctx, visited, graph) > 1)
        return false;
    Nodes order = graph_nodes(ctx, graph);
    Map is_run = {0};
    for (int i = 0; i < graph->results.count; i++)
        map_put(ctx, &is_run, graph->results.at[i], graph);
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.at[i];
        if (node->type->kind == TYPE_FUNCTION && !map_get(&is_run, node))
            continue;
        bool has_rules = node->op == OP_CUSTOM_JVP || node->op == OP_CUSTOM_VJP;
        for (int j = 0; j < (has_rules ? 1 : node->in.count); j++)
            map_put(ctx, &is_run, node->in.at[j], node);
        bool is_named = node->op == OP_CALL || node->op == OP_MAKE_CLOSURE;
        if ((is_named && string_equal(node->text, name)) ||
            may_call(program, is_named ? module_find(program->module, node->text) : node->function, name, visited))
            return true;
    }
    return false;
}

bool can_inline(const Program *program, const Function *function)
{
    bool is_global = function->name && module_find(program->module, function->name) == function;
    return function->form == FORM_GRAPH && !function->self &&
           !(is_global && may_call(program, function, function->name, &(Map){0}));
}

static Nodes walk_operation(Walk *walk, const Node *node);

/* Walks what has been made since `made` was opened. Gives the copies of `results`. */
static Nodes walk_since(Walk *walk, const Trace *made, Nodes results)
{
    Context *ctx = walk->program->ctx;
    const Origin *origin = ctx->origin;
    Nodes order = graph_order_since(ctx, nodes_join(ctx, AS_NODES(made->effects), results), made->first_id);
    Rewriter copier = {ctx};
    Map tuples = {0}; /* by operation: the copies of its results */
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        ctx->origin = node->origin ? node->origin : origin;
        const Nodes *parts = node->op == OP_GET ? map_get(&tuples, node->in.at[0]) : NULL;
        Nodes copies = parts ? nodes_from(*parts, (int)node_int(node, ATTR_INDEX))
                             : walk_operation(walk, rewrite_operands(&copier, node));
        if (node->type->kind == TYPE_TUPLE)
            map_put(ctx, &tuples, node, arena_copy(ctx, &copies, 1, sizeof copies));
        else
            map_put(ctx, &copier.done, node, node_name(copies.at[0], node->name));
    }
    ctx->origin = origin;
    return rewrite_all(&copier, results);
}

static _Noreturn void fail_on_opaque_call(Context *ctx, const Function *callee)
{
    const char *name = callee && callee->name ? string_printf(ctx, "\"%s\"", callee->name) : "a function";
    if (callee && callee->form != FORM_GRAPH)
        fail(ctx, TENON_UNSUPPORTED,
             "%s is not a fn, so it has no derivative; give it one with custom_vjp or custom_jvp", name);
    fail(ctx, TENON_UNSUPPORTED,
         "cannot differentiate through %s, which %s; use scan, or give it a rule with custom_vjp", name,
         callee ? "is recursive" : "is not known until run time");
}

Nodes walk_call(Walk *walk, const Node *function, Nodes arguments)
{
    Context *ctx = walk->program->ctx;
    Closure closure;
    if (map_get(&walk->choices, function))
        return walk_chosen_call(walk, map_get(&walk->choices, function), arguments);
    if (!known_closure(walk->program->module, function, &closure) || !can_inline(walk->program, closure.function)) {
        if (tangent_of(walk, function) || any_varies(walk, arguments))
            fail_on_opaque_call(ctx, closure.function);
        return keep_operation(
            walk, function->op == OP_MAKE_CLOSURE
                      ? graph_call_function(ctx, closure.function, nodes_join(ctx, arguments, closure.captured))
                      : graph_invoke(ctx, function, arguments));
    }
    if (++walk->depth > MAX_DERIVATIVE_DEPTH)
        fail(ctx, TENON_UNSUPPORTED, "calls nest more than %d deep in a derivative", MAX_DERIVATIVE_DEPTH);
    Trace made = open_trace(ctx);
    Nodes results = inline_closure(ctx, closure, arguments, &made.effects);
    results = walk_since(walk, &made, results);
    walk->depth--;
    return results;
}

static Nodes walk_named_call(Walk *walk, const Node *call)
{
    Context *ctx = walk->program->ctx;
    const Function *callee = module_find(walk->program->module, call->text);
    if (!can_inline(walk->program, callee) && !any_varies(walk, call->in))
        return keep_operation(walk, call);
    const Node *function = make_closure(ctx, callee, NO_NODES);
    Nodes results = keeps_calls(walk->program, function)
                        ? walk_enclosed_call(walk, graph_invoke(ctx, function, call->in))
                        : walk_call(walk, function, call->in);
    if (!is_tensor(call) || type_equal(ctx, results.at[0]->type, call->type))
        return results;
    return walk_operation(walk, graph_reshape(ctx, results.at[0], shape_of(call)));
}

/* A rule is used as it is written: only derivatives further out look into it. */
static Nodes call_rule(Walk *walk, const Node *rule, Nodes arguments)
{
    return walk_call(&(Walk){walk->program, WALK_TO_EXPAND, .effects = walk->effects, .depth = walk->depth}, rule,
                     arguments);
}

/* A new operation for each result, since a rule may return an argument, which has a tangent of its own. */
static Nodes with_tangents(Walk *walk, Nodes results, Nodes tangents)
{
    Context *ctx = walk->program->ctx;
    NodeVector copies = {0};
    for (int i = 0; i < results.count; i++) {
        PUSH(ctx, copies,
             node_make(ctx, (Node){.op = OP_RESHAPE, .type = results.at[i]->type, .in = NODES(results.at[i])}));
        set_tangent(walk, LAST(copies), tangents.at[i]);
    }
    return AS_NODES(copies);
}

static Nodes walk_custom_rule(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    Nodes arguments = call_arguments(node);
    Nodes functions = {node->in.at, node->in.count - arguments.count};
    if (walk->purpose != WALK_TO_DIFFERENTIATE)
        return walk->purpose == WALK_TO_FINISH ? walk_call(walk, functions.at[0], arguments)
                                               : keep_operation(walk, node);
    if (any_varies(walk, functions))
        fail(ctx, TENON_INVALID_INPUT,
             "cannot differentiate with respect to a value that a function of %s closes over, since its rule says "
             "nothing of that; pass the value as an argument",
             op_text(node->op));
    int count = result_types(functions.at[0]->type).count;
    Nodes tangents = tangents_or_zeros(walk, arguments);
    if (node->op == OP_CUSTOM_JVP) {
        Nodes both = call_rule(walk, functions.at[1], nodes_join(ctx, arguments, tangents));
        return with_tangents(walk, (Nodes){both.at, count}, nodes_from(both, count));
    }
    Nodes forward = call_rule(walk, functions.at[1], arguments);
    Nodes operands = nodes_join(ctx, NODES(functions.at[2]), nodes_join(ctx, nodes_from(forward, count), tangents));
    return with_tangents(walk, (Nodes){forward.at, count}, results_of(ctx, make_op(ctx, OP_PULLBACK, operands)));
}

static Nodes walk_derivative(Walk *walk, const Node *node)
{
    Trace made = open_trace(walk->program->ctx);
    Nodes results = expand_derivative(walk->program, node, &made.effects);
    return walk_since(walk, &made, results);
}

static Nodes walk_primitive(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    bool is_hint = node->op == OP_STOP_GRADIENT || node->op == OP_CHECKPOINT_NAME;
    if (is_hint && walk->purpose == WALK_TO_FINISH)
        return node->in;
    if (node->function && node->function->self && walk->purpose == WALK_TO_FINISH)
        node = make_lambda(ctx, finish_graph(walk->program, node->function), node->in);
    if (node->type->kind == TYPE_FUNCTION && any_varies(walk, node->in))
        set_tangent(walk, node, node);
    if (is_tensor(node) && dtype_is_float(dtype_of(node)) && node->op != OP_STOP_GRADIENT &&
        any_varies(walk, node->in)) {
        const Node **tangents = NEW_ARRAY(ctx, const Node *, node->in.count);
        for (int i = 0; i < node->in.count; i++)
            tangents[i] = tangent_of(walk, node->in.at[i]);
        set_tangent(walk, node, tangent_rule(ctx, node, (Nodes){tangents, node->in.count}));
    }
    return results_of(ctx, node);
}

static Nodes walk_operation(Walk *walk, const Node *node)
{
    if (node->op != OP_CALL && !op_has(node->op, TRAIT_CALLS))
        return walk_primitive(walk, node);
    if (walk->purpose == WALK_TO_DIFFERENTIATE && !any_varies(walk, node->in) && !gives_function(node))
        return keep_operation(walk, node);
    switch (node->op) {
    case OP_CALL:
        return walk_named_call(walk, node);
    case OP_SWITCH:
        return walk_switch(walk, node);
    case OP_WHILE_LOOP:
        return walk_while(walk, node);
    case OP_SCAN:
    case OP_MAP:
        return walk_iteration(walk, node);
    case OP_JVP:
    case OP_VJP:
        return walk_derivative(walk, node);
    case OP_CUSTOM_JVP:
    case OP_CUSTOM_VJP:
        return walk_custom_rule(walk, node);
    case OP_PULLBACK:
        fail(walk->program->ctx, TENON_INVALID_INPUT,
             "a function with a custom_vjp has no forward derivative; use vjp or grad, or give it a custom_jvp");
    default: {
        bool is_enclosed =
            node->op == OP_REMAT ? walk->purpose != WALK_TO_FINISH : keeps_calls(walk->program, node->in.at[0]);
        return is_enclosed ? walk_enclosed_call(walk, node) : walk_call(walk, node->in.at[0], nodes_from(node->in, 1));
    }
    }
}

const Function *finish_graph(const Program *program, const Function *graph)
{
    Context *ctx = program->ctx;
    const Origin *origin = ctx->origin;
    ctx->origin = graph->origin;
    NodeVector effects = {0};
    Trace made = open_trace(ctx);
    Function unnamed = *graph;
    unnamed.self = NULL; /* so that a lambda's variable for itself stays */
    Nodes results = instantiate(ctx, &unnamed, graph->inputs, &made.effects);
    Function *finished = function_copy(ctx, graph);
    finished->results = walk_since(&(Walk){program, WALK_TO_FINISH, .effects = &effects}, &made, results);
    finished->effects = AS_NODES(effects);
    ctx->origin = origin;
    return finished;
}
