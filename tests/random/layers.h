/* The layers of random networks. Their operands and results are f32, with the channels on axis 1. */
#ifndef TENON_TESTS_RANDOM_LAYERS_H
#define TENON_TESTS_RANDOM_LAYERS_H

#include "eval/eval.h"
#include "ir/graph_build.h"
#include "tests/random/random.h"

typedef struct Builder {
    Context *ctx;
    Random *random;
    NodeVector inputs;
    TensorVector samples; /* a value for each input */
    NodeVector earlier;   /* the first input, and each layer's result */
    NodeVector extras;    /* tensors of other types that could be outputs */
} Builder;

/* A layer gives NULL if it does not suit its operand. */
typedef const Node *Layer(Builder *b, const Node *x);

/* Those of neural networks (layers.c). */
Layer add_activation, add_batch_norm, add_conv, add_residual_block, add_branches, add_pool, add_global_pool, add_gate,
    add_dense, add_matmul, add_attention, add_softmax, add_layer_norm;

/* Those that move data, or go through other element types (plumbing.c). */
Layer add_arithmetic, add_reduce, add_slice, add_pad, add_gather, add_concat, add_reshape, add_transpose, add_broadcast,
    add_mask, add_integers;

/* What they share (network.c). Elements are drawn evenly from `low` to `high`. */
const Node *random_constant(Builder *b, DType dtype, Ints shape, double low, double high);
const Node *random_input(Builder *b, DType dtype, Ints shape, double low, double high);
const Node *random_operand(Builder *b, DType dtype, Ints shape, double low, double high); /* one or the other */

int64_t random_channels(Builder *b);
Ints random_permutation(Builder *b, int count);

Ints sizes_of(Builder *b, const Node *x);
int64_t *changeable_sizes(Builder *b, const Node *x);
const Node *reshaped(Builder *b, const Node *x, Ints shape);

const Module *module_with_results(Builder *b, Nodes results);

/* `x` op a scalar of the program's text. */
const Node *with_scalar(Builder *b, Op op, const Node *x, double scalar);

#endif
