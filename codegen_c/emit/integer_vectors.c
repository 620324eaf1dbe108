/*
 * Operations on vectors of integers. C holds them in unsigned lanes, so that its operators wrap, and helpers supply the
 * sign. Narrow integers are widened to words if that many words fit the target's vectors, and are otherwise packed.
 */
#include "codegen_c/emit/integer_vectors.h"

#include "lower/lanes.h"

bool is_integer_vector(const Type *type)
{
    return type->lanes > 1 && dtype_is_integer(type->dtype);
}

int held_lane_bytes(const Emitter *emitter, const Type *type)
{
    bool is_packed = type->lanes * WORD_BYTES > emitter->options->target->vector_bytes;
    return is_packed && is_integer_vector(type) ? dtype_bytes(type->dtype) : WORD_BYTES;
}

bool is_held_widened(const Emitter *emitter, const Type *type)
{
    return is_integer_vector(type) && held_lane_bytes(emitter, type) > dtype_bytes(type->dtype);
}

const Type *computed_type(const Emitter *emitter, const Type *type)
{
    return vector_type(emitter->ctx, is_held_widened(emitter, type) ? DTYPE_I32 : type->dtype, type->lanes);
}

DType held_dtype(const Emitter *emitter, const Type *type)
{
    int bytes = held_lane_bytes(emitter, type);
    return bytes == 1 ? DTYPE_U8 : bytes == 2 ? DTYPE_U16 : DTYPE_U32;
}

static const CExpression *call_on(Emitter *emitter, const char *helper, const Type *type, const CExpression *operand)
{
    return c_call(emitter->ctx, use_helper(emitter, helper, type), C_LIST(emitter->ctx, operand));
}

static bool holds_all_of(DType wide, DType narrow)
{
    return dtype_is_integer(narrow) && dtype_lowest(wide).integer <= dtype_lowest(narrow).integer &&
           dtype_bytes(narrow) < dtype_bytes(wide);
}

/* The scalar that a splat spreads, without a conversion that C would do unasked. */
static const Node *spread_scalar(const Node *splat)
{
    const Node *scalar = splat->in.at[0];
    bool widens = scalar->op == OP_CONVERT && holds_all_of(dtype_of(scalar), dtype_of(scalar->in.at[0]));
    return widens ? scalar->in.at[0] : scalar;
}

static bool is_splat_of(const Node *value, Scalar wanted)
{
    return value->op == OP_SPLAT && is_int(value->in.at[0], wanted.integer);
}

/* Some targets have a form, NAME_n, that takes all but its first operand from scalar registers. NULL if it is no use.
 */
static const CExpression *call_with_scalars(Emitter *emitter, const char *helper, const Type *type, Nodes operands)
{
    const char *name = string_printf(emitter->ctx, "%s_n", helper);
    for (int i = 1; i < operands.count; i++) {
        if (operands.at[i]->op != OP_SPLAT)
            return NULL;
        operands = nodes_replace(emitter->ctx, operands, i, spread_scalar(operands.at[i]));
    }
    return has_helper(emitter, name, type) ? call_helper(emitter, name, type, operands) : NULL;
}

static const CExpression *call_best(Emitter *emitter, const char *helper, const Type *type, Nodes operands)
{
    const CExpression *call = call_with_scalars(emitter, helper, type, operands);
    return call ? call : call_helper(emitter, helper, type, operands);
}

/* GNU C spreads the right operand of an operator over the lanes itself. */
static const CExpression *emit_right_operand(Emitter *emitter, const Node *value)
{
    if (value->op != OP_SPLAT || held_dtype(emitter, value->type) != DTYPE_U32)
        return emit_value(emitter, value);
    const Node *scalar = spread_scalar(value);
    const CExpression *text = emit_value(emitter, scalar);
    return is_literal(scalar) && scalar->value.integer >= 0 ? text : c_cast(emitter->ctx, "uint32_t", text);
}

