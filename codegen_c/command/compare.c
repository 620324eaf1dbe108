#include "codegen_c/command/compare.h"

#include <inttypes.h>
#include <math.h>

#include "codegen_c/command/tensors.h"
#include "ir/scales.h"

/* A sum in another order may round to the next value of a small float. */
static double tolerance(DType dtype)
{
    return dtype == DTYPE_F16 ? 0x1p-10 : dtype == DTYPE_BF16 ? 0x1p-7 : dtype == DTYPE_F8E4M3 ? 0x1p-3 : 1e-4;
}

static double largest_finite_magnitude(const Tensor *tensor)
{
    double largest = 0;
    for (int64_t position = 0; position < tensor->count; position++)
        if (isfinite(tensor_get_real(tensor, position)))
            largest = fmax(largest, fabs(tensor_get_real(tensor, position)));
    return largest;
}

/* As a fraction of `scale`; infinite for a difference that no tolerance allows. */
static double element_error(DType dtype, Scalar actual, Scalar expected, double scale)
{
    if (!dtype_is_float(dtype))
        return actual.integer == expected.integer ? 0 : INFINITY;
    if (actual.real == expected.real || (isnan(actual.real) && isnan(expected.real)))
        return 0;
    if (!isfinite(actual.real) || !isfinite(expected.real) || scale == 0)
        return INFINITY;
    return fabs(actual.real - expected.real) / scale;
}

static double compare_output(Context *ctx, const char *name, const Tensor *actual, const Tensor *expected)
{
    if (actual->dtype != expected->dtype || !ints_equal(actual->shape, expected->shape))
        fail(ctx, TENON_INVALID_INPUT, "the output \"%s\" is %s, but %s is expected", name,
             tensor_type_text(ctx, actual), tensor_type_text(ctx, expected));

    double scale = largest_finite_magnitude(expected), worst_error = 0;
    int64_t worst = 0, differing = 0;
    for (int64_t position = 0; position < actual->count; position++) {
        double error =
            element_error(actual->dtype, tensor_get(actual, position), tensor_get(expected, position), scale);
        differing += error > tolerance(actual->dtype);
        if (error > worst_error) {
            worst_error = error;
            worst = position;
        }
    }
    if (differing > 0)
        fail(ctx, TENON_INVALID_INPUT,
             "the output \"%s\" differs in %" PRId64 " of %" PRId64 " elements; at position %" PRId64
             " it is %s, but %s is expected",
             name, differing, actual->count, worst, element_text(ctx, actual, worst),
             element_text(ctx, expected, worst));
    return worst_error;
}

double compare_outputs(Context *ctx, Nodes declared, TensorVector actual, TensorVector expected)
{
    if (actual.count != expected.count)
        fail(ctx, TENON_INVALID_INPUT, "the model has %d outputs, but %d are expected", actual.count, expected.count);
    double worst_error = 0;
    for (int k = 0; k < actual.count; k++)
        worst_error = fmax(worst_error, compare_output(ctx, declared.at[k]->name, actual.at[k], expected.at[k]));
    return worst_error;
}

/* A dequantised step is the difference of two rounded products, so it is only nearly the scale. */
static bool differs_by_step(double actual, double expected, double step)
{
    return fabs(fabs(actual - expected) - step) <= step / 64;
}

int64_t forgive_steps(Context *ctx, const Function *entry, TensorVector *actual, TensorVector expected)
{
    int64_t forgiven = 0;
    for (int k = 0; k < actual->count && k < expected.count && k < entry->outputs.count; k++) {
        double step = rounding_step(ctx, entry, entry->outputs.at[k]);
        const Tensor *given = actual->at[k], *wanted = expected.at[k];
        if (step <= 0 || given->dtype != wanted->dtype || !ints_equal(given->shape, wanted->shape))
            continue;
        Tensor *corrected = tensor_new(ctx, given->dtype, given->shape);
        for (int64_t position = 0; position < given->count; position++) {
            bool is_near = differs_by_step(tensor_get_real(given, position), tensor_get_real(wanted, position), step);
            tensor_set(corrected, position, tensor_get(is_near ? wanted : given, position));
            forgiven += is_near;
        }
        actual->at[k] = corrected;
    }
    return forgiven;
}
