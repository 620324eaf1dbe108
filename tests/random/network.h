/* Seeded random networks with awkward shapes, built the way a model reader would build them. */
#ifndef TENON_TESTS_RANDOM_NETWORK_H
#define TENON_TESTS_RANDOM_NETWORK_H

#include "eval/eval.h"

/* Most networks take no more work than this, so their loops can be interpreted quickly. */
enum { SMALL_WORK = 200000 };

typedef struct Network {
    const Module *module;
    TensorVector inputs;
    const char *summary; /* the first input's type, and the layers */
    int64_t work;        /* roughly, the operations of one run */
} Network;

Network random_network(Context *ctx, uint64_t seed);
Network random_quantized_network(Context *ctx, uint64_t seed);
Network random_int8_chain(Context *ctx, uint64_t seed); /* chains.c; always small */

#endif
