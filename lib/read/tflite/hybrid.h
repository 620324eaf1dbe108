/* Quantising floats while the model runs, for layers that have i8 weights and float activations. */
#ifndef TENON_READ_TFLITE_HYBRID_H
#define TENON_READ_TFLITE_HYBRID_H

#include "read/compose.h"

typedef struct QuantizedRows {
    const Node *values; /* i8, or if there are zero points, i16 that are already less them */
    const Node *scales;
} QuantizedRows;

/* Each position along the first `batch_rank` axes gets a scale of its own, from its extremes. */
QuantizedRows quantize_rows(Context *ctx, const Node *x, int batch_rank, bool is_asymmetric);

#endif
