/* NumPy's .npy format. read.h declares the encoder. */
#ifndef TENON_READ_NPY_H
#define TENON_READ_NPY_H

#include "read/read.h"

/* The tensor may point into `file`. */
const Tensor *decode_npy(Context *ctx, Bytes file);

#endif
