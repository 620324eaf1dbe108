#include "ir/small_float.h"

#include <math.h>
#include <string.h>

enum { F32_FRACTION_BITS = 23 };

/* Codes leave out the sign. Those past `overflow` are NaN, and so is that one in a type without infinities. */
typedef struct Format {
    int fraction_bits, bias;
    uint32_t sign, overflow;
    bool has_infinity;
} Format;

static const Format formats[DTYPE_COUNT] = {
    [DTYPE_F16] = {10, 15, 0x8000, 0x7c00, true},
    [DTYPE_BF16] = {7, 127, 0x8000, 0x7f80, true},
    [DTYPE_F8E4M3] = {3, 7, 0x80, 0x7f, false},
};

/* A NaN's fraction lines up with the top of an f32's. */
static double nan_value(const Format *format, uint32_t code)
{
    uint32_t bits = 0x7f800000 | (code - format->overflow) << (F32_FRACTION_BITS - format->fraction_bits);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return format->has_infinity ? value : NAN;
}

static uint32_t nan_code(const Format *format, float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint32_t quiet_fraction = (bits & 0x7fffff) | 0x400000;
    return format->overflow | quiet_fraction >> (F32_FRACTION_BITS - format->fraction_bits);
}

double small_float_value(DType dtype, uint32_t bits)
{
    const Format *format = &formats[dtype];
    uint32_t code = bits & (format->sign - 1);
    uint32_t one = 1U << format->fraction_bits;
    int exponent = (int)(code / one);
    double magnitude = code >= format->overflow ? nan_value(format, code)
                       : exponent == 0          ? ldexp(code, 1 - format->bias - format->fraction_bits)
                                       : ldexp(one + code % one, exponent - format->bias - format->fraction_bits);
    return copysign(magnitude, bits & format->sign ? -1 : 1);
}

uint32_t small_float_bits(DType dtype, float value)
{
    const Format *format = &formats[dtype];
    uint32_t sign = signbit(value) ? format->sign : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? nan_code(format, value) : format->overflow);
    /* Subnormals are spaced as the least normal numbers are. A fraction that rounds up carries into the exponent. */
    int least = 1 - format->bias;
    int exponent = value == 0 || ilogbf(value) < least ? least : ilogbf(value);
    uint32_t units = (uint32_t)rint(ldexp(fabsf(value), format->fraction_bits - exponent));
    uint32_t code = ((uint32_t)(exponent - least) << format->fraction_bits) + units;
    return sign | (code < format->overflow ? code : format->overflow);
}
