/* The page of `inspect --html`. It holds no script, and refers to nothing outside itself. */
#ifndef TENON_CODEGEN_C_COMMAND_PAGE_PAGE_H
#define TENON_CODEGEN_C_COMMAND_PAGE_PAGE_H

#include "codegen_c/command/costs.h"
#include "pipeline/options.h"

Bytes model_page(Context *ctx, const Options *options, const Module *model, const Module *lowered, const Costs *costs);

#endif
