/* The few lines that join one generated model to runtime_c/harness/harness.c. */
#ifndef TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H
#define TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H

#include "ir/call.h"
#include "pipeline/options.h"

/* What each set of inputs after the first finds in the model's state. */
typedef enum StateUse { STATE_NONE, STATE_RESET, STATE_CARRIED } StateUse;

/*
 * It is compiled in a folder just below the model's, and its argument is the folder of the tensors. `is_staged` is
 * NULL, or tells for each input whether it is for N_prepare.
 */
const char *harness_main(Context *ctx, const Options *options, const Function *entry, const bool *is_staged,
                         StateUse state, bool uses_device, const CallSizes *sizes, int set_count, int milliseconds);

/* A parameter as a tensor of fixed sizes. */
const Type *settled_type(Context *ctx, const CallSizes *sizes, const Node *parameter);

#endif
