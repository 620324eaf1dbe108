/* Computing a value while its graph is still being built. */
#ifndef TENON_CODEGEN_C_API_KNOWN_H
#define TENON_CODEGEN_C_API_KNOWN_H

#include "ir/module.h"

/* The tensor may call the module's functions. If it is not known, this fails with what it depends on. */
const Tensor *compute_now(Context *ctx, const Module *module, const Node *tensor);

#endif
