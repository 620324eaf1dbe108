/* Parsing a kernel of loops. Each statement's parser starts after its keyword, which is `start`. */
#include "ir/reduction.h"
#include "text/parser.h"

static const Node *parse_statement(Parser *parser);

static const Node *build_statement(Parser *parser, const Token *start, Node draft)
{
    point_at(parser, start);
    const Node *statement = node_make(parser->ctx, draft);
    if (is_declaration(statement))
        scope_bind(parser->ctx, &parser->scope, statement->in.at[0]->name, statement->in.at[0]);
    return statement;
}

static void parse_loop_manner(Parser *parser, Loop *loop)
{
    if (parser->token->kind != TOKEN_WORD)
        return;
    loop->kind = parse_loop_kind(parser);
    if (!accept_token(parser, "by"))
        return;
    const Token *start = parser->token;
    int64_t lanes = expect_integer(parser);
    if (lanes < 1 || lanes > MAX_LANES)
        fail_at(parser, start, "a loop has from 1 to %d lanes", MAX_LANES);
    loop->lanes = (int)lanes;
}

static const Node *parse_for(Parser *parser, const Token *start)
{
    const Token *name = expect_name(parser, "a loop variable");
    point_at(parser, name);
    Loop loop = {.var = make_index_var(parser->ctx, name->text)};
    expect_token(parser, "in");
    loop.begin = parse_index(parser);
    expect_token(parser, "..");
    loop.end = parse_index(parser);
    parse_loop_manner(parser, &loop);
    skip_sources(parser);

    int mark = scope_mark(&parser->scope);
    scope_bind(parser->ctx, &parser->scope, name->text, loop.var);
    loop.body = parse_block(parser);
    scope_leave(parser->ctx, &parser->scope, mark);
    point_at(parser, start);
    return make_for(parser->ctx, loop);
}

static const Node *parse_if(Parser *parser, const Token *start)
{
    const Node *condition = parse_condition(parser);
    skip_sources(parser);
    const Node *then = parse_block(parser);
    const Node *otherwise = make_nothing(parser->ctx);
    if (accept_token(parser, "else"))
        otherwise = is_token(parser->token, "if") ? parse_statement(parser) : parse_block(parser);
    return build_statement(parser, start, (Node){.op = OP_IF, .in = NODES(condition, then, otherwise)});
}

static const Node *parse_while_statement(Parser *parser, const Token *start)
{
    const Node *condition = parse_condition(parser);
    skip_sources(parser);
    const Node *body = parse_block(parser);
    return build_statement(parser, start, (Node){.op = OP_WHILE, .in = NODES(condition, body)});
}

static const Node *parse_let_statement(Parser *parser, const Token *start)
{
    const Token *name;
    const Node *value = parse_let(parser, &name);
    point_at(parser, name);
    const Node *variable = make_var(parser->ctx, name->text, value->type);
    return build_statement(parser, start, (Node){.op = OP_LET, .in = NODES(variable, value)});
}

static const Node *parse_allocate(Parser *parser, const Token *start)
{
    const Node *buffer = parse_tensor_declaration(parser);
    const char *scope = accept_token(parser, "in") ? expect_dotted_name(parser, "a scope") : NULL;
    return build_statement(
        parser, start,
        (Node){.op = is_token(start, "acquire") ? OP_ACQUIRE : OP_ALLOCATE, .in = NODES(buffer), .text = scope});
}

static const Node *parse_view(Parser *parser, const Token *start)
{
    const Node *buffer = parse_tensor_declaration(parser);
    expect_token(parser, "=");
    const Node *base = parse_buffer(parser);
    expect_token(parser, "at");
    const Node *offset = parse_index(parser);
    return build_statement(parser, start, (Node){.op = OP_VIEW, .in = NODES(buffer, base, offset)});
}

