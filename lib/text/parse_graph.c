/* Parsing the body of a graph: statements, then the results. */
#include "text/parser.h"

void note_effect(Parser *parser, const Token *place, const Node *call)
{
    if (!parser->body->may_have_effects)
        fail_at(parser, place, "this call is impure, so the function around it must be declared 'impure fn'");
    PUSH(parser->ctx, parser->body->trace.effects, call);
}

/* Gives false if it turns out to be the result, which is then in the body. */
static bool parse_effect(Parser *parser, Body *body)
{
    int effects = body->trace.effects.count;
    Value value = parse_value(parser, BINDS_LOOSEST);
    if (body->trace.effects.count == effects || is_token(parser->token, "}")) {
        body->result = value;
        return false;
    }
    skip_sources(parser);
    if (!accept_token(parser, ";") && !is_token(parser->token - 1, "}"))
        fail_expected(parser, "';' or '}'");
    return true;
}

static bool parse_statement(Parser *parser, Body *body)
{
    if (is_token(parser->token, "@") || (at_function(parser) && !at_lambda(parser))) {
        parse_local_function(parser);
        return true;
    }
    const Origin *outer = begin_statement(parser);
    bool goes_on = true;
    if (is_token(parser->token, "const") || is_token(parser->token, "let")) {
        (is_token(parser->token++, "const") ? parse_constant : parse_graph_let)(parser);
        skip_sources(parser);
        expect_token(parser, ";");
    } else {
        goes_on = parse_effect(parser, body);
    }
    parser->sources = outer;
    return goes_on;
}

void parse_statements(Parser *parser, Body *body)
{
    Body *outer = parser->body;
    int mark = scope_mark(&parser->scope);
    parser->body = body;
    enter_nesting(parser);
    expect_token(parser, "{");
    while (!is_token(parser->token, "}") && parse_statement(parser, body))
        continue;
    if (!body->result.start)
        body->result = make_tuple(parser, parser->token, (ValueVector){0});
    if (!accept_token(parser, "}"))
        fail_expected(parser, "'}' after the result");
    leave_nesting(parser);
    scope_leave(parser->ctx, &parser->scope, mark);
    parser->body = outer;
}

void parse_graph_body(Parser *parser, Function *graph)
{
    Body body = {.may_have_effects = graph->is_impure};
    parse_statements(parser, &body);
    graph->results = settle_leaves(parser, body.result, types_of(parser->ctx, graph->outputs), "result");
    graph->effects = AS_NODES(body.trace.effects);
}
