#include "text/syntax.h"

#include <string.h>

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "support/text.h"

static const Operator operators[] = {
    {"|", BINDS_OR, OP_OR, OP_OR},
    {"^", BINDS_XOR, OP_XOR, OP_XOR},
    {"&", BINDS_AND, OP_AND, OP_AND},
    {"==", BINDS_COMPARISON, OP_EQ, OP_EQ},
    {"!=", BINDS_COMPARISON, OP_NE, OP_NE},
    {"<", BINDS_COMPARISON, OP_LT, OP_LT},
    {"<=", BINDS_COMPARISON, OP_LE, OP_LE},
    {">", BINDS_COMPARISON, OP_GT, OP_GT},
    {">=", BINDS_COMPARISON, OP_GE, OP_GE},
    {"<<", BINDS_SHIFT, OP_SHL, OP_SHL},
    {">>", BINDS_SHIFT, OP_SHR, OP_SHR},
    {"+", BINDS_SUM, OP_ADD, OP_ADD},
    {"-", BINDS_SUM, OP_SUB, OP_SUB},
    {"*", BINDS_PRODUCT, OP_MUL, OP_MUL},
    {"/", BINDS_PRODUCT, OP_DIV, OP_FLOOR_DIV},
    {"%", BINDS_PRODUCT, OP_REM, OP_FLOOR_MOD},
    {"-", BINDS_PREFIX, OP_NEG, OP_NEG},
    {"!", BINDS_PREFIX, OP_NOT, OP_NOT},
};

const Operator *operator_with_symbol(const char *symbol, bool prefix)
{
    for (int i = 0; i < COUNT_OF(operators); i++)
        if (string_equal(operators[i].symbol, symbol) && (operators[i].precedence == BINDS_PREFIX) == prefix)
            return &operators[i];
    return NULL;
}

const Operator *operator_for(Op op, DType operand_dtype)
{
    for (int i = 0; i < COUNT_OF(operators); i++)
        if ((operand_dtype == DTYPE_INDEX ? operators[i].index_op : operators[i].op) == op)
            return &operators[i];
    return NULL;
}

