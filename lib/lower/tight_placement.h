/* Placing buffers whose parts have lifetimes of their own, and which may overlap where a layer allows it. */
#ifndef TENON_LOWER_TIGHT_PLACEMENT_H
#define TENON_LOWER_TIGHT_PLACEMENT_H

#include "lower/placement.h"
#include "lower/safe_shifts.h"

typedef struct Slab {
    int64_t bytes;
    DType dtype;
    VECTOR(Lifetime) bands; /* its parts, each with its offset in the slab */
    int64_t offset;         /* the result */
} Slab;

typedef VECTOR(Slab *) Slabs;

/* The part of a slab that a layer is given. */
typedef struct Portion {
    Slab *slab;
    int64_t start, bytes;
} Portion;

/* An input and the output of one layer, in two slabs. Their lifetimes need not keep them apart: this does. */
typedef struct Handover {
    Portion input, output;
    SafeShifts shifts;
} Handover;

typedef VECTOR(Handover) Handovers;

bool portions_overlap(Portion a, Portion b);

Lifetimes all_bands(Context *ctx, Slabs slabs);

/*
 * Searches for a placement in fewer than `bytes`, with no more overlap than that needs. If it finds one, it sets every
 * offset, to a multiple of `alignment`, and returns the bytes needed. Otherwise it changes nothing, and returns
 * `bytes`.
 */
int64_t place_tightly(Context *ctx, Slabs slabs, Handovers handovers, int alignment, int64_t bytes);

#endif