static const CExpression *emit_operator(Emitter *emitter, const Node *node)
{
    const Node *left = node->in.at[0];
    const Node *right = node->in.at[1];
    bool commutes = node->op == OP_ADD || node->op == OP_MUL;
    Nodes operands = commutes && left->op == OP_SPLAT ? NODES(right, left) : node->in;
    const CExpression *call =
        call_with_scalars(emitter, op_text(node->op), computed_type(emitter, node->type), operands);
    if (call)
        return call;
    const CExpression *first = emit_value(emitter, operands.at[0]);
    return c_binary(emitter->ctx, first, c_operator(node->op), emit_right_operand(emitter, operands.at[1]));
}

static bool is_never_negative(const Node *value)
{
    if (value->op == OP_SPLAT)
        return is_literal(value->in.at[0]) && value->in.at[0]->value.integer >= 0;
    return value->op == OP_MAX && (is_never_negative(value->in.at[0]) || is_never_negative(value->in.at[1]));
}

static const CExpression *emit_requantize(Emitter *emitter, const Node *node)
{
    bool skips_ties = is_never_negative(node->in.at[0]) && has_helper(emitter, "requantize_nonnegative", node->type);
    return call_best(emitter, skips_ties ? "requantize_nonnegative" : "requantize", node->type, node->in);
}

/* In widened lanes, only the low bits of the result are sure to be right. */
static const CExpression *emit_arithmetic(Emitter *emitter, const Node *node)
{
    const Type *computed = computed_type(emitter, node->type);
    switch (node->op) {
    case OP_NEG:
    case OP_NOT:
        return c_prefix(emitter->ctx, node->op == OP_NEG ? "-" : "~", emit_value(emitter, node->in.at[0]));
    case OP_DIV:
    case OP_REM:
        return call_helper(emitter, op_text(node->op), node->type, node->in);
    case OP_REQUANTIZE:
        return emit_requantize(emitter, node);
    case OP_SHL:
        if (is_never_negative(node->in.at[1]) && node->in.at[1]->op == OP_SPLAT && dtype_of(node) == DTYPE_I32 &&
            spread_scalar(node->in.at[1])->value.integer < 32)
            return c_binary(emitter->ctx, emit_value(emitter, node->in.at[0]), "<<",
                            emit_value(emitter, node->in.at[1]->in.at[0]));
        return call_best(emitter, "shl", computed, node->in);
    default:
        return c_operator(node->op) ? emit_operator(emitter, node)
                                    : call_best(emitter, op_text(node->op), computed, node->in);
    }
}

static bool may_leave_range(Op op)
{
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_ABS || op == OP_NOT || op == OP_SHL;
}

/* If `value` applies `op` to something and `limit`, that something. */
static const Node *limited_value(const Node *value, Op op, Scalar limit)
{
    for (int side = 0; value && value->op == op && side < 2; side++)
        if (is_splat_of(value->in.at[side], limit))
            return value->in.at[1 - side];
    return NULL;
}

/* If a conversion gives the nearest values of its narrow type to those of some i32, that i32. */
static const Node *saturated_value(Context *ctx, const Node *convert)
{
    const Node *operand = convert->in.at[0];
    Scalar lowest = dtype_lowest(dtype_of(convert));
    Scalar highest = dtype_highest(dtype_of(convert));
    if (dtype_of(operand) != DTYPE_I32)
        return dtype_of(operand) == DTYPE_F32 ? make_convert(ctx, operand, DTYPE_I32) : NULL;
    const Node *value = limited_value(limited_value(operand, OP_MIN, highest), OP_MAX, lowest);
    return value ? value : limited_value(limited_value(operand, OP_MAX, lowest), OP_MIN, highest);
}

