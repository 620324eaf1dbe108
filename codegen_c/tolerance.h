/* How far generated code's floats may be from the interpreter's: a fraction of their tensor's scale. */
#ifndef TENON_CODEGEN_C_TOLERANCE_H
#define TENON_CODEGEN_C_TOLERANCE_H

#include "ir/tensor.h"

double relative_tolerance(DType dtype);

/* The largest finite magnitude. */
double tolerance_scale(const Tensor *expected);

#endif
