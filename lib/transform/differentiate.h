/* Derivatives of graphs. docs/gradients.md describes them. */
#ifndef TENON_TRANSFORM_DIFFERENTIATE_H
#define TENON_TRANSFORM_DIFFERENTIATE_H

#include "eval/eval.h"
#include "transform/partial.h"

/* The module without jvp and vjp; itself, if its entry reaches none. */
const Module *differentiate_module(Context *ctx, const Options *options, const Module *module);

/* The outputs of a module's entry, by the interpreter, which has no rule for a derivative until that is expanded. */
TensorVector interpret_module(Context *ctx, const Options *options, const Module *module, TensorVector inputs);

/* One of several calls. `state` is empty before the first, and is replaced. Inputs and outputs leave the state out. */
TensorVector interpret_call(Context *ctx, const Options *options, const Module *module, TensorVector inputs,
                            TensorVector *state);

/* What --grad asks for: the entry gives its first output, then that one's gradient for each input or weight named. */
const Module *with_gradient_entry(Context *ctx, const Module *module, StringVector names);

#endif
