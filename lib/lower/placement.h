/* Giving buffers places in one block of memory, so that those alive together do not overlap. */
#ifndef TENON_LOWER_PLACEMENT_H
#define TENON_LOWER_PLACEMENT_H

#include "ir/dtype.h"
#include "support/vector.h"

typedef struct Lifetime {
    int64_t bytes;
    int first, last; /* the steps during which it is alive, both included */
    DType dtype;
    int64_t group;  /* only buffers of one group share space */
    int64_t offset; /* the result */
} Lifetime;

typedef VECTOR(Lifetime *) Lifetimes;

/* Sets every offset, to a multiple of `alignment`, and returns the bytes needed. */
int64_t place_buffers(Context *ctx, Lifetimes buffers, int alignment);

/* The largest total size that is alive at one step; no placement needs less. */
int64_t peak_live_bytes(Context *ctx, Lifetimes buffers);

#endif
