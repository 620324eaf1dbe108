/* Writing elements at indices that come from data. */
#ifndef TENON_READ_ONNX_SCATTER_H
#define TENON_READ_ONNX_SCATTER_H

#include "read/onnx/call.h"

/* An input of i32 or i64, as i64. */
const Node *wide_input(Call *call, int position, int least_rank, int most_rank);

#endif
