/* Writing elements at indices that come from data. */
#ifndef TENON_READ_ONNX_SCATTER_H
#define TENON_READ_ONNX_SCATTER_H

#include "read/onnx/call.h"

typedef enum Reduction { SCATTER_REPLACE, SCATTER_SUM, SCATTER_PRODUCT, SCATTER_MAX, SCATTER_MIN } Reduction;

/* `coordinates` are i64 tensors of one shape, for the first axes of the base. A negative one counts from the end. */
const Node *scatter_at(Call *call, const Node *base, Nodes coordinates, const Node *updates, Reduction reduction);

/* An input of i32 or i64, as i64. */
const Node *wide_input(Call *call, int position, int least_rank, int most_rank);

#endif
