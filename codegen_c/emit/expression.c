/* Scalar and vector expressions, with the meanings of ops.def and no undefined behaviour. */
#include <inttypes.h>
#include <math.h>

#include "codegen_c/emit/integer_scalars.h"
#include "codegen_c/emit/integer_vectors.h"
#include "codegen_c/generate.h"
#include "ir/arith.h"
#include "ir/small_float.h"
#include "lower/lanes.h"
#include "support/number.h"

static const char *const operators[OP_COUNT] = {
    [OP_ADD] = "+", [OP_SUB] = "-", [OP_MUL] = "*", [OP_DIV] = "/", [OP_REM] = "%", [OP_EQ] = "==", [OP_NE] = "!=",
    [OP_LT] = "<",  [OP_LE] = "<=", [OP_GT] = ">",  [OP_GE] = ">=", [OP_AND] = "&", [OP_OR] = "|",  [OP_XOR] = "^",
};

const char *c_operator(Op op)
{
    return operators[op];
}

const char *c_element_type(DType dtype)
{
    static const char *const types[DTYPE_COUNT] = {
        [DTYPE_BOOL] = "uint8_t", [DTYPE_I8] = "int8_t",     [DTYPE_I16] = "int16_t",    [DTYPE_I32] = "int32_t",
        [DTYPE_I64] = "int64_t",  [DTYPE_U8] = "uint8_t",    [DTYPE_U16] = "uint16_t",   [DTYPE_U32] = "uint32_t",
        [DTYPE_U64] = "uint64_t", [DTYPE_F32] = "float",     [DTYPE_F64] = "double",     [DTYPE_INDEX] = "ptrdiff_t",
        [DTYPE_F16] = "uint16_t", [DTYPE_BF16] = "uint16_t", [DTYPE_F8E4M3] = "uint8_t",
    };
    return types[dtype];
}

const char *emit_element_type(Emitter *emitter, DType dtype)
{
    return is_opencl(emitter) ? opencl_type(emitter, dtype, 1) : c_element_type(dtype);
}

const char *emit_pointer_type(Emitter *emitter, const Node *buffer)
{
    Context *ctx = emitter->ctx;
    Space space = space_of(emitter, buffer);
    return string_printf(ctx, "%s%s%s *", space == SPACE_PRIVATE ? "" : string_printf(ctx, "__%s ", space_name(space)),
                         map_get(&emitter->read_only, buffer) ? "const " : "",
                         emit_element_type(emitter, dtype_of(buffer)));
}

const char *emit_type(Emitter *emitter, const Type *type)
{
    bool is_mask = type->dtype == DTYPE_BOOL && type->kind == TYPE_SCALAR;
    if (type->lanes == 1)
        return is_mask ? "int" : emit_element_type(emitter, type->dtype);
    if (is_opencl(emitter) && (type->dtype == DTYPE_F32 || is_mask))
        return opencl_type(emitter, is_mask ? DTYPE_I32 : DTYPE_F32, type->lanes);
    const Target *target = emitter->options->target;
    if (!has_vectors_of(target, is_mask ? DTYPE_F32 : type->dtype) || (type->lanes & (type->lanes - 1)) != 0)
        fail(emitter->ctx, TENON_UNSUPPORTED, "target %s has no vectors for %s; use a vectorized loop over scalars",
             target->name, type_text(emitter->ctx, type));
    if (is_integer_vector(type))
        return use_helper(emitter, "lanes", vector_type(emitter->ctx, held_dtype(emitter, type), type->lanes));
    return use_helper(emitter, is_mask ? "mask" : "vector", type);
}

const char *literal_text(Context *ctx, DType dtype, Scalar value)
{
    if (dtype_is_small_float(dtype))
        return string_printf(ctx, "0x%0*" PRIx32, 2 * dtype_bytes(dtype), small_float_bits(dtype, (float)value.real));
    if (dtype_is_float(dtype)) {
        char digits[REAL_TEXT_CAPACITY];
        format_real(digits, value.real, dtype == DTYPE_F32);
        if (isfinite(value.real))
            return string_printf(ctx, "%s%s", digits, dtype == DTYPE_F32 ? "f" : "");
        return string_printf(ctx, "%s%s", signbit(value.real) ? "-" : "", isnan(value.real) ? "NAN" : "INFINITY");
    }
    if (dtype == DTYPE_U32 || dtype == DTYPE_U64)
        return string_printf(ctx, "%" PRIu64 "U", (uint64_t)value.integer);
    /* C has no negative literals, and the least value has no positive counterpart to negate. */
    if (dtype_bytes(dtype) >= 4 && value.integer == dtype_lowest(dtype).integer)
        return dtype == DTYPE_I32 ? "INT32_MIN" : "INT64_MIN";
    return string_printf(ctx, "%" PRId64, value.integer);
}

