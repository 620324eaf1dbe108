/* Parsing expressions and types. */
#include <string.h>

#include "ir/graph_build.h"
#include "support/number.h"
#include "text/parser.h"

const Node *settle(Parser *parser, Value value, DType expected)
{
    if (is_tuple(value))
        fail_at(parser, value.start, "expected one value, but this is a tuple of %d", tuple_parts(parser, value).count);
    if (is_function_value(value))
        fail_at(parser, value.start, "expected a tensor or a scalar, but this is a function");
    if (value.node)
        return value.node;
    DType dtype = expected != ANY_DTYPE ? expected : is_real_number(value) ? DTYPE_F32 : DTYPE_INDEX;
    return make_literal(parser->ctx, dtype, number_value(parser, value, dtype));
}

const Node *settle_as(Parser *parser, Value value, const Type *type)
{
    Context *ctx = parser->ctx;
    bool wants_function = type->kind == TYPE_FUNCTION;
    const Node *node = wants_function && is_function_value(value)
                           ? adapt_function(parser, value, type)
                           : settle(parser, value, wants_function ? ANY_DTYPE : type->dtype);
    if (type->kind == TYPE_TENSOR && parser->scope.form == FORM_GRAPH && node->type == scalar_type(ctx, type->dtype)) {
        point_at(parser, value.start);
        node = graph_fill(ctx, node, type->shape);
    }
    if (!type_equal(ctx, node->type, type))
        fail_at(parser, value.start, "expected a value of type %s, but this one is %s", type_text(ctx, type),
                type_text(ctx, node->type));
    return node;
}

/* It may be a vector, if it indexes a buffer. */
const Node *parse_index(Parser *parser)
{
    Value value = parse_value(parser, BINDS_LOOSEST);
    const Node *index = settle(parser, value, DTYPE_INDEX);
    if (dtype_of(index) != DTYPE_INDEX || is_tensor(index))
        fail_at(parser, value.start, "expected a value of type index, but this one is %s",
                type_text(parser->ctx, index->type));
    return index;
}

const Node *parse_condition(Parser *parser)
{
    return settle_as(parser, parse_value(parser, BINDS_LOOSEST), scalar_type(parser->ctx, DTYPE_BOOL));
}

Nodes parse_indices(Parser *parser)
{
    NodeVector indices = {0};
    expect_token(parser, "[");
    while (more_items(parser, "]", indices.count))
        PUSH(parser->ctx, indices, parse_index(parser));
    return AS_NODES(indices);
}

const Node *parse_buffer(Parser *parser)
{
    const Token *name = expect_name(parser, "a buffer");
    const Binding *binding = scope_find(&parser->scope, name->text, true);
    if (!binding)
        fail_at(parser, name, "no buffer named '%s' is defined here%s", name->text,
                suggest_variable(parser, name, true));
    return binding->node;
}

static const Node *parse_load(Parser *parser)
{
    const Token *start = parser->token;
    if (parser->scope.form == FORM_GRAPH)
        fail_at(parser, start, "only a kernel can index a tensor; in a fn, use slice or gather");
    const Node *buffer = parse_buffer(parser);
    Nodes indices = parse_indices(parser);
    point_at(parser, start);
    return make_load(parser->ctx, buffer, indices);
}

/* Whether tuples, functions and control flow can be values here. */
static bool has_functions(const Parser *parser)
{
    return parser->body && !parser->in_signature;
}

/* No parameter can have a type with open sizes, so such a closure is made again inside a lambda, not captured by it. */
static const Node *usable_here(Parser *parser, const Node *value)
{
    if (value->in.count == 0 || is_inside_trace(&parser->body->trace, value) ||
        open_sizes(parser->ctx, value).count == 0)
        return value;
    const Node *copy = node_make(parser->ctx, *value);
    map_put(parser->ctx, &parser->layouts, copy, map_get(&parser->layouts, value));
    return copy;
}

