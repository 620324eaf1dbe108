/* The activation functions that a recurrent layer names in its attributes. */
#ifndef TENON_READ_ONNX_ACTIVATION_H
#define TENON_READ_ONNX_ACTIVATION_H

#include "read/onnx/call.h"

typedef struct Activation {
    int function; /* private to activation.c */
    double alpha, beta;
} Activation;

/* Those of one direction: one for each of `defaults`, a list that ends in NULL. */
const Activation *listed_activations(Call *call, const char *const *defaults, int direction, int directions);

const Node *apply_activation(Context *ctx, Activation activation, const Node *x);

#endif