static CExpressions emit_values(Emitter *emitter, Nodes values)
{
    CExpressions emitted = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(emitter->ctx, emitted, emit_value(emitter, values.at[i]));
    return emitted;
}

const CExpression *call_helper(Emitter *emitter, const char *helper, const Type *type, Nodes operands)
{
    CExpressions arguments = {0};
    for (int i = 0; i < operands.count; i++)
        PUSH(emitter->ctx, arguments, emit_promoted(emitter, operands.at[i]));
    return c_call(emitter->ctx, use_helper(emitter, helper, type), arguments);
}

/* An operator of C. GNU C spreads a scalar over the lanes itself, if the other operand is a vector. */
static const CExpression *emit_infix(Emitter *emitter, const Node *node, const char *symbol)
{
    const Node *left = unsplat(node->in.at[0]);
    const Node *right = left == node->in.at[0] ? unsplat(node->in.at[1]) : node->in.at[1];
    CExpressions operands = emit_values(emitter, NODES(left, right));
    return c_binary(emitter->ctx, operands.at[0], symbol, operands.at[1]);
}

/* y - 1 >= 0 is y >= 1. A longer left side stays, since it is then the index that the test guards. */
static const Node *with_plain_sides(Context *ctx, const Node *comparison)
{
    const Node *left = comparison->in.at[0], *right = comparison->in.at[1];
    if (dtype_of(left) != DTYPE_INDEX || (left->op != OP_ADD && left->op != OP_SUB) || left->in.at[0]->op != OP_VAR ||
        !is_literal(left->in.at[1]) || !is_literal(right))
        return comparison;
    right = index_op(ctx, left->op == OP_ADD ? OP_SUB : OP_ADD, right, left->in.at[1]);
    return node_with(ctx, comparison, NODES(left->in.at[0], right));
}

static bool has_arm_floats(const Target *target)
{
    return target->instructions == INSTRUCTIONS_ARM_DSP || target->instructions == INSTRUCTIONS_HELIUM;
}

static const CExpression *emit_convert(Emitter *emitter, const Node *node)
{
    Context *ctx = emitter->ctx;
    const Node *operand = node->in.at[0];
    DType from = dtype_of(operand);
    if (node->type->lanes > 1)
        return emit_vector_conversion(emitter, node);
    if (dtype_of(node) == DTYPE_BOOL)
        return emit_value(emitter, make_binary(ctx, OP_NE, operand, make_number(ctx, from, 0)));
    if (from == DTYPE_F32 && operand->op == OP_RINT && has_arm_floats(emitter->options->target) &&
        has_helper(emitter, "round_to", node->type))
        return call_helper(emitter, "round_to", node->type, operand->in);
    if (dtype_is_float(from) && !dtype_is_float(dtype_of(node)))
        return call_helper(emitter, from == DTYPE_F32 ? "float_to" : "double_to", node->type, node->in);
    return c_cast(ctx, emit_element_type(emitter, dtype_of(node)), emit_value(emitter, operand));
}

/* Against a literal that is not NaN, one comparison is enough. */
static const CExpression *emit_float_bound(Emitter *emitter, const Node *node)
{
    for (int side = 0; side < 2; side++) {
        const Node *limit = unsplat(node->in.at[side]);
        const Node *value = node->in.at[1 - side];
        if (!is_literal(limit) || isnan(limit->value.real))
            continue;
        if (node->op == OP_MAX && limit->value.real == 0)
            return call_helper(emitter, "relu", node->type, NODES(value));
        return call_helper(emitter, node->op == OP_MAX ? "at_least" : "at_most", node->type, NODES(value, limit));
    }
    return call_helper(emitter, op_text(node->op), node->type, node->in);
}

