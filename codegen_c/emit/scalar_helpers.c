/* Helpers on scalars, in ISO C. */
#include "codegen_c/emit/helpers.h"

#include <stddef.h>

#include "ir/dtype.h"

const Helper scalar_helpers[] = {
    {"add", FOR_INTEGERS,
     "/* Wraps around on overflow. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(($U)a + ($U)b);\n"
     "}\n"},
    {"sub", FOR_INTEGERS,
     "/* Wraps around on overflow. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(($U)a - ($U)b);\n"
     "}\n"},
    {"mul", FOR_INTEGERS,
     "/* Wraps around on overflow. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(($U)a * ($U)b);\n"
     "}\n"},
    {"neg", FOR_INTEGERS,
     "/* Wraps around on overflow. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    return ($T)(0U - ($U)x);\n"
     "}\n"},
    {"not", FOR_INTEGERS,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return ($T)~x;\n"
     "}\n"},
    {"abs", FOR_SIGNED,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return x < 0 ? @neg(x) : x;\n"
     "}\n"},
    {"div", FOR_SIGNED,
     "/* Dividing by zero gives 0. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(b == 0 ? 0 : b == -1 ? @neg(a) : a / b);\n"
     "}\n"},
    {"div", FOR_UNSIGNED,
     "/* Dividing by zero gives 0. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(b == 0 ? 0 : a / b);\n"
     "}\n"},
    {"rem", FOR_SIGNED,
     "/* Dividing by zero leaves 0. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(b == 0 || b == -1 ? 0 : a % b);\n"
     "}\n"},
    {"rem", FOR_UNSIGNED,
     "/* Dividing by zero leaves 0. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return ($T)(b == 0 ? 0 : a % b);\n"
     "}\n"},
    {"floor_div", FOR_SIGNED,
     "/* Rounds towards negative infinity. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return @div(a, b) - (@rem(a, b) != 0 && (a < 0) != (b < 0));\n"
     "}\n"},
    {"floor_mod", FOR_SIGNED,
     "/* Has the divisor's sign. Dividing by zero leaves 0. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    const $T rest = @rem(a, b);\n"
     "    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;\n"
     "}\n"},
    {"shl", FOR_INTEGERS,
     "/* A count out of range moves every bit out. */\n"
     "static inline $T $F($T x, $T count)\n"
     "{\n"
     "    return ($T)(($U)count < $WU ? ($U)x << count : 0U);\n"
     "}\n"},
    {"shr", FOR_SIGNED,
     "/* Copies the sign. A count out of range moves every bit out. */\n"
     "static inline $T $F($T x, $T count)\n"
     "{\n"
     "    const int places = ($U)count < $WU ? (int)count : $V;\n"
     "    return ($T)(x < 0 ? ~(~x >> places) : x >> places);\n"
     "}\n"},
    {"shr", FOR_UNSIGNED,
     "/* A count out of range moves every bit out. */\n"
     "static inline $T $F($T x, $T count)\n"
     "{\n"
     "    return ($T)(count < $W ? x >> count : 0);\n"
     "}\n"},
    {"requantize", FOR_SIGNED,
     "/* x * multiplier / 2^31, with ties upwards; and then / 2^shift, with ties away from zero. */\n"
     "static inline $T $F($T x, $T multiplier, $T shift)\n"
     "{\n"
     "    const uint64_t product = (uint64_t)((int64_t)x * multiplier + (1 << 30));\n"
     "    const $T scaled = ($T)(product >> 31);\n"
     "    const $T mask = ($T)((($U)1 << (shift & 31)) - 1U);\n"
     "    return @shr(scaled, shift & 31) + ((scaled & mask) > (mask >> 1) + (scaled < 0));\n"
     "}\n"},
    {"requantize_rectified", FOR_SIGNED,
     "/* For an x that is not negative: x * multiplier / 2^31, and then / 2^shift, both with ties upwards. */\n"
     "static inline $T $F($T x, $T multiplier, $T shift)\n"
     "{\n"
     "    const uint64_t product = (uint64_t)(($U)x * 2U) * ($U)multiplier;\n"
     "    const $U scaled = ($U)(product >> 32) + (($U)product >> 31);\n"
     "    return ($T)((scaled + (($U)1 << (shift & 31) >> 1)) >> (shift & 31));\n"
     "}\n"},
    {"requantize_by_halves", FOR_SIGNED,
     "_Static_assert(-4 >> 1 == -2, \"a shift to the right copies the sign\");\n"
     "\n"
     "/*\n"
     " * x * multiplier / 2^31, with ties upwards; and then / 2^shift, with ties away from zero.\n"
     " * This core has no product of 64 bits, so it multiplies halves.\n"
     " */\n"
     "static inline $T $F($T x, $T multiplier, $T shift)\n"
     "{\n"
     "    const $T x_high = x >> 16, high = multiplier >> 16 & 0x7fff;\n"
     "    const $U x_low = (uint16_t)x, low = (uint16_t)multiplier;\n"
     "    const $T middle = x_high * ($T)low + ($T)(x_low * low >> 16);\n"
     "    const $U rest = (uint16_t)middle + x_low * ($U)high + 0x4000;\n"
     "    const $T scaled = ($T)(($U)(x_high * high + (middle >> 16)) * 2 + (rest >> 15));\n"
     "    const $T mask = ($T)((($U)1 << (shift & 31)) - 1U);\n"
     "    return (scaled >> (shift & 31)) + ((scaled & mask) > (mask >> 1) + (scaled < 0));\n"
     "}\n"},
    {"highest_bit", FOR_SIGNED,
     "/* floor(log2(x)), by a binary search. It is 0 for an x below 1. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    $T place = 0;\n"
     "    for (int step = 16; step > 0 && x > 0; step /= 2) {\n"
     "        if (x >> (place + step) != 0) {\n"
     "            place += step;\n"
     "        }\n"
     "    }\n"
     "    return place;\n"
     "}\n"},
    {"fixed_reciprocal", FOR_SIGNED,
     "/* 1 / x with 29 bits after the point, for an x from 1/2 to 1 with 31: Newton's method, from the best line. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    const $T one = 1 << 29;\n"
     "    const $T slope = -1010580540;    /* -32/17 */\n"
     "    const $T intercept = 1515870810; /* 48/17 */\n"
     "    const $T divisor = @max(x, 1 << 30);\n"
     "    $T estimate = intercept + @requantize(slope, divisor, 0);\n"
     "    for (int step = 0; step < 3; step++) {\n"
     "        const $T error = one - @requantize(estimate, divisor, 0);\n"
     "        estimate += @requantize(error, estimate, 0) * 4; /* the product has only 27 bits after the point */\n"
     "    }\n"
     "    return estimate;\n"
     "}\n"},
    {"saturate", FOR_INTEGERS,
     "static inline $T $F(int32_t x)\n"
     "{\n"
     "    return ($T)(x < $L ? $L : x > $H ? $H : x);\n"
     "}\n"},
    {"min", FOR_INTEGERS,
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return a < b ? a : b;\n"
     "}\n"},
    {"max", FOR_INTEGERS,
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return a > b ? a : b;\n"
     "}\n"},
    {"min", FOR_FLOATS,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return a < b || a != a ? a : b;\n"
     "}\n"},
    {"max", FOR_FLOATS,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return a > b || a != a ? a : b;\n"
     "}\n"},
    {"at_most", FOR_FLOATS,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return x > limit ? limit : x;\n"
     "}\n"},
    {"at_least", FOR_FLOATS,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return x < limit ? limit : x;\n"
     "}\n"},
    {"relu", FOR_FLOATS,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    return x < $Z ? $Z : x;\n"
     "}\n"},
    {"rint", FOR_FLOATS,
     "/* The nearest whole number, with ties to even. From 2^23 on, a float has no room for a fraction. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    const $T shifted = fabsf(x) + 0x1p23f;\n"
     "    return shifted < 0x1p24f ? copysignf(shifted - 0x1p23f, x) : x;\n"
     "}\n"},
    {"round_to", FOR_SIGNED,
     "/* The nearest, with ties to even. NaN gives 0. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)\n"
     "    int32_t whole;\n"
     "    __asm__(\"vcvtr.s32.f32 %0, %1\" : \"=t\"(whole) : \"t\"(x));\n"
     "    whole = whole < $L ? $L : whole;\n"
     "    return ($T)(whole > $H ? $H : whole);\n"
     "#else\n"
     "    return ($T)(x != x ? 0 : x < $L ? $L : x > $H ? $H : rintf(x));\n"
     "#endif\n"
     "}\n",
     .dtypes = 1 << DTYPE_I16},
    {"float_to", FOR_INTEGERS,
     "/* Truncates and saturates. NaN gives 0. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "    return ($T)(x != x ? 0 : x <= (float)$L ? $L : x >= (float)$H ? $H : ($T)x);\n"
     "}\n"},
    {"double_to", FOR_INTEGERS,
     "/* Truncates and saturates. NaN gives 0. */\n"
     "static inline $T $F(double x)\n"
     "{\n"
     "    return ($T)(x != x ? 0 : x <= (double)$L ? $L : x >= (double)$H ? $H : ($T)x);\n"
     "}\n"},
    {"decode", FOR_F16,
     "static inline float $F($T code)\n"
     "{\n"
     "    const uint32_t size = code & 0x7fffU;\n"
     "    const uint32_t bits = (size << 13) + (size < 0x7c00U ? 0x38000000U : 0x70000000U);\n"
     "    $X\n"
     "    if (size < 0x400U) {\n"
     "        x = (float)size / 16777216.0f;\n"
     "    }\n"
     "    return code & 0x8000U ? -x : x;\n"
     "}\n"},
    {"encode", FOR_F16,
     "/* Rounds to the nearest, and ties to even. What would round past 65504 becomes infinite. NaN stays NaN. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "    $Y\n"
     "    const uint32_t sign = bits >> 16 & 0x8000U;\n"
     "    if (!(fabsf(x) < 65520.0f)) {\n"
     "        return ($T)(sign | (x != x ? 0x7e00U | (bits >> 13 & 0x1ffU) : 0x7c00U));\n"
     "    }\n"
     "    if (fabsf(x) < 1.0f / 16384.0f) {\n"
     "        return ($T)(sign | (uint32_t)rintf(fabsf(x) * 16777216.0f));\n"
     "    }\n"
     "    return ($T)(sign | ((bits & 0x7fffffffU) - 0x38000000U + 0xfffU + (bits >> 13 & 1U)) >> 13);\n"
     "}\n"},
    {"decode", FOR_BF16,
     "static inline float $F($T code)\n"
     "{\n"
     "    const $U bits = ($U)code << 16;\n"
     "    $X\n"
     "    return x;\n"
     "}\n"},
    {"encode", FOR_BF16,
     "/* Rounds to the nearest, and ties to even. NaN stays NaN. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "    $Y\n"
     "    return ($T)((x != x ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);\n"
     "}\n"},
    {"decode", FOR_F8E4M3,
     "static inline float $F($T code)\n"
     "{\n"
     "    const $U size = code & 0x7fU;\n"
     "    const $U bits = size == 0x7fU ? 0x7fc00000U : (size << 20) + 0x3c000000U;\n"
     "    $X\n"
     "    if (size < 8) {\n"
     "        x = (float)size / 512.0f;\n"
     "    }\n"
     "    return code & 0x80U ? -x : x;\n"
     "}\n"},
    {"encode", FOR_F8E4M3,
     "/* Rounds to the nearest, and ties to even. What would round past 448 becomes NaN. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "    $Y\n"
     "    const $U sign = bits >> 24 & 0x80U;\n"
     "    if (!(fabs$f(x) <= 464.0f)) {\n"
     "        return ($T)(sign | 0x7fU);\n"
     "    }\n"
     "    if (fabs$f(x) < 1.0f / 64.0f) {\n"
     "        return ($T)(sign | ($U)rint$f(fabs$f(x) * 512.0f));\n"
     "    }\n"
     "    return ($T)(sign | ((bits & 0x7fffffffU) - 0x3c000000U + 0x7ffffU + (bits >> 20 & 1U)) >> 20);\n"
     "}\n"},
    {"stop_at", FOR_SIGNED,
     "/* Leaves the reason for a failure, and the index at fault, for the caller. */\n"
     "static int $F(char *message, const char *reason, $T index)\n"
     "{\n"
     "    char digits[24] = {0};\n"
     "    size_t first = sizeof digits - 1;\n"
     "    for ($U rest = index < 0 ? 0 - ($U)index : ($U)index; rest > 0 || !digits[first]; rest /= 10) {\n"
     "        digits[--first] = (char)('0' + rest % 10);\n"
     "    }\n"
     "    if (index < 0) {\n"
     "        digits[--first] = '-';\n"
     "    }\n"
     "    digits[--first] = ' ';\n"
     "    memcpy(message, reason, strlen(reason) + 1);\n"
     "    memcpy(message + strlen(reason), &digits[first], sizeof digits - first);\n"
     "    return 2;\n"
     "}\n"},
    {"raise_at", FOR_SIGNED,
     "/* Raises an error that ends with the index at fault. */\n"
     "static int $F(const char *reason, $T index)\n"
     "{\n"
     "    TenonMessage message = {\"main: \", 6};\n"
     "    tenon_say(&message, reason);\n"
     "    tenon_say(&message, \" \");\n"
     "    tenon_say_number(&message, index);\n"
     "    return tenon_raise(\"IndexError\", message.text);\n"
     "}\n"},
    {NULL},
};
