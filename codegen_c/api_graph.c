/*
 * The public functions that build a graph. Each packs its arguments, and runs an action under protect(); a user's body
 * runs between two actions, so no error jumps over it. Operations go through the parser, and so mean what they do in
 * text.
 */
#include "tenon/graph.h"

#include <math.h>

#include "codegen_c/api_arguments.h"
#include "codegen_c/api_known.h"
#include "read/fit.h"
#include "text/parser.h"

/* A function that is being traced, or was. The outermost stands for what is outside every trace. */
typedef struct Tracing {
    const char *name;
    Body body;
    Nodes parameters;
    int scope_mark;
    bool has_ended;
    struct Tracing *outer;
} Tracing;

struct TenonGraph {
    Context *ctx;
    TenonStatus status; /* of the first failure */
    Module imported;
    Parser parser; /* its scope has the sizes that are in sight */
    Tracing *current;
    Map makers; /* by value: the Tracing that it belongs to */
};

/* The arguments of any of the functions, and what it returns. */
typedef struct Request {
    TenonGraph *graph;
    const char *name, *text;
    TenonList list;
    const Node *node;
    double number;
    const void *data;
    size_t count;
    const Module *module;
    const Node *result;
    const Tensor *known;
} Request;

typedef void Action(Context *ctx, void *request);

static Request run(Action *action, Request request)
{
    TenonGraph *graph = request.graph;
    if (graph && graph->status == TENON_OK)
        graph->status = protect(graph->ctx, action, &request);
    return graph && graph->status == TENON_OK ? request : (Request){0};
}

/* Values and their traces. */

static const Node *given_value(TenonGraph *graph, const Node *value)
{
    Context *ctx = graph->ctx;
    const Tracing *maker = map_get(&graph->makers, given_node(ctx, value));
    if (!maker)
        fail(ctx, TENON_BAD_USAGE, "a value that this graph did not make is used in it");
    if (maker->has_ended)
        fail(ctx, TENON_BAD_USAGE,
             "%s%s is used outside the trace of %s, which made it; return it from that function instead",
             value->name ? "the value " : "a result of ", value->name ? value->name : op_text(value->op), maker->name);
    return value;
}

static Nodes given_values(TenonGraph *graph, TenonList list)
{
    Nodes values = given_nodes(graph->ctx, list);
    for (int i = 0; i < values.count; i++)
        given_value(graph, values.at[i]);
    return values;
}

/* An operation that changes nothing gives its operand, which stays with the trace that it came from. */
static const Node *hand_out(TenonGraph *graph, const Node *value)
{
    const Tracing *maker = map_get(&graph->makers, value);
    if (!maker || maker->has_ended)
        map_put(graph->ctx, &graph->makers, value, graph->current);
    return value;
}

static Parser *start_reading(TenonGraph *graph, const char *text)
{
    Parser fresh = start_parser(graph->ctx, graph->current->name, string_bytes(text));
    Parser *parser = &graph->parser;
    parser->path = fresh.path;
    parser->source = fresh.source;
    parser->token = fresh.token;
    parser->body = &graph->current->body;
    return parser;
}

static void finish_reading(Parser *parser)
{
    if (parser->token->kind != TOKEN_END)
        fail_expected(parser, "the end of the text");
}

/* The graph. */

static void new_graph(Context *ctx, void *argument)
{
    Tracing *outside = NEW(ctx, Tracing);
    *outside = (Tracing){"graph", {.may_have_effects = true}};
    TenonGraph *graph = NEW(ctx, TenonGraph);
    *graph = (TenonGraph){ctx, .parser = {ctx, .scope.form = FORM_GRAPH}, .current = outside};
    ((Request *)argument)->graph = graph;
}

TenonGraph *tenon_graph_new(TenonContext *context)
{
    Request request = {0};
    protect(context, new_graph, &request);
    return request.graph;
}

static void import(Context *ctx, void *argument)
{
    const Request *request = argument;
    TenonGraph *graph = request->graph;
    int first = graph->imported.functions.count;
    import_functions(ctx, &graph->imported, request->module);
    for (int i = first; i < graph->imported.functions.count; i++) {
        const Function *function = graph->imported.functions.at[i];
        map_put_name(ctx, &graph->parser.functions, function->name, function);
        PUSH(ctx, graph->parser.function_names, function->name);
    }
}

void tenon_graph_import(TenonGraph *graph, const TenonModule *module)
{
    run(import, (Request){graph, .module = module});
}

