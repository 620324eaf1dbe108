/* Functions of one small integer as tables, which are computed while reading. No index into one can be out of range. */
#ifndef TENON_READ_TFLITE_TABLE_H
#define TENON_READ_TFLITE_TABLE_H

#include "read/tflite/quantization.h"

/* The 256 values of i8 or u8, in the order of their bits. A table is some function of these. */
const Node *all_bytes(Context *ctx, DType dtype);

/* The entry for each element of x, which is i8 or u8. The table becomes a constant named for its role. */
const Node *look_up_byte(const Operation *operation, const Node *table, const char *role, const Node *x);

/* The operator's result as a function of its first input. Between 8-bit types, it is looked up in a table. */
typedef const Node *UnaryRule(Operation *operation, const Node *x);
const Node *tabulated(Operation *operation, UnaryRule *rule);

/* A function of real numbers, with a quantised argument and result. */
typedef struct Curve {
    float (*function)(float);
    Quantization argument, result;
} Curve;

/* A curve at x, which is i8, u8 or i16. For i16 it is interpolated between 513 entries. */
const Node *look_up_curve(const Operation *operation, Curve curve, const char *role, const Node *x);

/* The operator's result as such a curve of its first input. */
const Node *curve_result(Operation *operation, float (*function)(float));

#endif
