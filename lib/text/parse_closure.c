/* Parsing calls of functions, by name and as values, and the operations that take functions. */
#include "ir/arith.h"
#include "ir/call.h"
#include "text/parser.h"

Value call_results(Parser *parser, const Token *place, const Node *call, const Type *layout)
{
    Context *ctx = parser->ctx;
    if (call->op != OP_CALL && is_impure_call(NULL, call))
        note_effect(parser, place, call);
    Nodes results = results_of(ctx, call);
    return group_leaves(parser, place, layout && leaf_count(ctx, layout) == results.count ? layout : call->type,
                        results);
}

static Nodes make_parameters(Context *ctx, Types types)
{
    NodeVector parameters = {0};
    for (int i = 0; i < types.count; i++)
        PUSH(ctx, parameters, make_var(ctx, leaf_name(ctx, "x", i, types.count), types.at[i]));
    return AS_NODES(parameters);
}

const Node *adapt_function(Parser *parser, Value value, const Type *wanted)
{
    Context *ctx = parser->ctx;
    const Node *function = value.node;
    Type loose = *type_for_arguments(ctx, function, parameter_types(wanted));
    loose.is_impure |= wanted->is_impure;
    if (type_equal(ctx, function->type, wanted) || !type_equal(ctx, &loose, wanted))
        return function;
    point_at(parser, value.start);
    Trace trace = open_trace(ctx);
    Nodes parameters = make_parameters(ctx, parameter_types(wanted));
    const Node *call = graph_invoke(ctx, function, parameters);
    if (function->type->is_impure)
        PUSH(ctx, trace.effects, call);
    const Node *wrapper = close_trace(ctx, &trace, NULL, parameters, results_of(ctx, call));
    return lambda_like(ctx, wrapper, &(Function){.origin = ctx->origin, .is_impure = wanted->is_impure});
}

const Node *settle_argument(Parser *parser, Value value, const Type *wanted)
{
    if (is_function_value(value))
        return value.node;
    bool has_elements = wanted && wanted->kind != TYPE_FUNCTION;
    const Node *node = settle(parser, value,
                              has_elements            ? wanted->dtype
                              : is_real_number(value) ? DTYPE_F32
                                                      : DTYPE_I32);
    if (is_tensor(node) || (wanted && wanted->kind == TYPE_SCALAR))
        return node;
    point_at(parser, value.start);
    return graph_fill(parser->ctx, node, NO_NODES);
}

/* There may be more values than types. */
static Nodes settle_arguments(Parser *parser, const Value *values, int count, Types wanted)
{
    NodeVector arguments = {0};
    for (int i = 0; i < count; i++)
        PUSH(parser->ctx, arguments, settle_argument(parser, values[i], i < wanted.count ? wanted.at[i] : NULL));
    return AS_NODES(arguments);
}

/* Gives the functions among the arguments the types that are wanted, once the tensors have settled the sizes. */
static Nodes adapt_arguments(Parser *parser, const Token *place, Nodes arguments, Types wanted)
{
    for (int i = 0; i < arguments.count && i < wanted.count; i++)
        if (arguments.at[i]->type->kind == TYPE_FUNCTION && wanted.at[i]->kind == TYPE_FUNCTION)
            arguments = nodes_replace(parser->ctx, arguments, i,
                                      adapt_function(parser, (Value){place, arguments.at[i]}, wanted.at[i]));
    return arguments;
}

static Nodes arguments_for(Parser *parser, const Token *place, const Function *callee, const Value *values)
{
    Context *ctx = parser->ctx;
    Types wanted = types_of(ctx, callee->inputs);
    Nodes arguments = settle_arguments(parser, values, wanted.count, wanted);
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    const Type *settled = substitute_sizes(ctx, tuple_type(ctx, wanted), AS_NODES(sizes.vars), AS_NODES(sizes.values));
    return adapt_arguments(parser, place, arguments, settled->parts);
}

