/* Applying the user's settings to the inputs that a model declares. Every model format shares this. */
#ifndef TENON_READ_SETTLE_H
#define TENON_READ_SETTLE_H

#include "ir/bounds.h"
#include "read/read.h"

typedef struct ModelInput {
    const char *name;
    DType dtype;
    Nodes shape;    /* as declared; settling puts numbers in place of the sizes that it finds */
    bool any_shape; /* the model declares not even a rank */

    const Tensor *value; /* set by settling, if the user gave one */
    bool is_bound;       /* the value replaces the input */
} ModelInput;

typedef struct Signature {
    VECTOR(ModelInput) inputs;
    NodeVector symbols; /* every symbolic size */
    Nodes sizes;        /* set by settling: for each symbol, its number or else itself */
} Signature;

/* Adds the sizes of `shape` that are variables to the symbols. */
void signature_add_symbols(Context *ctx, Signature *signature, Nodes shape);

void settle_signature(Context *ctx, Signature *signature, ReadOptions *options);

/* The range that --dim gives a symbolic size, or else ANY_SIZE. */
SizeBounds asked_bounds(const ReadOptions *options, const Node *size);

/* Adds those ranges to the bounds of the entry, and checks the samples against them all. */
const Module *with_asked_bounds(Context *ctx, const Module *module, const ReadOptions *options);

/* `shape` with numbers in place of the settled symbols. */
Nodes settled_shape(Context *ctx, const Signature *signature, Nodes shape);

/* What stands for a settled input in a graph: a constant if it is bound, else a new variable. */
const Node *model_input_node(Context *ctx, const ModelInput *input);

/*
 * Binds the samples that `needed`, which may be NULL, is computed from; `inputs` has the node of each input.
 * False if there are none, so that reading the model again is vain.
 */
bool bind_needed_samples(Context *ctx, Signature *signature, Nodes inputs, const Node *needed);

/* The name of the one function that a model from another tool gives. */
#define IMPORTED_ENTRY "main"

/* Fails if --entry names another. `model` is such as "an ONNX model". */
void check_imported_entry(Context *ctx, const ReadOptions *options, const char *model);

#endif
