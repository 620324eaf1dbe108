/* What has to hold for an expression to stay inside its buffers. */
#ifndef TENON_LOWER_BOUNDS_H
#define TENON_LOWER_BOUNDS_H

#include "ir/arith.h"

/* A statement that stops the program if evaluating `value` would leave a buffer; empty if the facts rule that out. */
const Node *bound_checks(Context *ctx, const Facts *facts, const Node *value);

#endif
