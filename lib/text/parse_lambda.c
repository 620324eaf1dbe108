/* Parsing local functions, and the `if` and `while` that are shorthand for operations on them. */
#include "ir/call.h"
#include "text/parser.h"

bool at_function(const Parser *parser)
{
    return is_token(parser->token + is_token(parser->token, "impure"), "fn");
}

bool at_lambda(const Parser *parser)
{
    return at_function(parser) && is_token(parser->token + is_token(parser->token, "impure") + 1, "(");
}

/* A function that is being read. */
typedef struct Lambda {
    Function header; /* its name, origin, properties and purity */
    Body body;
    NodeVector parameters;
    TypeVector layouts; /* of the parameters as they were written */
} Lambda;

/* It lives in the arena, to keep the frames of this recursion small. */
static Lambda *open_lambda(Parser *parser, const Token *start, bool may_have_effects)
{
    Lambda *lambda = NEW(parser->ctx, Lambda);
    lambda->header.origin = point_at(parser, start);
    lambda->body = (Body){open_trace(parser->ctx), may_have_effects};
    return lambda;
}

static void add_parameter(Parser *parser, Lambda *lambda, const Token *name, const Type *layout)
{
    Nodes leaves = declare_leaves(parser, name, layout);
    PUSH(parser->ctx, lambda->layouts, layout);
    for (int i = 0; i < leaves.count; i++)
        PUSH(parser->ctx, lambda->parameters, leaves.at[i]);
}

static const Node *close_lambda(Parser *parser, Lambda *lambda, Nodes results)
{
    Context *ctx = parser->ctx;
    ctx->origin = lambda->header.origin;
    const Node *traced =
        close_trace(ctx, &lambda->body.trace, lambda->header.name, AS_NODES(lambda->parameters), results);
    return node_name(lambda_like(ctx, traced, &lambda->header), lambda->header.name);
}

static const Type *lambda_layout(Context *ctx, const Lambda *lambda, const Type *result)
{
    return function_type(ctx, (Types){lambda->layouts.at, lambda->layouts.count}, (Types){&result, 1},
                         lambda->header.is_impure);
}

/* A result for which no type is stated. */
static const Node *settle_result(Parser *parser, Value value)
{
    if (is_function_value(value) && open_sizes(parser->ctx, value.node).count > 0)
        fail_at(parser, value.start, "this function takes any sizes; to return it, state its type with a let");
    return settle_argument(parser, value, NULL);
}

static Nodes settle_results(Parser *parser, Value value)
{
    ValueVector leaves = tuple_leaves(parser, &value, 1);
    NodeVector results = {0};
    for (int i = 0; i < leaves.count; i++)
        PUSH(parser->ctx, results, settle_result(parser, leaves.at[i]));
    return AS_NODES(results);
}

static void check_new_name(Parser *parser, const Token *name, int mark)
{
    for (int i = mark; i < parser->scope.bindings.count; i++)
        if (string_equal(parser->scope.bindings.at[i]->name, name->text))
            fail_at(parser, name, "the signature already has something named '%s'", name->text);
}

static void parse_lambda_parameters(Parser *parser, Lambda *lambda)
{
    int mark = scope_mark(&parser->scope);
    expect_token(parser, "(");
    parser->in_signature = true;
    while (more_items(parser, ")", lambda->layouts.count)) {
        const Token *name = expect_name(parser, "a name");
        expect_token(parser, ":");
        const Type *layout = parse_type(parser);
        check_new_name(parser, name, mark);
        add_parameter(parser, lambda, name, layout);
    }
    parser->in_signature = false;
    check_sizes(parser, &(Function){.inputs = AS_NODES(lambda->parameters)}, mark);
}

/* Inside a function its name stands for itself, unless a parameter has that name. Without a type it is a statement's.
 */
