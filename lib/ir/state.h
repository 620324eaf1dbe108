/*
 * Models with state. The entry takes each of the module's states as one of its last inputs, and gives its next value
 * as the matching one of its last outputs. Once it is planned, its body updates that output in place: the output holds
 * the input's value when the body starts, and the input is not used.
 */
#ifndef TENON_IR_STATE_H
#define TENON_IR_STATE_H

#include "ir/module.h"

Nodes state_inputs(const Module *module);
Nodes state_outputs(const Module *module);

/* The entry with only the inputs and outputs that its callers see. Its body still uses the others. */
const Function *entry_without_state(Context *ctx, const Module *module);

/* Fails unless the entry's last inputs and outputs have the types of the states. */
void check_states(Context *ctx, const Module *module, TenonStatus status);

/* All the elements of a state that has been reset. */
const Tensor *reset_value(Context *ctx, State state);

/* Of a struct with an array for each state, in order. */
int64_t state_bytes(Context *ctx, const Module *module);
int state_alignment(const Module *module);

#endif
