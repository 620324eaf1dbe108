/* IF and WHILE. The variables that their subgraphs change become further results and carries. */
#include "ir/closure.h"
#include "read/tflite/operation.h"

static Nodes passed_operands(Operation *operation, int first)
{
    NodeVector values = {0};
    for (int i = first; i < operand_count(operation); i++)
        PUSH(operation->ctx, values, passed_operand(operation, i));
    return AS_NODES(values);
}

/* `slots` has the subgraph's inputs, then each variable's value. Gives its outputs, then each variable's value. */
static Nodes build_on_slots(Operation *operation, const TfliteSubgraph *subgraph, Nodes slots, int output_count)
{
    Context *ctx = operation->ctx;
    TfliteVariables *variables = variables_of(operation);
    if (subgraph->outputs.count != output_count)
        fail(ctx, TENON_INVALID_INPUT, "the subgraph \"%.100s\" has %d outputs, but must have %d", subgraph->name,
             subgraph->outputs.count, output_count);
    int input_count = slots.count - variables->list.count;
    set_variable_values(variables, nodes_from(slots, input_count));
    variables->depth++;
    Nodes outputs = tflite_build_subgraph(operation->scope->importer, subgraph, (Nodes){slots.at, input_count});
    variables->depth--;
    return nodes_join(ctx, outputs, variable_values(ctx, variables));
}

static Nodes with_variables(const Operation *operation, Nodes values)
{
    return nodes_join(operation->ctx, values, variable_values(operation->ctx, variables_of(operation)));
}

static Nodes replace_at(Context *ctx, Nodes slots, Ints positions, Nodes values)
{
    const Node **replaced = arena_copy(ctx, slots.at, (size_t)slots.count, sizeof(const Node *));
    for (int i = 0; i < positions.count; i++)
        replaced[positions.at[i]] = values.at[i];
    return (Nodes){replaced, slots.count};
}

static Ints differing_positions(const Operation *operation, Nodes a, Nodes b)
{
    Context *ctx = operation->ctx;
    IntVector positions = {0};
    for (int i = 0; i < a.count; i++) {
        if (a.at[i] == b.at[i])
            continue;
        if (is_handle(variables_of(operation), a.at[i]) || is_handle(variables_of(operation), b.at[i]))
            fail(ctx, TENON_UNSUPPORTED, "output %d is a handle that is chosen at run time; pass the values instead",
                 i);
        if (!type_equal(ctx, a.at[i]->type, b.at[i]->type))
            fail(ctx, TENON_UNSUPPORTED, "output %d may be %s or %s; convert the model with fixed shapes", i,
                 type_text(ctx, a.at[i]->type), type_text(ctx, b.at[i]->type));
        PUSH(ctx, positions, i);
    }
    return AS_INTS(positions);
}

static void give_slots(Operation *operation, Nodes slots)
{
    for (int i = 0; i < result_count(operation); i++)
        give_result(operation, i, slots.at[i]);
    set_variable_values(variables_of(operation), nodes_from(slots, result_count(operation)));
}

static const Node *as_condition(Context *ctx, const Node *value)
{
    if (dtype_of(value) != DTYPE_BOOL || type_elements(ctx, value->type) != 1)
        fail(ctx, TENON_INVALID_INPUT, "the condition is %s, but must be one bool", type_text(ctx, value->type));
    return graph_reshape(ctx, value, NO_NODES);
}

const Node *tflite_if(Operation *operation)
{
    enum { THEN, ELSE };
    Context *ctx = operation->ctx;
    const Node *condition = as_condition(ctx, operand(operation, 0));
    Nodes slots = with_variables(operation, passed_operands(operation, 1));

    Trace trace = open_trace(ctx);
    Nodes if_true = build_on_slots(operation, subgraph_option(operation, THEN), slots, result_count(operation));
    Nodes if_false = build_on_slots(operation, subgraph_option(operation, ELSE), slots, result_count(operation));
    Ints chosen = differing_positions(operation, if_true, if_false);
    const Node *then =
        close_trace(ctx, &trace, part_name(operation, "then"), NO_NODES, nodes_pick(ctx, if_true, chosen));
    const Node *otherwise =
        close_trace(ctx, &trace, part_name(operation, "else"), NO_NODES, nodes_pick(ctx, if_false, chosen));
    Nodes results = chosen.count > 0 ? results_of(ctx, graph_switch(ctx, condition, NODES(otherwise, then))) : NO_NODES;
    give_slots(operation, replace_at(ctx, if_true, chosen, results));
    return NULL;
}

/* A subgraph of a loop, as a function of every slot that is not a handle. */
typedef struct LoopPart {
    Trace trace;
    Ints positions; /* of those slots */
    Nodes inputs, outputs;
} LoopPart;

static LoopPart build_loop_part(Operation *operation, int option, Nodes slots, int output_count)
{
    Context *ctx = operation->ctx;
    IntVector positions = {0};
    for (int i = 0; i < slots.count; i++)
        if (!is_handle(variables_of(operation), slots.at[i]))
            PUSH(ctx, positions, i);
    LoopPart part = {open_trace(ctx), AS_INTS(positions)};
    part.inputs = replace_at(ctx, slots, part.positions, renew_variables(ctx, nodes_pick(ctx, slots, part.positions)));
    part.outputs = build_on_slots(operation, subgraph_option(operation, option), part.inputs, output_count);
    return part;
}

/* A lambda of the carried slots alone. It captures the others, so that they are not copied, and weights stay weights.
 */
static const Node *over_carries(Context *ctx, const LoopPart *part, Nodes results, Nodes slots, Ints carried,
                                const char *name)
{
    const Node *whole = close_trace(ctx, &part->trace, NULL, nodes_pick(ctx, part->inputs, part->positions), results);
    Trace trace = open_trace(ctx);
    Nodes carries = renew_variables(ctx, nodes_pick(ctx, slots, carried));
    Nodes arguments = nodes_pick(ctx, replace_at(ctx, slots, carried, carries), part->positions);
    return close_trace(ctx, &trace, name, carries,
                       inline_closure(ctx, (Closure){whole->function, whole->in}, arguments, &trace.effects));
}

const Node *tflite_while(Operation *operation)
{
    enum { CONDITION, BODY };
    Context *ctx = operation->ctx;
    int count = operand_count(operation);
    if (result_count(operation) != count)
        fail(ctx, TENON_INVALID_INPUT, "there must be an output for each of the %d inputs", count);
    Nodes slots = with_variables(operation, passed_operands(operation, 0));

    LoopPart test = build_loop_part(operation, CONDITION, slots, 1);
    for (int i = count; i < slots.count; i++)
        if (test.outputs.at[1 + i - count] != test.inputs.at[i])
            fail(ctx, TENON_UNSUPPORTED, "the condition assigns a variable; do that in the body instead");
    const Node *goes_on = as_condition(ctx, test.outputs.at[0]);
    LoopPart body = build_loop_part(operation, BODY, slots, count);
    Ints carried = differing_positions(operation, body.inputs, body.outputs);
    if (carried.count > 0) {
        const Node *condition = over_carries(ctx, &test, NODES(goes_on), slots, carried, part_name(operation, "test"));
        const Node *step = over_carries(ctx, &body, nodes_pick(ctx, body.outputs, carried), slots, carried,
                                        part_name(operation, "step"));
        const Node *loop = graph_while(ctx, condition, step, nodes_pick(ctx, slots, carried));
        slots = replace_at(ctx, slots, carried, results_of(ctx, loop));
    }
    give_slots(operation, slots);
    return NULL;
}
