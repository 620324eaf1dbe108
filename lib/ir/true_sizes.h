/*
 * An output of the entry whose size depends on data has the shape of its bound. One of the entry's last outputs, an i64
 * of rank 0, says how many positions along that axis are valid. The property "NAME.size_AXIS" is its position.
 */
#ifndef TENON_IR_TRUE_SIZES_H
#define TENON_IR_TRUE_SIZES_H

#include "ir/module.h"

void set_true_size(Context *ctx, Function *entry, int output, int axis, int count_output);

/* The position of the output that gives the true size of this axis, or -1. */
int true_size_output(Context *ctx, const Function *entry, int output, int axis);

#endif