static const CExpression *emit_float_operation(Emitter *emitter, const Node *node)
{
    Context *ctx = emitter->ctx;
    if (node->op == OP_MIN || node->op == OP_MAX)
        return emit_float_bound(emitter, node);
    if (node->op == OP_NEG)
        return c_prefix(ctx, "-", emit_value(emitter, node->in.at[0]));
    if (operators[node->op] && node->op != OP_REM)
        return emit_infix(emitter, node, operators[node->op]);
    const char *function = node->op == OP_REM ? "fmod" : node->op == OP_ABS ? "fabs" : op_text(node->op);
    bool is_periodic = node->op == OP_SIN || node->op == OP_COS || node->op == OP_TAN; /* the helper says why not */
    if (is_opencl(emitter) && !(is_periodic && node->type->lanes > 1))
        return c_call(ctx, function, emit_values(emitter, node->in));
    /* A small core has no instruction for it, and the C library's function is slow. */
    bool rounds_inline =
        node->op == OP_RINT && dtype_of(node) == DTYPE_F32 && emitter->options->target->is_microcontroller;
    if (node->type->lanes > 1 || rounds_inline)
        return call_helper(emitter, function, node->type, node->in);
    return c_call(ctx, string_printf(ctx, "%s%s", function, dtype_of(node) == DTYPE_F32 ? "f" : ""),
                  emit_values(emitter, node->in));
}

static const CExpression *emit_logic(Emitter *emitter, const Node *node)
{
    bool is_vector = node->type->lanes > 1;
    if (node->op == OP_NOT)
        return c_prefix(emitter->ctx, is_vector ? "~" : "!", emit_value(emitter, node->in.at[0]));
    const char *scalar = node->op == OP_AND ? "&&" : node->op == OP_OR ? "||" : "!=";
    return emit_infix(emitter, node, is_vector ? operators[node->op] : scalar);
}

static const CExpression *emit_integer_operation(Emitter *emitter, const Node *node)
{
    Context *ctx = emitter->ctx;
    DType dtype = dtype_of(node);
    Op op = node->op;
    if (op == OP_ABS && dtype_is_unsigned(dtype))
        return emit_value(emitter, node->in.at[0]);
    if (op == OP_AND || op == OP_OR || op == OP_XOR) {
        const CExpression *bits = emit_infix(emitter, node, operators[op]);
        return dtype_bytes(dtype) < 4 ? c_cast(ctx, emit_element_type(emitter, dtype), bits) : bits;
    }
    bool divides = op == OP_DIV || op == OP_REM;
    bool is_defined = divides ? is_literal(node->in.at[1]) && node->in.at[1]->value.integer > 0 : operators[op] != NULL;
    if (dtype == DTYPE_INDEX && is_defined)
        return emit_infix(emitter, node, operators[op]);
    if (dtype == DTYPE_INDEX && op == OP_NEG)
        return c_prefix(ctx, "-", emit_value(emitter, node->in.at[0]));
    return call_helper(emitter, op_text(op), node->type, node->in);
}

/* A narrow choice is cast as a whole, so its arms need no casts of their own. */
static Nodes without_narrowing_arms(Context *ctx, const Node *choice)
{
    Nodes operands = choice->in;
    bool is_narrow =
        dtype_is_integer(dtype_of(choice)) && dtype_bytes(dtype_of(choice)) < 4 && choice->type->lanes == 1;
    for (int i = 1; i < operands.count && is_narrow; i++) {
        const Node *wide = operands.at[i]->op == OP_CONVERT ? operands.at[i]->in.at[0] : NULL;
        if (wide && dtype_of(wide) == DTYPE_I32 && wide->op != OP_MIN)
            operands = nodes_replace(ctx, operands, i, wide);
    }
    return operands;
}

