/* Parsing numbers, constants, and the blocks of data that hold large ones. */
#include <math.h>

#include "ir/type.h"
#include "read/raw.h"
#include "support/number.h"
#include "text/base64.h"
#include "text/parser.h"

typedef struct DataBlock {
    Bytes bytes;
    const Tensor *tensor; /* the last one made of them, which constants of the same type share */
} DataBlock;

bool at_number(const Parser *parser)
{
    const Token *token = parser->token;
    return token->kind == TOKEN_INTEGER || token->kind == TOKEN_REAL || is_token(token, "inf") ||
           is_token(token, "nan");
}

Value parse_number(Parser *parser)
{
    Value value = {.start = parser->token, .nan_fraction = USUAL_NAN_FRACTION};
    value.negative = accept_token(parser, "-");
    if (!at_number(parser))
        fail_expected(parser, "a number");
    value.number = parser->token++;
    if (is_token(value.number, "nan") && accept_token(parser, "(")) {
        value.nan_fraction = (uint64_t)expect_integer(parser);
        if (value.nan_fraction == 0 || value.nan_fraction > NAN_FRACTION_MASK)
            fail_at(parser, value.number, "the fraction of a NaN is from 1 to 2^52 - 1");
        expect_token(parser, ")");
    }
    return value;
}

bool is_real_number(Value value)
{
    return !value.node && value.number->kind != TOKEN_INTEGER;
}

static _Noreturn void fail_number(Parser *parser, Value number, const char *problem, DType dtype)
{
    fail_at(parser, number.start, "%s%.60s %s %s", number.negative ? "-" : "", number.number->text, problem,
            dtype_name(dtype));
}

static double real_value(Parser *parser, Value number, DType dtype)
{
    if (is_token(number.number, "nan"))
        return nan_with_fraction(number.nan_fraction, number.negative);
    double magnitude = INFINITY;
    if (!is_token(number.number, "inf") &&
        (!parse_real(number.number->text, dtype == DTYPE_F32, &magnitude) || isinf(magnitude)))
        fail_number(parser, number, "is out of the range of", dtype);
    double rounded = dtype_normalize(dtype, (Scalar){.real = magnitude}).real;
    if (isnan(rounded) || (isinf(rounded) && isfinite(magnitude)))
        fail_number(parser, number, "is out of the range of", dtype);
    return number.negative ? -magnitude : magnitude;
}

static int64_t integer_value(Parser *parser, Value number, DType dtype)
{
    uint64_t limit =
        number.negative ? 0 - (uint64_t)dtype_lowest(dtype).integer : (uint64_t)dtype_highest(dtype).integer;
    uint64_t magnitude = 0;
    for (const char *at = number.number->text; *at; at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (digit > limit || magnitude > (limit - digit) / 10)
            fail_number(parser, number, "is out of the range of", dtype);
        magnitude = magnitude * 10 + digit;
    }
    return (int64_t)(number.negative ? 0 - magnitude : magnitude);
}

Scalar number_value(Parser *parser, Value number, DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.real = real_value(parser, number, dtype)};
    if (dtype == DTYPE_BOOL || is_real_number(number))
        fail_number(parser, number, "is not a value of the type", dtype);
    return (Scalar){.integer = integer_value(parser, number, dtype)};
}

static Scalar parse_element(Parser *parser, DType dtype)
{
    if (dtype != DTYPE_BOOL)
        return number_value(parser, parse_number(parser), dtype);
    bool value = accept_token(parser, "true");
    if (!value && !accept_token(parser, "false"))
        fail_expected(parser, "true or false");
    return (Scalar){.integer = value};
}

/* The elements are counted before the tensor is made, so that a wrong size cannot ask for any amount of memory. */
static const Tensor *parse_elements(Parser *parser, const Type *type)
{
    Context *ctx = parser->ctx;
    const Token *start = parser->token;
    VECTOR(Scalar) elements = {0};
    expect_token(parser, "[");
    if (is_token(parser->token, "["))
        fail_at(parser, parser->token, "a constant's elements are one flat list, row after row");
    while (more_items(parser, "]", elements.count))
        PUSH(ctx, elements, parse_element(parser, type->dtype));
    point_at(parser, start);
    if (elements.count != type_elements(ctx, type))
        fail_at(parser, start, "%s has %lld elements, but the list has %d", type_text(ctx, type),
                (long long)type_elements(ctx, type), elements.count);
    Tensor *tensor = tensor_new(ctx, type->dtype, fixed_shape(ctx, type->shape));
    for (int i = 0; i < elements.count; i++)
        tensor_set(tensor, i, elements.at[i]);
    return tensor;
}

