/* Lists of integers: shapes, axes, permutations and other attributes. */
#ifndef TENON_IR_INTS_H
#define TENON_IR_INTS_H

#include "support/limits.h"
#include "support/vector.h"

typedef struct Ints {
    const int64_t *at;
    int count;
} Ints;

typedef VECTOR(int64_t) IntVector;

/* A list that lives as long as the enclosing block; builders copy what they keep. */
#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))})
#define NO_INTS ((Ints){NULL, 0})
#define AS_INTS(vector) ((Ints){(vector).at, (vector).count})

Ints ints_copy(Context *ctx, Ints list);
Ints ints_repeat(Context *ctx, int64_t value, int count);
Ints ints_range(Context *ctx, int begin, int end);

/* result[i] = list[positions[i]] */
Ints ints_pick(Context *ctx, Ints list, Ints positions);
Ints ints_inverse(Context *ctx, Ints permutation);

/* The permutation that puts a list in increasing order. */
Ints ints_sorting_order(Context *ctx, Ints list);
Ints ints_sorted(Context *ctx, Ints list);

/* The position of `value`, or -1. */
int ints_find(Ints list, int64_t value);
bool ints_equal(Ints a, Ints b);
bool ints_all(Ints list, int64_t value);
bool ints_increase(Ints list);

/* "1x3x8" for the separator "x". */
const char *ints_join(Context *ctx, Ints list, const char *separator);

#endif
