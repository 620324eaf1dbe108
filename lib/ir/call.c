#include "ir/call.h"

#include "ir/arith.h"
#include "ir/build.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"

Nodes implicit_sizes(Context *ctx, const Function *function)
{
    NodeVector sizes = {0};
    Map seen = {0};
    for (int i = 0; i < function->inputs.count; i++)
        if (!is_graph_value(function->inputs.at[i]))
            ++*map_counter(ctx, &seen, function->inputs.at[i]);
    for (int i = 0; i < function->inputs.count + function->outputs.count; i++) {
        Nodes shape = shape_of(function_parameter(function, i));
        for (int axis = 0; axis < shape.count; axis++) {
            if (shape.at[axis]->op == OP_VAR && ++*map_counter(ctx, &seen, shape.at[axis]) == 1)
                PUSH(ctx, sizes, shape.at[axis]);
        }
    }
    return AS_NODES(sizes);
}

static void settle(Context *ctx, CallSizes *sizes, const Node *var, const Node *value)
{
    if (var->op != OP_VAR || var->type != value->type || nodes_find(AS_NODES(sizes->vars), var) >= 0)
        return;
    PUSH(ctx, sizes->vars, var);
    PUSH(ctx, sizes->values, value);
}

CallSizes call_sizes(Context *ctx, const Function *callee, Nodes arguments)
{
    CallSizes sizes = {0};
    for (int i = 0; i < arguments.count && function_parameter(callee, i); i++)
        if (!is_graph_value(function_parameter(callee, i)))
            settle(ctx, &sizes, function_parameter(callee, i), arguments.at[i]);
    for (int i = 0; i < arguments.count && function_parameter(callee, i); i++) {
        Nodes wanted = shape_of(function_parameter(callee, i)), given = shape_of(arguments.at[i]);
        for (int axis = 0; axis < wanted.count && axis < given.count; axis++)
            settle(ctx, &sizes, wanted.at[axis], given.at[axis]);
    }
    return sizes;
}

CallSizes sizes_of_inputs(Context *ctx, const Function *entry, const Tensor *const *inputs, int count)
{
    NodeVector arguments = {0};
    for (int k = 0; k < count && k < entry->inputs.count; k++) {
        const Tensor *input = inputs[k];
        PUSH(ctx, arguments,
             is_tensor(entry->inputs.at[k]) || input->count != 1
                 ? graph_constant(ctx, input, NULL)
                 : make_literal(ctx, input->dtype, tensor_get(input, 0)));
    }
    return call_sizes(ctx, entry, AS_NODES(arguments));
}

Nodes shape_in_caller(Context *ctx, const CallSizes *sizes, Nodes shape)
{
    NodeVector settled = {0};
    for (int axis = 0; axis < shape.count; axis++)
        PUSH(
            ctx, settled,
            simplify_index(ctx, NULL, substitute(ctx, shape.at[axis], AS_NODES(sizes->vars), AS_NODES(sizes->values))));
    return AS_NODES(settled);
}

const Node *scratch_in_caller(Context *ctx, const CallSizes *sizes, const Node *scratch)
{
    Type type = *scratch->type;
    type.shape = shape_in_caller(ctx, sizes, type.shape);
    return make_var(ctx, scratch->name, type_make(ctx, type));
}

const Node *make_extern_stage(Context *ctx, const Function *callee, Nodes inputs, Nodes outputs)
{
    if (inputs.count != callee->inputs.count || outputs.count != callee->outputs.count || outputs.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "%s has %d input(s) and %d output(s), but the stage has %d and %d", callee->name,
             callee->inputs.count, callee->outputs.count, inputs.count, outputs.count);
    Nodes arguments = nodes_join(ctx, inputs, outputs);
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    for (int i = 0; i < callee->scratch.count; i++) {
        const Node *scratch = scratch_in_caller(ctx, &sizes, callee->scratch.at[i]);
        arguments = nodes_join(ctx, arguments, NODES(scratch));
    }
    const Node *invoke = make_named(ctx, OP_INVOKE, callee->name, arguments);
    return node_make(
        ctx, (Node){.op = OP_EXTERN_STAGE, .in = NODES(outputs.at[0], invoke), .attributes = &INTS(outputs.count)});
}

static void add_variables(Context *ctx, const Node *scalar, NodeVector *variables)
{
    Nodes found = is_literal(scalar) ? NO_NODES : find_nodes(ctx, scalar, OP_VAR);
    for (int i = 0; i < found.count; i++)
        if (nodes_find(AS_NODES(*variables), found.at[i]) < 0)
            PUSH(ctx, *variables, found.at[i]);
}

static void add_size_variables(Context *ctx, const Type *type, NodeVector *variables)
{
    for (int axis = 0; axis < type->shape.count; axis++)
        add_variables(ctx, type->shape.at[axis], variables);
    for (int i = 0; i < type->parts.count; i++)
        add_size_variables(ctx, type->parts.at[i], variables);
}

Nodes scalar_variables(Context *ctx, Nodes nodes)
{
    NodeVector variables = {0};
    for (int i = 0; i < nodes.count; i++) {
        if (is_graph_value(nodes.at[i]))
            add_size_variables(ctx, nodes.at[i]->type, &variables);
        else
            add_variables(ctx, nodes.at[i], &variables);
    }
    return AS_NODES(variables);
}
