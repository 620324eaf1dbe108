#include "codegen_c/tolerance.h"

#include <math.h>

/* A sum in another order may round to the next value of a small float. */
double relative_tolerance(DType dtype)
{
    return dtype == DTYPE_F16 ? 0x1p-10 : dtype == DTYPE_BF16 ? 0x1p-7 : dtype == DTYPE_F8E4M3 ? 0x1p-3 : 1e-4;
}

double tolerance_scale(const Tensor *expected)
{
    double largest = 0;
    for (int64_t position = 0; position < expected->count; position++)
        if (isfinite(tensor_get_real(expected, position)))
            largest = fmax(largest, fabs(tensor_get_real(expected, position)));
    return largest;
}
