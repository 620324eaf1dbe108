/* Element types. */
#ifndef TENON_IR_DTYPE_H
#define TENON_IR_DTYPE_H

#include "support/context.h"

typedef enum DType {
    DTYPE_BOOL, /* one byte; any value but 0 is true */
    DTYPE_I8,
    DTYPE_I16,
    DTYPE_I32,
    DTYPE_I64,
    DTYPE_U8,
    DTYPE_U16,
    DTYPE_U32,
    DTYPE_U64,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_F16,    /* the binary16 of IEEE 754 */
    DTYPE_BF16,   /* the top half of an f32 */
    DTYPE_F8E4M3, /* E4M3FN of the Open Compute Project: no infinities, and at most 448 */
    DTYPE_INDEX,  /* sizes and positions: a 64-bit integer that never overflows, so algebra applies to it */
    DTYPE_COUNT
} DType;

/* A value of any element type: `real` for floats, else `integer`. A u64 keeps its bits, and a bool is 0 or 1. */
typedef union Scalar {
    int64_t integer;
    double real;
} Scalar;

const char *dtype_name(DType dtype); /* "f32", "bool", "index" */
int dtype_bytes(DType dtype);
bool dtype_is_float(DType dtype);
bool dtype_is_small_float(DType dtype); /* C has no such type; a value reaches it by way of f32 */
bool dtype_is_signed(DType dtype);      /* signed integers and index */
bool dtype_is_unsigned(DType dtype);    /* not bool */
bool dtype_is_integer(DType dtype);     /* signed or unsigned */

/* Rounds a real to the type's precision, or wraps an integer to its width. */
Scalar dtype_normalize(DType dtype, Scalar value);

/* The least and greatest values; for floats, the infinities if there are any. */
Scalar dtype_lowest(DType dtype);
Scalar dtype_highest(DType dtype);

#endif
