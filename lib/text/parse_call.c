/* Parsing calls of functions and of operations, whose operands and attributes come from the table in ops.def. */
#include <string.h>

#include "ir/graph_build.h"
#include "text/parser.h"

static DType shared_dtype(Op op, const Value *values, int count)
{
    DType dtype = ANY_DTYPE;
    for (int i = 0; i < count; i++) {
        if (!operand_shares_type(op, i))
            continue;
        if (values[i].node)
            return dtype_of(values[i].node);
        if (is_real_number(values[i]))
            dtype = DTYPE_F32;
    }
    return dtype;
}

Nodes settle_operands(Parser *parser, Op op, const Value *values, int count)
{
    DType shared = shared_dtype(op, values, count);
    const Node **operands = NEW_ARRAY(parser->ctx, const Node *, count);
    for (int i = 0; i < count; i++)
        operands[i] = settle(parser, values[i], operand_shares_type(op, i) ? shared : ANY_DTYPE);
    return (Nodes){operands, count};
}

static Nodes as_tensors(Context *ctx, Nodes operands)
{
    const Node **tensors = NEW_ARRAY(ctx, const Node *, operands.count);
    for (int i = 0; i < operands.count; i++)
        tensors[i] = is_tensor(operands.at[i]) ? operands.at[i] : graph_fill(ctx, operands.at[i], NO_NODES);
    return (Nodes){tensors, operands.count};
}

/* Operands that already agree are left exactly as written. */
static bool needs_broadcast(Context *ctx, Nodes operands)
{
    for (int i = 1; i < operands.count; i++)
        if (is_tensor(operands.at[i]) != is_tensor(operands.at[0]) ||
            !shape_equal(ctx, shape_of(operands.at[i]), shape_of(operands.at[0])))
            return true;
    return false;
}

const Node *build_operation(Parser *parser, const Token *place, Node draft)
{
    Context *ctx = parser->ctx;
    point_at(parser, place);
    if (op_has(draft.op, TRAIT_ELEMENTWISE) && needs_broadcast(ctx, draft.in))
        return graph_elementwise(ctx, draft.op, draft.in);
    if (op_has(draft.op, TRAIT_GRAPH) && draft.op != OP_BROADCAST)
        draft.in = as_tensors(ctx, draft.in);
    return node_make(ctx, draft);
}

static DType parse_dtype(Parser *parser)
{
    DType dtype;
    if (parser->token->kind != TOKEN_WORD || !find_dtype(parser->token->text, &dtype))
        fail_expected(parser, "an element type, such as f32");
    parser->token++;
    return dtype;
}

static Op parse_op_name(Parser *parser)
{
    Op op;
    if (parser->token->kind != TOKEN_WORD || !find_op(parser->token->text, &op))
        fail_expected(parser, "an operation, such as add or max");
    parser->token++;
    return op;
}

LoopKind parse_loop_kind(Parser *parser)
{
    Text choices = {parser->ctx};
    const Token *start = parser->token;
    const char *name = is_name(start) ? expect_dotted_name(parser, "a kind of loop") : NULL;
    for (LoopKind kind = 0; kind < LOOP_KIND_COUNT; kind++)
        if (string_equal(name, loop_kind_text(kind)))
            return kind;
    parser->token = start;
    for (LoopKind kind = 0; kind < LOOP_KIND_COUNT; kind++)
        text_printf(&choices, "%s%s", kind > 0 ? ", " : "", loop_kind_text(kind));
    fail_expected(parser, string_printf(parser->ctx, "a kind of loop (%s)", text_string(&choices)));
}

Ints parse_attribute_value(Parser *parser, AttributeKind kind)
{
    IntVector value = {0};
    switch (kind) {
    case HOLDS_LIST:
        expect_token(parser, "[");
        while (more_items(parser, "]", value.count))
            PUSH(parser->ctx, value, expect_integer(parser));
        break;
    case HOLDS_INTEGER:
        PUSH(parser->ctx, value, expect_integer(parser));
        break;
    case HOLDS_OP:
        PUSH(parser->ctx, value, parse_op_name(parser));
        break;
    case HOLDS_DTYPE:
        PUSH(parser->ctx, value, parse_dtype(parser));
        break;
    case HOLDS_LOOP_KIND:
        PUSH(parser->ctx, value, parse_loop_kind(parser));
        break;
    }
    return AS_INTS(value);
}

