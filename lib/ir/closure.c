#include "ir/closure.h"

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/infer.h"
#include "ir/rewrite.h"
#include "support/text.h"

bool known_closure(const Module *module, const Node *value, Closure *closure)
{
    const Function *function = value->op == OP_MAKE_CLOSURE ? module_find(module, value->text) : value->function;
    *closure = (Closure){function, value->in};
    return function != NULL;
}

Nodes own_inputs(Closure closure)
{
    return (Nodes){closure.function->inputs.at, closure.function->inputs.count - closure.captured.count};
}

const Node *make_lambda(Context *ctx, const Function *function, Nodes captured)
{
    return node_make(ctx, (Node){.op = OP_LAMBDA, .in = captured, .function = function});
}

const Node *lambda_like(Context *ctx, const Node *lambda, const Function *model)
{
    Function *function = function_copy(ctx, lambda->function);
    function->origin = model->origin;
    function->properties = function_copy(ctx, model)->properties;
    function->is_impure |= model->is_impure;
    return make_lambda(ctx, function, lambda->in);
}

Nodes open_sizes(Context *ctx, const Node *closure)
{
    if (!makes_closure(closure))
        return NO_NODES;
    Nodes sizes = scalar_variables(ctx, NODES(closure));
    Nodes captured = sizes.count > 0 ? scalar_variables(ctx, closure->in) : NO_NODES;
    NodeVector open = {0};
    for (int i = 0; i < sizes.count; i++)
        if (nodes_find(captured, sizes.at[i]) < 0)
            PUSH(ctx, open, sizes.at[i]);
    return AS_NODES(open);
}

const Node *make_closure(Context *ctx, const Function *global, Nodes captured)
{
    const Type *type = closure_type(ctx, global, captured);
    return node_make(ctx, (Node){.op = OP_MAKE_CLOSURE, .type = type, .in = captured, .text = global->name});
}

/* Sizes in types are not operands, so they are replaced here, in the types that are given. */
static const Node *settle_sizes(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const CallSizes *sizes = rewriter->state;
    if (!is_graph_value(node) || !op_has(node->op, TRAIT_TYPED))
        return NULL;
    Node draft = *node;
    draft.type = substitute_sizes(ctx, node->type, AS_NODES(sizes->vars), AS_NODES(sizes->values));
    if (draft.type == node->type)
        return NULL;
    draft.in = rewrite_all(rewriter, node->in);
    return node_make(ctx, draft);
}

/* Every operation is made anew, even one that uses no input, so that it belongs to whichever trace is open. */
static const Node *renew(Rewriter *rewriter, const Node *node)
{
    bool is_kept = !is_graph_value(node) || node != rewriter->original || op_has(node->op, TRAIT_LEAF);
    return is_kept ? node : node_make(rewriter->ctx, *node);
}

static const Node *as_parameter(Context *ctx, const CallSizes *sizes, const Node *input, const Node *argument)
{
    if (!is_tensor(input))
        return argument;
    if (!is_tensor(argument))
        argument = graph_fill(ctx, argument, NO_NODES);
    return graph_reshape(ctx, argument, shape_in_caller(ctx, sizes, shape_of(input)));
}

Nodes instantiate(Context *ctx, const Function *graph, Nodes arguments, NodeVector *effects)
{
    CallSizes sizes = call_sizes(ctx, graph, arguments);
    Rewriter body = {ctx, &sizes, settle_sizes, renew};
    for (int i = 0; i < sizes.vars.count; i++)
        map_put(ctx, &body.done, sizes.vars.at[i], sizes.values.at[i]);
    for (int i = 0; i < graph->inputs.count; i++)
        map_put(ctx, &body.done, graph->inputs.at[i], as_parameter(ctx, &sizes, graph->inputs.at[i], arguments.at[i]));
    if (graph->self)
        map_put(
            ctx, &body.done, graph->self,
            make_lambda(ctx, graph,
                        nodes_from((Nodes){arguments.at, graph->inputs.count}, graph->self->type->parameter_count)));
    const Function *copy = rewrite_graph(&body, graph);
    for (int i = 0; i < copy->effects.count; i++)
        PUSH(ctx, *effects, copy->effects.at[i]);
    return copy->results;
}

