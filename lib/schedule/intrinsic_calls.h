/*
 * Calling a tile on its operands where they lie. A buffer that is passed to a call can no longer shrink, so the call is
 * first only marked, by the first and last element of each operand, and is made once the buffers have their sizes.
 */
#ifndef TENON_SCHEDULE_INTRINSIC_CALLS_H
#define TENON_SCHEDULE_INTRINSIC_CALLS_H

#include "ir/module.h"

/* `corners` has those two loads for each of the tile's parameters. */
const Node *mark_intrinsic_call(Context *ctx, const Function *tile, Nodes corners);

const Function *make_intrinsic_calls(Context *ctx, const Module *module, const Function *kernel);

#endif
