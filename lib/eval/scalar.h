/* The elementwise operations on single values. */
#ifndef TENON_EVAL_SCALAR_H
#define TENON_EVAL_SCALAR_H

#include "ir/op.h"

/* Any elementwise operation but convert and select, on values of `dtype`. A unary one ignores `b`. */
Scalar scalar_apply(Op op, DType dtype, Scalar a, Scalar b);

Scalar scalar_convert(Scalar value, DType from, DType to);

#endif