static bool has_given_shape(Op op)
{
    return op_has(op, TRAIT_TYPED) && op != OP_MAKE_CLOSURE;
}

static _Noreturn void fail_unknown_key(Parser *parser, const Token *callee, Op op)
{
    Text known = {parser->ctx};
    text_add(&known, op == OP_CALL ? ", shape" : has_given_shape(op) ? ", dtype, shape" : "");
    text_add(&known, has_length(op) ? ", length" : "");
    if (text_key(op))
        text_printf(&known, ", %s", text_key(op));
    for (int i = 0; i < op_attribute_count(op); i++)
        text_printf(&known, ", %s", attribute_info(op_info(op)->attributes[i])->text);
    fail_at(parser, parser->token, "%s has no attribute '%s'; it has %s", callee->text, parser->token->text,
            known.length > 0 ? text_string(&known) + strlen(", ") : "none");
}

static void mark_given(Parser *parser, const Token *key, bool *given)
{
    if (*given)
        fail_at(parser, key, "'%s' is given twice", key->text);
    *given = true;
}

static void parse_keyed_argument(Parser *parser, const Token *callee, Op op, Arguments *arguments)
{
    const Token *key = parser->token;
    if (has_length(op) && accept_key(parser, "length")) {
        mark_given(parser, key, &arguments->has_length);
        arguments->length = parse_index(parser);
        return;
    }
    if (text_key(op) && accept_key(parser, text_key(op))) {
        mark_given(parser, key, &arguments->has_text);
        arguments->text = expect_string(parser, string_printf(parser->ctx, "the %s", text_key(op)));
        return;
    }
    if (has_given_shape(op) && accept_key(parser, "shape")) {
        mark_given(parser, key, &arguments->has_shape);
        arguments->shape = parse_indices(parser);
        return;
    }
    if (has_given_shape(op) && op != OP_CALL && accept_key(parser, "dtype")) {
        mark_given(parser, key, &arguments->has_dtype);
        arguments->dtype = parse_dtype(parser);
        return;
    }
    for (int i = 0; i < op_attribute_count(op); i++) {
        const AttributeInfo *attribute = attribute_info(op_info(op)->attributes[i]);
        if (accept_key(parser, attribute->text)) {
            mark_given(parser, key, &arguments->given[i]);
            arguments->attributes[i] = parse_attribute_value(parser, attribute->kind);
            return;
        }
    }
    fail_unknown_key(parser, callee, op);
}

/* They live in the arena, to keep the frames of this recursion small. */
Arguments *parse_call_arguments(Parser *parser, const Token *callee, Op op, int operand_count)
{
    Arguments *arguments = NEW(parser->ctx, Arguments);
    expect_token(parser, "(");
    for (int count = 0; more_items(parser, ")", count); count++) {
        if (parser->token->kind == TOKEN_WORD && is_token(parser->token + 1, "="))
            parse_keyed_argument(parser, callee, op, arguments);
        else if (count == arguments->values.count)
            PUSH(parser->ctx, arguments->values, parse_value(parser, BINDS_LOOSEST));
        else
            fail_expected(parser, "an attribute, since operands come first");
    }
    if (operand_count != ANY_OPERAND_COUNT && arguments->values.count != operand_count)
        fail_at(parser, callee, "%s takes %d operand%s, but is given %d", callee->text, operand_count,
                operand_count == 1 ? "" : "s", arguments->values.count);
    return arguments;
}

static const Type *given_type(Parser *parser, const Token *callee, const Arguments *arguments, Nodes operands)
{
    if (!arguments->has_shape)
        fail_at(parser, callee, "%s needs the attribute 'shape'", callee->text);
    if (!arguments->has_dtype && operands.count == 0)
        fail_at(parser, callee, "%s needs the attribute 'dtype'", callee->text);
    point_at(parser, callee);
    return tensor_type(parser->ctx, arguments->has_dtype ? arguments->dtype : dtype_of(operands.at[0]),
                       arguments->shape);
}