static const Node *parse_assert(Parser *parser, const Token *start)
{
    const Node *condition = parse_condition(parser);
    expect_token(parser, ",");
    const char *message = expect_string(parser, "a message");
    NodeVector operands = {0};
    PUSH(parser->ctx, operands, condition);
    if (accept_token(parser, ","))
        PUSH(parser->ctx, operands, settle(parser, parse_value(parser, BINDS_LOOSEST), DTYPE_INDEX));
    return build_statement(parser, start, (Node){.op = OP_ASSERT, .in = AS_NODES(operands), .text = message});
}

/* A buffer's name, or a scalar. `wanted` is the parameter, if that is known. */
static const Node *parse_argument(Parser *parser, const Node *wanted)
{
    bool is_bare_name =
        is_name(parser->token) && (is_token(parser->token + 1, ",") || is_token(parser->token + 1, ")"));
    bool is_scalar = is_bare_name && scope_find(&parser->scope, parser->token->text, false);
    bool is_buffer = is_bare_name && scope_find(&parser->scope, parser->token->text, true);
    if ((wanted && is_tensor(wanted)) || (is_buffer && !is_scalar))
        return parse_buffer(parser);
    return settle(parser, parse_value(parser, BINDS_LOOSEST), wanted ? dtype_of(wanted) : ANY_DTYPE);
}

Nodes parse_invoke_arguments(Parser *parser, Nodes parameters)
{
    NodeVector arguments = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", arguments.count))
        PUSH(parser->ctx, arguments,
             parse_argument(parser, arguments.count < parameters.count ? parameters.at[arguments.count] : NULL));
    return AS_NODES(arguments);
}

static const Node *parse_invoke(Parser *parser, const Token *start)
{
    const Token *name = expect_name(parser, "a function");
    const Function *callee = find_function(parser, name->text);
    if (!callee)
        fail_at(parser, name, "no function named '%s' is defined above%s", name->text,
                suggest_callee(parser, name, true, 0));
    Nodes arguments = parse_invoke_arguments(parser, function_parameters(parser->ctx, callee));
    return build_statement(parser, start, (Node){.op = OP_INVOKE, .in = arguments, .text = name->text});
}

static const Node *parse_lookup(Parser *parser, const Token *start)
{
    return build_statement(parser, start, (Node){.op = OP_LOOKUP, .text = expect_string(parser, "a packed function")});
}

/* call_packed "name"(inputs) -> (outputs), and "return result" if it has one. */
static const Node *parse_call_packed(Parser *parser, const Token *start)
{
    Context *ctx = parser->ctx;
    const char *name = expect_string(parser, "a packed function");
    Nodes inputs = parse_invoke_arguments(parser, NO_NODES);
    expect_token(parser, "->");
    Nodes outputs = parse_invoke_arguments(parser, NO_NODES);
    bool returns = accept_token(parser, "return");
    if (returns)
        outputs = nodes_join(ctx, outputs, NODES(parse_buffer(parser)));
    Ints attributes[] = {INTS(outputs.count), INTS(returns)};
    return build_statement(
        parser, start,
        (Node){.op = OP_CALL_PACKED, .in = nodes_join(ctx, inputs, outputs), .attributes = attributes, .text = name});
}

static const Node *parse_pragma(Parser *parser, const Token *start)
{
    const char *key = expect_name(parser, "the pragma's name")->text;
    Nodes operands = NO_NODES;
    if (string_equal(key, PRAGMA_REDUCER)) {
        expect_token(parser, "(");
        operands = nodes_copy(parser->ctx, NODES(parse_reducer_name(parser)));
        expect_token(parser, ")");
    } else if (is_token(parser->token, "(")) {
        operands = parse_invoke_arguments(parser, NO_NODES);
    }
    return build_statement(parser, start, (Node){.op = OP_PRAGMA, .in = operands, .text = key});
}

static const Node *parse_prefetch(Parser *parser, const Token *start)
{
    const Node *buffer = parse_buffer(parser);
    Nodes operands = nodes_join(parser->ctx, NODES(buffer), parse_indices(parser));
    return build_statement(parser, start, (Node){.op = OP_PREFETCH, .in = operands});
}

