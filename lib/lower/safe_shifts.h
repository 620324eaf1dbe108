/* Where a kernel's output may lie, so that it overwrites only those parts of an input that will not be read again. */
#ifndef TENON_LOWER_SAFE_SHIFTS_H
#define TENON_LOWER_SAFE_SHIFTS_H

#include "ir/module.h"

/*
 * A shift is the address of the output less that of the input, in bytes. Every one up to `below` is safe, and every one
 * from `above` on. So may be a few between them: a layer that goes a channel at a time is safe at 0, but not beside it.
 */
typedef struct SafeShifts {
    int64_t below, above;
    Ints between; /* increasing */
} SafeShifts;

/* Those at which the two do not overlap at all. */
SafeShifts shifts_apart(int64_t input_bytes, int64_t output_bytes);

/* For a kernel of loops with one output, and fixed sizes. Only multiples of `alignment` are tried for `between`. */
SafeShifts find_safe_shifts(Context *ctx, const Function *kernel, const Node *input, int alignment);

#endif
