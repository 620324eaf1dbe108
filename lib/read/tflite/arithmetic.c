/* Arithmetic on two tensors, which broadcast as in NumPy. */
#include <math.h>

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
    if (!is_quantized_type(dtype))
        return plain_arithmetic(operation);
    Aligned sums = combine_aligned(operation, operation->op, dtype == DTYPE_I16 ? 15 : 20);
    return requantized_result(operation, sums.values, sums.scale / result_quantization(operation).scale,
                              activation_option(operation, OPTION_ACTIVATION));
}
