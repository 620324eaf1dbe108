/* NumPy makes float64 and int64 arrays unless told otherwise, so those are taken for any type that holds their values.
 */
#ifndef TENON_READ_FIT_H
#define TENON_READ_FIT_H

#include "read/read.h"

/*
 * The setting's value as `dtype`, if it is f64 or i64; otherwise unchanged. Fails if an element does not fit. A float
 * may be rounded to a narrower one, but not to infinity, and all else must be exact.
 */
const Tensor *fitted_value(Context *ctx, const InputSetting *setting, DType dtype);

/* Replaces the setting's value with that, and adds a note to the options if it differs. */
void fit_setting(Context *ctx, ReadOptions *options, InputSetting *setting, DType dtype);

#endif
