/* Combining values in loops: updating totals, and the all-reduce statement. */
#ifndef TENON_IR_REDUCTION_H
#define TENON_IR_REDUCTION_H

#include "ir/build.h"

/* `pragma reducer(name)`, in a reduction block: its stores apply that reducer. */
#define PRAGMA_REDUCER "reducer"

typedef struct Combiner {
    Op op; /* OP_REDUCER if there is a `reducer` */
    const Node *reducer;
} Combiner;

/* Whether this is one of the built-in combiners, and works on that type. */
bool is_combiner(Op op, DType dtype);

/* One literal for each component. A built-in combiner has one, of type `dtype`. */
Nodes identity_values(Context *ctx, Combiner combiner, DType dtype);

/* Stores each value to the element that a load names. */
const Node *store_elements(Context *ctx, Nodes elements, Nodes values);

/* Stores the combination of `left` and `right` so. Several components are all read before any is written. */
const Node *store_combination(Context *ctx, Combiner combiner, Nodes elements, Nodes left, Nodes right);

/* An all-reduce, taken apart. */
typedef struct Allreduce {
    Combiner combiner;
    Nodes elements;  /* a load for each component */
    Ints dimensions; /* increasing; 0 is threadIdx.x */
} Allreduce;

#define ALLREDUCE_NEEDS_LAUNCH "an allreduce must be inside a loop that is bound to blockIdx or threadIdx"

const Node *make_allreduce(Context *ctx, Allreduce allreduce);
Allreduce allreduce_parts(const Node *allreduce);

/* The buffers that a store or an all-reduce writes; none for any other node. */
Nodes updated_buffers(Context *ctx, const Node *node);

/* The same all-reduce, with a built-in combiner written out as a reducer. */
const Node *with_explicit_reducer(Context *ctx, const Node *allreduce);

#endif
