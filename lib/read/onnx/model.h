/* The parts of ONNX's messages that tenon uses. Tensors and subgraphs stay encoded until they are needed. */
#ifndef TENON_READ_ONNX_MODEL_H
#define TENON_READ_ONNX_MODEL_H

#include "ir/tensor.h"
#include "support/file.h"
#include "support/map.h"

typedef enum OnnxAttributeType {
    ONNX_FLOAT = 1,
    ONNX_INT = 2,
    ONNX_STRING = 3,
    ONNX_TENSOR = 4,
    ONNX_GRAPH = 5,
    ONNX_FLOATS = 6,
    ONNX_INTS = 7,
    ONNX_STRINGS = 8
} OnnxAttributeType;

typedef struct OnnxAttribute {
    const char *name;
    int64_t type;      /* an OnnxAttributeType, or one that no supported operator has */
    IntVector numbers; /* integers, or the bits of floats */
    Bytes bytes;       /* a string, a tensor or a graph */
    StringVector strings;
    const char *reference; /* inside a function: the attribute of its call that gives the value; or NULL */
} OnnxAttribute;

typedef struct OnnxNode {
    const char *name, *op_type, *domain, *overload; /* empty if absent */
    StringVector inputs, outputs;                   /* an empty name leaves out an optional one */
    VECTOR(OnnxAttribute) attributes;
} OnnxNode;

typedef struct OnnxDimension {
    int64_t size;     /* negative if it is symbolic */
    const char *name; /* or NULL */
} OnnxDimension;

typedef struct OnnxValueInfo {
    const char *name;
    bool is_tensor, has_shape;
    int64_t element_type;
    VECTOR(OnnxDimension) shape;
} OnnxValueInfo;

typedef struct OnnxInitializer {
    const char *name;
    Bytes tensor;
    bool is_sparse;
} OnnxInitializer;

typedef struct OnnxGraph {
    VECTOR(OnnxNode) nodes;
    VECTOR(OnnxInitializer) initializers;
    VECTOR(OnnxValueInfo) inputs, outputs;
} OnnxGraph;

typedef struct OnnxFunction {
    const char *name, *domain, *overload;
    int64_t opset;
    OnnxGraph body;
    VECTOR(OnnxAttribute) defaults;
} OnnxFunction;

typedef struct OnnxModel {
    int64_t opset; /* the version of the standard operators; 0 if the model uses none */
    OnnxGraph graph;
    Map functions; /* see onnx_find_function */
} OnnxModel;

OnnxModel onnx_decode_model(Context *ctx, Bytes message);
OnnxGraph onnx_decode_graph(Context *ctx, Bytes message);
bool onnx_is_standard_domain(const char *domain);

/* These give NULL if there is none. */
const OnnxFunction *onnx_find_function(Context *ctx, const OnnxModel *model, const OnnxNode *node);
const OnnxAttribute *onnx_find_attribute(const OnnxNode *node, const char *name);

/* The files beside a model that hold its weights. Each is read once. */
typedef struct ExternalFiles {
    const char *model_path;
    struct ReadOptions *options; /* lists them among its sources */
    Map contents;                /* by path */
} ExternalFiles;

Bytes onnx_external_bytes(Context *ctx, ExternalFiles *files, Bytes tensor, uint64_t usual_length);

/* The tensor may point into `message`, or into one of the files. Without those, external data is refused. */
const Tensor *onnx_decode_tensor(Context *ctx, Bytes message, ExternalFiles *files);
const Tensor *onnx_decode_tensor_file(Context *ctx, Bytes message); /* refuses the other kinds of value clearly */
const char *onnx_tensor_name(Context *ctx, Bytes message);

/* The same for a SparseTensorProto, which becomes dense. */
const Tensor *onnx_decode_sparse_tensor(Context *ctx, Bytes message, ExternalFiles *files);
const char *onnx_sparse_tensor_name(Context *ctx, Bytes message);

/* An element type, by its code or its name in TensorProto.DataType. These fail on one that tenon does not have. */
DType onnx_dtype(Context *ctx, int64_t code);
DType onnx_dtype_named(Context *ctx, const char *name);

/* A tensor of numbers as the wire holds them: integers, or the bits of floats. */
const Tensor *onnx_tensor_of_bits(Context *ctx, DType dtype, Ints shape, Ints numbers);

#endif
