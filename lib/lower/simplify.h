/* Simplifying statements with what their surroundings prove. */
#ifndef TENON_LOWER_SIMPLIFY_H
#define TENON_LOWER_SIMPLIFY_H

#include "lower/facts.h"

const Node *simplify(Context *ctx, const Facts *facts, const Node *node);

/* An expression with C's division wherever the facts give the signs. */
const Node *lower_divisions(Context *ctx, const Facts *facts, const Node *node);

#endif