static const Node *parse_variable(Parser *parser)
{
    const Token *name = parser->token++;
    const Binding *binding = scope_find(&parser->scope, name->text, false);
    if (binding && map_get(&parser->untyped, binding->node))
        fail_at(parser, name, "%s uses itself, so it must state its result's type after '->'", name->text);
    if (binding)
        return has_functions(parser) ? usable_here(parser, binding->node) : binding->node;
    const Function *function = has_functions(parser) ? find_function(parser, name->text) : NULL;
    if (function)
        return function_by_name(parser, name, function).node;
    if (parser->in_signature) {
        point_at(parser, name);
        const Node *size = make_index_var(parser->ctx, name->text);
        scope_bind(parser->ctx, &parser->scope, name->text, size);
        return size;
    }
    if (scope_find(&parser->scope, name->text, true))
        fail_at(parser, name, "'%s' is a buffer; name one of its elements, as in %s[i]", name->text, name->text);
    fail_at(parser, name, "'%s' is not defined here%s", name->text, suggest_variable(parser, name, false));
}

const Node *parse_let(Parser *parser, const Token **name)
{
    *name = expect_name(parser, "a name");
    const Type *type = accept_token(parser, ":") ? parse_type(parser) : NULL;
    expect_token(parser, "=");
    Value value = parse_value(parser, BINDS_LOOSEST);
    const Node *node = settle(parser, type ? settle_layout(parser, value, type) : value, ANY_DTYPE);
    return is_tensor(node) ? node_name(node, (*name)->text) : node;
}

/* One value, or a tuple, up to the closing bracket. */
static Value parse_bracketed_values(Parser *parser, const Token *start)
{
    ValueVector parts = {0};
    if (!has_functions(parser) || !is_token(parser->token, ")"))
        PUSH(parser->ctx, parts, parse_value(parser, BINDS_LOOSEST));
    if (parts.count == 1 && (!has_functions(parser) || !is_token(parser->token, ","))) {
        expect_token(parser, ")");
        return parts.at[0];
    }
    while (more_items(parser, ")", parts.count))
        PUSH(parser->ctx, parts, parse_value(parser, BINDS_LOOSEST));
    return make_tuple(parser, start, parts);
}

/* What follows "(". A let here only gives a short name to a part of the expression. */
static Value parse_brackets(Parser *parser)
{
    const Token *start = parser->token - 1;
    int mark = scope_mark(&parser->scope);
    bool has_lets = is_token(parser->token, "let");
    while (accept_token(parser, "let")) {
        const Token *name;
        const Node *node = parse_let(parser, &name);
        scope_bind(parser->ctx, &parser->scope, name->text, node);
        expect_token(parser, ";");
    }
    Value value = parse_bracketed_values(parser, start);
    if (has_lets) /* otherwise sizes that the brackets introduce stay */
        scope_leave(parser->ctx, &parser->scope, mark);
    value.start = start;
    return value;
}

static bool at_prefix(const Parser *parser, const char *prefix)
{
    return is_token(parser->token, prefix) && is_token(parser->token + 1, ".") &&
           parser->token[2].kind != TOKEN_INTEGER;
}

static Value parse_module_function(Parser *parser)
{
    parser->token += 2;
    const Token *name = expect_name(parser, "a function's name");
    const Function *function = find_function(parser, name->text);
    if (!function)
        fail_at(parser, name, "the module has no function named '%s'%s", name->text,
                suggest_callee(parser, name, true, 0));
    return (is_token(parser->token, "(") ? parse_function_call : function_by_name)(parser, name, function);
}

static bool at_local_function(const Parser *parser)
{
    const Binding *binding = scope_find(&parser->scope, parser->token->text, false);
    return binding && binding->node->type->kind == TYPE_FUNCTION;
}

static Value parse_primary(Parser *parser)
{
    const Token *start = parser->token;
    if (at_number(parser))
        return parse_number(parser);
    if (accept_token(parser, "("))
        return parse_brackets(parser);
    if (accept_token(parser, "true") || accept_token(parser, "false"))
        return (Value){start, make_bool(parser->ctx, is_token(start, "true"))};
    if (has_functions(parser) && at_function(parser))
        return (Value){start, parse_lambda(parser)};
    if (has_functions(parser) && (accept_token(parser, "if") || accept_token(parser, "while")))
        return is_token(start, "if") ? parse_choice(parser) : parse_while(parser);
    if (!is_name(start))
        fail_expected(parser, "a value");
    if (has_functions(parser) && at_prefix(parser, MODULE_PREFIX))
        return parse_module_function(parser);
    if ((is_token(start + 1, "(") && !at_local_function(parser)) || at_prefix(parser, BUILTIN_PREFIX))
        return parse_call(parser);
    return (Value){start, is_token(start + 1, "[") ? parse_load(parser) : parse_variable(parser)};
}

