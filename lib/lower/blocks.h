/* The steps from blocks to plain loops, for the passes that share them. */
#ifndef TENON_LOWER_BLOCKS_H
#define TENON_LOWER_BLOCKS_H

#include "ir/block.h"
#include "ir/rewrite.h"

/* In the order that they must be taken. Each gives the same pointer if there is nothing to do. */
const Node *lower_inits(Context *ctx, const Node *statement);
const Node *make_blocks_opaque(Context *ctx, const Node *statement);
const Node *lower_matches(Context *ctx, const Node *statement); /* without the checks of LowerMatchBuffer */
const Node *remove_blocks(Context *ctx, const Node *statement);

/* An index as it is now: itself, or if it reads memory, a variable whose `let` is added to `lets`. */
const Node *hold_index(Context *ctx, const char *name, const Node *index, NodeVector *lets);

#endif
