/* What one call of a model takes on a board. */
#ifndef TENON_CODEGEN_C_DRIVER_FOOTPRINT_H
#define TENON_CODEGEN_C_DRIVER_FOOTPRINT_H

#include "ir/module.h"

/* Of one of the entry's invokes, with all that it calls. */
typedef struct LayerFootprint {
    int64_t instructions, stack_bytes;
    int64_t code_bytes; /* without library routines */
} LayerFootprint;

typedef struct Footprint {
    int64_t instructions, stack_bytes;

    /* The rest comes only from driver_measure. */
    int64_t static_bytes;
    int64_t flash_bytes, code_bytes, weight_bytes; /* what the last two leave of the first is the libraries' */
    VECTOR(LayerFootprint) layers;
} Footprint;

struct Firmware;

/* Runs the harness once more, with probes on the layers, and links the model alone. */
void measure_footprint(const struct Firmware *firmware, const Module *lowered, Footprint *footprint);

#endif
