#include "codegen_c/emit/integer_scalars.h"

#include <inttypes.h>
#include <math.h>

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

static bool is_scalar_i32(const Node *value)
{
    return value->type->kind == TYPE_SCALAR && value->type->lanes == 1 && dtype_of(value) == DTYPE_I32;
}

static bool is_shift_by_literal(const Node *value)
{
    return value->op == OP_SHR && is_literal(value->in.at[1]) && (uint64_t)value->in.at[1]->value.integer < 32;
}

/* The range that an operation on i32 would have if nothing wrapped. */
static Range exact_range(const Node *value, Range a, Range b)
{
    int64_t a_size = max_int(-a.low, a.high), product = a_size * max_int(-b.low, b.high);
    switch (value->op) {
    case OP_ADD:
        return (Range){a.low + b.low, a.high + b.high};
    case OP_SUB:
        return (Range){a.low - b.high, a.high - b.low};
    case OP_MUL:
        return (Range){a.low >= 0 && b.low >= 0 ? 0 : -product, product};
    case OP_ABS:
        return (Range){0, a_size};
    case OP_MIN:
        return (Range){min_int(a.low, b.low), min_int(a.high, b.high)};
    case OP_MAX:
        return (Range){max_int(a.low, b.low), max_int(a.high, b.high)};
    case OP_SELECT:
        return (Range){min_int(a.low, b.low), max_int(a.high, b.high)};
    case OP_AND:
        return b.low >= 0 ? (Range){0, b.high} : range_of_type(DTYPE_I32);
    case OP_SHR:
        return is_shift_by_literal(value)
                   ? (Range){floor_div(a.low, (int64_t)1 << b.low), floor_div(a.high, (int64_t)1 << b.low)}
                   : range_of_type(DTYPE_I32);
    case OP_HIGHEST_BIT:
        return (Range){0, 30};
    default:
        return range_of_type(DTYPE_I32);
    }
}

static bool fits_i32(Range range)
{
    return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

static Range bounds_of(const Emitter *emitter, const Node *value, int depth);

/* The operands that count are the last two, or the only one. */
static Range unwrapped_bounds(const Emitter *emitter, const Node *value, int depth)
{
    Range last = bounds_of(emitter, LAST(value->in), depth + 1);
    return exact_range(
        value, value->in.count > 1 ? bounds_of(emitter, value->in.at[value->in.count - 2], depth + 1) : last, last);
}

/* The range of an i32, as far as the types of its parts show. */
static Range bounds_of(const Emitter *emitter, const Node *value, int depth)
{
    enum { MAX_DEPTH = 7 };
    const Range *noted = value->op == OP_VAR ? map_get(&emitter->integer_bounds, value) : NULL;
    if (noted || is_literal(value))
        return noted ? *noted : (Range){value->value.integer, value->value.integer};
    if (is_promotion(value))
        return range_of_type(dtype_of(value->in.at[0]));
    if (depth > MAX_DEPTH || !op_has(value->op, TRAIT_ELEMENTWISE) || value->op == OP_CONVERT)
        return range_of_type(DTYPE_I32);
    Range exact = unwrapped_bounds(emitter, value, depth);
    return fits_i32(exact) ? exact : range_of_type(DTYPE_I32);
}

void note_bounds(Emitter *emitter, const Node *var, const Node *value)
{
    if (!is_scalar_i32(var))
        return;
    Range *bounds = NEW(emitter->ctx, Range);
    *bounds = value ? bounds_of(emitter, value, 0) : range_of_type(DTYPE_I32);
    map_put(emitter->ctx, &emitter->integer_bounds, var, bounds);
}

/* Whether C's own operator is defined for every value that the operands can have. */
static bool suits_operator(const Emitter *emitter, const Node *value)
{
    if (is_shift_by_literal(value))
        return bounds_of(emitter, value->in.at[0], 0).low >= 0;
    return (value->op == OP_ADD || value->op == OP_SUB || value->op == OP_MUL) &&
           fits_i32(unwrapped_bounds(emitter, value, 0));
}

/* Limits by their names, large powers of two as shifts, and masks in hexadecimal. NULL for any other number. */
static const CExpression *emit_special_number(Emitter *emitter, const Node *literal)
{
    enum { LEAST_POWER = 1 << 12 };
    Context *ctx = emitter->ctx;
    DType dtype = dtype_of(literal);
    int64_t number = literal->value.integer;
    if (!dtype_is_signed(dtype) || dtype == DTYPE_INDEX || is_opencl(emitter))
        return NULL;
    if (number == dtype_lowest(dtype).integer || number == dtype_highest(dtype).integer)
        return c_atom(ctx, string_printf(ctx, "INT%d_%s", 8 * dtype_bytes(dtype), number < 0 ? "MIN" : "MAX"));
    if (dtype != DTYPE_I32 || number <= LEAST_POWER)
        return NULL;
    if ((number & (number + 1)) == 0)
        return c_atom(ctx, string_printf(ctx, "0x%" PRIx64, (uint64_t)number));
    if ((number & (number - 1)) != 0)
        return NULL;
    emitter->needs_wide_int = true;
    return c_binary(ctx, c_integer(ctx, 1), "<<", c_integer(ctx, ilogb((double)number)));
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
    bool is_rectified = bounds_of(emitter, node->in.at[0], 0).low >= 0;
    const char *helper =
        is_rectified && !emitter->options->target->lacks_long_product ? "requantize_rectified" : "requantize";
    return has_dsp(emitter) ? call_runtime(emitter, string_printf(emitter->ctx, "tenon_%s", helper), node->in)
                            : call_helper(emitter, helper, node->type, node->in);
}

const CExpression *emit_quantized_scalar(Emitter *emitter, const Node *value)
{
    if (is_literal(value))
        return dtype_is_integer(dtype_of(value)) ? emit_special_number(emitter, value) : NULL;
    if (value->op == OP_CONVERT && saturated_operand(value) && !is_opencl(emitter))
        return emit_saturation(emitter, value);
    if (value->op == OP_REQUANTIZE && value->type->lanes == 1 && !is_opencl(emitter))
        return emit_requantize(emitter, value);
    if (!is_scalar_i32(value) || !suits_operator(emitter, value))
        return NULL;
    emitter->needs_wide_int = true;
    const CExpression *left = emit_promoted(emitter, value->in.at[0]);
    const char *symbol = value->op == OP_SHR ? ">>" : c_operator(value->op);
    return c_binary(emitter->ctx, left, symbol, emit_promoted(emitter, value->in.at[1]));
}