static const Node *parse_barrier(Parser *parser, const Token *start)
{
    const char *scope = is_name(parser->token) ? expect_dotted_name(parser, "a scope") : NULL;
    return build_statement(parser, start, (Node){.op = OP_BARRIER, .text = scope});
}

static const Node *parse_transfer(Parser *parser, const Token *start)
{
    const Node *to = parse_buffer(parser);
    expect_token(parser, "=");
    const Node *from = parse_buffer(parser);
    return build_statement(parser, start,
                           (Node){.op = is_token(start, "upload") ? OP_UPLOAD : OP_DOWNLOAD, .in = NODES(to, from)});
}

static const Node *parse_note(Parser *parser, const Token *start)
{
    return build_statement(parser, start, (Node){.op = OP_NOTE, .text = expect_string(parser, "the note")});
}

static const Node *parse_const_statement(Parser *parser, const Token *start)
{
    (void)start;
    parse_constant(parser);
    return make_nothing(parser->ctx);
}

static const Node *parse_store(Parser *parser)
{
    const Token *start = parser->token;
    const Node *buffer = parse_buffer(parser);
    Nodes indices = parse_indices(parser);
    expect_token(parser, "=");
    const Node *value = settle(parser, parse_value(parser, BINDS_LOOSEST), dtype_of(buffer));
    point_at(parser, start);
    return make_store(parser->ctx, buffer, indices, value);
}

static const Node *parse_unfinished_statement(Parser *parser)
{
    static const struct {
        const char *keyword;
        const Node *(*parse)(Parser *parser, const Token *start);
    } statements[] = {
        {"for", parse_for},
        {"while", parse_while_statement},
        {"if", parse_if},
        {"let", parse_let_statement},
        {"allocate", parse_allocate},
        {"view", parse_view},
        {"block", parse_block_statement},
        {"init", parse_init},
        {"reads", parse_promise},
        {"writes", parse_promise},
        {"match", parse_match},
        {"assert", parse_assert},
        {"invoke", parse_invoke},
        {"note", parse_note},
        {"const", parse_const_statement},
        {"acquire", parse_allocate},
        {"lookup", parse_lookup},
        {"barrier", parse_barrier},
        {"pragma", parse_pragma},
        {"prefetch", parse_prefetch},
        {"call_packed", parse_call_packed},
        {"upload", parse_transfer},
        {"download", parse_transfer},
        {"allreduce", parse_allreduce},
        {"tile_fill", parse_tile_statement},
        {"tile_load", parse_tile_statement},
        {"tile_store", parse_tile_statement},
        {"tile_multiply", parse_tile_statement},
    };
    const Token *start = parser->token;
    if (is_name(start) && is_token(start + 1, "["))
        return parse_store(parser);
    for (int i = 0; i < COUNT_OF(statements); i++)
        if (accept_token(parser, statements[i].keyword))
            return statements[i].parse(parser, start);
    fail_expected(parser, "a statement");
}

static const Node *parse_statement(Parser *parser)
{
    const Origin *outer = begin_statement(parser);
    enter_nesting(parser);
    const Node *statement = parse_unfinished_statement(parser);
    leave_nesting(parser);
    if (!is_token(parser->token - 1, "}")) {
        skip_sources(parser);
        expect_token(parser, ";");
    }
    parser->sources = outer;
    return statement;
}

const Node *parse_block(Parser *parser)
{
    const Token *start = parser->token;
    int mark = scope_mark(&parser->scope);
    NodeVector statements = {0};
    expect_token(parser, "{");
    while (!accept_token(parser, "}"))
        PUSH(parser->ctx, statements, parse_statement(parser));
    scope_leave(parser->ctx, &parser->scope, mark);
    point_at(parser, start);
    return make_seq(parser->ctx, AS_NODES(statements));
}
