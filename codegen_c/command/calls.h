/* tenon run --calls: successive calls, whose tensors are stacked along a first axis. */
#ifndef TENON_CODEGEN_C_COMMAND_CALLS_H
#define TENON_CODEGEN_C_COMMAND_CALLS_H

#include "codegen_c/command/command.h"
#include "codegen_c/driver/driver.h"

/* Reads the model and runs it on the stacked samples in the options. Gives one set of stacked outputs, untimed. */
RunResult run_calls(Context *ctx, Arguments *arguments, const char *path, Nodes *declared_outputs);

#endif
