/* Arithmetic, comparisons and logic on several tensors, which broadcast as in NumPy. */
#include <math.h>

#include "read/tflite/fixed_point.h"
#include "read/tflite/quantization.h"

enum { OPTION_ACTIVATION };

/* The type that both inputs and the result have. */
static DType common_type(Operation *operation)
{
    DType dtype = dtype_of(operand(operation, 0));
    require_types(operation, dtype_of(operand(operation, 1)) == dtype && result_dtype(operation) == dtype);
    return dtype;
}

static const Node *plain_arithmetic(Operation *operation)
{
    const Node *y = graph_binary(operation->ctx, operation->op, operand(operation, 0), operand(operation, 1));
    return activated(operation->ctx, y, activation_option(operation, OPTION_ACTIVATION));
}

/* Both inputs, brought to one finer scale and combined. */
typedef struct Aligned {
    const Node *values;
    double scale;
} Aligned;

static Aligned combine_aligned(Operation *operation, Op op, int extra_bits)
{
    Context *ctx = operation->ctx;
    double scales[] = {operand_quantization(operation, 0).scale, operand_quantization(operation, 1).scale};
    double common = 2 * fmax(scales[0], scales[1]);
    const Node *terms[2];
    for (int i = 0; i < 2; i++) {
        const Node *finer = with_number(ctx, OP_MUL, centered_operand(operation, i), ldexp(1, extra_bits));
        terms[i] = rescaled(operation, finer, scales[i] / common, i == 0 ? "input" : "input2");
    }
    return (Aligned){graph_binary(ctx, op, terms[0], terms[1]), ldexp(common, -extra_bits)};
}

const Node *tflite_add(Operation *operation)
{
    DType dtype = common_type(operation);
    if (!is_quantized_operand(operation, 0))
        return plain_arithmetic(operation);
    Aligned sums = combine_aligned(operation, operation->op, dtype == DTYPE_I16 ? 15 : 20);
    return requantized_result(operation, sums.values, sums.scale / result_quantization(operation).scale,
                              activation_option(operation, OPTION_ACTIVATION));
}

const Node *tflite_mul(Operation *operation)
{
    common_type(operation);
    if (!is_quantized_operand(operation, 0))
        return plain_arithmetic(operation);
    const Node *left = centered_operand(operation, 0);
    const Node *products = graph_binary(operation->ctx, OP_MUL, left, centered_operand(operation, 1));
    double scale = (double)operand_quantization(operation, 0).scale * operand_quantization(operation, 1).scale;
    return requantized_result(operation, products, scale / result_quantization(operation).scale,
                              activation_option(operation, OPTION_ACTIVATION));
}

/* The dividend is moved to the top of its word, and multiplied by the divisor's reciprocal. Dividing by 0 gives 0. */
static const Node *quantized_quotient(Operation *operation)
{
    enum { TOP_BIT = 30 };
    Context *ctx = operation->ctx;
    const Node *a = centered_operand(operation, 0), *b = centered_operand(operation, 1);
    a = select_where(ctx, with_number(ctx, OP_LT, b, 0), make_unary(ctx, OP_NEG, a), a);
    a = select_where(ctx, with_number(ctx, OP_EQ, b, 0), make_number(ctx, DTYPE_I32, 0), a);
    b = with_number(ctx, OP_MAX, make_unary(ctx, OP_ABS, b), 1);

    const Node *b_bits = bits_above(ctx, b, 0);
    const Node *top = make_number(ctx, DTYPE_I32, TOP_BIT);
    const Node *reciprocal = fixed_reciprocal(ctx, make_binary(ctx, OP_SHL, b, graph_binary(ctx, OP_SUB, top, b_bits)));
    const Node *size = replace_negatives(ctx, a, make_unary(ctx, OP_NOT, a));
    const Node *headroom = graph_binary(ctx, OP_SUB, top, bits_above(ctx, size, 0));
    const Node *quotient = fixed_product(ctx, make_binary(ctx, OP_SHL, a, headroom), reciprocal);

    double scales = (double)operand_quantization(operation, 1).scale * result_quantization(operation).scale;
    FixedScale scale = checked_scale(ctx, operand_quantization(operation, 0).scale / scales);
    const Node *exponent = graph_integer_constant(ctx, scale.exponent, part_name(operation, "exponent"));
    FixedFactors factors = {graph_integer_constant(ctx, scale.multiplier, part_name(operation, "multiplier"))};
    factors.shift = graph_binary(ctx, OP_SUB, graph_binary(ctx, OP_ADD, headroom, b_bits), exponent);
    return fixed_apply(ctx, quotient, factors);
}

