/* Taking tokens, reporting errors, and keeping track of where things come from. */
#include "text/parser.h"
#include "support/budget.h"
#include "support/suggest.h"

/* Each statement ends in a semicolon. Counting those refuses a giant text before its tokens take any memory. */
static void admit_statements(Context *ctx, Bytes source)
{
    int count = 0;
    int64_t semicolons = 0;
    for (size_t i = 0; i < source.size; i++)
        semicolons += source.at[i] == ';';
    admit_written_nodes(ctx, &count, semicolons);
}

Parser start_parser(Context *ctx, const char *path, Bytes source)
{
    Parser parser = {.ctx = ctx, .path = string_printf(ctx, "%s", path)};
    admit_statements(ctx, source);
    parser.token = read_tokens(ctx, parser.path, source);
    parser.source = ctx->origin->source;
    return parser;
}

bool is_token(const Token *token, const char *text)
{
    return token->kind != TOKEN_STRING && string_equal(token->text, text);
}

bool is_name(const Token *token)
{
    return token->kind == TOKEN_STRING || (token->kind == TOKEN_WORD && !is_reserved_word(token->text));
}

const Origin *point_at(Parser *parser, const Token *token)
{
    Origin *origin = NEW(parser->ctx, Origin);
    if (parser->sources)
        *origin = *parser->sources;
    origin->file = parser->path;
    origin->source = parser->source;
    origin->line = token->line;
    origin->column = token->column;
    return parser->ctx->origin = origin;
}

void fail_at(Parser *parser, const Token *token, const char *format, ...)
{
    Text message = {parser->ctx};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    point_at(parser, token);
    fail(parser->ctx, TENON_INVALID_INPUT, "%s", text_string(&message));
}

void fail_expected(Parser *parser, const char *what)
{
    const Token *token = parser->token;
    if (token->kind == TOKEN_END)
        fail_at(parser, token, "expected %s, but the file ends", what);
    char quote = token->kind == TOKEN_STRING ? '"' : '\'';
    fail_at(parser, token, "expected %s, but found %c%.60s%c", what, quote, token->text, quote);
}

const char *suggest_variable(Parser *parser, const Token *name, bool tensor)
{
    StringVector known = {0};
    for (int i = parser->scope.bindings.count - 1; i >= 0; i--)
        if (scope_find(&parser->scope, parser->scope.bindings.at[i]->name, tensor))
            PUSH(parser->ctx, known, parser->scope.bindings.at[i]->name);
    return suggest_name(parser->ctx, name->text, known);
}

const char *suggest_callee(Parser *parser, const Token *name, bool functions, unsigned op_traits)
{
    StringVector known = {0};
    for (int i = 0; functions && i < parser->function_names.count; i++)
        PUSH(parser->ctx, known, parser->function_names.at[i]);
    for (int op = 0; op < OP_COUNT; op++)
        if (op_has((Op)op, op_traits))
            PUSH(parser->ctx, known, op_text((Op)op));
    return suggest_name(parser->ctx, name->text, known);
}

bool accept_token(Parser *parser, const char *text)
{
    bool found = is_token(parser->token, text);
    parser->token += found;
    return found;
}

void expect_token(Parser *parser, const char *text)
{
    if (!accept_token(parser, text))
        fail_expected(parser, string_printf(parser->ctx, "'%s'", text));
}

const char *expect_dotted_name(Parser *parser, const char *what)
{
    const char *name = expect_name(parser, what)->text;
    while (accept_token(parser, "."))
        name = string_printf(parser->ctx, "%s.%s", name, expect_name(parser, what)->text);
    return name;
}

const Token *expect_name(Parser *parser, const char *what)
{
    const Token *token = parser->token;
    if (token->kind == TOKEN_WORD && !is_name(token))
        fail_at(parser, token, "expected %s, but '%s' is reserved; as a name it needs double quotes", what,
                token->text);
    if (!is_name(token))
        fail_expected(parser, what);
    return parser->token++;
}

const char *expect_string(Parser *parser, const char *what)
{
    if (parser->token->kind != TOKEN_STRING)
        fail_expected(parser, string_printf(parser->ctx, "%s in double quotes", what));
    return parser->token++->text;
}

int64_t expect_integer(Parser *parser)
{
    const Token *start = parser->token;
    bool negative = accept_token(parser, "-");
    if (parser->token->kind != TOKEN_INTEGER)
        fail_expected(parser, "an integer");
    return number_value(parser, (Value){start, .number = parser->token++, .negative = negative}, DTYPE_I64).integer;
}

bool more_items(Parser *parser, const char *closer, int count)
{
    if (count > 0 && !accept_token(parser, ",") && !is_token(parser->token, closer))
        fail_expected(parser, string_printf(parser->ctx, "',' or '%s'", closer));
    return !accept_token(parser, closer);
}

bool accept_key(Parser *parser, const char *key)
{
    bool found = is_token(parser->token, key) && is_token(parser->token + 1, "=");
    parser->token += found ? 2 : 0;
    return found;
}

/* The builder holds nodes to MAX_NESTING. The margin is for text that makes no node, such as brackets. */
void enter_nesting(Parser *parser)
{
    if (++parser->depth > MAX_NESTING + 8)
        fail_at(parser, parser->token, "the text nests more than %d deep; name some of its parts", MAX_NESTING);
}

void leave_nesting(Parser *parser)
{
    parser->depth--;
}

static Origin *parse_source(Parser *parser)
{
    const Token *start = parser->token;
    Origin *source = NEW(parser->ctx, Origin);
    *source = (Origin){.file = parser->path, .line = start->line, .column = start->column, .source = parser->source};
    if (is_name(parser->token))
        source->node = parser->token++->text;
    if (accept_token(parser, ":"))
        source->kind = expect_name(parser, "the node's operator")->text;
    if (parser->token->kind == TOKEN_INTEGER)
        source->position = (int)number_value(parser, parse_number(parser), DTYPE_I32).integer;
    if (parser->token == start)
        fail_expected(parser, "a model node, as in conv1: Conv 3");
    return source;
}

/* What follows "@from". */
const Origin *parse_sources(Parser *parser)
{
    const Origin *first = NULL;
    const Origin **link = &first;
    expect_token(parser, "(");
    for (int count = 0; more_items(parser, ")", count); count++) {
        Origin *source = parse_source(parser);
        *link = source;
        link = &source->next;
    }
    return first;
}

static bool ends_statement_head(const Token *token, int brackets)
{
    if (is_token(token, "@") || is_token(token, "{") || is_token(token, "}"))
        return true;
    return brackets <= 0 && is_token(token, ";");
}

/* A statement's "@from" comes at its end, out of the reader's way, but its nodes need it as they are built. */
const Origin *begin_statement(Parser *parser)
{
    const Origin *outer = parser->sources;
    const Token *start = parser->token;
    for (int brackets = 0, braces = 0; parser->token->kind != TOKEN_END; parser->token++) {
        braces +=
            parser->scope.form == FORM_GRAPH && is_token(parser->token, "{"); /* a lambda is part of its statement */
        if (braces == 0 && ends_statement_head(parser->token, brackets))
            break;
        braces -= is_token(parser->token, "}");
        brackets += is_token(parser->token, "(") - is_token(parser->token, ")");
    }
    if (accept_token(parser, "@") && accept_token(parser, "from"))
        parser->sources = parse_sources(parser);
    parser->token = start;
    return outer;
}

void skip_sources(Parser *parser)
{
    if (accept_token(parser, "@")) {
        expect_token(parser, "from");
        parse_sources(parser);
    }
}
