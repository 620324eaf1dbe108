/* What a lowered model costs, in work and in memory. */
#ifndef TENON_CODEGEN_C_COMMAND_COSTS_H
#define TENON_CODEGEN_C_COMMAND_COSTS_H

#include "ir/module.h"

/* One call of a layer's function. */
typedef struct LayerCost {
    const char *function;
    const char *summary;
    const Origin *origin; /* the model's nodes that it computes */
    int64_t multiply_adds;
    int64_t weight_bytes; /* that it reads */
} LayerCost;

typedef struct Costs {
    VECTOR(LayerCost) layers;
    int64_t multiply_adds, weight_bytes, workspace_bytes, live_bytes;
    int64_t kept_bytes;   /* that the caller keeps between calls */
    int64_t arena_bytes;  /* of working memory besides the workspace */
    int64_t device_bytes; /* without the weights */
} Costs;

Costs model_costs(Context *ctx, const Module *lowered);

#endif
