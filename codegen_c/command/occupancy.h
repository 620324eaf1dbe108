/* How much of the workspace is in use as a planned model runs. */
#ifndef TENON_CODEGEN_C_COMMAND_OCCUPANCY_H
#define TENON_CODEGEN_C_COMMAND_OCCUPANCY_H

#include "ir/module.h"

/* For each of the entry's invokes: the bytes that it works in, or that must outlast it. Sizes must be fixed. */
const int64_t *live_workspace_bytes(Context *ctx, const Module *lowered);

#endif
