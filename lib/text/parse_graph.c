/* Parsing the body of a graph: definitions, then the results. */
#include "text/parser.h"

static void parse_definition(Parser *parser)
{
    const Origin *outer = begin_statement(parser);
    if (accept_token(parser, "const")) {
        parse_constant(parser);
    } else {
        expect_token(parser, "let");
        const Token *name;
        const Node *node = parse_let(parser, &name);
        scope_bind(parser->ctx, &parser->scope, name->text, node);
    }
    skip_sources(parser);
    expect_token(parser, ";");
    parser->sources = outer;
}

static Nodes parse_results(Parser *parser, Nodes outputs)
{
    const Token *start = parser->token;
    ValueVector values = {0};
    if (outputs.count == 1) {
        PUSH(parser->ctx, values, parse_value(parser, BINDS_LOOSEST));
    } else {
        if (!accept_token(parser, "("))
            fail_expected(parser, string_printf(parser->ctx, "the %d results in brackets", outputs.count));
        while (more_items(parser, ")", values.count))
            PUSH(parser->ctx, values, parse_value(parser, BINDS_LOOSEST));
    }
    if (values.count != outputs.count)
        fail_at(parser, start, "expected %d results, but found %d", outputs.count, values.count);
    NodeVector results = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(parser->ctx, results, settle_as(parser, values.at[i], outputs.at[i]->type));
    return AS_NODES(results);
}

Nodes parse_graph_body(Parser *parser, Nodes outputs)
{
    expect_token(parser, "{");
    while (is_token(parser->token, "let") || is_token(parser->token, "const"))
        parse_definition(parser);
    Nodes results = parse_results(parser, outputs);
    if (!accept_token(parser, "}"))
        fail_expected(parser, "'}' after the result");
    return results;
}
