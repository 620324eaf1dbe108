#include "codegen_c/emit/integer_scalars.h"

#include "support/number.h"

static bool is_short_integer(const Node *value)
{
    return value->type->lanes == 1 && dtype_is_integer(dtype_of(value)) && dtype_bytes(dtype_of(value)) <= 2;
}

static bool is_promotion(const Node *value)
{
    return value->op == OP_CONVERT && dtype_of(value) == DTYPE_I32 && is_short_integer(value->in.at[0]);
}

const CExpression *emit_promoted(Emitter *emitter, const Node *value)
{
    return emit_value(emitter, is_promotion(value) ? value->in.at[0] : value);
}

static Range range_of_type(DType dtype)
{
    return (Range){dtype_lowest(dtype).integer, dtype_highest(dtype).integer};
}

/* What an i32 would be if it did not wrap, as far as the types of its parts show. False if it may wrap. */
static bool find_bounds(const Node *value, int depth, Range *bounds)
{
    enum { MAX_DEPTH = 4 };
    *bounds = is_literal(value) ? (Range){value->value.integer, value->value.integer}
                                : range_of_type(dtype_of(is_promotion(value) ? value->in.at[0] : value));
    if (depth > MAX_DEPTH || (value->op != OP_ADD && value->op != OP_SUB && value->op != OP_MUL))
        return false;
    Range a, b;
    find_bounds(value->in.at[0], depth + 1, &a);
    find_bounds(value->in.at[1], depth + 1, &b);
    int64_t size = max_int(-a.low, a.high) * max_int(-b.low, b.high);
    Range exact = value->op == OP_ADD   ? (Range){a.low + b.low, a.high + b.high}
                  : value->op == OP_SUB ? (Range){a.low - b.high, a.high - b.low}
                                        : (Range){-size, size};
    if (exact.low < INT32_MIN || exact.high > INT32_MAX)
        return false;
    *bounds = exact;
    return true;
}

/* The i32 that `convert` clamps to the range of its type; or NULL. */
static const Node *saturated_operand(const Node *convert)
{
    const Node *upper = convert->in.at[0];
    if (!is_short_integer(convert) || dtype_of(upper) != DTYPE_I32 || upper->op != OP_MIN)
        return NULL;
    const Node *lower = upper->in.at[0];
    Range range = range_of_type(dtype_of(convert));
    return is_int(upper->in.at[1], range.high) && lower->op == OP_MAX && is_int(lower->in.at[1], range.low)
               ? lower->in.at[0]
               : NULL;
}

static bool has_dsp(const Emitter *emitter)
{
    return !is_opencl(emitter) && emitter->options->target->instructions == INSTRUCTIONS_ARM_DSP;
}

static const CExpression *call_runtime(Emitter *emitter, const char *function, Nodes operands)
{
    CExpressions arguments = {0};
    for (int i = 0; i < operands.count; i++)
        PUSH(emitter->ctx, arguments, emit_promoted(emitter, operands.at[i]));
    emitter->uses_tiles = true;
    return c_call(emitter->ctx, function, arguments);
}

static const CExpression *emit_saturation(Emitter *emitter, const Node *convert)
{
    const Node *operand = saturated_operand(convert);
    if (!has_dsp(emitter))
        return call_helper(emitter, "saturate", convert->type, NODES(operand));
    return call_runtime(emitter, string_printf(emitter->ctx, "tenon_saturate_%s", dtype_name(dtype_of(convert))),
                        NODES(operand));
}

/* A value that was rectified has no negative ties to see to. */
static const CExpression *emit_requantize(Emitter *emitter, const Node *node)
{
    bool is_rectified = node->in.at[0]->op == OP_MAX && is_int(node->in.at[0]->in.at[1], 0);
    const char *helper =
        is_rectified && !emitter->options->target->lacks_long_product ? "requantize_rectified" : "requantize";
    return has_dsp(emitter) ? call_runtime(emitter, string_printf(emitter->ctx, "tenon_%s", helper), node->in)
                            : call_helper(emitter, helper, node->type, node->in);
}

const CExpression *emit_quantized_scalar(Emitter *emitter, const Node *value)
{
    Range bounds;
    if (value->op == OP_CONVERT && saturated_operand(value) && !is_opencl(emitter))
        return emit_saturation(emitter, value);
    if (value->op == OP_REQUANTIZE && value->type->lanes == 1 && !is_opencl(emitter))
        return emit_requantize(emitter, value);
    if (value->type->lanes > 1 || dtype_of(value) != DTYPE_I32 || !find_bounds(value, 0, &bounds))
        return NULL;
    /* One cast makes the arithmetic 32 bits wide, whatever an int is. */
    const CExpression *left = emit_value(emitter, value->in.at[0]);
    const CExpression *right = (is_literal(value->in.at[0]) ? emit_value : emit_promoted)(emitter, value->in.at[1]);
    return c_binary(emitter->ctx, left, c_operator(value->op), right);
}
