/* Blocks, and the statements that name a region of a buffer, taken apart. */
#ifndef TENON_IR_BLOCK_H
#define TENON_IR_BLOCK_H

#include "ir/build.h"

typedef struct BlockVar {
    const Node *var, *begin, *end, *value;
    bool reduces;
} BlockVar;

/* A block without variables is opaque. */
typedef struct Block {
    const Node *predicate, *body;
    VECTOR(BlockVar) vars;
} Block;

/* In a block's operands, the variables start here, and each takes this many. */
enum { BLOCK_FIRST_VAR = 2, BLOCK_VAR_OPERANDS = 4 };

const Node *make_block(Context *ctx, const Block *block);
Block block_parts(Context *ctx, const Node *block);

/* The variables that a block binds. */
Nodes block_variables(Context *ctx, const Node *block);

/* On each axis, from a begin up to an end. The axes that are not `kept` were given as one index. */
typedef struct Region {
    const Node *buffer;
    NodeVector begins, ends;
    IntVector kept;
} Region;

/* `op` is OP_READS or OP_WRITES. */
const Node *make_promise(Context *ctx, Op op, const Region *region);
const Node *make_match(Context *ctx, const Node *buffer, const Region *region, int64_t offset_factor);

/* Of a match, a reads or a writes. */
Region region_parts(Context *ctx, const Node *statement);

/* The lengths of the kept axes. */
Nodes region_shape(Context *ctx, const Region *region);

static inline bool is_promise(const Node *node)
{
    return node->op == OP_READS || node->op == OP_WRITES;
}

#endif