/* A value with any calls of it, and choices of its parts. */
static Value parse_suffixed(Parser *parser)
{
    Value value = parse_primary(parser);
    while (has_functions(parser)) {
        if (is_function_value(value) && is_token(parser->token, "(")) {
            value = parse_invocation(parser, value);
        } else if (is_token(parser->token, ".") && parser->token[1].kind == TOKEN_INTEGER) {
            parser->token++;
            value = parse_tuple_part(parser, value);
        } else {
            break;
        }
    }
    return value;
}

static const Operator *next_operator(const Parser *parser, bool prefix)
{
    return parser->token->kind == TOKEN_SYMBOL ? operator_with_symbol(parser->token->text, prefix) : NULL;
}

static const Node *apply_operator(Parser *parser, const Token *place, const Operator *symbol, const Value *values)
{
    Nodes operands = settle_operands(parser, symbol->op, values, symbol->precedence == BINDS_PREFIX ? 1 : 2);
    Op op = dtype_of(operands.at[0]) == DTYPE_INDEX ? symbol->index_op : symbol->op;
    return build_operation(parser, place, (Node){.op = op, .in = operands});
}

static Value parse_prefixed(Parser *parser)
{
    const Token *start = parser->token;
    const Operator *symbol = next_operator(parser, true);
    enter_nesting(parser);
    parser->token += symbol != NULL;
    Value value = symbol ? parse_prefixed(parser) : parse_suffixed(parser);
    leave_nesting(parser);
    if (symbol && symbol->op == OP_NEG && !value.node)
        value.negative = !value.negative;
    else if (symbol)
        value.node = apply_operator(parser, start, symbol, &value);
    value.start = start;
    return value;
}

Value parse_value(Parser *parser, Precedence loosest)
{
    Value operands[2] = {parse_prefixed(parser)};
    if (is_tuple(operands[0]) && is_token(parser->token - 1, "}"))
        return operands[0]; /* an if that is a statement needs no ';', even before a '-' */
    bool compared = false;
    for (const Operator *symbol; (symbol = next_operator(parser, false)) && symbol->precedence >= loosest;) {
        const Token *place = parser->token++;
        if (compared && symbol->precedence == BINDS_COMPARISON)
            fail_at(parser, place, "comparisons do not chain; write a < b & b < c");
        compared = symbol->precedence == BINDS_COMPARISON;
        operands[1] = parse_value(parser, symbol->precedence + 1);
        operands[0].node = apply_operator(parser, place, symbol, operands);
    }
    return operands[0];
}

/* "f32", or a vector such as "f32x8". */
static Type parse_element_type(Parser *parser)
{
    const Token *word = parser->token;
    Type type = {.kind = TYPE_SCALAR};
    const char *times = strrchr(word->text, 'x');
    int64_t lanes = 1;
    bool is_vector = times && parse_integer(times + 1, &lanes);
    const char *name = is_vector ? string_copy(parser->ctx, word->text, (size_t)(times - word->text)) : word->text;
    if (word->kind != TOKEN_WORD || !find_dtype(name, &type.dtype))
        fail_expected(parser, "a type, such as f32[n, 64]");
    if (is_vector && (lanes < 2 || lanes > MAX_LANES))
        fail_at(parser, word, "a vector has from 2 to %d lanes", MAX_LANES);
    type.lanes = is_vector ? (int)lanes : 1;
    parser->token++;
    return type;
}

const Type *parse_type(Parser *parser)
{
    const Token *start = parser->token;
    if (parser->scope.form == FORM_GRAPH && (is_token(start, "(") || at_function(parser)))
        return parse_compound_type(parser);
    Type type = parse_element_type(parser);
    if (is_token(parser->token, "[")) {
        type.kind = TYPE_TENSOR;
        type.shape = parse_indices(parser);
    }
    point_at(parser, start);
    return type_make(parser->ctx, type);
}

const Type *parse_tensor_type(Parser *parser)
{
    const Token *start = parser->token;
    const Type *type = parse_type(parser);
    if (type->kind != TYPE_TENSOR)
        fail_at(parser, start, "expected a tensor type, but found %s; one element is %s[]", start->text, start->text);
    return type;
}

const Node *parse_tensor_declaration(Parser *parser)
{
    const Token *name = expect_name(parser, "a name");
    expect_token(parser, ":");
    const Type *type = parse_tensor_type(parser);
    point_at(parser, name);
    return make_var(parser->ctx, name->text, type);
}
