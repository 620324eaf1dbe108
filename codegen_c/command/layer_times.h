/* `tenon bench --layers`: where the time goes, or on a microcontroller the instructions. */
#ifndef TENON_CODEGEN_C_COMMAND_LAYER_TIMES_H
#define TENON_CODEGEN_C_COMMAND_LAYER_TIMES_H

#include "codegen_c/driver/driver.h"

/* The amounts are for one call of the model. */
typedef struct LayerTime {
    const char *function; /* in C */
    const char *caller;   /* likewise; NULL for the entry */
    const Origin *origin;
    int64_t ticks; /* nanoseconds, or instructions */
    int64_t visits, multiply_adds;
} LayerTime;

typedef struct LayerTimes {
    VECTOR(LayerTime) layers; /* the entry's first, in their order; then those inside them, by caller */
    int entry_count;
    bool counts_instructions;
} LayerTimes;

/* Builds the model with probes, and gives each layer's median over that long. */
const LayerTimes *time_layers(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs,
                              int milliseconds);

void print_layer_times(Context *ctx, const LayerTimes *times);

/* The members "layers" and "inner_layers" of a JSON object. */
const char *json_layer_times(Context *ctx, const LayerTimes *times);

#endif
