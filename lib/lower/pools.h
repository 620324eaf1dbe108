/* Letting the allocations of a kernel share storage, by their lifetimes. */
#ifndef TENON_LOWER_POOLS_H
#define TENON_LOWER_POOLS_H

#include "lower/placement.h"
#include "pipeline/options.h"
#include "support/map.h"

typedef struct Resident {
    const Node *buffer;
    const char *scope; /* or NULL */
    bool is_local;
    Lifetime lifetime; /* `bytes` is 0 unless its size is fixed */
} Resident;

typedef VECTOR(Resident *) Residents;

/* Every allocation in a statement. If it `is_concurrent`, all that lies between two barriers happens at once. */
Residents find_residents(Context *ctx, const Node *statement, bool is_concurrent);

/* Those of this element type. */
Residents residents_of_type(Context *ctx, Residents residents, DType dtype);

/* A new buffer of `dtype` that has room for the residents. Puts in `views`, by buffer, where each one is in it. */
const Node *make_pool(Context *ctx, const Options *options, const char *name, DType dtype, Residents residents,
                      Map *views);

/* Replaces allocations by their `views`. There is only one pool, so a parallel loop around any becomes serial. */
const Node *move_into_pools(Context *ctx, const Node *statement, Map *views);

/* The kernel with its large allocations of one element type in one pool, where that saves memory. */
const Function *share_large_allocations(Context *ctx, const Options *options, const Function *kernel);

#endif
