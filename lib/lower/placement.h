/* Giving buffers places in one block of memory, so that those alive together do not overlap. */
#ifndef TENON_LOWER_PLACEMENT_H
#define TENON_LOWER_PLACEMENT_H

#include "ir/dtype.h"
#include "ir/ints.h"

typedef struct Lifetime {
    int64_t bytes;
    int first, last; /* the steps during which it is alive, both included */
    DType dtype;
    int64_t group;  /* only buffers of one group share space */
    int64_t offset; /* the result */
} Lifetime;

typedef VECTOR(Lifetime *) Lifetimes;

/* C lets a compiler assume that a float and an integer never share an address. Only bytes may alias anything. */
bool may_share_space(DType a, DType b);

/* Sets every offset, to a multiple of `alignment`, and returns the bytes needed. */
int64_t place_buffers(Context *ctx, Lifetimes buffers, int alignment);

/* Up to the last step at which any is alive. */
Ints live_bytes_by_step(Context *ctx, Lifetimes buffers);

/* The largest total size that is alive at one step; no placement needs less. */
int64_t peak_live_bytes(Context *ctx, Lifetimes buffers);

#endif
