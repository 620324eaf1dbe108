#include "read/tflite/table.h"

#include <math.h>

enum { BYTE_VALUES = 256, SEGMENT_BITS = 7, SEGMENTS = 1 << (16 - SEGMENT_BITS) };

const Node *all_bytes(Context *ctx, DType dtype)
{
    return make_convert(ctx, graph_iota(ctx, DTYPE_I32, NODES(make_index(ctx, BYTE_VALUES)), 0), dtype);
}

const Node *look_up_byte(const Operation *operation, const Node *table, const char *role, const Node *x)
{
    Context *ctx = operation->ctx;
    const Tensor *entries = known_value(&operation->scope->importer->known, table);
    const Node *constant = graph_constant(ctx, entries, part_name(operation, role));
    return graph_gather(ctx, constant, make_convert(ctx, x, DTYPE_U8), 0);
}

const Node *tabulated(Operation *operation, UnaryRule *rule)
{
    const Node *x = operand(operation, 0);
    if (dtype_bytes(dtype_of(x)) > 1 || dtype_bytes(result_dtype(operation)) > 1)
        return rule(operation, x);
    return look_up_byte(operation, rule(operation, all_bytes(operation->ctx, dtype_of(x))), "table", x);
}

/* NaN, as for the logarithm of a negative number, gives the lowest value. */
static void set_saturated(Tensor *table, int position, float value)
{
    float lowest = (float)dtype_lowest(table->dtype).integer, highest = (float)dtype_highest(table->dtype).integer;
    tensor_set(table, position, (Scalar){.integer = (int64_t)fminf(fmaxf(value, lowest), highest)});
}

static float real_value(Quantization quantization, int64_t value)
{
    return quantization.scale * (float)(value - quantization.zero_point);
}

static const Tensor *byte_curve(Context *ctx, Curve curve)
{
    Tensor *table = tensor_new(ctx, curve.result.dtype, INTS(BYTE_VALUES));
    float steps_per_unit = 1 / curve.result.scale;
    for (int bits = 0; bits < BYTE_VALUES; bits++) {
        int64_t value = dtype_normalize(curve.argument.dtype, (Scalar){.integer = bits}).integer;
        float steps = roundf(curve.function(real_value(curve.argument, value)) * steps_per_unit);
        set_saturated(table, bits, steps + (float)curve.result.zero_point);
    }
    return table;
}

/*
 * Each entry makes up for half of the error that interpolation has midway to the next. Products have statements of
 * their own, so that no compiler fuses them with a sum.
 */
static const Tensor *segment_ends(Context *ctx, Curve curve)
{
    Tensor *table = tensor_new(ctx, DTYPE_I16, INTS(SEGMENTS + 1));
    float first = real_value(curve.argument, INT16_MIN), last = real_value(curve.argument, INT16_MAX);
    float width = (last - first) / SEGMENTS;
    float steps_per_unit = 65536 / (real_value(curve.result, INT16_MAX) - real_value(curve.result, INT16_MIN));
    for (int i = 0; i < SEGMENTS; i++) {
        float to_start = (float)i * width, to_end = (float)(i + 1) * width;
        float start = roundf(curve.function(first + to_start) * steps_per_unit);
        float middle = roundf(curve.function(first + to_start + width / 2) * steps_per_unit);
        float end = curve.function(first + to_end) * steps_per_unit;
        float error = roundf((end + start) / 2) - middle;
        set_saturated(table, i, isfinite(error) ? start - roundf(error / 2) : start);
    }
    set_saturated(table, SEGMENTS, roundf(curve.function(last) * steps_per_unit));
    return table;
}

const Node *look_up_curve(const Operation *operation, Curve curve, const char *role, const Node *x)
{
    Context *ctx = operation->ctx;
    if (dtype_of(x) != DTYPE_I16)
        return look_up_byte(operation, graph_constant(ctx, byte_curve(ctx, curve), role), role, x);
    const Node *table = graph_constant(ctx, segment_ends(ctx, curve), part_name(operation, role));
    const Node *from_lowest = with_number(ctx, OP_XOR, make_convert(ctx, x, DTYPE_U16), -INT16_MIN);
    const Node *segment = with_number(ctx, OP_SHR, from_lowest, SEGMENT_BITS);
    const Node *start = graph_gather(ctx, table, segment, 0);
    const Node *rise =
        make_binary(ctx, OP_SUB, graph_gather(ctx, table, with_number(ctx, OP_ADD, segment, 1), 0), start);
    const Node *fraction = with_number(ctx, OP_AND, make_convert(ctx, x, DTYPE_I32), (1 << SEGMENT_BITS) - 1);
    const Node *part = make_binary(ctx, OP_MUL, make_convert(ctx, rise, DTYPE_I32), fraction);
    part = with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, part, 1 << (SEGMENT_BITS - 1)), SEGMENT_BITS);
    return make_binary(ctx, OP_ADD, start, make_convert(ctx, part, DTYPE_I16));
}

const Node *curve_result(Operation *operation, float (*function)(float))
{
    Curve curve = {function, operand_quantization(operation, 0), result_quantization(operation)};
    require_types(operation, is_quantized_type(curve.argument.dtype) && curve.result.dtype == curve.argument.dtype);
    return look_up_curve(operation, curve, "table", operand(operation, 0));
}