static const Tensor *parse_data_reference(Parser *parser, const Type *type)
{
    Context *ctx = parser->ctx;
    const Token *number = parser->token;
    expect_integer(parser);
    DataBlock *block = map_get_name(&parser->data, number->text);
    if (!block)
        fail_at(parser, number, "the file has no 'data %s = ...;'; it may have been cut short", number->text);
    point_at(parser, number);
    if ((int64_t)block->bytes.size != type_bytes(ctx, type))
        fail_at(parser, number, "%s takes %lld bytes, but data %s has %zu", type_text(ctx, type),
                (long long)type_bytes(ctx, type), number->text, block->bytes.size);
    Ints shape = fixed_shape(ctx, type->shape);
    if (!block->tensor || block->tensor->dtype != type->dtype || !ints_equal(block->tensor->shape, shape))
        block->tensor = raw_tensor(ctx, type->dtype, shape, block->bytes, LOW_BYTE_FIRST);
    return block->tensor;
}

/* Up to the "=" of a constant or a state. */
static const Node *parse_fixed_declaration(Parser *parser, const char *what)
{
    const Token *start = parser->token;
    const Node *declared = parse_tensor_declaration(parser);
    if (declared->type->lanes > 1 || !shape_is_fixed(shape_of(declared)))
        fail_at(parser, start, "a %s needs fixed sizes and scalar elements, but this one is %s", what,
                type_text(parser->ctx, declared->type));
    expect_token(parser, "=");
    return declared;
}

static const Tensor *parse_tensor_value(Parser *parser, const Type *type)
{
    return accept_token(parser, "data") ? parse_data_reference(parser, type) : parse_elements(parser, type);
}

/* What follows "const", up to the end of its elements. */
void parse_constant(Parser *parser)
{
    const Token *start = parser->token;
    const Node *declared = parse_fixed_declaration(parser, "constant");
    Node draft = {.op = OP_CONSTANT, .type = declared->type, .name = declared->name};
    draft.tensor = parse_tensor_value(parser, draft.type);
    point_at(parser, start);
    scope_bind(parser->ctx, &parser->scope, draft.name, node_make(parser->ctx, draft));
}

State parse_state(Parser *parser)
{
    parser->scope = (Scope){.form = FORM_GRAPH};
    State state = {parse_fixed_declaration(parser, "state")};
    if (is_token(parser->token, "data") || is_token(parser->token, "[")) {
        state.reset = parse_tensor_value(parser, state.variable->type);
    } else {
        Tensor *filling = tensor_new(parser->ctx, dtype_of(state.variable), (Ints){0});
        tensor_set(filling, 0, parse_element(parser, filling->dtype));
        state.reset = filling;
    }
    expect_token(parser, ";");
    return state;
}

static bool at_data_block(const Token *token)
{
    return is_token(token, "data") && token[1].kind == TOKEN_INTEGER && is_token(token + 2, "=");
}

static void read_data_block(Parser *parser, const Token *number)
{
    if (map_get_name(&parser->data, number->text))
        fail_at(parser, number, "data %s is defined twice", number->text);
    Text bytes = {parser->ctx};
    for (const Token *line = number + 2; line->kind == TOKEN_STRING; line++)
        if (!base64_decode(&bytes, line->text))
            fail_at(parser, line, "expected base64, in groups of four characters");
    DataBlock *block = NEW(parser->ctx, DataBlock);
    block->bytes = (Bytes){(const uint8_t *)text_string(&bytes), bytes.length};
    map_put_name(parser->ctx, &parser->data, number->text, block);
}

/* The blocks come after the constants that use them, so they are read first. */
void collect_data(Parser *parser)
{
    for (const Token *token = parser->token; token->kind != TOKEN_END; token++)
        if (at_data_block(token))
            read_data_block(parser, token + 1);
}

/* What follows "data" outside a function. */
void skip_data(Parser *parser)
{
    if (parser->token->kind != TOKEN_INTEGER)
        fail_expected(parser, "the block's number");
    parser->token++;
    expect_token(parser, "=");
    while (parser->token->kind == TOKEN_STRING)
        parser->token++;
    expect_token(parser, ";");
}
