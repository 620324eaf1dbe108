/* Functions of one small integer as tables, which are computed while reading. No index into one can be out of range. */
#ifndef TENON_READ_TFLITE_TABLE_H
#define TENON_READ_TFLITE_TABLE_H

#include "read/tflite/operation.h"

/* The 256 values of i8 or u8, in the order of their bits. A table is some function of these. */
const Node *all_bytes(Context *ctx, DType dtype);

/* The entry for each element of x, which is i8 or u8. The table becomes a constant named for its role. */
const Node *look_up_byte(const Operation *operation, const Node *table, const char *role, const Node *x);

#endif
