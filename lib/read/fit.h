/* NumPy makes float64 and int64 arrays unless told otherwise, so those are taken for any type that holds their values.
 */
#ifndef TENON_READ_FIT_H
#define TENON_READ_FIT_H

#include "read/read.h"

/* A float may be rounded to a narrower one, but not to infinity. All else must be exact. */
bool real_fits(double value, DType dtype);
bool integer_fits(int64_t value, DType dtype);

/* The setting's value as `dtype`, if it is f64 or i64; otherwise unchanged. Fails if an element does not fit. */
const Tensor *fitted_value(Context *ctx, const InputSetting *setting, DType dtype);

/* Replaces the setting's value with that, and adds a note to the options if it differs. */
void fit_setting(Context *ctx, ReadOptions *options, InputSetting *setting, DType dtype);

#endif
