/* Cutting outputs whose size depends on data down to their true sizes. */
#ifndef TENON_COMMAND_TRIM_H
#define TENON_COMMAND_TRIM_H

#include "eval/eval.h"

/* The outputs as the model means them: without their padding, and without the last ones, which only give sizes. */
TensorVector trim_outputs(Context *ctx, const Function *entry, TensorVector outputs);

#endif
