/* What a graph takes, how it is called, and changing that. */
#ifndef TENON_TRANSFORM_SIGNATURE_H
#define TENON_TRANSFORM_SIGNATURE_H

#include "ir/closure.h"

Nodes scalar_inputs(Context *ctx, const Function *graph);

/* The scalar variables that these values are, have as operands, or have in their types; each once. */
Nodes scalars_used(Context *ctx, Nodes values);

/* The position of the first of the inputs that is this size or has it as an axis; or -1. */
int find_size_source(Nodes inputs, const Node *size);

/* The graph with its inputs at these positions, each of which is listed once. */
Function *reorder_parameters(Context *ctx, const Function *graph, Ints order);

/* The graph without the inputs whose arguments are constants, which it holds instead. */
Function *bind_constants(Context *ctx, const Function *graph, Nodes arguments);

/* Whether an operation has a function among its results. */
bool gives_function(const Node *node);

/* Of a call by name, an invoke of a closure, a `remat` or a custom rule. */
const Node *called_function(Context *ctx, const Module *module, const Node *call);
Nodes call_arguments(const Node *call);

/* Whether a function value is a known graph that does not reach itself, so that its body can stand for a call. */
bool can_enter(Context *ctx, const Module *module, const Node *function, Closure *closure);

/* Its body on these arguments if so, and otherwise an invoke. Gives the results, and adds to `effects`. */
Nodes enter_function(Context *ctx, const Module *module, const Node *function, Nodes arguments, NodeVector *effects);

#endif
