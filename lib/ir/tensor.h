/* Tensor values: weights, inputs and the interpreter's results. */
#ifndef TENON_IR_TENSOR_H
#define TENON_IR_TENSOR_H

#include "ir/dtype.h"
#include "ir/ints.h"

typedef struct Tensor {
    DType dtype;
    Ints shape;
    int64_t count;
    void *data; /* row-major in the host's byte order; perhaps unaligned, since it may lie inside a model file */

    /* Large folded weights have no data, but this graph for their elements; see constant_value in eval/value.h. */
    const struct TenonNode *recipe;
} Tensor;

/* The number of elements. Fails if a size is negative, or the rank or the count is past its limit. */
int64_t shape_elements(Context *ctx, Ints shape);

/* Zeroed. */
Tensor *tensor_new(Context *ctx, DType dtype, Ints shape);

/* Uses `data` in place. */
const Tensor *tensor_view(Context *ctx, DType dtype, Ints shape, const void *data);

size_t tensor_bytes(const Tensor *tensor);
Scalar tensor_get(const Tensor *tensor, int64_t position);
void tensor_set(Tensor *tensor, int64_t position, Scalar value);

/* An element of any type, as the nearest double. */
double tensor_get_real(const Tensor *tensor, int64_t position);

/* "f32[1, 3]" */
const char *tensor_type_text(Context *ctx, const Tensor *tensor);

#endif