static const CExpression *emit_choice(Emitter *emitter, const Node *node)
{
    Context *ctx = emitter->ctx;
    if (node->in.at[0]->type->lanes > 1 && is_opencl(emitter))
        return c_call(ctx, "select", emit_values(emitter, NODES(node->in.at[2], node->in.at[1], node->in.at[0])));
    if (node->in.at[0]->type->lanes > 1)
        return call_helper(emitter, dtype_of(node) == DTYPE_BOOL ? "select_mask" : "select",
                           computed_type(emitter, node->type), node->in);
    CExpressions operands = emit_values(emitter, without_narrowing_arms(ctx, node));
    const CExpression *choice = c_choice(ctx, operands.at[0], operands.at[1], operands.at[2]);
    /* In C it may be an int, which is too narrow for arithmetic on indices, and too wide to store without a warning. */
    DType dtype = dtype_of(node);
    bool is_too_narrow = dtype == DTYPE_INDEX && is_literal(node->in.at[1]) && is_literal(node->in.at[2]);
    bool is_too_wide = dtype_bytes(dtype) < 4 && node->type->lanes == 1;
    return is_too_narrow || is_too_wide ? c_cast(ctx, emit_element_type(emitter, dtype), choice) : choice;
}

static const CExpression *emit_splat(Emitter *emitter, const Node *splat)
{
    Context *ctx = emitter->ctx;
    bool is_mask = dtype_of(splat) == DTYPE_BOOL;
    if (is_mask || !is_opencl(emitter))
        return call_helper(emitter, is_mask ? "splat_mask" : "splat", computed_type(emitter, splat->type), splat->in);
    return c_call(ctx, string_printf(ctx, "(%s)", emit_type(emitter, splat->type)), emit_values(emitter, splat->in));
}

/* Small floats are bits to C, which can only move them, and convert them to and from f32. */
static const CExpression *emit_on_small_float(Emitter *emitter, const Node *node)
{
    const Node *operand = node->in.at[0];
    if (node->op == OP_CONVERT && dtype_of(node) == DTYPE_F32)
        return call_helper(emitter, "decode", operand->type, node->in);
    if (node->op == OP_CONVERT && dtype_of(operand) == DTYPE_F32)
        return call_helper(emitter, "encode", node->type, node->in);
    fail(emitter->ctx, TENON_UNSUPPORTED,
         "C has no %s for %s; BF16Legalize and LowerCustomDatatypes must run after it is made", op_text(node->op),
         dtype_name(dtype_of(dtype_is_small_float(dtype_of(node)) ? node : operand)));
}

const CExpression *emit_value(Emitter *emitter, const Node *value)
{
    Context *ctx = emitter->ctx;
    emit_type(emitter, value->type); /* refuses a vector that the target cannot hold */
    if (op_has(value->op, TRAIT_ELEMENTWISE) && value->op != OP_SELECT &&
        (dtype_is_small_float(dtype_of(value)) || dtype_is_small_float(dtype_of(value->in.at[0]))))
        return emit_on_small_float(emitter, value);
    const CExpression *quantized = emit_quantized_scalar(emitter, value);
    if (quantized)
        return quantized;
    switch (value->op) {
    case OP_VAR:
        return emit_name(emitter, value);
    case OP_LITERAL:
        return c_atom(ctx, (is_opencl(emitter) ? opencl_literal : literal_text)(ctx, dtype_of(value), value->value));
    case OP_LOAD:
        return emit_load(emitter, value);
    case OP_LIKELY:
        return emit_value(emitter, value->in.at[0]);
    case OP_SPLAT:
        return emit_splat(emitter, value);
    case OP_ACROSS:
        return call_helper(emitter, string_printf(ctx, "%s_across", op_text((Op)node_int(value, ATTR_COMBINER))),
                           value->in.at[0]->type, value->in);
    case OP_CONVERT:
        return emit_convert(emitter, value);
    case OP_SELECT:
    case OP_COND:
        return emit_choice(emitter, value);
    default:
        if (is_integer_vector(value->in.at[0]->type))
            return emit_integer_vector_operation(emitter, value);
        if (op_has(value->op, TRAIT_COMPARES) && has_helper(emitter, op_text(value->op), value->in.at[0]->type))
            return call_helper(emitter, op_text(value->op), value->in.at[0]->type, value->in);
        if (op_has(value->op, TRAIT_COMPARES))
            return emit_infix(emitter, with_plain_sides(ctx, value), operators[value->op]);
        if (dtype_of(value) == DTYPE_BOOL)
            return emit_logic(emitter, value);
        return dtype_is_float(dtype_of(value)) ? emit_float_operation(emitter, value)
                                               : emit_integer_operation(emitter, value);
    }
}
