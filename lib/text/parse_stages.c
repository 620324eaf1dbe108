/* Parsing a kernel that is a tensor expression: its stages and their folds. */
#include "ir/build.h"
#include "ir/call.h"
#include "text/parser.h"

static bool find_combiner(const Token *token, Op *combiner)
{
    for (*combiner = 0; *combiner < OP_COUNT; ++*combiner)
        if (fold_word(*combiner) && is_token(token, fold_word(*combiner)))
            return true;
    return false;
}

/* A module's reducer hides a fold or an operation of the same name. */
static const Node *reducer_at(const Parser *parser)
{
    bool is_applied = is_name(parser->token) && is_token(parser->token + 1, "(");
    return is_applied ? map_get_name(&parser->reducers, parser->token->text) : NULL;
}

/* "max(r < k)" is a fold and "max(a, b)" is not: what starts with "r <" is a bool, which max does not take. */
bool at_fold(const Parser *parser)
{
    const Token *token = parser->token;
    Op combiner;
    if (reducer_at(parser))
        return true;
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

/* From the fold's name to its closing bracket. Returns the initial value, whose `start` is NULL if there is none. */
static Value parse_fold_head(Parser *parser, Fold *fold)
{
    Value initial = {0};
    parser->token += 2;
    for (int count = 0; more_items(parser, ")", count); count++) {
        if (!fold->condition && accept_key(parser, "where"))
            fold->condition = parse_condition(parser);
        else if (!initial.start && accept_key(parser, "initial"))
            initial = parse_value(parser, BINDS_LOOSEST);
        else if (count == fold->axes.count && is_name(parser->token) && !is_token(parser->token + 1, "="))
            parse_axis(parser, &fold->axes, &fold->extents, true);
        else
            fail_expected(parser, "the fold's variables, as in r < k, then one each of 'where =' and 'initial ='");
    }
    if (!fold->condition)
        fold->condition = make_bool(parser->ctx, true);
    return initial;
}

/* As in mathematics, the term ends at the first "+". */
static Value parse_term(Parser *parser)
{
    Value term = parse_value(parser, BINDS_PRODUCT);
    if (parser->token->kind == TOKEN_SYMBOL && operator_with_symbol(parser->token->text, false))
        fail_at(parser, parser->token,
                "a fold must be the whole value of a stage; put its term in brackets, or apply '%s' in another stage",
                parser->token->text);
    return term;
}

static const Node *parse_fold(Parser *parser, DType expected)
{
    Context *ctx = parser->ctx;
    const Token *start = parser->token;
    Fold fold = {0};
    find_combiner(start, &fold.combiner);
    Value initial = parse_fold_head(parser, &fold);
    fold.term = settle(parser, parse_term(parser), expected);
    DType dtype = dtype_of(fold.term);
    fold.initial = initial.start ? settle_as(parser, initial, fold.term->type)
                                 : make_literal(ctx, dtype, combiner_identity(fold.combiner, dtype));
    point_at(parser, start);
    return make_fold(ctx, &fold);
}

static const Node *parse_fold_with_reducer(Parser *parser, Nodes buffers)
{
    const Token *start = parser->token;
    const Node *reducer = reducer_at(parser);
    Nodes identity = reducer_parts(reducer).identity;
    Fold fold = {0};
    Value initial = parse_fold_head(parser, &fold);
    if (initial.start)
        fail_at(parser, initial.start, "a fold with the reducer %s starts from the values after its 'from'",
                reducer->text);
    const Node *only = identity.count == 1 ? settle_as(parser, parse_term(parser), identity.at[0]->type) : NULL;
    Nodes terms = only ? (Nodes){&only, 1} : parse_components(parser, identity);
    point_at(parser, start);
    fold_use_reducer(parser->ctx, &fold, reducer, buffers, terms);
    return make_fold(parser->ctx, &fold);
}

/* The output that a stage gives, or NULL if the stage is a new intermediate. */
static const Node *stage_output(Parser *parser, const Token *name, Nodes outputs)
{
    const Binding *binding = scope_find(&parser->scope, name->text, true);
    if (binding && nodes_find(outputs, binding->node) < 0)
        fail_at(parser, name, "'%s' is already defined; a stage gives an output or a new buffer", name->text);
    return binding ? binding->node : NULL;
}

/* What is left of a stage's "=". An intermediate has no buffer until its element type is known. */
typedef struct StageHead {
    VECTOR(const Token *) names;
    NodeVector buffers, axes, extents;
} StageHead;

static const Node *parse_stage_name(Parser *parser, StageHead *head, Nodes outputs)
{
    const Token *name = expect_name(parser, "a stage, as in c[i] = a[i];");
    for (int i = 0; i < head->names.count; i++)
        if (string_equal(head->names.at[i]->text, name->text))
            fail_at(parser, name, "the stage gives '%s' twice", name->text);
    PUSH(parser->ctx, head->names, name);
    PUSH(parser->ctx, head->buffers, stage_output(parser, name, outputs));
    return LAST(head->buffers);
}

/* The variables that the first buffer introduced, again. */
static void expect_same_axes(Parser *parser, const StageHead *head)
{
    const Token *start = parser->token;
    Nodes indices = parse_indices(parser);
    bool same = indices.count == head->axes.count;
    for (int i = 0; same && i < indices.count; i++)
        same = indices.at[i] == head->axes.at[i];
    if (!same)
        fail_at(parser, start, "repeat the variables of '%s' here, without their sizes", head->names.at[0]->text);
}

static StageHead parse_stage_head(Parser *parser, Nodes outputs)
{
    StageHead head = {0};
    const Node *output = parse_stage_name(parser, &head, outputs);
    expect_token(parser, "[");
    while (more_items(parser, "]", head.axes.count)) {
        if (is_name(parser->token) && is_token(parser->token + 1, "<") == (output != NULL))
            fail_at(parser, parser->token,
                    output ? "'%s' is an output, so its sizes come from the signature; write only the variables"
                           : "'%s' is not an output, so each of its variables needs a size, as in i < n",
                    head.names.at[0]->text);
        parse_axis(parser, &head.axes, &head.extents, !output);
    }
    while (accept_token(parser, ",")) {
        parse_stage_name(parser, &head, outputs);
        expect_same_axes(parser, &head);
    }
    expect_token(parser, "=");
    return head;
}

/* Makes the intermediates, with the element types of `like`. */
static void make_intermediates(Parser *parser, StageHead *head, Nodes like)
{
    Nodes shape = head->buffers.at[0] ? shape_of(head->buffers.at[0]) : AS_NODES(head->extents);
    if (head->names.count != like.count)
        fail_at(parser, head->names.at[0], "the stage names %d buffer(s), but its value has %d component(s)",
                head->names.count, like.count);
    for (int i = 0; i < like.count; i++) {
        point_at(parser, head->names.at[i]);
        if (!head->buffers.at[i])
            head->buffers.at[i] =
                make_var(parser->ctx, head->names.at[i]->text, tensor_type(parser->ctx, dtype_of(like.at[i]), shape));
    }
}

static void bind_intermediates(Parser *parser, const StageHead *head)
{
    for (int i = 0; i < head->names.count; i++)
        if (!scope_find(&parser->scope, head->names.at[i]->text, true))
            scope_bind(parser->ctx, &parser->scope, head->names.at[i]->text, head->buffers.at[i]);
}

static const Node *parse_stage_value(Parser *parser, StageHead *head)
{
    const Node *reducer = reducer_at(parser);
    if (reducer) {
        make_intermediates(parser, head, reducer_parts(reducer).identity);
        return parse_fold_with_reducer(parser, AS_NODES(head->buffers));
    }
    DType expected = head->buffers.at[0] ? dtype_of(head->buffers.at[0]) : ANY_DTYPE;
    const Node *value =
        at_fold(parser) ? parse_fold(parser, expected) : settle(parser, parse_value(parser, BINDS_LOOSEST), expected);
    make_intermediates(parser, head, NODES(value));
    return value;
}

static const Node *parse_stage(Parser *parser, Nodes outputs)
{
    int mark = scope_mark(&parser->scope);
    StageHead head = parse_stage_head(parser, outputs);
    const Node *value = parse_stage_value(parser, &head);
    scope_leave(parser->ctx, &parser->scope, mark);
    bind_intermediates(parser, &head);
    point_at(parser, head.names.at[0]);
    return make_stage(parser->ctx, head.buffers.at[0], AS_NODES(head.axes), value);
}

static bool at_extern_stage(const Parser *parser)
{
    const Token *next = parser->token + 1;
    return is_name(parser->token) && (is_token(next, ":") || is_token(next, ",") || is_token(next, "="));
}

/* "t: f32[n], y = f(x, 2.0)", where y is an output. */
static const Node *parse_extern_stage(Parser *parser, Nodes outputs)
{
    StageHead head = {0};
    do {
        const Node *output = parse_stage_name(parser, &head, outputs);
        const Token *name = LAST(head.names);
        if (is_token(parser->token, ":") == (output != NULL))
            fail_at(parser, name,
                    output ? "'%s' is an output, so its type comes from the signature"
                           : "'%s' is not an output, so it needs a type, as in t: f32[n] = f(x), or variables",
                    name->text);
        if (accept_token(parser, ":"))
            LAST(head.buffers) = make_var(parser->ctx, name->text, parse_tensor_type(parser));
    } while (accept_token(parser, ","));
    expect_token(parser, "=");
    const Function *callee = is_name(parser->token) ? map_get_name(&parser->functions, parser->token->text) : NULL;
    if (!callee)
        fail_expected(parser, "a function defined above, since the stage has no variables in square brackets");
    parser->token++;
    Nodes inputs = parse_invoke_arguments(parser, callee->inputs);
    bind_intermediates(parser, &head);
    point_at(parser, head.names.at[0]);
    return make_extern_stage(parser->ctx, callee, inputs, AS_NODES(head.buffers));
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
        PUSH(parser->ctx, stages, (at_extern_stage(parser) ? parse_extern_stage : parse_stage)(parser, outputs));
        skip_sources(parser);
        expect_token(parser, ";");
        parser->sources = outer;
    }
    point_at(parser, start);
    return make_seq(parser->ctx, AS_NODES(stages));
}
