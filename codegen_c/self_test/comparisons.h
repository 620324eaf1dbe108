/* The functions of a self-test that compare an output with what is expected, as `tenon verify` does. */
#ifndef TENON_CODEGEN_C_SELF_TEST_COMPARISONS_H
#define TENON_CODEGEN_C_SELF_TEST_COMPARISONS_H

#include "ir/dtype.h"
#include "support/text.h"

/* The type of a float's tolerance. */
DType tolerance_type(DType dtype);

/* It takes (got, expected, count, report), with a tolerance before the report if the elements are floats. */
const char *comparison_name(Context *ctx, DType dtype);

/* `meets_non_finite` says whether a NaN or an infinity is among the expected values. */
void print_comparison(Text *out, const char *model, DType dtype, bool meets_non_finite);

#endif
