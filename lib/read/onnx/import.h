/* Turning an ONNX model into a graph of primitives. */
#ifndef TENON_READ_ONNX_IMPORT_H
#define TENON_READ_ONNX_IMPORT_H

#include "read/read.h"

/* A module with one function, whose constants may point into `file`. ctx->origin names the file. */
const Module *import_onnx(Context *ctx, Bytes file, ReadOptions *options);

#endif
