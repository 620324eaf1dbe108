/* The few lines that join one generated model to runtime_c/harness/harness.c. */
#ifndef TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H
#define TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H

#include "pipeline/options.h"

/* It is compiled in a folder just below the model's, and its argument is the folder of the tensors. */
const char *harness_main(Context *ctx, const Options *options, const Function *entry, int set_count, int milliseconds);

#endif