static void bind_self(Parser *parser, Lambda *lambda, const Type *result, int mark)
{
    Context *ctx = parser->ctx;
    const char *name = lambda->header.name;
    for (int i = mark; i < parser->scope.bindings.count; i++)
        if (string_equal(parser->scope.bindings.at[i]->name, name))
            return;
    const Type *layout = lambda_layout(ctx, lambda, result ? result : tuple_type(ctx, (Types){0}));
    const Node *self = make_var(ctx, name, flat_types(ctx, (Types){&layout, 1}).at[0]);
    map_put(ctx, &parser->layouts, self, layout);
    if (result)
        lambda->body.trace.self = self;
    else
        map_put(ctx, &parser->untyped, self, self);
    scope_bind(ctx, &parser->scope, name, self);
}

/* From the parameters to the closing brace. */
static const Node *parse_lambda_rest(Parser *parser, Lambda *lambda)
{
    Context *ctx = parser->ctx;
    int mark = scope_mark(&parser->scope);
    parse_lambda_parameters(parser, lambda);
    const Type *result = accept_token(parser, "->") ? parse_type(parser) : NULL;
    if (lambda->header.name)
        bind_self(parser, lambda, result, mark);
    parse_statements(parser, &lambda->body);
    scope_leave(ctx, &parser->scope, mark);
    Value value = lambda->body.result;
    Nodes results = result ? settle_leaves(parser, value, flat_results(ctx, (Types){&result, 1}), "result")
                           : settle_results(parser, value);
    const Node *node = close_lambda(parser, lambda, results);
    map_put(ctx, &parser->layouts, node, lambda_layout(ctx, lambda, result ? result : layout_of(parser, value)));
    return node;
}

static Lambda *parse_lambda_keywords(Parser *parser)
{
    const Token *start = parser->token;
    bool is_impure = accept_token(parser, "impure");
    expect_token(parser, "fn");
    Lambda *lambda = open_lambda(parser, is_name(parser->token) ? parser->token : start, is_impure);
    lambda->header.is_impure = is_impure;
    return lambda;
}

const Node *parse_lambda(Parser *parser)
{
    return parse_lambda_rest(parser, parse_lambda_keywords(parser));
}

void parse_local_function(Parser *parser)
{
    const Origin *outer = parser->sources;
    Function *annotated = NEW(parser->ctx, Function);
    while (accept_token(parser, "@"))
        if (!parse_common_annotation(parser, annotated))
            fail_expected(parser, "'from' or 'properties' after '@'");
    Lambda *lambda = parse_lambda_keywords(parser);
    lambda->header.properties = annotated->properties;
    lambda->header.name = expect_name(parser, "the function's name")->text;
    const Node *node = parse_lambda_rest(parser, lambda);
    scope_bind(parser->ctx, &parser->scope, lambda->header.name, node);
    parser->sources = outer;
}

static Lambda *open_arm(Parser *parser)
{
    return open_lambda(parser, parser->token, parser->body->may_have_effects);
}

/* What follows the first arm. A missing `else` gives nothing. */
static void parse_else(Parser *parser, Body *arm)
{
    if (!accept_token(parser, "else")) {
        arm->result = make_tuple(parser, parser->token - 1, (ValueVector){0});
    } else if (accept_token(parser, "if")) {
        Body *outer = parser->body;
        parser->body = arm;
        enter_nesting(parser);
        arm->result = parse_choice(parser);
        leave_nesting(parser);
        parser->body = outer;
    } else {
        parse_statements(parser, arm);
    }
}

/* How much a value says of its type. The arm that says more decides. */
static int definiteness(Context *ctx, Value value)
{
    if (!value.node)
        return is_real_number(value);
    if (is_function_value(value))
        return open_sizes(ctx, value.node).count > 0 ? 2 : 3 + value.node->type->is_impure;
    return 2 + is_tensor(value.node);
}