bool is_name_character(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

bool is_identifier(const char *text)
{
    const char *end = text;
    while (is_name_character(*end))
        end++;
    return end > text && *end == '\0' && !is_digit(*text);
}

/* Adding a word here would break stored files. Every other keyword is known by its place, so it can also be a name. */
bool is_reserved_word(const char *text)
{
    static const char *const words[] = {"const", "else", "false", "fn",   "for",  "if",
                                        "inf",   "let",  "nan",   "true", "while"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (string_equal(words[i], text))
            return true;
    return false;
}

bool find_dtype(const char *name, DType *dtype)
{
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (string_equal(dtype_name(*dtype), name))
            return true;
    return false;
}

bool find_op(const char *name, Op *op)
{
    if (string_equal(name, "matmul"))
        name = op_text(OP_DOT);
    for (*op = 0; *op < OP_COUNT; ++*op)
        if (string_equal(op_text(*op), name))
            return *op == OP_MAKE_CLOSURE ||
                   (op_has(*op, TRAIT_ELEMENTWISE | TRAIT_GRAPH | TRAIT_SCALAR | TRAIT_CALLS) && *op != OP_CALL &&
                    *op != OP_LOAD);
    return false;
}

bool is_gradient_word(const char *name)
{
    return string_equal(name, "grad") || string_equal(name, "value_and_grad");
}

bool is_builtin_name(const char *name)
{
    return find_dtype(name, &(DType){0}) || find_op(name, &(Op){0}) || is_gradient_word(name);
}

const char *fold_word(Op combiner)
{
    static const char *const words[OP_COUNT] = {
        [OP_ADD] = "sum", [OP_MUL] = "product", [OP_MIN] = "min", [OP_MAX] = "max", [OP_AND] = "all", [OP_OR] = "any",
    };
    return words[combiner];
}

bool operand_shares_type(Op op, int position)
{
    if (op == OP_SELECT || op == OP_COND)
        return position > 0;
    return op != OP_GATHER && (op != OP_SCATTER_ADD || position != 1) && !op_has(op, TRAIT_FUNCTIONAL);
}

const char *text_key(Op op)
{
    return op == OP_REMAT ? "policy" : op == OP_CHECKPOINT_NAME ? "name" : NULL;
}

const char *default_text(Op op)
{
    return op == OP_REMAT ? "nothing" : NULL;
}

bool has_length(Op op)
{
    return op == OP_SCAN || op == OP_MAP;
}

const Node *implied_length(const Node *loop)
{
    int64_t first = loop->op == OP_SCAN ? node_int(loop, ATTR_CARRIES) : 0, axis = node_int(loop, ATTR_IN_AXES);
    if (first < 0 || first >= loop->in.count - 2 || axis < 0 || axis >= rank_of(loop->in.at[2 + first]))
        return NULL;
    return shape_of(loop->in.at[2 + first]).at[axis];
}

Ints float_parameters(Context *ctx, const Type *function)
{
    IntVector positions = {0};
    for (int i = 0; i < function->parameter_count; i++)
        if (function->parts.at[i]->kind == TYPE_TENSOR && dtype_is_float(function->parts.at[i]->dtype))
            PUSH(ctx, positions, i);
    return AS_INTS(positions);
}

static Ints functional_default(Context *ctx, Attribute attribute, Nodes operands)
{
    if (attribute == ATTR_WRT)
        return float_parameters(ctx, operands.at[0]->type);
    if (attribute == ATTR_IN_AXES)
        return ints_repeat(ctx, 0, operands.count - 2);
    if (attribute == ATTR_OUT_AXES)
        return ints_repeat(ctx, 0, result_types(operands.at[1]->type).count);
    return ints_repeat(ctx, attribute == ATTR_CARRIES, 1);
}

bool attribute_default(Context *ctx, Op op, Attribute attribute, Nodes operands, Ints *value)
{
    if (op_has(op, TRAIT_CALLS)) {
        *value = functional_default(ctx, attribute, operands);
        return true;
    }
    bool ones = attribute == ATTR_STRIDES || attribute == ATTR_DILATIONS || attribute == ATTR_GROUPS;
    bool zeros = attribute == ATTR_STARTS || attribute == ATTR_PAD_LOW || attribute == ATTR_PAD_HIGH;
    if ((!ones && !zeros) || operands.count == 0 || op == OP_OVERLAP_ADD)
        return false;
    int rank = rank_of(operands.at[0]);
    int axes = is_convolution(op) && rank >= 2 ? rank - 2 : rank;
    *value = ints_repeat(ctx, ones, attribute_info(attribute)->kind == HOLDS_LIST ? axes : 1);
    return true;
}

const Type *call_type(Context *ctx, const Function *callee, Nodes arguments)
{
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    Nodes needed = scalar_variables(ctx, callee->outputs);
    for (int i = 0; i < needed.count; i++)
        if (nodes_find(AS_NODES(sizes.vars), needed.at[i]) < 0)
            return NULL;
    const Type *type = type_of_results(ctx, types_of(ctx, callee->outputs));
    if (type->kind == TYPE_TENSOR)
        return tensor_type(ctx, type->dtype, shape_in_caller(ctx, &sizes, type->shape));
    return substitute_sizes(ctx, type, AS_NODES(sizes.vars), AS_NODES(sizes.values));
}

StringVector step_words(Context *ctx, StepKind kind)
{
    StringVector words = {0};
    for (const char *at = step_syntax(kind); *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        PUSH(ctx, words, string_copy(ctx, at, length));
        at += length;
    }
    return words;
}

const char *default_output_name(Context *ctx, int position, int count)
{
    return count == 1 ? "output" : string_printf(ctx, "output_%d", position);
}

const char *default_entry(const Module *module)
{
    return module_find(module, "main") ? "main" : LAST(module->functions)->name;
}

uint64_t nan_fraction(double nan)
{
    uint64_t bits;
    memcpy(&bits, &nan, sizeof bits);
    return bits & NAN_FRACTION_MASK;
}

double nan_with_fraction(uint64_t fraction, bool negative)
{
    uint64_t bits = (uint64_t)negative << 63 | (uint64_t)0x7ff << 52 | fraction;
    double nan;
    memcpy(&nan, &bits, sizeof nan);
    return nan;
}