void complete_draft(Parser *parser, const Token *callee, Arguments *arguments, Node *draft)
{
    Op op = draft->op;
    for (int i = 0; i < op_attribute_count(op); i++) {
        Attribute attribute = op_info(op)->attributes[i];
        if (!arguments->given[i] &&
            !attribute_default(parser->ctx, op, attribute, draft->in, &arguments->attributes[i]))
            fail_at(parser, callee, "%s needs the attribute '%s'", callee->text, attribute_info(attribute)->text);
    }
    draft->text = arguments->has_text ? arguments->text : default_text(op);
    if (text_key(op) && !draft->text)
        fail_at(parser, callee, "%s needs the attribute '%s'", callee->text, text_key(op));
}

static const Node *parse_operation(Parser *parser, const Token *callee, Op op)
{
    Arguments *arguments = parse_call_arguments(parser, callee, op, op_info(op)->operand_count);
    Node draft = {.op = op, .attributes = arguments->attributes};
    if (arguments->has_dtype && arguments->values.count > 0)
        arguments->values.at[0].node = settle(parser, arguments->values.at[0], arguments->dtype);
    draft.in = settle_operands(parser, op, arguments->values.at, arguments->values.count);
    if (op_has(op, TRAIT_TYPED))
        draft.type = given_type(parser, callee, arguments, draft.in);
    complete_draft(parser, callee, arguments, &draft);
    return build_operation(parser, callee, draft);
}

/* "f64(x)" converts, and "f64(0.1)" is a literal of that type. */
static const Node *parse_conversion(Parser *parser, const Token *callee, DType dtype)
{
    expect_token(parser, "(");
    Value value = parse_value(parser, BINDS_LOOSEST);
    expect_token(parser, ")");
    if (!value.node)
        return settle(parser, value, dtype);
    return build_operation(
        parser, callee,
        (Node){.op = OP_CONVERT, .in = NODES(settle(parser, value, dtype)), .attributes = &INTS(dtype)});
}

static _Noreturn void fail_unknown_callee(Parser *parser, const Token *name)
{
    if (parser->scope.form != FORM_GRAPH)
        fail_at(parser, name, "'%s' is not an operation that a kernel can use%s", name->text,
                suggest_callee(parser, name, false, TRAIT_ELEMENTWISE | TRAIT_SCALAR));
    if (scope_find(&parser->scope, name->text, false))
        fail_at(parser, name, "'%s' is not a function, so it cannot be called", name->text);
    fail_at(parser, name, "'%s' is neither an operation, a fn, nor a kernel or an extern above%s", name->text,
            suggest_callee(parser, name, true, TRAIT_ELEMENTWISE | TRAIT_GRAPH | TRAIT_CALLS));
}

/*
 * The functions above come first, so that a new operation cannot change what a stored file means. Those below come
 * last, so that fn exp can call the operation exp.
 */
Value parse_call(Parser *parser)
{
    if (parser->scope.form == FORM_STAGES && at_fold(parser))
        fail_at(parser, parser->token, "a fold must be the whole value of a stage; give it a stage of its own");
    bool builtin = is_token(parser->token + 1, "."), in_graph = parser->scope.form == FORM_GRAPH;
    parser->token += builtin ? 2 : 0;
    const Token *name = expect_name(parser, "an operation");
    bool is_function =
        !builtin && in_graph && (map_get_name(&parser->functions, name->text) || !is_builtin_name(name->text));
    const Function *function = is_function && !parser->in_signature ? find_function(parser, name->text) : NULL;
    DType dtype;
    Op op;
    if (function)
        return parse_function_call(parser, name, function);
    if (find_dtype(name->text, &dtype))
        return (Value){name, parse_conversion(parser, name, dtype)};
    if (in_graph && !parser->in_signature && is_gradient_word(name->text))
        return parse_gradient(parser, name);
    if (!find_op(name->text, &op) || (op_has(op, TRAIT_FUNCTIONAL) && parser->in_signature))
        fail_unknown_callee(parser, name);
    if (op_has(op, TRAIT_GRAPH | TRAIT_FUNCTIONAL) && !in_graph)
        fail_at(parser, name, "%s works on whole tensors, so it belongs in a fn, not a kernel", name->text);
    if (op_has(op, TRAIT_FUNCTIONAL))
        return parse_functional(parser, name, op);
    return (Value){name, parse_operation(parser, name, op)};
}
