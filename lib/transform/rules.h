/* The derivative of each operation on tensors. Those of calls and control flow are in forward.c and transpose.c. */
#ifndef TENON_TRANSFORM_RULES_H
#define TENON_TRANSFORM_RULES_H

#include "ir/graph_build.h"

/* A tangent or a cotangent, with zeros of this type in place of NULL. */
const Node *or_zero(Context *ctx, const Node *tangent, const Type *type);

/*
 * The tangent of `node`, which is of floats, given one for each operand. NULL stands for zero, in both; at least one is
 * not NULL. The result is linear in the tangents, and reaches them only through operations that have a transpose.
 */
const Node *tangent_rule(Context *ctx, const Node *node, Nodes tangents);

/*
 * The cotangent of operand `position`, in which `node` is linear, given that of its result. `is_linear` tells, for each
 * operand, whether it depends on the tangents; the rule may use the values of the others, but only the types of those.
 * Fails if the operation is not linear in them.
 */
const Node *transpose_rule(Context *ctx, const Node *node, const bool *is_linear, int position, const Node *cotangent);

#endif
