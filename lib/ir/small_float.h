/* The floats that C has no type for, by their definitions. Generated code has conversions of its own. */
#ifndef TENON_IR_SMALL_FLOAT_H
#define TENON_IR_SMALL_FLOAT_H

#include "ir/dtype.h"

double small_float_value(DType dtype, uint32_t bits);

/* The nearest value, or the even one of two. What is too large becomes infinite, or NaN in a type without infinities.
 */
uint32_t small_float_bits(DType dtype, float value);

#endif
