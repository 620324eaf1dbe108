#include "read/fit.h"

#include <inttypes.h>
#include <math.h>

#include "eval/scalar.h"
#include "support/number.h"
#include "support/text.h"

bool real_fits(double value, DType dtype)
{
    if (!dtype_is_float(dtype)) {
        double end = dtype == DTYPE_U64 ? 0x1p64 : (double)dtype_highest(dtype).integer + 1;
        return value == floor(value) && value >= (double)dtype_lowest(dtype).integer && value < end;
    }
    double highest = dtype_highest(dtype).real; /* finite only for a type that has no infinity */
    double rounded = dtype_normalize(dtype, (Scalar){.real = value}).real;
    return isnan(value) || (fabs(value) <= highest && (isinf(value) || isfinite(rounded)));
}

bool integer_fits(int64_t value, DType dtype)
{
    if (dtype_is_float(dtype)) {
        double rounded = scalar_convert((Scalar){.integer = value}, DTYPE_I64, dtype).real;
        return real_fits(rounded, DTYPE_I64) && (int64_t)rounded == value;
    }
    return value >= dtype_lowest(dtype).integer && (dtype == DTYPE_U64 || value <= dtype_highest(dtype).integer);
}

static const char *source_of(const InputSetting *setting)
{
    return setting->path ? setting->path : "its value";
}

static _Noreturn void fail_to_fit(Context *ctx, const InputSetting *setting, DType dtype, int64_t position)
{
    const Tensor *given = setting->value;
    Scalar value = tensor_get(given, position);
    char real[REAL_TEXT_CAPACITY];
    format_real(real, tensor_get_real(given, position), false);
    fail(ctx, TENON_INVALID_INPUT,
         "input \"%s\" has the wrong element type: the model expects %s, but %s gives %s, and its element %" PRId64
         ", which is %s, does not fit; convert the array first",
         setting->name, dtype_name(dtype), source_of(setting), tensor_type_text(ctx, given), position,
         given->dtype == DTYPE_F64 ? real : string_printf(ctx, "%" PRId64, value.integer));
}

const Tensor *fitted_value(Context *ctx, const InputSetting *setting, DType dtype)
{
    const Tensor *given = setting->value;
    if (given->dtype == dtype || (given->dtype != DTYPE_F64 && given->dtype != DTYPE_I64))
        return given;
    Tensor *fitted = tensor_new(ctx, dtype, given->shape);
    for (int64_t position = 0; position < given->count; position++) {
        Scalar value = tensor_get(given, position);
        if (given->dtype == DTYPE_F64 ? !real_fits(value.real, dtype) : !integer_fits(value.integer, dtype))
            fail_to_fit(ctx, setting, dtype, position);
        tensor_set(fitted, position, scalar_convert(value, given->dtype, dtype));
    }
    return fitted;
}

void fit_setting(Context *ctx, ReadOptions *options, InputSetting *setting, DType dtype)
{
    const Tensor *given = setting->value;
    setting->value = fitted_value(ctx, setting, dtype);
    if (setting->value != given)
        PUSH(ctx, options->notes,
             string_printf(ctx, "input \"%s\" is %s, so %s is converted from %s", setting->name, dtype_name(dtype),
                           source_of(setting), given->dtype == DTYPE_F64 ? "float64" : "int64"));
}
