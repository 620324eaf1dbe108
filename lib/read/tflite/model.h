/* A .tflite file, decoded. Every position in it has been checked, and its weights stay in the file's bytes. */
#ifndef TENON_READ_TFLITE_MODEL_H
#define TENON_READ_TFLITE_MODEL_H

#include "read/tflite/flatbuffer.h"

enum { TFLITE_NO_TENSOR = -1, TFLITE_TYPE_RESOURCE = 13 };

typedef struct TfliteTensor {
    const char *name;
    int type; /* the schema's number */
    Ints shape;
    bool may_be_resized; /* its shape is only an example */
    bool is_variable;    /* it keeps its value between calls */
    const char *refusal; /* why it cannot be used; or NULL */
    Bytes data;          /* empty unless it is a constant */

    /* A real value is scale * (integer - zero point). There are none of each, one, or one for each channel. */
    const Tensor *scales, *zero_points;
    int64_t channel_axis;
} TfliteTensor;

typedef struct TfliteOperator {
    const char *name; /* such as "CONV_2D" or "custom operator X" */
    Ints inputs;      /* positions of tensors; TFLITE_NO_TENSOR for one that is left out */
    Ints outputs, intermediates;
    int options_type;
    FlatTable options;
} TfliteOperator;

typedef struct TfliteSubgraph {
    const char *name;
    VECTOR(TfliteTensor) tensors;
    VECTOR(TfliteOperator) operators; /* in the order in which they run */
    Ints inputs, outputs;
} TfliteSubgraph;

typedef struct TfliteModel {
    VECTOR(TfliteSubgraph) subgraphs; /* at least one; the first is the entry */
} TfliteModel;

TfliteModel tflite_decode_model(Context *ctx, Bytes file);

/* Fails for a tensor that has no counterpart here, such as one of strings. */
DType tflite_dtype(Context *ctx, const TfliteTensor *tensor);

/* The contents of a constant. */
const Tensor *tflite_tensor_data(Context *ctx, const TfliteTensor *tensor);

#endif
