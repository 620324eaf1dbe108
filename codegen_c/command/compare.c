#include "codegen_c/command/compare.h"

#include <inttypes.h>
#include <math.h>

#include "codegen_c/command/tensors.h"
#include "codegen_c/tolerance.h"
#include "ir/scales.h"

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

Difference find_difference(const Tensor *actual, const Tensor *expected)
{
    double scale = tolerance_scale(expected);
    Difference difference = {0};
    for (int64_t position = 0; position < actual->count; position++) {
        double error =
            element_error(actual->dtype, tensor_get(actual, position), tensor_get(expected, position), scale);
        difference.count += error > relative_tolerance(actual->dtype);
        if (error > difference.worst_error) {
            difference.worst_error = error;
            difference.worst = position;
        }
    }
    return difference;
}

static double compare_output(Context *ctx, const char *name, const Tensor *actual, const Tensor *expected)
{
    if (actual->dtype != expected->dtype || !ints_equal(actual->shape, expected->shape))
        fail(ctx, TENON_INVALID_INPUT, "the output \"%s\" is %s, but %s is expected", name,
             tensor_type_text(ctx, actual), tensor_type_text(ctx, expected));
    Difference difference = find_difference(actual, expected);
    if (difference.count > 0)
        fail(ctx, TENON_INVALID_INPUT,
             "the output \"%s\" differs in %" PRId64 " of %" PRId64 " elements; at position %" PRId64
             " it is %s, but %s is expected",
             name, difference.count, actual->count, difference.worst, element_text(ctx, actual, difference.worst),
             element_text(ctx, expected, difference.worst));
    return difference.worst_error;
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
