/*
 * Tuples, which exist only in the text. A layout is a type as it was written, with tuples among the parameters and the
 * results of functions, and inside each other. The IR gets its leaves.
 */
#include "text/parser.h"

bool is_tuple(Value value)
{
    return value.node && value.node->type->kind == TYPE_TUPLE;
}

bool is_function_value(Value value)
{
    return value.node && value.node->type->kind == TYPE_FUNCTION;
}

/* Its node is a variable that only stands for it in scopes. */
Value make_tuple(Parser *parser, const Token *start, ValueVector parts)
{
    Context *ctx = parser->ctx;
    const Node *node = make_var(ctx, NULL, tuple_type(ctx, (Types){0}));
    map_put(ctx, &parser->tuples, node, arena_copy(ctx, &parts, 1, sizeof parts));
    return (Value){start, node};
}

ValueVector tuple_parts(const Parser *parser, Value tuple)
{
    return *(const ValueVector *)map_get(&parser->tuples, tuple.node);
}

/* Tuples can be doubled by naming them, so a short text could otherwise ask for any amount of work. */
static void check_leaf_count(Parser *parser, Value value, int count)
{
    if (count > MAX_TUPLE_VALUES)
        fail_at(parser, value.start, "a tuple can have at most %d values in all", MAX_TUPLE_VALUES);
}

static void add_leaves(Parser *parser, Value value, ValueVector *leaves, int *visited)
{
    check_leaf_count(parser, value, ++*visited);
    if (!is_tuple(value)) {
        PUSH(parser->ctx, *leaves, value);
        return;
    }
    ValueVector parts = tuple_parts(parser, value);
    enter_nesting(parser);
    for (int i = 0; i < parts.count; i++)
        add_leaves(parser, parts.at[i], leaves, visited);
    leave_nesting(parser);
}

ValueVector tuple_leaves(Parser *parser, const Value *values, int count)
{
    ValueVector leaves = {0};
    for (int i = 0; i < count; i++)
        add_leaves(parser, values[i], &leaves, &(int){0});
    return leaves;
}

Types flat_types(Context *ctx, Types layouts)
{
    TypeVector flat = {0};
    for (int i = 0; i < layouts.count; i++) {
        const Type *type = layouts.at[i];
        if (type->kind == TYPE_FUNCTION)
            type = function_type(ctx, flat_types(ctx, parameter_types(type)), flat_results(ctx, result_types(type)),
                                 type->is_impure);
        Types leaves = type->kind == TYPE_TUPLE ? flat_types(ctx, type->parts) : (Types){&type, 1};
        for (int k = 0; k < leaves.count; k++)
            PUSH(ctx, flat, leaves.at[k]);
    }
    return (Types){flat.at, flat.count};
}

Types flat_results(Context *ctx, Types layouts)
{
    Types flat = flat_types(ctx, layouts);
    TypeVector results = {0};
    for (int i = 0; i < flat.count; i++)
        PUSH(ctx, results,
             flat.at[i]->kind == TYPE_SCALAR ? tensor_type(ctx, flat.at[i]->dtype, NO_NODES) : flat.at[i]);
    return (Types){results.at, results.count};
}

int leaf_count(Context *ctx, const Type *layout)
{
    return flat_types(ctx, (Types){&layout, 1}).count;
}

const Type *layout_of(Parser *parser, Value value)
{
    Context *ctx = parser->ctx;
    if (!value.node)
        return scalar_type(ctx, DTYPE_F32);
    if (!is_tuple(value))
        return map_get(&parser->layouts, value.node) ? map_get(&parser->layouts, value.node) : value.node->type;
    ValueVector parts = tuple_parts(parser, value);
    TypeVector layouts = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(ctx, layouts, layout_of(parser, parts.at[i]));
    return tuple_type(ctx, (Types){layouts.at, layouts.count});
}

const Type *result_layout(Context *ctx, const Type *function_layout)
{
    return type_of_results(ctx, result_types(function_layout));
}

/* Takes its leaves from the front of the list. */
static Value take_group(Parser *parser, const Token *start, const Type *layout, Nodes *leaves)
{
    if (layout->kind == TYPE_TUPLE) {
        ValueVector parts = {0};
        for (int i = 0; i < layout->parts.count; i++)
            PUSH(parser->ctx, parts, take_group(parser, start, layout->parts.at[i], leaves));
        return make_tuple(parser, start, parts);
    }
    const Node *leaf = leaves->at[0];
    *leaves = nodes_from(*leaves, 1);
    if (layout->kind == TYPE_FUNCTION)
        map_put(parser->ctx, &parser->layouts, leaf, layout);
    return (Value){start, leaf};
}

Value group_leaves(Parser *parser, const Token *start, const Type *layout, Nodes leaves)
{
    return take_group(parser, start, layout, &leaves);
}

const char *leaf_name(Context *ctx, const char *name, int position, int count)
{
    return count == 1 || !name ? name : string_printf(ctx, "%s_%d", name, position);
}

