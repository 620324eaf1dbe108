/* The softmax, for the operators that have one inside. */
#ifndef TENON_READ_ONNX_REDUCE_H
#define TENON_READ_ONNX_REDUCE_H

#include "read/onnx/call.h"

const Node *softmax_over(Context *ctx, const Node *x, Ints axes);
const Node *log_softmax_over(Context *ctx, const Node *x, Ints axes);

#endif