static ValueVector counted_leaves(Parser *parser, const Token *place, ValueVector values, int wanted)
{
    ValueVector leaves = tuple_leaves(parser, values.at, values.count);
    if (leaves.count != wanted)
        fail_at(parser, place, "%s takes %d operand%s, but is given %d", is_name(place) ? place->text : "the function",
                wanted, wanted == 1 ? "" : "s", leaves.count);
    return leaves;
}

Value parse_function_call(Parser *parser, const Token *name, const Function *callee)
{
    Context *ctx = parser->ctx;
    Arguments *given = parse_call_arguments(parser, name, OP_CALL, ANY_OPERAND_COUNT);
    Nodes arguments =
        arguments_for(parser, name, callee, counted_leaves(parser, name, given->values, callee->inputs.count).at);
    point_at(parser, name);
    if (given->has_shape && (callee->outputs.count != 1 || !is_tensor(callee->outputs.at[0])))
        fail_at(parser, name, "only a call that gives one tensor can have a shape");
    const Type *type = given->has_shape ? tensor_type(ctx, dtype_of(callee->outputs.at[0]), given->shape)
                                        : call_type(ctx, callee, arguments);
    if (!type)
        fail_at(parser, name,
                "the arguments do not settle the result of %s, which is %s; check their ranks, or add shape = [...]",
                callee->name, type_text(ctx, type_of_results(ctx, types_of(ctx, callee->outputs))));
    const Node *call = graph_call(ctx, callee->name, arguments, type);
    if (callee->is_impure)
        note_effect(parser, name, call);
    const Type *layout = map_get(&parser->layouts, callee);
    return call_results(parser, name, call, layout ? result_layout(ctx, layout) : NULL);
}

Value function_by_name(Parser *parser, const Token *name, const Function *function)
{
    point_at(parser, name);
    const Node *node = make_closure(parser->ctx, function, NO_NODES);
    map_put(parser->ctx, &parser->layouts, node, map_get(&parser->layouts, function));
    return (Value){name, node};
}

static Nodes closure_arguments(Parser *parser, const Token *place, const Node *function, ValueVector values)
{
    Context *ctx = parser->ctx;
    Types wanted = parameter_types(function->type);
    Nodes arguments =
        settle_arguments(parser, counted_leaves(parser, place, values, wanted.count).at, wanted.count, wanted);
    const Type *settled = type_for_arguments(ctx, function, types_of(ctx, arguments));
    return adapt_arguments(parser, place, arguments, parameter_types(settled));
}

static ValueVector parse_values(Parser *parser)
{
    ValueVector values = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", values.count))
        PUSH(parser->ctx, values, parse_value(parser, BINDS_LOOSEST));
    return values;
}

Value parse_invocation(Parser *parser, Value function)
{
    Context *ctx = parser->ctx;
    Nodes arguments = closure_arguments(parser, function.start, function.node, parse_values(parser));
    point_at(parser, function.start);
    return call_results(parser, function.start, graph_invoke(ctx, function.node, arguments),
                        result_layout(ctx, layout_of(parser, function)));
}

static Value function_operand(Parser *parser, const Token *callee, ValueVector values, int position)
{
    if (position >= values.count || !is_function_value(values.at[position]))
        fail_at(parser, position < values.count ? values.at[position].start : callee,
                "%s needs a function as its operand %d", callee->text, position + 1);
    return values.at[position];
}

static Value build_closure(Parser *parser, const Token *callee, ValueVector values)
{
    Context *ctx = parser->ctx;
    const Node *named = function_operand(parser, callee, values, 0).node;
    if (named->op != OP_MAKE_CLOSURE || named->in.count > 0)
        fail_at(parser, values.at[0].start, "make_closure needs the name of a function of the module");
    const Function *function = find_function(parser, named->text);
    int own = function->inputs.count - (values.count - 1);
    if (own < 0)
        fail_at(parser, callee, "%s has only %d inputs to capture", function->name, function->inputs.count);
    Nodes captured =
        arguments_for(parser, callee, &(Function){.inputs = nodes_from(function->inputs, own)}, values.at + 1);
    point_at(parser, callee);
    return (Value){callee, make_closure(ctx, function, captured)};
}

