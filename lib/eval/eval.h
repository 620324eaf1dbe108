/* The reference interpreter: the meaning of every form of the IR. It shares no code with scheduling or emission. */
#ifndef TENON_EVAL_EVAL_H
#define TENON_EVAL_EVAL_H

#include "ir/module.h"
#include "support/map.h"

typedef VECTOR(const Tensor *) TensorVector;

/*
 * Runs a function of any form, and returns its outputs. The inputs settle symbolic sizes.
 * Inputs that do not fit, a failed assertion and an index out of range each fail with the cause.
 */
TensorVector eval_function(Context *ctx, const Module *module, const Function *function, TensorVector inputs);

/*
 * Runs a graph with no inputs, for folding it. Gives false, and no error, if it fails, takes too long, or meets what
 * must stay in the program: a kernel, a kept call, a hint for derivatives, or a branch that weights may decide.
 */
bool try_function(Context *ctx, const Module *module, const Function *graph, TensorVector *outputs);

/* One elementwise operation on scalars. `node` gives the operation and the element types. */
Scalar eval_elementwise(const Node *node, const Scalar *operands);

/* Computing what is known now: a tensor is known if it depends on no variable, function or symbolic size. */
typedef struct Known {
    Context *ctx;
    Map verdicts, values; /* remembered, so that asking about every node of a graph takes linear time */
} Known;

/* Also counts a graph's prepared inputs as known, for a pass that moves work onto weights but asks for no values. */
Known known_in(Context *ctx, const Function *graph);

bool is_known(Known *known, const Node *tensor);

/* The value of a known tensor, or NULL if it is not known. Fails if that is past the budget; see support/budget.h. */
const Tensor *known_value(Known *known, const Node *tensor);

/* Charges the budget now for a known tensor that is to be computed later. */
void admit_recipe(Context *ctx, const Node *recipe);

#endif