/* It is called in a function of its own, which takes in what it captured from outside every trace. */
static void finish(Context *ctx, void *argument)
{
    Request *request = argument;
    TenonGraph *graph = request->graph;
    const Node *lambda = given_value(graph, request->node);
    if (lambda->op != OP_LAMBDA || graph->current->outer)
        fail(ctx, TENON_BAD_USAGE, "tenon_graph_finish needs a function, and every trace to have ended");
    Closure closure = {lambda->function, lambda->in};
    NodeVector effects = {0};
    Nodes results = inline_closure(ctx, closure, own_inputs(closure), &effects);
    StringVector names = {0};
    for (int i = 0; i < results.count; i++)
        PUSH(ctx, names, default_output_name(ctx, i, results.count));
    const char *name = closure.function->name ? closure.function->name : "main";
    Function *entry = graph_function(ctx, name, own_inputs(closure), results, names.at);
    entry->effects = AS_NODES(effects);
    entry->is_impure = effects.count > 0;
    request->module = module_after_imports(ctx, &graph->imported, entry);
}

const TenonModule *tenon_graph_finish(TenonGraph *graph, const TenonNode *function)
{
    return run(finish, (Request){graph, .node = function}).module;
}

/* Traces. */

static void open_tracing(TenonGraph *graph, const char *name)
{
    Context *ctx = graph->ctx;
    Tracing *tracing = NEW(ctx, Tracing);
    *tracing = (Tracing){given_identifier(ctx, name, "a function's name"),
                         {open_trace(ctx), .may_have_effects = true},
                         .scope_mark = scope_mark(&graph->parser.scope),
                         .outer = graph->current};
    graph->current = tracing;
}

static void add_parameter(TenonGraph *graph, const Node *parameter)
{
    graph->current->parameters = nodes_join(graph->ctx, graph->current->parameters, NODES(hand_out(graph, parameter)));
}

static void open_with_text(Context *ctx, void *argument)
{
    const Request *request = argument;
    TenonGraph *graph = request->graph;
    open_tracing(graph, request->name);
    Parser *parser = start_reading(graph, string_printf(ctx, "(%s)", given_text(ctx, request->text, "a signature")));
    parser->in_signature = true;
    expect_token(parser, "(");
    for (int count = 0; more_items(parser, ")", count); count++) {
        const Token *name = expect_name(parser, "a name");
        expect_token(parser, ":");
        Nodes leaves = declare_leaves(parser, name, parse_type(parser));
        for (int i = 0; i < leaves.count; i++)
            add_parameter(graph, leaves.at[i]);
    }
    parser->in_signature = false;
    finish_reading(parser);
    check_sizes(parser, &(Function){.inputs = graph->current->parameters}, graph->current->scope_mark);
}

static Nodes leaves_of_values(TenonGraph *graph, Nodes values)
{
    Parser *parser = start_reading(graph, "");
    NodeVector nodes = {0};
    for (int i = 0; i < values.count; i++) {
        ValueVector leaves = tuple_leaves(parser, &(Value){parser->token, values.at[i]}, 1);
        for (int j = 0; j < leaves.count; j++)
            PUSH(graph->ctx, nodes, leaves.at[j].node);
    }
    return AS_NODES(nodes);
}

static void open_like(Context *ctx, void *argument)
{
    const Request *request = argument;
    TenonGraph *graph = request->graph;
    Nodes like = given_values(graph, request->list);
    open_tracing(graph, request->name);
    Nodes parameters = renew_variables(ctx, leaves_of_values(graph, like));
    for (int i = 0; i < parameters.count; i++)
        add_parameter(graph, parameters.at[i]);
}

static void close_tracing(Context *ctx, void *argument)
{
    Request *request = argument;
    TenonGraph *graph = request->graph;
    Tracing *tracing = graph->current;
    if (!request->node)
        fail(ctx, TENON_BAD_USAGE, "the body of %s returned NULL; for no results, it returns an empty tuple",
             tracing->name);
    Nodes results = leaves_of_values(graph, NODES(given_value(graph, request->node)));
    for (int i = 0; i < results.count; i++)
        if (!is_graph_value(results.at[i]))
            results = nodes_replace(ctx, results, i, graph_fill(ctx, results.at[i], NO_NODES));
    const Node *lambda = close_trace(ctx, &tracing->body.trace, tracing->name, tracing->parameters, results);
    scope_leave(ctx, &graph->parser.scope, tracing->scope_mark);
    tracing->has_ended = true;
    graph->current = tracing->outer;
    request->result = hand_out(graph, node_name(lambda, tracing->name));
}

