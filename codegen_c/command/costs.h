/* What a lowered model costs, in work and in memory. */
#ifndef TENON_CODEGEN_C_COMMAND_COSTS_H
#define TENON_CODEGEN_C_COMMAND_COSTS_H

#include "codegen_c/command/example_sizes.h"

/* One call of a layer's function. */
typedef struct LayerCost {
    const char *function;
    const char *summary;
    const Origin *origin; /* the model's nodes that it computes */
    int64_t multiply_adds;
    int64_t weight_bytes; /* that it reads */
    bool is_undercounted; /* it has products that are left out, since their number is known only at run time */
} LayerCost;

typedef struct Costs {
    VECTOR(LayerCost) layers; /* of the entry */
    Map by_invoke;            /* a LayerCost for each invoke of the entry, and of the graphs inside its layers */
    ExampleSizes *sizes;      /* at which the figures hold */
    bool is_undercounted;     /* some layer is */
    int64_t multiply_adds, weight_bytes, workspace_bytes, live_bytes;
    int64_t kept_bytes;   /* that the caller keeps between calls */
    int64_t arena_bytes;  /* of working memory besides the workspace */
    int64_t device_bytes; /* without the weights */
} Costs;

Costs model_costs(Context *ctx, const Module *lowered);

#endif
