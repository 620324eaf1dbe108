/* Parsing a kernel that is a tensor expression: its stages and their folds. */
#include "ir/build.h"
#include "text/parser.h"

static bool find_combiner(const Token *token, Op *combiner)
{
    for (*combiner = 0; *combiner < OP_COUNT; ++*combiner)
        if (fold_word(*combiner) && is_token(token, fold_word(*combiner)))
            return true;
    return false;
}

/* "max(r < k)" is a fold and "max(a, b)" is not: what starts with "r <" is a bool, which max does not take. */
bool at_fold(const Parser *parser)
{
    const Token *token = parser->token;
    Op combiner;
    if (!find_combiner(token, &combiner) || !is_token(token + 1, "("))
        return false;
    if (!is_token(token, op_text(combiner)) || is_token(token + 2, ")"))
        return true;
    return is_name(token + 2) && (is_token(token + 3, "<") || is_token(token + 3, "="));
}

/* "i" or "i < n". A schedule finds loops by name, so none may hide another. */
static void parse_axis(Parser *parser, NodeVector *axes, NodeVector *extents, bool needs_extent)
{
    const Token *name = expect_name(parser, "a loop variable");
    if (scope_find(&parser->scope, name->text, false))
        fail_at(parser, name, "'%s' is already a size or a loop variable; give this one a new name", name->text);
    if (needs_extent) {
        expect_token(parser, "<");
        PUSH(parser->ctx, *extents, parse_index(parser));
    }
    point_at(parser, name);
    PUSH(parser->ctx, *axes, make_index_var(parser->ctx, name->text));
    scope_bind(parser->ctx, &parser->scope, name->text, LAST(*axes));
}

static const Node *parse_fold(Parser *parser, DType expected)
{
    Context *ctx = parser->ctx;
    const Token *start = parser->token;
    Fold fold = {0};
    Value initial = {0};
    find_combiner(start, &fold.combiner);
    parser->token += 2;
    for (int count = 0; more_items(parser, ")", count); count++) {
        if (!fold.condition && accept_key(parser, "where"))
            fold.condition = parse_condition(parser);
        else if (!initial.start && accept_key(parser, "initial"))
            initial = parse_value(parser, BINDS_LOOSEST);
        else if (count == fold.axes.count && is_name(parser->token) && !is_token(parser->token + 1, "="))
            parse_axis(parser, &fold.axes, &fold.extents, true);
        else
            fail_expected(parser, "the fold's variables, as in r < k, then one each of 'where =' and 'initial ='");
    }

    /* As in mathematics, the term ends at the first "+". */
    fold.term = settle(parser, parse_value(parser, BINDS_PRODUCT), expected);
    if (parser->token->kind == TOKEN_SYMBOL && operator_with_symbol(parser->token->text, false))
        fail_at(parser, parser->token,
                "a fold must be the whole value of a stage; put its term in brackets, or apply '%s' in another stage",
                parser->token->text);
    DType dtype = dtype_of(fold.term);
    fold.initial = initial.start ? settle_as(parser, initial, fold.term->type)
                                 : make_literal(ctx, dtype, combiner_identity(fold.combiner, dtype));
    if (!fold.condition)
        fold.condition = make_bool(ctx, true);
    point_at(parser, start);
    return make_fold(ctx, &fold);
}

/* The output that a stage gives, or NULL if the stage is a new intermediate. */
static const Node *stage_output(Parser *parser, const Token *name, Nodes outputs)
{
    const Binding *binding = scope_find(&parser->scope, name->text, true);
    if (binding && nodes_find(outputs, binding->node) < 0)
        fail_at(parser, name, "'%s' is already defined; a stage gives an output or a new buffer", name->text);
    return binding ? binding->node : NULL;
}

static const Node *parse_stage(Parser *parser, Nodes outputs)
{
    Context *ctx = parser->ctx;
    const Token *name = expect_name(parser, "a stage, as in c[i] = a[i];");
    const Node *buffer = stage_output(parser, name, outputs);
    NodeVector axes = {0}, extents = {0};
    int mark = scope_mark(&parser->scope);
    expect_token(parser, "[");
    while (more_items(parser, "]", axes.count)) {
        if (is_name(parser->token) && is_token(parser->token + 1, "<") == (buffer != NULL))
            fail_at(parser, parser->token,
                    buffer ? "'%s' is an output, so its sizes come from the signature; write only the variables"
                           : "'%s' is not an output, so each of its variables needs a size, as in i < n",
                    name->text);
        parse_axis(parser, &axes, &extents, !buffer);
    }
    expect_token(parser, "=");
    DType expected = buffer ? dtype_of(buffer) : ANY_DTYPE;
    const Node *value =
        at_fold(parser) ? parse_fold(parser, expected) : settle(parser, parse_value(parser, BINDS_LOOSEST), expected);
    scope_leave(ctx, &parser->scope, mark);

    point_at(parser, name);
    if (!buffer) {
        buffer = make_var(ctx, name->text, tensor_type(ctx, dtype_of(value), AS_NODES(extents)));
        scope_bind(ctx, &parser->scope, name->text, buffer);
    }
    return make_stage(ctx, buffer, AS_NODES(axes), value);
}

const Node *parse_stages(Parser *parser, Nodes outputs)
{
    const Token *start = parser->token;
    NodeVector stages = {0};
    expect_token(parser, "{");
    while (!accept_token(parser, "}")) {
        const Origin *outer = begin_statement(parser);
        if (is_token(parser->token, "for") || is_token(parser->token, "if") || is_token(parser->token, "let"))
            fail_at(parser, parser->token, "'%s' needs a kernel of loops; write 'loops' before its opening brace",
                    parser->token->text);
        PUSH(parser->ctx, stages, parse_stage(parser, outputs));
        skip_sources(parser);
        expect_token(parser, ";");
        parser->sources = outer;
    }
    point_at(parser, start);
    return make_seq(parser->ctx, AS_NODES(stages));
}
