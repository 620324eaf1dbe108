/* Recognising what the body of a reduction block computes. */
#ifndef TENON_LOWER_REDUCTION_BLOCK_H
#define TENON_LOWER_REDUCTION_BLOCK_H

#include "ir/reduction.h"

/* Each list has one item for each component, in terms of what is declared outside the block. */
typedef struct Update {
    Combiner combiner;
    Nodes elements; /* the totals, as loads */
    Nodes terms;
    Nodes initial; /* empty if the block has no init */
} Update;

/* Fails unless the block does nothing but combine terms into totals. */
Update block_update(Context *ctx, const Node *block);

/* `reason` completes "this block cannot be reduced across threads: ". */
_Noreturn void refuse_reduction(Context *ctx, const char *reason);

#endif
