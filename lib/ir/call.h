/* Symbolic sizes across a call. */
#ifndef TENON_IR_CALL_H
#define TENON_IR_CALL_H

#include "ir/module.h"

/* The symbolic sizes that a function takes from its tensors' shapes, not from a scalar input, in order of first use. */
Nodes implicit_sizes(Context *ctx, const Function *function);

/* What a callee's scalar variables are in the caller's terms. */
typedef struct CallSizes {
    NodeVector vars, values;
} CallSizes;

/* The arguments are for the callee's first parameters. A size that they do not settle is left out. */
CallSizes call_sizes(Context *ctx, const Function *callee, Nodes arguments);

/* Likewise, from the values of its first inputs. */
CallSizes sizes_of_inputs(Context *ctx, const Function *entry, const Tensor *const *inputs, int count);

Nodes shape_in_caller(Context *ctx, const CallSizes *sizes, Nodes shape);

/* A new variable for a callee's scratch buffer, with its sizes in the caller's terms. */
const Node *scratch_in_caller(Context *ctx, const CallSizes *sizes, const Node *scratch);

/* A stage that has `callee` give `outputs`, and lends it new buffers for any scratch. */
const Node *make_extern_stage(Context *ctx, const Function *callee, Nodes inputs, Nodes outputs);

/* The scalar variables in these nodes' types, and in those of them that are scalars, each once. */
Nodes scalar_variables(Context *ctx, Nodes nodes);

#endif
