#include "read/tflite/variables.h"

#include <string.h>

#include "ir/rewrite.h"
#include "read/tflite/operation.h"

void start_variables(TfliteVariables *variables)
{
    variables->depth = 0;
    variables->is_initializing = variables->was_found_late = false;
    for (int i = 0; i < variables->list.count; i++) {
        TfliteVariable *variable = variables->list.at[i];
        *variable = (TfliteVariable){{variable->state.variable, variable->at_first}, variable->at_first};
        variable->value = variable->state.variable;
    }
}

/* Bytes start at their zero point. Wider integers are quantised symmetrically. */
static const Tensor *real_zero(Context *ctx, const TfliteTensor *tensor)
{
    Tensor *zero = tensor_new(ctx, tflite_dtype(ctx, tensor), NO_INTS);
    if ((zero->dtype == DTYPE_I8 || zero->dtype == DTYPE_U8) && tensor->zero_points->count > 0)
        tensor_set(zero, 0, tensor_get(tensor->zero_points, 0));
    return zero;
}

static const Node *reset_constant(Context *ctx, const TfliteVariable *variable)
{
    const Node *input = variable->state.variable;
    return graph_broadcast_to(ctx, graph_constant(ctx, variable->state.reset, input->name), shape_of(input));
}

static TfliteVariable *add_variable(Context *ctx, TfliteVariables *variables, const TfliteTensor *like,
                                    const char *name)
{
    while (map_get_name(&variables->names, name))
        name = string_printf(ctx, "%s_%d", name, variables->list.count);
    map_put_name(ctx, &variables->names, name, name);
    shape_elements(ctx, like->shape);
    const Tensor *zero = real_zero(ctx, like);
    const Node *input = make_var(ctx, name, tensor_type(ctx, zero->dtype, shape_from_ints(ctx, like->shape)));
    TfliteVariable *variable = NEW(ctx, TfliteVariable);
    *variable = (TfliteVariable){{input, zero}, zero};
    variable->value = variables->is_initializing ? reset_constant(ctx, variable) : input;
    PUSH(ctx, variables->list, variable);
    return variable;
}

TfliteVariable *find_variable(Context *ctx, TfliteVariables *variables, const void *owner, const TfliteTensor *like,
                              const char *name)
{
    TfliteVariable *variable = map_get(&variables->by_owner, owner);
    if (!variable) {
        variable = add_variable(ctx, variables, like, name);
        map_put(ctx, &variables->by_owner, owner, variable);
        variables->was_found_late = variables->depth > 0;
        if (variables->was_found_late)
            fail(ctx, TENON_INTERNAL_ERROR, "the variable \"%.100s\" was found too late", name);
    }
    variable->is_used |= !variables->is_initializing;
    return variable;
}

/* A variable keeps the type of its first use. As in TFLite Micro, other uses may see its elements in another shape. */
static void require_fit(Context *ctx, const TfliteVariable *variable, const Type *type)
{
    const Node *input = variable->state.variable;
    if (type->dtype != dtype_of(input) || type_elements(ctx, type) != type_elements(ctx, input->type))
        fail(ctx, TENON_UNSUPPORTED, "the variable \"%.100s\" is %s, so it cannot be used as %s; give it one type",
             input->name, type_text(ctx, input->type), type_text(ctx, type));
}

void assign_variable(Context *ctx, TfliteVariable *variable, const Node *value)
{
    require_fit(ctx, variable, value->type);
    variable->value = graph_reshape(ctx, value, shape_of(variable->state.variable));
}

Nodes variable_values(Context *ctx, const TfliteVariables *variables)
{
    NodeVector values = {0};
    for (int i = 0; i < variables->list.count; i++)
        PUSH(ctx, values, variables->list.at[i]->value);
    return AS_NODES(values);
}

void set_variable_values(TfliteVariables *variables, Nodes values)
{
    for (int i = 0; i < values.count; i++)
        variables->list.at[i]->value = values.at[i];
}

const Module *module_with_states(Context *ctx, const TfliteVariables *variables, const Function *entry)
{
    Function *stateful = function_copy(ctx, entry);
    Module declarations = {0};
    Rewriter rewriter = {ctx};
    for (int i = 0; i < variables->list.count; i++) {
        const TfliteVariable *variable = variables->list.at[i];
        const Node *input = variable->state.variable;
        if (variable->value == input) {
            map_put(ctx, &rewriter.done, input, reset_constant(ctx, variable));
            continue;
        }
        const Node *output = make_var(ctx, string_printf(ctx, "%s_next", input->name), input->type);
        stateful->inputs = nodes_join(ctx, stateful->inputs, NODES(input));
        stateful->outputs = nodes_join(ctx, stateful->outputs, NODES(output));
        stateful->results = nodes_join(ctx, stateful->results, NODES(variable->value));
        PUSH(ctx, declarations.states, variable->state);
    }
    return with_declarations_of(ctx, module_of(ctx, rewrite_graph(&rewriter, stateful)), &declarations);
}

