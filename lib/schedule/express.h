/* From a layer of a graph to a tensor expression. */
#ifndef TENON_SCHEDULE_EXPRESS_H
#define TENON_SCHEDULE_EXPRESS_H

#include "ir/module.h"
#include "support/map.h"

typedef struct Expressed {
    Function *kernel;    /* its buffers leave out axes of size 1; it has no name yet */
    NodeVector operands; /* the graph's tensor for each of the kernel's inputs */
    NodeVector members;  /* the operations in the layer, operands first */
    const Node *anchor;  /* the last of them that reduces, or NULL */
} Expressed;

/* The layer that computes `result` from the tensors in `stored`. `uses` is from count_uses. */
Expressed express_layer(Context *ctx, const Node *result, const Map *stored, Map *uses);

/* A layer that copies a tensor. */
Expressed express_copy(Context *ctx, const Node *tensor);

/* "sum" for add, "maximum" for max. */
const char *combiner_noun(Op combiner);

#endif
