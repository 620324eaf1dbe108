/* The logistic function and tanh for 16-bit activations, which TFLite interpolates in one table. */
#ifndef TENON_READ_TFLITE_SIGMOID_H
#define TENON_READ_TFLITE_SIGMOID_H

#include "read/tflite/operation.h"

enum { SIGMOID_STEPS_PER_UNIT = 3 * 4096 };

/* The argument is an i32 that counts those steps, and the result an i16 with the scale 2^-15. */
const Node *logistic_i16(const Operation *operation, const Node *x);
const Node *tanh_i16(const Operation *operation, const Node *x);

#endif
