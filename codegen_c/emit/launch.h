/* Host code that uses a device. runtime_c/include/tenon/opencl.h has the functions that it calls. */
#ifndef TENON_CODEGEN_C_EMIT_LAUNCH_H
#define TENON_CODEGEN_C_EMIT_LAUNCH_H

#include "codegen_c/emit/device.h"

/* The function that holds the entry's body, so that every outcome passes through one clean-up. */
#define DEVICE_ENTRY "run_layers"

/* Whether a function's tensors are handles to the device's memory. */
bool holds_device_memory(const Emitter *emitter, const Function *function);

/* Fills in what a callee does with the device, from what its own callees do. */
void note_device_use(Emitter *emitter, Callee *self);

/* Of a kernel, a layer or a bridge. Its value is a status, if the callee can fail. */
const CExpression *emit_device_call(Emitter *emitter, const Callee *callee, const Node *invoke);

/* False for a statement that has nothing to do with a device. */
bool emit_device_statement(Emitter *emitter, const Node *statement, CStatements *into);

void print_launch_macros(Emitter *emitter, Text *out);

/* Renames the entry to DEVICE_ENTRY, and gives the function that takes its place. */
CFunction wrap_device_entry(Emitter *emitter, CFunction *entry);

#endif