static Types common_types(Parser *parser, const Token *start, Value a, Value b)
{
    Context *ctx = parser->ctx;
    ValueVector first = tuple_leaves(parser, &a, 1), second = tuple_leaves(parser, &b, 1);
    if (first.count != second.count)
        fail_at(parser, start, "the arms of an if must give as many values, but they give %d and %d", first.count,
                second.count);
    TypeVector types = {0};
    for (int i = 0; i < first.count; i++) {
        bool second_decides = definiteness(ctx, second.at[i]) > definiteness(ctx, first.at[i]);
        PUSH(ctx, types, settle_result(parser, second_decides ? second.at[i] : first.at[i])->type);
    }
    return (Types){types.at, types.count};
}

static const Node *settle_condition(Parser *parser, Value condition)
{
    return settle_as(parser, condition, tensor_type(parser->ctx, DTYPE_BOOL, NO_NODES));
}

Value parse_choice(Parser *parser)
{
    const Token *start = parser->token - 1;
    const Node *condition = settle_condition(parser, parse_value(parser, BINDS_LOOSEST));
    Lambda *then = open_arm(parser);
    parse_statements(parser, &then->body);
    Lambda *otherwise = open_arm(parser);
    parse_else(parser, &otherwise->body);

    Types types = common_types(parser, start, then->body.result, otherwise->body.result);
    const Node *if_true = close_lambda(parser, then, settle_leaves(parser, then->body.result, types, "value"));
    const Node *if_false =
        close_lambda(parser, otherwise, settle_leaves(parser, otherwise->body.result, types, "value"));
    point_at(parser, start);
    const Node *choice = graph_switch(parser->ctx, condition, NODES(if_false, if_true));
    return call_results(parser, start, choice, layout_of(parser, then->body.result));
}

/* The variables of a while, as in (i = 0, x: f32[3] = 1). */
typedef struct Carries {
    VECTOR(const Token *) names;
    TypeVector layouts;
    Nodes initial;
} Carries;

static Carries parse_carries(Parser *parser)
{
    Context *ctx = parser->ctx;
    Carries carries = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", carries.names.count)) {
        PUSH(ctx, carries.names, expect_name(parser, "a name"));
        const Type *layout = accept_token(parser, ":") ? parse_type(parser) : NULL;
        expect_token(parser, "=");
        Value value = parse_value(parser, BINDS_LOOSEST);
        Nodes leaves = layout ? settle_leaves(parser, value, flat_results(ctx, (Types){&layout, 1}), "value")
                              : settle_results(parser, value);
        carries.initial = nodes_join(ctx, carries.initial, leaves);
        Value settled = group_leaves(parser, value.start, layout ? layout : layout_of(parser, value), leaves);
        PUSH(ctx, carries.layouts, layout_of(parser, settled));
    }
    return carries;
}

static Lambda *open_loop_part(Parser *parser, const Carries *carries)
{
    Lambda *lambda = open_arm(parser);
    int mark = scope_mark(&parser->scope);
    for (int i = 0; i < carries->names.count; i++) {
        check_new_name(parser, carries->names.at[i], mark);
        add_parameter(parser, lambda, carries->names.at[i], carries->layouts.at[i]);
    }
    return lambda;
}

Value parse_while(Parser *parser)
{
    Context *ctx = parser->ctx;
    const Token *start = parser->token - 1;
    Carries carries = parse_carries(parser);
    Body *outer = parser->body;
    int mark = scope_mark(&parser->scope);

    Lambda *test = open_loop_part(parser, &carries);
    parser->body = &test->body;
    const Node *holds = settle_condition(parser, parse_value(parser, BINDS_LOOSEST));
    parser->body = outer;
    const Node *condition = close_lambda(parser, test, NODES(holds));
    scope_leave(ctx, &parser->scope, mark);

    Lambda *step = open_loop_part(parser, &carries);
    parse_statements(parser, &step->body);
    const Node *body =
        close_lambda(parser, step, settle_leaves(parser, step->body.result, types_of(ctx, carries.initial), "value"));
    scope_leave(ctx, &parser->scope, mark);

    point_at(parser, start);
    return call_results(parser, start, graph_while(ctx, condition, body, carries.initial),
                        type_of_results(ctx, (Types){carries.layouts.at, carries.layouts.count}));
}