static const Node *trace_body(Action *open, Request request, TenonBody body, void *data)
{
    TenonGraph *graph = run(open, request).graph;
    if (!graph)
        return NULL;
    Nodes parameters = graph->current->parameters;
    const Node *result = body ? body(graph, (TenonList){parameters.at, (size_t)parameters.count}, data) : NULL;
    return run(close_tracing, (Request){graph, .node = result}).result;
}

const TenonNode *tenon_trace(TenonGraph *graph, const char *name, const char *parameters, TenonBody body, void *data)
{
    return trace_body(open_with_text, (Request){graph, name, parameters}, body, data);
}

const TenonNode *tenon_trace_like(TenonGraph *graph, const char *name, TenonList like, TenonBody body, void *data)
{
    return trace_body(open_like, (Request){graph, name, .list = like}, body, data);
}

/* Constants. */

static void new_number(Context *ctx, void *argument)
{
    Request *request = argument;
    DType dtype = given_dtype(ctx, request->text);
    if (!real_fits(request->number, dtype) || (!dtype_is_float(dtype) && fabs(request->number) > 0x1p53))
        fail(ctx, TENON_INVALID_INPUT, "the number does not fit %s, or is an integer past 2^53", request->text);
    request->result = hand_out(request->graph, graph_scalar(ctx, dtype, request->number));
}

const TenonNode *tenon_number(TenonGraph *graph, const char *type, double value)
{
    return run(new_number, (Request){graph, .text = type, .number = value}).result;
}

static void new_constant(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_text(ctx, request->name, "a constant's name");
    Parser *parser = start_reading(request->graph, given_text(ctx, request->text, "a type"));
    const Type *type = parse_tensor_type(parser);
    finish_reading(parser);
    size_t bytes = (size_t)type_bytes(ctx, type);
    if (request->count != bytes || (bytes > 0 && !request->data))
        fail(ctx, TENON_BAD_USAGE, "%s needs a pointer to %zu bytes, but is given %zu", name, bytes,
             request->data ? request->count : 0);
    const Tensor *tensor =
        tensor_view(ctx, type->dtype, fixed_shape(ctx, type->shape), arena_copy(ctx, request->data, bytes, 1));
    request->result = hand_out(request->graph, graph_constant(ctx, tensor, name));
}

const TenonNode *tenon_constant(TenonGraph *graph, const char *name, const char *type, const void *data, size_t bytes)
{
    return run(new_constant, (Request){graph, name, type, .data = data, .count = bytes}).result;
}

/* Operations. */

static const char *bind_operand(TenonGraph *graph, int position, const Node *operand)
{
    const char *name = string_printf(graph->ctx, "operand_%d", position);
    scope_bind(graph->ctx, &graph->parser.scope, name, operand);
    return name;
}

/* With no name, it calls its first operand. */
static const Node *read_call(TenonGraph *graph, const char *name, Nodes operands, const char *attributes)
{
    Context *ctx = graph->ctx;
    int mark = scope_mark(&graph->parser.scope), first = name ? 0 : 1;
    Text text = {ctx};
    text_printf(&text, "%s(", name ? name : bind_operand(graph, 0, operands.at[0]));
    for (int i = first; i < operands.count; i++)
        text_printf(&text, "%s%s", i > first ? ", " : "", bind_operand(graph, i, operands.at[i]));
    text_printf(&text, "%s%s)", attributes && operands.count > first ? ", " : "", attributes ? attributes : "");

    Parser *parser = start_reading(graph, text_string(&text));
    Value value = parse_value(parser, BINDS_LOOSEST);
    finish_reading(parser);
    scope_leave(ctx, &parser->scope, mark);
    if (!graph->current->outer && parser->body->trace.effects.count > 0)
        fail(ctx, TENON_INVALID_INPUT, "an impure call needs a trace around it, to give it a place among the effects");
    return hand_out(graph, value.node ? value.node : settle(parser, value, ANY_DTYPE));
}

static void apply(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_identifier(ctx, request->name, "an operation's name");
    request->result = read_call(request->graph, name, given_values(request->graph, request->list), request->text);
}

const TenonNode *tenon_apply(TenonGraph *graph, const char *name, TenonList operands, const char *attributes)
{
    return run(apply, (Request){graph, name, attributes, operands}).result;
}

static void call(Context *ctx, void *argument)
{
    Request *request = argument;
    const Node *function = given_value(request->graph, request->node);
    if (function->type->kind != TYPE_FUNCTION)
        fail(ctx, TENON_INVALID_INPUT, "tenon_call needs a function, which tenon_trace gives");
    Nodes operands = nodes_join(ctx, NODES(function), given_values(request->graph, request->list));
    request->result = read_call(request->graph, NULL, operands, NULL);
}

