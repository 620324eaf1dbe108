/* Parsing calls of functions and of operations, whose operands and attributes come from the table in ops.def. */
#include <string.h>

#include "ir/graph_build.h"
#include "text/parser.h"

/* What is between a call's brackets. */
typedef struct Arguments {
    ValueVector values;
    Ints attributes[MAX_ATTRIBUTES];
    bool given[MAX_ATTRIBUTES];
    Nodes shape;
    DType dtype;
    bool has_shape, has_dtype;
} Arguments;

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
    if (op_has(draft.op, TRAIT_GRAPH) && draft.op != OP_BROADCAST && draft.op != OP_CALL)
        draft.in = as_tensors(ctx, draft.in);
    return node_make(ctx, draft);
}

static bool find_op(const char *name, Op *op)
{
    if (string_equal(name, "matmul"))
        name = op_text(OP_DOT);
    for (*op = 0; *op < OP_COUNT; ++*op)
        if (string_equal(op_text(*op), name))
            return op_has(*op, TRAIT_ELEMENTWISE | TRAIT_GRAPH | TRAIT_SCALAR) && *op != OP_CALL && *op != OP_LOAD;
    return false;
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

static _Noreturn void fail_unknown_key(Parser *parser, const Token *callee, Op op)
{
    Text known = {parser->ctx};
    text_add(&known, op == OP_CALL ? ", shape" : op_has(op, TRAIT_TYPED) ? ", dtype, shape" : "");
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
    if (op_has(op, TRAIT_TYPED) && accept_key(parser, "shape")) {
        mark_given(parser, key, &arguments->has_shape);
        arguments->shape = parse_indices(parser);
        return;
    }
    if (op_has(op, TRAIT_TYPED) && op != OP_CALL && accept_key(parser, "dtype")) {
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
static Arguments *parse_arguments(Parser *parser, const Token *callee, Op op, int operand_count)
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

static const Node *parse_operation(Parser *parser, const Token *callee, Op op)
{
    if (op_has(op, TRAIT_GRAPH) && parser->scope.form != FORM_GRAPH)
        fail_at(parser, callee, "%s works on whole tensors, so it belongs in a fn, not a kernel", callee->text);
    Arguments *arguments = parse_arguments(parser, callee, op, op_info(op)->operand_count);
    Node draft = {.op = op, .attributes = arguments->attributes};
    if (arguments->has_dtype && arguments->values.count > 0)
        arguments->values.at[0].node = settle(parser, arguments->values.at[0], arguments->dtype);
    draft.in = settle_operands(parser, op, arguments->values.at, arguments->values.count);
    if (op_has(op, TRAIT_TYPED))
        draft.type = given_type(parser, callee, arguments, draft.in);
    for (int i = 0; i < op_attribute_count(op); i++) {
        Attribute attribute = op_info(op)->attributes[i];
        if (!arguments->given[i] && !attribute_default(parser->ctx, op, attribute, draft.in, &arguments->attributes[i]))
            fail_at(parser, callee, "%s needs the attribute '%s'", callee->text, attribute_info(attribute)->text);
    }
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
    return build_operation(parser, callee,
                           (Node){.op = OP_CONVERT, .in = NODES(value.node), .attributes = &INTS(dtype)});
}

static const Node *parse_function_call(Parser *parser, const Token *name, const Function *callee)
{
    Context *ctx = parser->ctx;
    if (callee->outputs.count != 1)
        fail_at(parser, name, "a function that is called must have one output, but %s has %d", callee->name,
                callee->outputs.count);
    Arguments *arguments = parse_arguments(parser, name, OP_CALL, callee->inputs.count);
    NodeVector operands = {0};
    for (int i = 0; i < arguments->values.count; i++) {
        const Node *operand = settle(parser, arguments->values.at[i], dtype_of(callee->inputs.at[i]));
        point_at(parser, name);
        PUSH(ctx, operands, is_tensor(callee->inputs.at[i]) ? as_tensors(ctx, NODES(operand)).at[0] : operand);
    }
    point_at(parser, name);
    if (!arguments->has_shape && !call_shape(ctx, callee, AS_NODES(operands), &arguments->shape))
        fail_at(parser, name,
                "the arguments do not settle the result of %s, which is %s; check their ranks, or add "
                "shape = [...]",
                callee->name, type_text(ctx, callee->outputs.at[0]->type));
    const Type *type = tensor_type(ctx, dtype_of(callee->outputs.at[0]), arguments->shape);
    return build_operation(parser, name,
                           (Node){.op = OP_CALL, .type = type, .in = AS_NODES(operands), .text = callee->name});
}

/* The module's own functions come first, so that a new operation cannot change what a stored file means. */
const Node *parse_call(Parser *parser)
{
    if (parser->scope.form == FORM_STAGES && at_fold(parser))
        fail_at(parser, parser->token, "a fold must be the whole value of a stage; give it a stage of its own");
    bool builtin = is_token(parser->token + 1, ".");
    parser->token += builtin ? 2 : 0;
    const Token *name = expect_name(parser, "an operation");
    const Function *function = builtin ? NULL : map_get_name(&parser->functions, name->text);
    DType dtype;
    Op op;
    if (function && parser->scope.form == FORM_GRAPH)
        return parse_function_call(parser, name, function);
    if (find_dtype(name->text, &dtype))
        return parse_conversion(parser, name, dtype);
    if (find_op(name->text, &op))
        return parse_operation(parser, name, op);
    if (parser->scope.form != FORM_GRAPH)
        fail_at(parser, name, "'%s' is not an operation that a kernel can use%s", name->text,
                suggest_callee(parser, name, false, TRAIT_ELEMENTWISE | TRAIT_SCALAR));
    fail_at(parser, name, "'%s' is neither an operation nor a function defined above%s", name->text,
            suggest_callee(parser, name, true, TRAIT_ELEMENTWISE | TRAIT_GRAPH));
}
