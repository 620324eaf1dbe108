/* Helpers on vectors of float, in GNU C. Intrinsics appear only where compilers do not find the instruction. */
#include "codegen_c/emit/helpers.h"

#include <stddef.h>

const Helper vector_helpers[] = {
    {"vector", FOR_VECTORS, "typedef $E $F __attribute__((vector_size($B)));\n"},
    {"mask", FOR_VECTORS,
     "/* Signed lanes. In the result of a comparison, each is all ones or all zeros. */\n"
     "typedef int32_t $F __attribute__((vector_size($B)));\n"},
    {"bits", FOR_VECTORS, "typedef uint32_t $F __attribute__((vector_size($B)));\n"},
    {"splat", FOR_VECTORS,
     "/* The same value in every lane. */\n"
     "static inline $T $F($E x)\n"
     "{\n"
     "    return x - ($T){0};\n"
     "}\n"},
    {"splat_mask", FOR_VECTORS,
     "static inline @mask $F(int condition)\n"
     "{\n"
     "    return (@mask){0} - (condition != 0);\n"
     "}\n"},
    {"load", FOR_VECTORS,
     "static inline $T $F(const $E *source)\n"
     "{\n"
     "    $T x;\n"
     "    memcpy(&x, source, sizeof x);\n"
     "    return x;\n"
     "}\n"},
    {"store", FOR_VECTORS,
     "static inline void $F($E *destination, $T x)\n"
     "{\n"
     "    memcpy(destination, &x, sizeof x);\n"
     "}\n"},
    {"load_first", FOR_AVX512,
     "/* Reads only the first lanes; the others are zero. */\n"
     "static inline $T $F(const $E *source, int count)\n"
     "{\n"
     "    return $I_maskz_loadu_ps((__mmask$M)((1U << count) - 1U), source);\n"
     "}\n"},
    {"store_first", FOR_AVX512,
     "/* Writes only the first lanes. */\n"
     "static inline void $F($E *destination, $T x, int count)\n"
     "{\n"
     "    $I_mask_storeu_ps(destination, (__mmask$M)((1U << count) - 1U), x);\n"
     "}\n"},
    {"fenced_load_first", FOR_HELIUM, FENCED_LOAD_FIRST},
    {"fenced_store_first", FOR_HELIUM, FENCED_STORE_FIRST},
    {"load_first", FOR_HELIUM,
     "/* Reads only the first lanes; the others are zero. */\n"
     "static inline $T $F(const $E *source, int count)\n"
     "{\n"
     "    return ($T)vldrwq_z_f32(source, vctp32q((uint32_t)count));\n"
     "}\n"},
    {"store_first", FOR_HELIUM,
     "/* Writes only the first lanes. */\n"
     "static inline void $F($E *destination, $T x, int count)\n"
     "{\n"
     "    vstrwq_p_f32(destination, ($A)x, vctp32q((uint32_t)count));\n"
     "}\n"},
    {"first_lanes", FOR_AVX2,
     "static inline @mask $F(int count)\n"
     "{\n"
     "    static const int32_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};\n"
     "    @mask lanes;\n"
     "    memcpy(&lanes, numbers, sizeof lanes);\n"
     "    return lanes < count;\n"
     "}\n"},
    {"load_first", FOR_AVX2,
     "/* Reads only the first lanes; the others are zero. */\n"
     "static inline $T $F(const $E *source, int count)\n"
     "{\n"
     "    return $I_maskload_ps(source, (__m$Wi)@first_lanes(count));\n"
     "}\n"},
    {"store_first", FOR_AVX2,
     "/* Writes only the first lanes. */\n"
     "static inline void $F($E *destination, $T x, int count)\n"
     "{\n"
     "    $I_maskstore_ps(destination, (__m$Wi)@first_lanes(count), x);\n"
     "}\n"},
    {"load_first", FOR_VECTORS,
     "/* Reads only the first lanes; the others are zero. */\n"
     "static inline $T $F(const $E *source, int count)\n"
     "{\n"
     "    return @gather(source, 1, count);\n"
     "}\n"},
    {"store_first", FOR_VECTORS,
     "/* Writes only the first lanes. */\n"
     "static inline void $F($E *destination, $T x, int count)\n"
     "{\n"
     "    @scatter(destination, 1, x, count);\n"
     "}\n"},
    {"gather", FOR_VECTORS,
     "/* Fills the first lanes from evenly spaced elements; the others are zero. */\n"
     "static inline $T $F(const $E *source, ptrdiff_t stride, int count)\n"
     "{\n"
     "    $T x = {0};\n"
     "    UNROLL for (int lane = 0; lane < count; lane++) {\n"
     "        x[lane] = source[lane * stride];\n"
     "    }\n"
     "    return x;\n"
     "}\n"},
    {"scatter", FOR_VECTORS,
     "/* Writes the first lanes to evenly spaced elements. */\n"
     "static inline void $F($E *destination, ptrdiff_t stride, $T x, int count)\n"
     "{\n"
     "    UNROLL for (int lane = 0; lane < count; lane++) {\n"
     "        destination[lane * stride] = x[lane];\n"
     "    }\n"
     "}\n"},
    {"select", FOR_VECTORS,
     "static inline $T $F(@mask mask, $T if_true, $T if_false)\n"
     "{\n"
     "    return ($T)((mask & (@mask)if_true) | (~mask & (@mask)if_false));\n"
     "}\n"},
    {"select_mask", FOR_VECTORS,
     "static inline @mask $F(@mask mask, @mask if_true, @mask if_false)\n"
     "{\n"
     "    return (mask & if_true) | (~mask & if_false);\n"
     "}\n"},
    {"comparand", FOR_HELIUM,
     "/* If clang sees a scalar or the same vector twice, it compares with \"less\", which on Helium holds for NaN. "
     "*/\n"
     "static inline $A $F($T x)\n"
     "{\n"
     "#ifdef __clang__\n"
     "    __asm__(\"\" : \"+w\"(x));\n"
     "#endif\n"
     "    return ($A)x;\n"
     "}\n"},
    /* Helium's "less" holds for NaN, which gcc 12 overlooks, so these ask whether the other operand is greater. */
    {"lt", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return (@mask)vdupq_m_n_s32(vdupq_n_s32(0), -1, vcmpgtq_f32(@comparand(b), @comparand(a)));\n"
     "}\n"},
    {"le", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return (@mask)vdupq_m_n_s32(vdupq_n_s32(0), -1, vcmpgeq_f32(@comparand(b), @comparand(a)));\n"
     "}\n"},
    {"gt", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return (@mask)vdupq_m_n_s32(vdupq_n_s32(0), -1, vcmpgtq_f32(@comparand(a), @comparand(b)));\n"
     "}\n"},
    {"ge", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return (@mask)vdupq_m_n_s32(vdupq_n_s32(0), -1, vcmpgeq_f32(@comparand(a), @comparand(b)));\n"
     "}\n"},
    {"eq", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return (@mask)vdupq_m_n_s32(vdupq_n_s32(0), -1, vcmpeqq_f32(($A)a, @comparand(b)));\n"
     "}\n"},
    {"ne", FOR_HELIUM,
     "static inline @mask $F($T a, $T b)\n"
     "{\n"
     "    return ~@eq(a, b);\n"
     "}\n"},
    /* gcc 12 splits an operator's comparison of floats into scalars on Helium, and can then lose lanes. */
    {"below", FOR_HELIUM,
     "static inline @mask $F($T x, $E limit)\n"
     "{\n"
     "    return @lt(x, @splat(limit));\n"
     "}\n"},
    {"below", FOR_VECTORS,
     "static inline @mask $F($T x, $E limit)\n"
     "{\n"
     "    return x < limit;\n"
     "}\n"},
    {"add_product", FOR_HELIUM,
     "/* gcc does not fuse the operators on Helium. */\n"
     "static inline $T $F($T sum, $T a, $T b)\n"
     "{\n"
     "    return ($T)vfmaq_f32(($A)sum, ($A)a, ($A)b);\n"
     "}\n"},
    {"add_scaled", FOR_HELIUM,
     "/* gcc does not fuse the operators on Helium. */\n"
     "static inline $T $F($T sum, $T x, $E scale)\n"
     "{\n"
     "    return ($T)vfmaq_n_f32(($A)sum, ($A)x, scale);\n"
     "}\n"},
    {"at_most", FOR_HELIUM,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    const $A limits = @comparand(($T)vdupq_n_f32(limit));\n"
     "    return ($T)vdupq_m_n_f32(($A)x, limit, vcmpgtq_f32(($A)x, limits));\n"
     "}\n"},
    {"at_least", FOR_HELIUM,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    const $A limits = @comparand(($T)vdupq_n_f32(limit));\n"
     "    return ($T)vdupq_m_n_f32(($A)x, limit, vcmpgtq_f32(limits, ($A)x));\n"
     "}\n"},
    {"min", FOR_HELIUM,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    const $A x = @comparand(a), y = @comparand(b);\n"
     "    return ($T)vpselq_f32(x, y, vcmpgtq_f32(y, x) | vcmpneq_f32(x, ($A)a));\n"
     "}\n"},
    {"max", FOR_HELIUM,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    const $A x = @comparand(a), y = @comparand(b);\n"
     "    return ($T)vpselq_f32(x, y, vcmpgtq_f32(x, y) | vcmpneq_f32(x, ($A)a));\n"
     "}\n"},
    {"at_most", FOR_AVX2 | FOR_AVX512,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return $I_min_ps(@splat(limit), x);\n"
     "}\n"},
    {"at_least", FOR_AVX2 | FOR_AVX512,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return $I_max_ps(@splat(limit), x);\n"
     "}\n"},
    {"at_most", FOR_VECTORS,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return @select(x > limit, @splat(limit), x);\n"
     "}\n"},
    {"at_least", FOR_VECTORS,
     "/* NaN stays NaN. */\n"
     "static inline $T $F($T x, $E limit)\n"
     "{\n"
     "    return @select(x < limit, @splat(limit), x);\n"
     "}\n"},
    {"relu", FOR_VECTORS,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return @at_least(x, 0.0f);\n"
     "}\n"},
    {"min", FOR_AVX2 | FOR_AVX512,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return @select(a != a, a, $I_min_ps(a, b));\n"
     "}\n"},
    {"max", FOR_AVX2 | FOR_AVX512,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return @select(a != a, a, $I_max_ps(a, b));\n"
     "}\n"},
    {"min", FOR_VECTORS,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return @select((a < b) | (a != a), a, b);\n"
     "}\n"},
    {"max", FOR_VECTORS,
     "/* NaN if either is. */\n"
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    return @select((a > b) | (a != a), a, b);\n"
     "}\n"},
    {"fabs", FOR_VECTORS,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return ($T)((@mask)x & INT32_MAX);\n"
     "}\n"},
    {"sqrt", FOR_AVX2 | FOR_AVX512,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return $I_sqrt_ps(x);\n"
     "}\n"},
    {"rint", FOR_AVX512,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return $I_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);\n"
     "}\n"},
    {"rint", FOR_AVX2,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return $I_round_ps(x, _MM_FROUND_TO_NEAREST_INT);\n"
     "}\n"},
    {"rint", FOR_NEON | FOR_HELIUM,
     "static inline $T $F($T x)\n"
     "{\n"
     "    return ($T)vrndnq_f32(($A)x);\n"
     "}\n"},
    {"exp", FOR_VECTORS,
     "/* e^x = 2^n * e^r with |r| <= ln(2) / 2, and e^r from its Taylor series. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    x = @at_most(@at_least(x, -104.0f), 89.0f); /* beyond these the result is 0 or infinity */\n"
     "    const float rounder = 0x1.8p23f; /* adding this leaves the nearest integer in the low bits */\n"
     "    const $T rounded = x * 1.442695f + rounder;\n"
     "    const $T n = rounded - rounder;\n"
     "    const $T r = x - n * 0.69314575f - n * 1.4286068e-6f; /* ln 2 in two parts; n times the first is exact */\n"
     "    $T series = r * (1.0f / 5040) + 1.0f / 720;\n"
     "    series = series * r + 1.0f / 120;\n"
     "    series = series * r + 1.0f / 24;\n"
     "    series = series * r + 1.0f / 6;\n"
     "    series = series * r + 0.5f;\n"
     "    series = series * r + 1.0f;\n"
     "    series = series * r + 1.0f;\n"
     "    /* 2^n is built as two factors, so that each has a valid exponent field. */\n"
     "    const @bits fields = (@bits)rounded - (@bits)@splat(rounder) + 2 * 127;\n"
     "    const @bits half = fields >> 1;\n"
     "    return series * ($T)(half << 23) * ($T)((fields - half) << 23);\n"
     "}\n"},
    {"tanh", FOR_VECTORS,
     "/* From the Taylor series near zero, where the formula with e^2x would cancel. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    const $T square = x * x;\n"
     "    $T series = square * (62.0f / 2835) - 17.0f / 315;\n"
     "    series = series * square + 2.0f / 15;\n"
     "    series = series * square - 1.0f / 3;\n"
     "    const @mask is_near = @below(square, 0.09f);\n"
     "    return @select(is_near, x * (1.0f + square * series), 1.0f - 2.0f / (@exp(x + x) + 1.0f));\n"
     "}\n"},
    {"erf", FOR_VECTORS,
     "/* From the Taylor series near zero, and elsewhere from formula 7.1.26 of Abramowitz and Stegun. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    const $T square = x * x;\n"
     "    $T series = square * (-1.0f / 1320) + 1.0f / 216;\n"
     "    series = series * square - 1.0f / 42;\n"
     "    series = series * square + 1.0f / 10;\n"
     "    series = series * square - 1.0f / 3;\n"
     "    const $T near = x * (1.0f + square * series) * 1.1283792f; /* 2 / sqrt(pi) */\n"
     "    const $T t = 1.0f / (1.0f + 0.3275911f * @fabs(x));\n"
     "    $T tail = t * 1.0614054f - 1.4531521f;\n"
     "    tail = tail * t + 1.4214138f;\n"
     "    tail = tail * t - 0.28449672f;\n"
     "    tail = tail * t + 0.2548296f;\n"
     "    const $T far = 1.0f - tail * t * @exp(-square);\n"
     "    return @select(@below(square, 0.25f), near, @select(@below(x, 0.0f), -far, far));\n"
     "}\n"},
    {"add_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return x[0] + x[1];\n"
     "}\n"},
    {"add_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    @half_vector halves[2];\n"
     "    memcpy(halves, &x, sizeof x);\n"
     "    return @half_add_across(halves[0] + halves[1]);\n"
     "}\n"},
    {"mul_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return x[0] * x[1];\n"
     "}\n"},
    {"mul_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    @half_vector halves[2];\n"
     "    memcpy(halves, &x, sizeof x);\n"
     "    return @half_mul_across(halves[0] * halves[1]);\n"
     "}\n"},
    {"min_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_min(x[0], x[1]);\n"
     "}\n"},
    {"min_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    @half_vector halves[2];\n"
     "    memcpy(halves, &x, sizeof x);\n"
     "    return @half_min_across(@half_min(halves[0], halves[1]));\n"
     "}\n"},
    {"max_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_max(x[0], x[1]);\n"
     "}\n"},
    {"max_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    @half_vector halves[2];\n"
     "    memcpy(halves, &x, sizeof x);\n"
     "    return @half_max_across(@half_max(halves[0], halves[1]));\n"
     "}\n"},
    {"and_across", FOR_VECTORS,
     "static inline int $F(@mask mask)\n"
     "{\n"
     "    for (int lane = 1; lane < $N; lane++) {\n"
     "        mask[0] &= mask[lane];\n"
     "    }\n"
     "    return mask[0] != 0;\n"
     "}\n"},
    {"or_across", FOR_VECTORS,
     "static inline int $F(@mask mask)\n"
     "{\n"
     "    for (int lane = 1; lane < $N; lane++) {\n"
     "        mask[0] |= mask[lane];\n"
     "    }\n"
     "    return mask[0] != 0;\n"
     "}\n"},
    {"lanewise", FOR_VECTORS,
     "static inline $T $F($T x)\n"
     "{\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        x[lane] = $P$f(x[lane]);\n"
     "    }\n"
     "    return x;\n"
     "}\n"},
    {"lanewise_pairs", FOR_VECTORS,
     "static inline $T $F($T a, $T b)\n"
     "{\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        a[lane] = $P$f(a[lane], b[lane]);\n"
     "    }\n"
     "    return a;\n"
     "}\n"},
    {NULL},
};
