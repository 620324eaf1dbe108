#include "transform/signature.h"

#include "ir/call.h"
#include "ir/call_graph.h"

Nodes scalar_inputs(Context *ctx, const Function *graph)
{
    NodeVector scalars = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        if (!is_graph_value(graph->inputs.at[i]))
            PUSH(ctx, scalars, graph->inputs.at[i]);
    return AS_NODES(scalars);
}

static void add_sizes(Context *ctx, NodeVector *scalars, const Type *type)
{
    for (int axis = 0; axis < type->shape.count; axis++)
        if (!is_literal(type->shape.at[axis]))
            PUSH(ctx, *scalars, type->shape.at[axis]);
    for (int i = 0; i < type->parts.count; i++)
        add_sizes(ctx, scalars, type->parts.at[i]);
}

Nodes scalars_used(Context *ctx, Nodes values)
{
    NodeVector scalars = {0};
    for (int i = 0; i < values.count; i++) {
        const Node *value = values.at[i];
        add_sizes(ctx, &scalars, value->type);
        for (int j = -1; j < value->in.count; j++)
            if (!is_graph_value(j < 0 ? value : value->in.at[j]))
                PUSH(ctx, scalars, j < 0 ? value : value->in.at[j]);
    }
    return scalar_variables(ctx, AS_NODES(scalars));
}

int find_size_source(Nodes inputs, const Node *size)
{
    int position = nodes_find(inputs, size);
    for (int i = 0; i < inputs.count && position < 0; i++)
        if (nodes_find(shape_of(inputs.at[i]), size) >= 0)
            position = i;
    return position;
}

Function *reorder_parameters(Context *ctx, const Function *graph, Ints order)
{
    Function *reordered = function_copy(ctx, graph);
    reordered->inputs = nodes_pick(ctx, graph->inputs, order);
    return reordered;
}

/* A constant may settle a size, so the other inputs take the types of their arguments. */
Function *bind_constants(Context *ctx, const Function *graph, Nodes arguments)
{
    NodeVector inputs = {0}, values = {0}, effects = {0}, outputs = {0};
    for (int i = 0; i < arguments.count; i++) {
        const Node *argument = arguments.at[i];
        if (argument->op != OP_CONSTANT)
            PUSH(ctx, inputs, make_var(ctx, graph->inputs.at[i]->name, argument->type));
        PUSH(ctx, values, argument->op == OP_CONSTANT ? argument : LAST(inputs));
    }
    Function *bound = function_copy(ctx, graph);
    bound->inputs = AS_NODES(inputs);
    bound->results = instantiate(ctx, graph, AS_NODES(values), &effects);
    bound->effects = AS_NODES(effects);
    for (int i = 0; i < graph->outputs.count; i++)
        PUSH(ctx, outputs, make_var(ctx, graph->outputs.at[i]->name, bound->results.at[i]->type));
    bound->outputs = AS_NODES(outputs);
    return bound;
}

bool gives_function(const Node *node)
{
    for (int i = 0; i < node->type->parts.count && node->type->kind == TYPE_TUPLE; i++)
        if (node->type->parts.at[i]->kind == TYPE_FUNCTION)
            return true;
    return node->type->kind == TYPE_FUNCTION;
}

const Node *called_function(Context *ctx, const Module *module, const Node *call)
{
    return call->op == OP_CALL ? make_closure(ctx, module_find(module, call->text), NO_NODES) : call->in.at[0];
}

Nodes call_arguments(const Node *call)
{
    int functions = call->op == OP_CALL ? 0 : call->op == OP_CUSTOM_JVP ? 2 : call->op == OP_CUSTOM_VJP ? 3 : 1;
    return nodes_from(call->in, functions);
}

static bool reaches_itself(Context *ctx, const Module *module, const Function *global)
{
    Map reached = reached_through_calls(ctx, module, global);
    return map_get_name(&reached, global->name) != NULL;
}

bool can_enter(Context *ctx, const Module *module, const Node *function, Closure *closure)
{
    if (!known_closure(module, function, closure) || closure->function->form != FORM_GRAPH || closure->function->self)
        return false;
    return function->op == OP_LAMBDA || !reaches_itself(ctx, module, closure->function);
}

Nodes enter_function(Context *ctx, const Module *module, const Node *function, Nodes arguments, NodeVector *effects)
{
    Closure closure;
    if (can_enter(ctx, module, function, &closure))
        return inline_closure(ctx, closure, arguments, effects);
    const Node *invoke = graph_invoke(ctx, function, arguments);
    if (is_impure_call(module, invoke))
        PUSH(ctx, *effects, invoke);
    return results_of(ctx, invoke);
}
