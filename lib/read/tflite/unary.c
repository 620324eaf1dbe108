/* Mathematical functions of one tensor. */
#include <math.h>

#include "read/tflite/fixed_point.h"
#include "read/tflite/table.h"

/* Only where the stored values are the real ones. */
const Node *tflite_unary(Operation *operation)
{
    require_types(operation, !is_quantized_operand(operation, 0));
    return make_unary(operation->ctx, operation->op, operand(operation, 0));
}

const Node *tflite_exp_or_log(Operation *operation)
{
    if (!is_quantized_operand(operation, 0))
        return tflite_unary(operation);
    return curve_result(operation, operation->op == OP_EXP ? expf : logf);
}

const Node *tflite_square(Operation *operation)
{
    require_types(operation, !is_quantized_operand(operation, 0));
    return power_of(operation->ctx, operand(operation, 0), 2);
}

const Node *tflite_sign(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    require_types(operation, !is_quantized_type(dtype_of(x)));
    const Node *positive = make_convert(ctx, with_number(ctx, OP_GT, x, 0), dtype_of(x));
    return make_binary(ctx, OP_SUB, positive, make_convert(ctx, with_number(ctx, OP_LT, x, 0), dtype_of(x)));
}

static const Node *quantized_abs(Operation *operation, const Node *x)
{
    double scale = (double)operand_quantization(operation, 0).scale / result_quantization(operation).scale;
    const Node *size = make_unary(operation->ctx, OP_ABS, centered_like(operation, 0, x));
    return requantized_result(operation, size, scale, ACTIVATION_NONE);
}

const Node *tflite_abs(Operation *operation)
{
    return is_quantized_operand(operation, 0) ? tabulated(operation, quantized_abs) : tflite_unary(operation);
}

/* The reference stops at a negative input; here that gives the highest value, as 0 does. */
static const Node *quantized_rsqrt(Operation *operation, const Node *x)
{
    enum { FRACTION_BITS = 20 };
    Context *ctx = operation->ctx;
    Quantization output = result_quantization(operation);
    x = centered_like(operation, 0, x);
    FixedFactors root = fixed_inverse_root(ctx, x);
    root.shift = with_number(ctx, OP_SUB, root.shift, FRACTION_BITS);
    const Node *roots = fixed_apply(ctx, make_number(ctx, DTYPE_I32, 1), root);
    double scale = 1 / (sqrt((double)operand_quantization(operation, 0).scale) * output.scale);
    const Node *y = requantized_result(operation, roots, ldexp(scale, -FRACTION_BITS), ACTIVATION_NONE);
    return select_where(ctx, with_number(ctx, OP_GT, x, 0), y,
                        make_literal(ctx, output.dtype, dtype_highest(output.dtype)));
}

const Node *tflite_rsqrt(Operation *operation)
{
    if (is_quantized_operand(operation, 0))
        return tabulated(operation, quantized_rsqrt);
    return power_of(operation->ctx, tflite_unary(operation), -1);
}