/* The positions among the leaves, of these parameters as they were written. */
static Ints leaf_positions(Parser *parser, const Token *callee, const Type *layout, Ints parameters)
{
    Context *ctx = parser->ctx;
    IntVector positions = {0};
    for (int i = 0; i < parameters.count; i++) {
        int64_t chosen = parameters.at[i];
        if (chosen < 0 || chosen >= layout->parameter_count)
            fail_at(parser, callee, "wrt has %lld, but the function has %d parameters, which count from 0",
                    (long long)chosen, layout->parameter_count);
        int first = flat_types(ctx, (Types){layout->parts.at, (int)chosen}).count;
        for (int k = 0; k < leaf_count(ctx, layout->parts.at[chosen]); k++)
            PUSH(ctx, positions, first + k);
    }
    return AS_INTS(positions);
}

/* What the operands after the functions are wanted to be, as far as bare numbers among them need it. */
static Types wanted_operands(Context *ctx, Op op, const Type *function, Ints wrt)
{
    if (op == OP_VJP)
        return function->parts;
    TypeVector wanted = {0};
    for (int i = 0; i < function->parameter_count; i++)
        PUSH(ctx, wanted, function->parts.at[i]);
    for (int i = 0; i < wrt.count; i++)
        PUSH(ctx, wanted, function->parts.at[wrt.at[i]]);
    return (Types){wanted.at, wanted.count};
}

static Value build_switch(Parser *parser, const Token *callee, ValueVector values)
{
    Context *ctx = parser->ctx;
    Value first = function_operand(parser, callee, values, 1);
    NodeVector arms = {0};
    for (int i = 1; i < values.count; i++)
        PUSH(ctx, arms, function_operand(parser, callee, values, i).node);
    const Node *index = settle_argument(parser, values.at[0], NULL);
    point_at(parser, callee);
    return call_results(parser, callee, graph_switch(ctx, index, AS_NODES(arms)),
                        result_layout(ctx, layout_of(parser, first)));
}

static int function_operand_count(Op op)
{
    return op == OP_CUSTOM_VJP ? 3 : op == OP_CUSTOM_JVP || op == OP_WHILE_LOOP ? 2 : 1;
}

/* Puts the length before the operands of a scan or a map. */
static Nodes with_length(Parser *parser, const Token *callee, const Arguments *given, Node draft)
{
    const Node *length = given->length ? given->length : implied_length(&draft);
    if (!length)
        fail_at(parser, callee, "%s has no tensor to step through, so it needs the attribute 'length'", callee->text);
    return nodes_replace(parser->ctx, draft.in, 0, length);
}

Value parse_functional(Parser *parser, const Token *callee, Op op)
{
    Context *ctx = parser->ctx;
    Arguments *given = parse_call_arguments(parser, callee, op, ANY_OPERAND_COUNT);
    ValueVector values = tuple_leaves(parser, given->values.at, given->values.count);
    if (op == OP_MAKE_CLOSURE)
        return build_closure(parser, callee, values);
    if (op == OP_SWITCH)
        return build_switch(parser, callee, values);

    int functions = function_operand_count(op);
    NodeVector operands = {0};
    if (has_length(op))
        PUSH(ctx, operands, make_index(ctx, 0));
    for (int i = 0; i < functions; i++)
        PUSH(ctx, operands, function_operand(parser, callee, values, i).node);
    Value main = values.at[op == OP_WHILE_LOOP];
    const Type *layout = layout_of(parser, main);
    bool is_derivative = op == OP_JVP || op == OP_VJP;
    if (is_derivative)
        given->attributes[0] = given->given[0] ? leaf_positions(parser, callee, layout, given->attributes[0])
                                               : float_parameters(ctx, main.node->type);
    if (op == OP_SCAN && !given->given[0] && given->values.count > 1)
        given->attributes[0] = ints_copy(ctx, INTS(tuple_leaves(parser, given->values.at + 1, 1).count));
    given->given[0] |= given->attributes[0].count > 0;

    Types wanted = wanted_operands(ctx, op, main.node->type, is_derivative ? given->attributes[0] : NO_INTS);
    Nodes arguments = settle_arguments(parser, values.at + functions, values.count - functions, wanted);
    const Type *settled = type_for_arguments(ctx, main.node, types_of(ctx, arguments));
    arguments = adapt_arguments(parser, callee, arguments, parameter_types(settled));
    Node draft = {.op = op, .in = nodes_join(ctx, AS_NODES(operands), arguments), .attributes = given->attributes};
    complete_draft(parser, callee, given, &draft);
    if (has_length(op))
        draft.in = with_length(parser, callee, given, draft);
    point_at(parser, callee);
    return call_results(parser, callee, node_make(ctx, draft),
                        is_derivative || op == OP_PULLBACK ? NULL : result_layout(ctx, layout));
}

