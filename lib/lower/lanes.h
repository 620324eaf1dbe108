/* What the lanes of a vector can hold. The schedules, VectorizeLoop and the emitter must agree on it. */
#ifndef TENON_LOWER_LANES_H
#define TENON_LOWER_LANES_H

#include "ir/build.h"
#include "pipeline/target.h"

/* The width of the lanes in which floats, and all arithmetic that mixes types, are computed. */
enum { WORD_BYTES = 4 };

/* Whether the target has vectors of this type: f32, and on a CPU also i32 and the integers of 8 and 16 bits. */
bool has_vectors_of(const Target *target, DType dtype);

/*
 * The width of the lanes for a statement, a stage or a value, as `var` runs along them. It is less than a word only for
 * work that stays in one narrow type, such as a copy of bytes or their maximum.
 */
int lane_bytes(Context *ctx, const Node *work, const Node *var);

#endif
