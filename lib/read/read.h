/* Reading models and tensors, whatever their format. */
#ifndef TENON_READ_READ_H
#define TENON_READ_READ_H

#include "ir/module.h"
#include "support/file.h"

typedef struct DimSetting {
    const char *name;
    int64_t size;
    int64_t most; /* if above `size`, the size stays symbolic, from the one to the other */
} DimSetting;

typedef enum InputUse {
    INPUT_SHAPE, /* --shape: `shape` is the input's shape */
    INPUT_BOUND, /* --bind: `value` replaces the input */
    INPUT_SAMPLE /* -i: `value` settles the shape, and replaces the input only if some shape depends on it */
} InputUse;

typedef struct InputSetting {
    InputUse use;
    const char *name; /* NULL for the first input that no other value names; reading fills it in */
    Ints shape;
    const Tensor *value;
    const char *path; /* where the value came from, for errors */
} InputSetting;

/* A file that went into a model. */
typedef struct SourceFile {
    const char *name;
    Bytes contents;
} SourceFile;

typedef struct ReadOptions {
    const char *entry;      /* or NULL */
    const Module *imported; /* --with: what a .tn file may call; or NULL */
    VECTOR(DimSetting) dims;
    VECTOR(InputSetting) inputs;
    bool default_sizes;         /* a size that nothing settles becomes 1, instead of staying symbolic */
    StringVector defaulted;     /* filled in: the names of those sizes */
    StringVector notes;         /* filled in: which values were converted to their input's type */
    VECTOR(SourceFile) sources; /* reading puts the model's own file first, and adds its external data */
} ReadOptions;

/*
 * The verified module in a model's file. Its entry's inputs and outputs have the model's names and order,
 * less the inputs that were replaced. A setting that names nothing, or does not fit, fails with what the model has.
 */
const Module *read_model(Context *ctx, const char *path, ReadOptions *options);

/* A .npy file, or a .pb file holding an ONNX tensor. */
const Tensor *read_tensor(Context *ctx, const char *path);

/* Those two, for a file's contents. As from read_file, they must be followed by a zero byte, and outlast the result. */
const Module *decode_model(Context *ctx, const char *path, Bytes file, ReadOptions *options);
const Tensor *decode_tensor(Context *ctx, const char *path, Bytes file);

/* Reads a file that a model depends on, and lists it among the sources. */
Bytes read_source(Context *ctx, ReadOptions *options, const char *path);

/* The contents of a .npy file. */
Bytes encode_npy(Context *ctx, const Tensor *tensor);

#endif