/* Variables for a function's parameters, with new variables for the sizes that it leaves open. */
static Nodes parameters_like(Context *ctx, const Node *function)
{
    Nodes open = open_sizes(ctx, function);
    NodeVector renewed = {0};
    for (int i = 0; i < open.count; i++)
        PUSH(ctx, renewed, make_index_var(ctx, open.at[i]->name));
    return make_parameters(ctx, parameter_types(substitute_sizes(ctx, function->type, open, AS_NODES(renewed))));
}

/* The value, if it is wanted, and then the gradients. */
static Nodes gradients_at(Parser *parser, const Token *callee, const Node *function, Nodes arguments, Ints wrt)
{
    Context *ctx = parser->ctx;
    point_at(parser, callee);
    const Node *one = graph_scalar(ctx, result_types(function->type).at[0]->dtype, 1);
    Nodes operands = nodes_join(ctx, nodes_join(ctx, NODES(function), arguments), NODES(one));
    const Node *vjp = node_make(ctx, (Node){.op = OP_VJP, .in = operands, .attributes = &wrt});
    return nodes_from(results_of(ctx, vjp), is_token(callee, "grad"));
}

static void check_gradient_exists(Parser *parser, const Token *callee, const Type *function)
{
    Types results = result_types(function);
    if (function->is_impure || results.count != 1 || results.at[0]->kind != TYPE_TENSOR ||
        results.at[0]->shape.count > 0 || !dtype_is_float(results.at[0]->dtype))
        fail_at(parser, callee, "%s needs a pure function that gives one float of rank 0, but this is %s; see vjp",
                callee->text, type_text(parser->ctx, function));
}

Value parse_gradient(Parser *parser, const Token *callee)
{
    Context *ctx = parser->ctx;
    Arguments *given = parse_call_arguments(parser, callee, OP_VJP, 1);
    Value function = function_operand(parser, callee, given->values, 0);
    check_gradient_exists(parser, callee, function.node->type);
    const Type *layout = layout_of(parser, function);
    Ints chosen = given->given[0] ? given->attributes[0] : INTS(0);
    Ints wrt = leaf_positions(parser, callee, layout, chosen);
    TypeVector parts = {0};
    if (!is_token(callee, "grad"))
        PUSH(ctx, parts, result_types(function.node->type).at[0]);
    for (int i = 0; i < chosen.count; i++)
        PUSH(ctx, parts, layout->parts.at[chosen.at[i]]);
    const Type *result = type_of_results(ctx, (Types){parts.at, parts.count});

    if (is_token(parser->token, "(")) {
        Nodes arguments = closure_arguments(parser, function.start, function.node, parse_values(parser));
        return group_leaves(parser, callee, result, gradients_at(parser, callee, function.node, arguments, wrt));
    }
    point_at(parser, callee);
    Trace trace = open_trace(ctx);
    Nodes parameters = parameters_like(ctx, function.node);
    const Node *lambda =
        close_trace(ctx, &trace, NULL, parameters, gradients_at(parser, callee, function.node, parameters, wrt));
    map_put(ctx, &parser->layouts, lambda, function_type(ctx, parameter_types(layout), (Types){&result, 1}, false));
    return (Value){callee, lambda};
}