static const CExpression *emit_narrowing(Emitter *emitter, const Node *convert, bool needs_only_low_bits)
{
    const Node *saturated = saturated_value(emitter->ctx, convert);
    if (saturated) {
        bool is_cheaper = needs_only_low_bits && has_helper(emitter, "saturate_low", convert->type);
        return call_helper(emitter, is_cheaper ? "saturate_low" : "saturate", convert->type, NODES(saturated));
    }
    const CExpression *operand = emit_value(emitter, convert->in.at[0]);
    return needs_only_low_bits ? operand : call_on(emitter, "wrap", convert->type, operand);
}

static const Node *make_spread_number(Context *ctx, DType dtype, double number, int lanes)
{
    return make_splat(ctx, make_number(ctx, dtype, number), lanes);
}

static const CExpression *emit_from_floats(Emitter *emitter, const Node *convert)
{
    const Node *operand = convert->in.at[0];
    if (operand->op == OP_RINT && has_helper(emitter, "round_to", convert->type))
        return call_helper(emitter, "round_to", convert->type, operand->in);
    return call_helper(emitter, "float_to", convert->type, convert->in);
}

const CExpression *emit_vector_conversion(Emitter *emitter, const Node *convert)
{
    Context *ctx = emitter->ctx;
    const Node *operand = convert->in.at[0];
    DType from = dtype_of(operand);
    DType to = dtype_of(convert);
    int lanes = convert->type->lanes;
    bool is_packed = (is_integer_vector(operand->type) && held_dtype(emitter, operand->type) != DTYPE_U32) ||
                     (is_integer_vector(convert->type) && held_dtype(emitter, convert->type) != DTYPE_U32);
    if (is_opencl(emitter) || is_packed)
        fail(ctx, TENON_UNSUPPORTED, "target %s cannot convert %s to %s; use a vectorized loop over scalars",
             emitter->options->target->name, type_text(ctx, operand->type), type_text(ctx, convert->type));
    if (to == from || (dtype_is_integer(to) && holds_all_of(to, from)))
        return emit_value(emitter, operand);
    if (to == DTYPE_BOOL)
        return emit_value(emitter, make_binary(ctx, OP_NE, operand, make_spread_number(ctx, from, 0, lanes)));
    if (from == DTYPE_BOOL)
        return emit_value(emitter, make_op(ctx, OP_SELECT,
                                           NODES(operand, make_spread_number(ctx, to, 1, lanes),
                                                 make_spread_number(ctx, to, 0, lanes))));
    if (to == DTYPE_F32)
        return call_helper(emitter, "to_float", computed_type(emitter, operand->type), convert->in);
    return to == DTYPE_I32 ? emit_from_floats(emitter, convert) : emit_narrowing(emitter, convert, false);
}

const CExpression *emit_integer_vector_operation(Emitter *emitter, const Node *node)
{
    const Type *type = LAST(node->in)->type;
    if (op_has(node->op, TRAIT_COMPARES) && held_dtype(emitter, type) != DTYPE_U32)
        fail(emitter->ctx, TENON_UNSUPPORTED, "target %s cannot compare %s; use a vectorized loop over scalars",
             emitter->options->target->name, type_text(emitter->ctx, type));
    if (op_has(node->op, TRAIT_COMPARES))
        return call_helper(emitter, op_text(node->op), computed_type(emitter, type), node->in);
    const CExpression *result = emit_arithmetic(emitter, node);
    return is_held_widened(emitter, type) && may_leave_range(node->op) ? call_on(emitter, "wrap", type, result)
                                                                       : result;
}

const CExpression *emit_vector_to_store(Emitter *emitter, const Node *value)
{
    if (!is_held_widened(emitter, value->type))
        return emit_value(emitter, value);
    if (value->op == OP_CONVERT && dtype_of(value->in.at[0]) != DTYPE_BOOL)
        return emit_narrowing(emitter, value, true);
    return may_leave_range(value->op) ? emit_arithmetic(emitter, value) : emit_value(emitter, value);
}