/* Operators. */

TfliteVariables *variables_of(const Operation *operation)
{
    return &operation->scope->importer->variables;
}

const Node *variable_operand(Operation *operation, int position, Ints shape, const char *role)
{
    Context *ctx = operation->ctx;
    const Node *value = named_operand(operation, position, role);
    if (!operand_tensor(operation, position)->is_variable ||
        type_elements(ctx, value->type) != shape_elements(ctx, shape))
        fail(ctx, TENON_INVALID_INPUT, "input %d must be a variable with the elements of [%s], but is %s%s", position,
             ints_join(ctx, shape, ", "), type_text(ctx, value->type),
             operand_tensor(operation, position)->is_variable ? "" : " and not a variable");
    return reshape_to(ctx, value, shape);
}

void update_operand(Operation *operation, int position, const Node *value)
{
    Nodes shape = shape_of(operand(operation, position));
    tflite_set_value(operation->scope, operation->source->inputs.at[position],
                     graph_reshape(operation->ctx, value, shape));
}

const Node *tflite_var_handle(Operation *operation)
{
    enum { CONTAINER, NAME };
    Context *ctx = operation->ctx;
    Map *handles = &variables_of(operation)->handles;
    const char *container = flat_string(operation->options, CONTAINER), *name = flat_string(operation->options, NAME);
    const char *key = string_printf(ctx, "%zu %s%s", strlen(container), container, name);
    if (!map_get_name(handles, key))
        map_put_name(ctx, handles, key,
                     make_var(ctx, *name ? name : "variable", tensor_type(ctx, DTYPE_I32, NO_NODES)));
    map_put(ctx, &variables_of(operation)->is_handle, map_get_name(handles, key), key);
    return map_get_name(handles, key);
}

static TfliteVariable *handled_variable(Operation *operation, const TfliteTensor *like)
{
    const Node *handle = passed_operand(operation, 0);
    if (!is_handle(variables_of(operation), handle))
        fail(operation->ctx, TENON_INVALID_INPUT, "input 0 must be a variable's handle");
    return find_variable(operation->ctx, variables_of(operation), handle, like, handle->name);
}

const Node *tflite_read_variable(Operation *operation)
{
    Context *ctx = operation->ctx;
    const TfliteTensor *result = result_tensor(operation, 0);
    const TfliteVariable *variable = handled_variable(operation, result);
    Nodes shape = shape_from_ints(ctx, result->shape);
    require_fit(ctx, variable, tensor_type(ctx, result_dtype(operation), shape));
    return graph_reshape(ctx, variable->value, shape);
}

const Node *tflite_assign_variable(Operation *operation)
{
    const Node *value = operand(operation, 1);
    assign_variable(operation->ctx, handled_variable(operation, operand_tensor(operation, 1)), value);
    return NULL;
}

static void take_reset_value(Operation *operation, TfliteVariable *variable)
{
    const char *name = variable->state.variable->name;
    const Tensor *value = known_value(&operation->scope->importer->known, variable->value);
    if (!value || variable->is_used)
        fail(operation->ctx, TENON_UNSUPPORTED, "CALL_ONCE must give \"%.100s\" a constant, before any other use of it",
             name);
    variable->state.reset = value;
}

/* What the subgraph leaves in the variables is computed now, and becomes what N_reset gives them. */
const Node *tflite_call_once(Operation *operation)
{
    enum { SUBGRAPH };
    Context *ctx = operation->ctx;
    TfliteVariables *variables = variables_of(operation);
    if (variables->depth > 0 || variables->is_initializing)
        fail(ctx, TENON_UNSUPPORTED, "CALL_ONCE is supported only in the first subgraph; move it there");
    Nodes outside = variable_values(ctx, variables);
    for (int i = 0; i < outside.count; i++)
        variables->list.at[i]->value = reset_constant(ctx, variables->list.at[i]);
    Nodes before = variable_values(ctx, variables);

    variables->is_initializing = true;
    tflite_build_subgraph(operation->scope->importer, subgraph_option(operation, SUBGRAPH), NO_NODES);
    variables->is_initializing = false;
    for (int i = 0; i < variables->list.count; i++) {
        TfliteVariable *variable = variables->list.at[i];
        if (i >= before.count || variable->value != before.at[i])
            take_reset_value(operation, variable);
        variable->value = i < outside.count ? outside.at[i] : variable->state.variable;
    }
    return NULL;
}