const Node *tflite_div(Operation *operation)
{
    common_type(operation);
    if (!is_quantized_operand(operation, 0))
        return plain_arithmetic(operation);
    return offset_result(operation, quantized_quotient(operation), activation_option(operation, OPTION_ACTIVATION));
}

const Node *tflite_squared_difference(Operation *operation)
{
    Context *ctx = operation->ctx;
    DType dtype = common_type(operation);
    if (!is_quantized_operand(operation, 0))
        return power_of(ctx, graph_binary(ctx, OP_SUB, operand(operation, 0), operand(operation, 1)), 2);
    Aligned differences = combine_aligned(operation, OP_SUB, dtype == DTYPE_I16 ? 0 : 7);
    double scale = differences.scale * differences.scale / result_quantization(operation).scale;
    return requantized_result(operation, power_of(ctx, differences.values, 2), scale, ACTIVATION_NONE);
}

/* On the stored values, even if they are quantised. */
const Node *tflite_binary(Operation *operation)
{
    common_type(operation);
    return graph_binary(operation->ctx, operation->op, operand(operation, 0), operand(operation, 1));
}

/* Where a remainder is not 0 and lacks the divisor's sign, so that truncating has rounded upwards. */
static const Node *was_rounded_up(Context *ctx, const Node *remainder, const Node *divisor)
{
    const Node *signs_differ =
        graph_binary(ctx, OP_XOR, with_number(ctx, OP_LT, remainder, 0), with_number(ctx, OP_LT, divisor, 0));
    return make_binary(ctx, OP_AND, with_number(ctx, OP_NE, remainder, 0), signs_differ);
}

const Node *tflite_floor_div(Operation *operation)
{
    Context *ctx = operation->ctx;
    DType dtype = common_type(operation);
    const Node *a = operand(operation, 0), *b = operand(operation, 1);
    const Node *quotient = graph_binary(ctx, OP_DIV, a, b);
    if (dtype_is_float(dtype))
        return make_unary(ctx, OP_FLOOR, quotient);
    const Node *excess = make_convert(ctx, was_rounded_up(ctx, graph_binary(ctx, OP_REM, a, b), b), dtype);
    return make_binary(ctx, OP_SUB, quotient, excess);
}

const Node *tflite_floor_mod(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *remainder = tflite_binary(operation), *b = operand(operation, 1);
    return select_where(ctx, was_rounded_up(ctx, remainder, b), graph_binary(ctx, OP_ADD, remainder, b), remainder);
}

const Node *tflite_add_n(Operation *operation)
{
    Context *ctx = operation->ctx;
    bool is_quantized = is_quantized_operand(operation, 0);
    const Node *sum = NULL;
    for (int i = 0; i < operand_count(operation); i++) {
        const Node *term = operand(operation, i);
        require_types(operation, dtype_of(term) == result_dtype(operation));
        term = is_quantized ? make_convert(ctx, term, DTYPE_I32) : term;
        sum = sum ? graph_binary(ctx, OP_ADD, sum, term) : term;
    }
    const Node *count = graph_scalar(ctx, DTYPE_I32, operand_count(operation));
    return is_quantized ? accumulated_result(operation, sum, count) : sum;
}

/* Quantised inputs become real numbers with 8 bits after the point. The references disagree about i16. */
static const Node *comparable(Operation *operation, int position)
{
    if (!is_quantized_operand(operation, position))
        return operand(operation, position);
    require_types(operation, dtype_of(operand(operation, position)) != DTYPE_I16);
    const Node *finer = with_number(operation->ctx, OP_MUL, centered_operand(operation, position), 1 << 8);
    return rescaled(operation, finer, operand_quantization(operation, position).scale,
                    position == 0 ? "input" : "input2");
}

const Node *tflite_compare(Operation *operation)
{
    const Node *left = comparable(operation, 0);
    return graph_binary(operation->ctx, operation->op, left, comparable(operation, 1));
}

const Node *tflite_select_v2(Operation *operation)
{
    const Node *condition = operand(operation, 0), *if_true = operand(operation, 1);
    return select_where(operation->ctx, condition, if_true, operand(operation, 2));
}

/* A condition with one axis chooses along the first. */
const Node *tflite_select(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *condition = operand(operation, 0), *if_true = operand(operation, 1);
    if (rank_of(condition) == 1 && rank_of(if_true) > 1)
        condition = with_unit_axes(ctx, condition, ints_range(ctx, 1, rank_of(if_true)));
    return select_where(ctx, condition, if_true, operand(operation, 2));
}
