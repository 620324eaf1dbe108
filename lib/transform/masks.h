/* Choosing among a list of values by a flag for each. */
#ifndef TENON_TRANSFORM_MASKS_H
#define TENON_TRANSFORM_MASKS_H

#include "ir/node.h"

bool *mask_filled(Context *ctx, int count, bool value);
bool mask_any(const bool *mask, int count, bool value);

/* Sets each flag that is set in `more`. Tells whether that changed one. */
bool mask_include(bool *mask, const bool *more, int count);

/* The items whose flag is `value`. */
Nodes nodes_where(Context *ctx, Nodes list, const bool *mask, bool value);
Ints ints_where(Context *ctx, Ints list, const bool *mask, bool value);

/* The reverse: takes the next of `set` for each flag that is set, and otherwise the next of `clear`. */
Nodes nodes_merge(Context *ctx, const bool *mask, int count, Nodes clear, Nodes set);

#endif
