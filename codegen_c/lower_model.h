/* From a model as it was read to the module that generate_c() takes. */
#ifndef TENON_CODEGEN_C_LOWER_MODEL_H
#define TENON_CODEGEN_C_LOWER_MODEL_H

#include "pipeline/options.h"

/* Runs the standard passes. */
const Module *lower_model(Context *ctx, const Options *options, const Module *model);

#endif
