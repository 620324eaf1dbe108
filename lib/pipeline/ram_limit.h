/* --ram-limit: lowering a model so that one call fits in so many bytes. */
#ifndef TENON_PIPELINE_RAM_LIMIT_H
#define TENON_PIPELINE_RAM_LIMIT_H

#include "pipeline/pipeline.h"

/* What the limit counts. */
typedef struct RamUse {
    int64_t workspace; /* with the inputs and outputs */
    int64_t other;     /* that the caller provides: arenas and state */
    int64_t library;   /* an allowance for the C library's statics */
    int64_t stack;     /* an allowance, since only the C compiler knows */
} RamUse;

/* Of a lowered module with fixed sizes. */
RamUse ram_use(Context *ctx, const Options *options, const Module *lowered);
int64_t ram_total(RamUse use);

/* Runs the passes of a compilation, with layers in strips if that is needed. Fails with the least limit that it meets.
 */
const Module *run_passes_within_limit(Context *ctx, const Options *options, const Module *model, PassList passes);

#endif