Nodes inline_closure(Context *ctx, Closure closure, Nodes arguments, NodeVector *effects)
{
    arguments = nodes_join(ctx, arguments, closure.captured);
    if (closure.function->form == FORM_GRAPH)
        return instantiate(ctx, closure.function, arguments, effects);
    const Node *call = graph_call_function(ctx, closure.function, arguments);
    if (closure.function->is_impure)
        PUSH(ctx, *effects, call);
    return results_of(ctx, call);
}

const Node *graph_invoke(Context *ctx, const Node *closure, Nodes arguments)
{
    Op op = closure->type->is_impure ? OP_INVOKE_CLOSURE : OP_INVOKE_PURE_CLOSURE;
    return make_op(ctx, op, nodes_join(ctx, NODES(closure), arguments));
}

const Node *graph_call_function(Context *ctx, const Function *global, Nodes arguments)
{
    CallSizes sizes = call_sizes(ctx, global, arguments);
    const Type *type = type_of_results(ctx, types_of(ctx, global->outputs));
    return graph_call(ctx, global->name, arguments,
                      substitute_sizes(ctx, type, AS_NODES(sizes.vars), AS_NODES(sizes.values)));
}

const Node *graph_switch(Context *ctx, const Node *index, Nodes arms)
{
    return make_op(ctx, OP_SWITCH, nodes_join(ctx, NODES(index), arms));
}

const Node *graph_while(Context *ctx, const Node *condition, const Node *body, Nodes carries)
{
    return make_op(ctx, OP_WHILE_LOOP, nodes_join(ctx, NODES(condition, body), carries));
}

const Node *graph_scan(Context *ctx, Scan scan)
{
    Nodes operands = nodes_join(ctx, NODES(scan.length, scan.body), nodes_join(ctx, scan.carries, scan.sequences));
    Ints attributes[] = {INTS(scan.carries.count), INTS(scan.is_reversed)};
    return node_make(ctx, (Node){.op = OP_SCAN, .in = operands, .attributes = attributes});
}

Scan scan_parts(const Node *scan)
{
    int carries = (int)node_int(scan, ATTR_CARRIES);
    return (Scan){scan->in.at[0],
                  scan->in.at[1],
                  {scan->in.at + 2, carries},
                  nodes_from(scan->in, 2 + carries),
                  node_int(scan, ATTR_REVERSE) != 0};
}

const Node *graph_map(Context *ctx, Mapping mapping)
{
    Ints attributes[] = {mapping.in_axes, mapping.out_axes};
    return node_make(ctx, (Node){.op = OP_MAP,
                                 .in = nodes_join(ctx, NODES(mapping.length, mapping.body), mapping.operands),
                                 .attributes = attributes});
}

Mapping map_parts(const Node *map)
{
    return (Mapping){map->in.at[0], map->in.at[1], nodes_from(map->in, 2), node_ints(map, ATTR_IN_AXES),
                     node_ints(map, ATTR_OUT_AXES)};
}

void check_can_be_entry(Context *ctx, const Function *function)
{
    Nodes parameters = function_parameters(ctx, function);
    for (int i = 0; i < parameters.count; i++) {
        if (parameters.at[i]->type->kind != TYPE_FUNCTION)
            continue;
        ctx->origin = function->origin;
        fail(ctx, TENON_INVALID_INPUT,
             "the entry %s takes or gives a function, so only another function can call it; choose one with --entry",
             function->name);
    }
}

bool is_impure_call(const Module *module, const Node *node)
{
    if (node->op == OP_CALL)
        return module_find(module, node->text) && module_find(module, node->text)->is_impure;
    int functions = node->op == OP_INVOKE_CLOSURE || node->op == OP_INVOKE_PURE_CLOSURE ? 1 : node->in.count;
    for (int i = 0; i < functions && op_has(node->op, TRAIT_CALLS); i++)
        if (node->in.at[i]->type->is_impure)
            return true;
    return false;
}