Nodes declare_leaves(Parser *parser, const Token *name, const Type *layout)
{
    Context *ctx = parser->ctx;
    Types types = flat_types(ctx, (Types){&layout, 1});
    NodeVector variables = {0};
    point_at(parser, name);
    for (int i = 0; i < types.count; i++)
        PUSH(ctx, variables, make_var(ctx, leaf_name(ctx, name->text, i, types.count), types.at[i]));
    scope_bind(ctx, &parser->scope, name->text, group_leaves(parser, name, layout, AS_NODES(variables)).node);
    return AS_NODES(variables);
}

Nodes settle_leaves(Parser *parser, Value value, Types types, const char *what)
{
    ValueVector leaves = tuple_leaves(parser, &value, 1);
    if (leaves.count != types.count)
        fail_at(parser, value.start, "expected %d %s%s, but found %d", types.count, what, types.count == 1 ? "" : "s",
                leaves.count);
    NodeVector nodes = {0};
    for (int i = 0; i < leaves.count; i++)
        PUSH(parser->ctx, nodes, settle_as(parser, leaves.at[i], types.at[i]));
    return AS_NODES(nodes);
}

Value settle_layout(Parser *parser, Value value, const Type *layout)
{
    Nodes leaves = settle_leaves(parser, value, flat_types(parser->ctx, (Types){&layout, 1}), "value");
    return group_leaves(parser, value.start, layout, leaves);
}

Value parse_tuple_part(Parser *parser, Value tuple)
{
    const Token *place = parser->token;
    int64_t position = expect_integer(parser);
    if (!is_tuple(tuple))
        fail_at(parser, place, "only a tuple has numbered parts, and this is one value");
    ValueVector parts = tuple_parts(parser, tuple);
    if (position >= parts.count)
        fail_at(parser, place, "the tuple has %d parts, which count from 0", parts.count);
    Value part = parts.at[position];
    part.start = tuple.start;
    return part;
}

/* What a let binds: a name, or patterns in brackets. */
typedef struct Pattern {
    const Token *start;
    const Type *layout; /* if one is stated */
    VECTOR(struct Pattern) parts;
} Pattern;

static Pattern parse_pattern(Parser *parser)
{
    Pattern pattern = {parser->token};
    enter_nesting(parser);
    if (accept_token(parser, "("))
        while (more_items(parser, ")", pattern.parts.count))
            PUSH(parser->ctx, pattern.parts, parse_pattern(parser));
    else
        expect_name(parser, "a name");
    leave_nesting(parser);
    pattern.layout = accept_token(parser, ":") ? parse_type(parser) : NULL;
    return pattern;
}

static void bind_name(Parser *parser, const Token *name, Value value)
{
    ValueVector leaves = tuple_leaves(parser, &value, 1);
    for (int i = 0; i < leaves.count; i++)
        if (leaves.at[i].node)
            node_name(leaves.at[i].node, leaf_name(parser->ctx, name->text, i, leaves.count));
    scope_bind(parser->ctx, &parser->scope, name->text, value.node ? value.node : settle(parser, value, ANY_DTYPE));
}

static void bind_pattern(Parser *parser, const Pattern *pattern, Value value)
{
    if (pattern->layout)
        value = settle_layout(parser, value, pattern->layout);
    if (!is_token(pattern->start, "(")) {
        bind_name(parser, pattern->start, value);
        return;
    }
    ValueVector parts = is_tuple(value) ? tuple_parts(parser, value) : (ValueVector){0};
    if (parts.count != pattern->parts.count)
        parts = tuple_leaves(parser, &value, 1);
    if (parts.count != pattern->parts.count)
        fail_at(parser, pattern->start, "the brackets name %d values, but there %s %d", pattern->parts.count,
                parts.count == 1 ? "is" : "are", parts.count);
    for (int i = 0; i < parts.count; i++)
        if (!is_token(pattern->parts.at[i].start, UNUSED_PART))
            bind_pattern(parser, &pattern->parts.at[i], parts.at[i]);
}

void parse_graph_let(Parser *parser)
{
    Pattern pattern = parse_pattern(parser);
    expect_token(parser, "=");
    bind_pattern(parser, &pattern, parse_value(parser, BINDS_LOOSEST));
}

static Types parse_type_list(Parser *parser)
{
    TypeVector types = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", types.count))
        PUSH(parser->ctx, types, parse_type(parser));
    return (Types){types.at, types.count};
}

const Type *parse_compound_type(Parser *parser)
{
    enter_nesting(parser);
    bool is_impure = accept_token(parser, "impure"), is_function = accept_token(parser, "fn");
    Types parts = parse_type_list(parser);
    const Type *type = type_of_results(parser->ctx, parts);
    if (is_function) {
        expect_token(parser, "->");
        const Type *result = parse_type(parser);
        type = function_type(parser->ctx, parts, (Types){&result, 1}, is_impure);
    }
    leave_nesting(parser);
    return type;
}