const TenonNode *tenon_call(TenonGraph *graph, const TenonNode *function, TenonList arguments)
{
    return run(call, (Request){graph, .list = arguments, .node = function}).result;
}

static void choose(Context *ctx, void *argument)
{
    Request *request = argument;
    Nodes operands = given_values(request->graph, request->list);
    if (operands.at[0]->type != tensor_type(ctx, DTYPE_BOOL, NO_NODES))
        fail(ctx, TENON_INVALID_INPUT, "the condition of tenon_if must be bool[], but is %s",
             type_text(ctx, operands.at[0]->type));
    request->result = read_call(request->graph, op_text(OP_SWITCH), operands, NULL);
}

const TenonNode *tenon_if(TenonGraph *graph, const TenonNode *condition, const TenonNode *then,
                          const TenonNode *otherwise)
{
    return run(choose, (Request){graph, .list = TENON_LIST(condition, otherwise, then)}).result;
}

static void new_tuple(Context *ctx, void *argument)
{
    Request *request = argument;
    Nodes nodes = given_values(request->graph, request->list);
    Parser *parser = start_reading(request->graph, "");
    ValueVector parts = {0};
    for (int i = 0; i < nodes.count; i++)
        PUSH(ctx, parts, (Value){parser->token, nodes.at[i]});
    request->result = hand_out(request->graph, make_tuple(parser, parser->token, parts).node);
}

const TenonNode *tenon_tuple(TenonGraph *graph, TenonList parts)
{
    return run(new_tuple, (Request){graph, .list = parts}).result;
}

/* The part belongs where the tuple does, whichever trace asks for it. */
static void take_part(Context *ctx, void *argument)
{
    Request *request = argument;
    TenonGraph *graph = request->graph;
    Value tuple = {NULL, given_value(graph, request->node)};
    if (!is_tuple(tuple))
        fail(ctx, TENON_INVALID_INPUT, "tenon_part needs a tuple; a call with one result gives just that result");
    ValueVector parts = tuple_parts(&graph->parser, tuple);
    if (request->count >= (size_t)parts.count)
        fail(ctx, TENON_INVALID_INPUT, "the tuple has %d parts, which count from 0", parts.count);
    request->result = parts.at[request->count].node;
    if (!map_get(&graph->makers, request->result))
        map_put(ctx, &graph->makers, request->result, map_get(&graph->makers, tuple.node));
}

const TenonNode *tenon_part(TenonGraph *graph, const TenonNode *tuple, size_t position)
{
    return run(take_part, (Request){graph, .node = tuple, .count = position}).result;
}

/* Values that are known now. */

static void compute(Context *ctx, void *argument)
{
    Request *request = argument;
    const Node *value = given_value(request->graph, request->node);
    if (value->type->kind == TYPE_SCALAR)
        value = graph_fill(ctx, value, NO_NODES);
    if (!is_tensor(value))
        fail(ctx, TENON_INVALID_INPUT, "only a tensor can be computed, not a function or a tuple");
    request->known = compute_now(ctx, &request->graph->imported, value);
    if ((size_t)request->known->count != request->count)
        fail(ctx, TENON_INVALID_INPUT, "the value is %s, but %zu elements were asked for",
             tensor_type_text(ctx, request->known), request->count);
}

static void compute_for_array(Context *ctx, void *argument)
{
    const Request *request = argument;
    if (!request->data && request->count > 0)
        fail(ctx, TENON_BAD_USAGE, "a place for the elements is needed, but NULL was given");
    compute(ctx, argument);
}

TenonStatus tenon_known_value(TenonGraph *graph, const TenonNode *value, double *elements, size_t count)
{
    const Tensor *known =
        run(compute_for_array, (Request){graph, .node = value, .data = elements, .count = count}).known;
    for (int64_t i = 0; known && i < known->count; i++)
        elements[i] = tensor_get_real(known, i);
    return graph ? graph->status : TENON_SYSTEM_ERROR;
}

static void name_size(Context *ctx, void *argument)
{
    const Request *request = argument;
    const char *name = given_identifier(ctx, request->name, "a size's name");
    compute(ctx, argument);
    if (dtype_is_float(request->known->dtype) || tensor_get(request->known, 0).integer < 0)
        fail(ctx, TENON_INVALID_INPUT, "the size %s needs an integer that is not negative", name);
    scope_bind(ctx, &request->graph->parser.scope, name, make_index(ctx, tensor_get(request->known, 0).integer));
}

void tenon_known_size(TenonGraph *graph, const char *name, const TenonNode *value)
{
    run(name_size, (Request){graph, name, .node = value, .count = 1});
}
