/* Parsing the declaration of a reducer, and the statements that name one. */
#include "ir/reduction.h"
#include "ir/threads.h"
#include "text/parser.h"

Nodes parse_components(Parser *parser, Nodes like)
{
    NodeVector values = {0};
    bool is_tuple = like.count > 1;
    if (is_tuple)
        expect_token(parser, "(");
    for (int i = 0; i < like.count; i++) {
        if (i > 0 && !accept_token(parser, ","))
            fail_expected(parser, string_printf(parser->ctx, "',' since the reducer has %d components", like.count));
        Value value = parse_value(parser, BINDS_LOOSEST);
        PUSH(parser->ctx, values, settle_as(parser, value, like.at[i]->type));
    }
    if (is_tuple) {
        accept_token(parser, ",");
        expect_token(parser, ")");
    }
    return AS_NODES(values);
}

/* A left variable states its type. A right one has that of `partner`. */
static const Node *parse_reducer_variable(Parser *parser, const Node *partner)
{
    const Token *name = expect_name(parser, "a variable");
    if (scope_find(&parser->scope, name->text, false))
        fail_at(parser, name, "the reducer already has a variable named '%s'", name->text);
    if (!partner)
        expect_token(parser, ":");
    const Type *type = partner ? partner->type : parse_type(parser);
    if (type != scalar_type(parser->ctx, type->dtype))
        fail_at(parser, name, "a reducer combines scalars, but '%s' is %s", name->text, type_text(parser->ctx, type));
    const Node *variable = make_var(parser->ctx, name->text, type);
    scope_bind(parser->ctx, &parser->scope, name->text, variable);
    return variable;
}

/* One side of the combination: the left, if `left` is empty. */
static Nodes parse_side(Parser *parser, Nodes left)
{
    const Token *start = parser->token;
    NodeVector side = {0};
    bool is_tuple = accept_token(parser, "(");
    while (is_tuple ? more_items(parser, ")", side.count) : side.count == 0) {
        if (left.count > 0 && side.count == left.count)
            fail_at(parser, parser->token, "the right side has more variables than the left");
        const Node *variable = parse_reducer_variable(parser, left.count > 0 ? left.at[side.count] : NULL);
        PUSH(parser->ctx, side, variable);
    }
    if (side.count == 0 || side.count < left.count)
        fail_at(parser, start, "each side of a reducer needs a variable for each component");
    return AS_NODES(side);
}

void parse_reducer(Parser *parser)
{
    const Token *name = expect_name(parser, "the reducer's name");
    if (map_get_name(&parser->reducers, name->text))
        fail_at(parser, name, "a reducer named '%s' is already defined", name->text);
    Reducer reducer = {.name = name->text};
    parser->scope = (Scope){.form = FORM_STAGES};
    expect_token(parser, "(");
    reducer.left = parse_side(parser, NO_NODES);
    expect_token(parser, ",");
    reducer.right = parse_side(parser, reducer.left);
    accept_token(parser, ",");
    expect_token(parser, ")");
    expect_token(parser, "->");
    reducer.combined = parse_components(parser, reducer.left);
    scope_leave(parser->ctx, &parser->scope, 0);
    expect_token(parser, "from");
    reducer.identity = parse_components(parser, reducer.left);
    expect_token(parser, ";");
    point_at(parser, name);
    map_put_name(parser->ctx, &parser->reducers, name->text, make_reducer(parser->ctx, reducer));
}

const Node *parse_reducer_name(Parser *parser)
{
    const Token *name = expect_name(parser, "a reducer");
    const Node *reducer = map_get_name(&parser->reducers, name->text);
    if (!reducer)
        fail_at(parser, name, "no reducer named '%s' is defined above", name->text);
    return reducer;
}

static Combiner parse_combiner(Parser *parser)
{
    bool is_hidden = is_name(parser->token) && map_get_name(&parser->reducers, parser->token->text);
    for (Op op = 0; op < OP_COUNT && !is_hidden; op++)
        if (fold_word(op) && accept_token(parser, fold_word(op)))
            return (Combiner){op};
    if (!is_hidden)
        fail_expected(parser, "sum, product, min, max, all, any or a reducer that is defined above");
    return (Combiner){OP_REDUCER, parse_reducer_name(parser)};
}

const Node *parse_allreduce(Parser *parser, const Token *start)
{
    Context *ctx = parser->ctx;
    Combiner combiner = parse_combiner(parser);
    NodeVector elements = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", elements.count)) {
        const Node *buffer = parse_buffer(parser);
        Nodes indices = parse_indices(parser);
        PUSH(ctx, elements, make_load(ctx, buffer, indices));
    }
    expect_token(parser, "over");
    IntVector dimensions = {0};
    do {
        const Token *tag = parser->token;
        LoopKind kind = parse_loop_kind(parser);
        if (!is_item_kind(kind))
            fail_at(parser, tag, "an allreduce is over threadIdx.x, threadIdx.y or threadIdx.z");
        PUSH(ctx, dimensions, bound_dimension(kind));
    } while (accept_token(parser, ","));
    point_at(parser, start);
    return make_allreduce(ctx, (Allreduce){combiner, AS_NODES(elements), AS_INTS(dimensions)});
}
