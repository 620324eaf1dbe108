/* Helpers on vectors of integers, in GNU C. integer_vectors.c says how they are held. */
#include "codegen_c/emit/helpers.h"

#include <stddef.h>

#include "ir/dtype.h"

enum {
    SIGNED_NARROW = 1 << DTYPE_I8 | 1 << DTYPE_I16,
    BYTES = 1 << DTYPE_I8 | 1 << DTYPE_U8,
    WORDS = 1 << DTYPE_I32,
};

#define SIGNATURE(result, parameters) "static inline " result " $F(" parameters ")\n"
#define RETURNS(result, parameters, value) SIGNATURE(result, parameters) "{\n    return " value ";\n}\n"
#define UNARY(value) RETURNS("$T", "$T x", value)
#define BINARY(value) RETURNS("$T", "$T a, $T b", value)
#define COMPARISON(symbol) RETURNS("@mask", "$T a, $T b", "(@mask)a " symbol " (@mask)b")
#define SHIFT(count, value) "/* A count out of range moves every bit out. */\n" RETURNS("$T", "$T x, " count, value)

#define LOAD SIGNATURE("$T", "const $E *source")
#define STORE SIGNATURE("void", "$E *destination, $T x")
#define LOAD_FIRST \
    "/* Reads only the first lanes; the others are zero. */\n" SIGNATURE("$T", "const $E *source, int count")
#define STORE_FIRST "/* Writes only the first lanes. */\n" SIGNATURE("void", "$E *destination, $T x, int count")
#define WIDENS "/* Widens each element to a lane of 32 bits. */\n"
#define NARROWS "/* Writes the low bits of each lane. */\n"
#define TRUNCATES "/* Truncates and saturates. NaN gives 0. */\n"
#define REQUANTIZES "/* x * multiplier / 2^31, with ties upwards; and then / 2^shift, with ties away from zero. */\n"
#define REQUANTIZES_UPWARDS "/* x * multiplier / 2^31, and then / 2^shift, with ties upwards each time. */\n"

#define SATURATES_LOW "/* The low bits of each lane become the nearest $E. */\n"
#define IN_PLACE(instructions) "{\n    __asm__(\"" instructions "\" : \"+w\"(x));\n    return x;\n}\n"
#define SATURATE_LOW(instructions) SATURATES_LOW SIGNATURE("$T", "$T x") IN_PLACE(instructions)

#define EACH_LANE(name)                                                        \
    SIGNATURE("$T", "$T a, $T b")                                              \
    "{\n"                                                                      \
    "    $T result = {0};\n"                                                   \
    "    UNROLL for (int lane = 0; lane < $N; lane++) {\n"                     \
    "        result[lane] = ($U)@scalar_" name "(($E)a[lane], ($E)b[lane]);\n" \
    "    }\n"                                                                  \
    "    return result;\n"                                                     \
    "}\n"

#define ACROSS(name)                                          \
    SIGNATURE("$E", "$T x")                                   \
    "{\n"                                                     \
    "    $E total = ($E)x[0];\n"                              \
    "    UNROLL for (int lane = 1; lane < $N; lane++) {\n"    \
    "        total = @scalar_" name "(total, ($E)x[lane]);\n" \
    "    }\n"                                                 \
    "    return total;\n"                                     \
    "}\n"

/* clang-format off */

const Helper widened_vector_helpers[] = {
    {"fenced_load", FOR_HELIUM, FENCED_LOAD("const $E *source", "@load(source)")},
    {"fenced_store", FOR_HELIUM, FENCED_STORE("$E *destination, $T x", "@store(destination, x)")},
    {"load", FOR_HELIUM, WIDENS LOAD "{\n    return ($T)vldr$Cq_$K(source);\n}\n"},
    {"load", FOR_NEON,
     WIDENS LOAD
     "{\n"
     "    uint32_t word;\n"
     "    memcpy(&word, source, sizeof word);\n"
     "    return ($T)vmovl_$s16(vget_low_$s16(vmovl_$s8(vreinterpret_$s8_u32(vdup_n_u32(word)))));\n"
     "}\n", .dtypes = BYTES},
    {"load", FOR_NEON, WIDENS LOAD "{\n    return ($T)vmovl_$s16(vld1_$s16(source));\n}\n"},
    {"load", FOR_AVX2 | FOR_AVX512,
     WIDENS LOAD
     "{\n"
     "    int word;\n"
     "    memcpy(&word, source, sizeof word);\n"
     "    return ($T)$I_cvtep$e_epi32(_mm_cvtsi32_si128(word));\n"
     "}\n", .memory_bytes = 4},
    {"load", FOR_AVX2 | FOR_AVX512,
     WIDENS LOAD "{\n    return ($T)$I_cvtep$e_epi32(_mm_loadl_epi64((const void *)source));\n}\n", .memory_bytes = 8},
    {"load", FOR_AVX2 | FOR_AVX512,
     WIDENS LOAD "{\n    return ($T)$I_cvtep$e_epi32(_mm_loadu_si128((const void *)source));\n}\n", .memory_bytes = 16},
    {"load", FOR_AVX512,
     WIDENS LOAD "{\n    return ($T)$I_cvtep$e_epi32(_mm256_loadu_si256((const void *)source));\n}\n"},
    {"load", FOR_VECTORS, WIDENS LOAD "{\n    return @gather(source, 1, $N);\n}\n"},

    {"store", FOR_HELIUM, NARROWS STORE "{\n    vstr$Cq_$K(destination, ($A)x);\n}\n"},
    {"store", FOR_NEON,
     NARROWS STORE
     "{\n"
     "    const uint16x4_t halves = vmovn_u32((uint32x4_t)x);\n"
     "    const uint32_t word = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0);\n"
     "    memcpy(destination, &word, sizeof word);\n"
     "}\n", .dtypes = BYTES},
    {"store", FOR_NEON, NARROWS STORE "{\n    vst1_$s16(destination, vmovn_$K(($A)x));\n}\n"},
    {"store", FOR_AVX512, NARROWS STORE "{\n    @store_first(destination, x, $N);\n}\n"},
    {"store", FOR_AVX2,
     NARROWS STORE
     "{\n"
     "    const __m128i halves = @low_halves(x & 0xff);\n"
     "    const __m128i bytes = _mm_packus_epi16(halves, halves);\n"
     "    memcpy(destination, &bytes, $N);\n"
     "}\n", .dtypes = BYTES},
    {"store", FOR_AVX2,
     NARROWS STORE
     "{\n"
     "    const __m128i halves = @low_halves(x & 0xffff);\n"
     "    memcpy(destination, &halves, $N * sizeof *destination);\n"
     "}\n"},
    {"store", FOR_VECTORS, NARROWS STORE "{\n    @scatter(destination, 1, x, $N);\n}\n"},
    {"low_halves", FOR_AVX2, RETURNS("__m128i", "$T x", "_mm_packus_epi32((__m128i)x, (__m128i)x)"), .lanes = 4},
    {"low_halves", FOR_AVX2,
     RETURNS("__m128i", "$T x",
             "_mm_packus_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1))")},
    {"store_first", FOR_AVX512,
     STORE_FIRST "{\n    $I_mask_cvtepi32_storeu_epi$w(destination, (__mmask$M)((1U << count) - 1U), (__m$Wi)x);\n}\n"},

    {"wrap", FOR_VECTORS,
     "/* Each lane becomes the $E that its low bits stand for. */\n"
     UNARY("($T)((@mask)(x << (32 - $w)) >> (32 - $w))"), .dtypes = SIGNED_NARROW},
    {"wrap", FOR_VECTORS, "/* Each lane becomes the $E that its low bits stand for. */\n" UNARY("x & $H")},
    {"saturate", FOR_VECTORS,
     "/* Each lane becomes the nearest $E. */\n" UNARY("@word_min(@word_max(x, @word_splat($L)), @word_splat($H))")},
    /* These need no registers for the limits. With intrinsics, gcc would copy the vector before each instruction. */
    {"saturate_low", FOR_HELIUM, SATURATE_LOW("vqmovnb.s32 %q0, %q0\\n vqmovnb.s16 %q0, %q0"), .dtypes = 1 << DTYPE_I8},
    {"saturate_low", FOR_HELIUM, SATURATE_LOW("vqmovunb.s32 %q0, %q0\\n vqmovnb.u16 %q0, %q0"),
     .dtypes = 1 << DTYPE_U8},
    {"saturate_low", FOR_HELIUM, SATURATE_LOW("vqmovnb.s32 %q0, %q0"), .dtypes = 1 << DTYPE_I16},
    {NULL},
};

const Helper integer_vector_helpers[] = {
    {"lanes", FOR_VECTORS,
     "/* Integers are held in unsigned lanes, where arithmetic wraps around. Helpers supply the sign. */\n"
     "typedef $E $F __attribute__((vector_size($N * sizeof($E))));\n", .dtypes = 1 << DTYPE_U32},
    {"lanes", FOR_VECTORS, "typedef $E $F __attribute__((vector_size($N * sizeof($E))));\n"},
    {"splat", FOR_VECTORS, "/* The same value in every lane. */\n" RETURNS("$T", "$E x", "($T){0} + ($U)x")},

    {"load", FOR_VECTORS,
     LOAD
     "{\n"
     "    $T x;\n"
     "    memcpy(&x, source, sizeof x);\n"
     "    return x;\n"
     "}\n"},
    {"store", FOR_VECTORS, STORE "{\n    memcpy(destination, &x, sizeof x);\n}\n"},
    {"fenced_load_first", FOR_HELIUM, FENCED_LOAD_FIRST},
    {"fenced_store_first", FOR_HELIUM, FENCED_STORE_FIRST},
    {"load_first", FOR_HELIUM, LOAD_FIRST "{\n    return ($T)vldr$Cq_z_$K(source, vctp$Dq((uint32_t)count));\n}\n"},
    {"store_first", FOR_HELIUM, STORE_FIRST "{\n    vstr$Cq_p_$K(destination, ($A)x, vctp$Dq((uint32_t)count));\n}\n"},
    {"load_first", FOR_VECTORS,
     LOAD_FIRST
     "{\n"
     "    $E part[$N] = {0};\n"
     "    memcpy(part, source, (size_t)count * sizeof *source);\n"
     "    return @load(part);\n"
     "}\n"},
    {"store_first", FOR_VECTORS,
     STORE_FIRST
     "{\n"
     "    $E whole[$N];\n"
     "    @store(whole, x);\n"
     "    memcpy(destination, whole, (size_t)count * sizeof *destination);\n"
     "}\n"},
    {"gather", FOR_VECTORS,
     "/* Fills the first lanes from evenly spaced elements; the others are zero. */\n"
     SIGNATURE("$T", "const $E *source, ptrdiff_t stride, int count")
     "{\n"
     "    $T x = {0};\n"
     "    UNROLL for (int lane = 0; lane < count; lane++) {\n"
     "        x[lane] = ($U)source[lane * stride];\n"
     "    }\n"
     "    return x;\n"
     "}\n"},
    {"scatter", FOR_VECTORS,
     "/* Writes the first lanes to evenly spaced elements. */\n"
     SIGNATURE("void", "$E *destination, ptrdiff_t stride, $T x, int count")
     "{\n"
     "    UNROLL for (int lane = 0; lane < count; lane++) {\n"
     "        destination[lane * stride] = ($E)x[lane];\n"
     "    }\n"
     "}\n"},

    /* With C's operators, gcc would give each scalar one of Helium's eight vector registers. */
    {"add_n", FOR_HELIUM, RETURNS("$T", "$T x, $E n", "($T)vaddq_n_$K(($A)x, n)")},
    {"sub_n", FOR_HELIUM, RETURNS("$T", "$T x, $E n", "($T)vsubq_n_$K(($A)x, n)")},
    {"mul_n", FOR_HELIUM, RETURNS("$T", "$T x, $E n", "($T)vmulq_n_$K(($A)x, n)")},

    {"min", FOR_HELIUM | FOR_NEON, BINARY("($T)vminq_$K(($A)a, ($A)b)")},
    {"max", FOR_HELIUM | FOR_NEON, BINARY("($T)vmaxq_$K(($A)a, ($A)b)")},
    {"min", FOR_AVX2 | FOR_AVX512, BINARY("($T)$I_min_ep$e((__m$Wi)a, (__m$Wi)b)")},
    {"max", FOR_AVX2 | FOR_AVX512, BINARY("($T)$I_max_ep$e((__m$Wi)a, (__m$Wi)b)")},
    {"min", FOR_VECTORS, BINARY("b ^ ((a ^ b) & ($T)((@lanes)a < (@lanes)b))")},
    {"max", FOR_VECTORS, BINARY("b ^ ((a ^ b) & ($T)((@lanes)a > (@lanes)b))")},
    {"abs", FOR_VECTORS, UNARY("@max(x, -x)"), .dtypes = WORDS},
    {"div", FOR_VECTORS, EACH_LANE("div")},
    {"rem", FOR_VECTORS, EACH_LANE("rem")},

    {"eq", FOR_VECTORS, COMPARISON("==")},
    {"ne", FOR_VECTORS, COMPARISON("!=")},
    {"lt", FOR_VECTORS, COMPARISON("<")},
    {"le", FOR_VECTORS, COMPARISON("<=")},
    {"gt", FOR_VECTORS, COMPARISON(">")},
    {"ge", FOR_VECTORS, COMPARISON(">=")},
    {"select", FOR_VECTORS,
     RETURNS("$T", "@mask mask, $T if_true, $T if_false", "(($T)mask & if_true) | (~($T)mask & if_false)"),
     .dtypes = WORDS},

    {"shl_n", FOR_HELIUM,
     SHIFT("$E count", "($T)vshlq_r_s32(($A)x, (uint32_t)count < 32 ? count : 32)"), .dtypes = WORDS},
    {"shl", FOR_HELIUM | FOR_NEON,
     SHIFT("$T count", "($T)vshlq_s32(($A)x, ($A)vminq_u32((uint32x4_t)count, vdupq_n_u32(32)))"), .dtypes = WORDS},
    {"shl", FOR_AVX2 | FOR_AVX512, SHIFT("$T count", "($T)$I_sllv_epi32((__m$Wi)x, (__m$Wi)count)"), .dtypes = WORDS},
    {"shl", FOR_VECTORS, SHIFT("$T count", "(x << (count & 31)) & ($T)(count < 32)"), .dtypes = WORDS},
    {"shr_n", FOR_HELIUM,
     SHIFT("$E count", "($T)vshlq_r_s32(($A)x, (uint32_t)count < 32 ? -count : -31)"), .dtypes = WORDS},
    {"shr", FOR_HELIUM | FOR_NEON,
     SHIFT("$T count", "($T)vshlq_s32(($A)x, -($A)vminq_u32((uint32x4_t)count, vdupq_n_u32(31)))"), .dtypes = WORDS},
    {"shr", FOR_AVX2 | FOR_AVX512, SHIFT("$T count", "($T)$I_srav_epi32((__m$Wi)x, (__m$Wi)count)"), .dtypes = WORDS},
    {"shr", FOR_VECTORS,
     SHIFT("$T count", "($T)((@mask)x >> (@mask)((count | ($T)(count > 31)) & 31))"), .dtypes = WORDS},

    {"requantize_nonnegative_n", FOR_HELIUM,
     REQUANTIZES_UPWARDS
     RETURNS("$T", "$T x, $E multiplier, $E shift",
             "($T)vrshlq_n_s32(vqrdmulhq_n_s32(($A)x, multiplier), -(shift & 31))")},
    {"requantize_nonnegative", FOR_HELIUM | FOR_NEON,
     REQUANTIZES_UPWARDS
     RETURNS("$T", "$T x, $T multiplier, $T shift",
             "($T)vrshlq_s32(vqrdmulhq_s32(($A)x, ($A)multiplier), ($A)-shift)")},
    {"requantize_n", FOR_HELIUM,
     REQUANTIZES SIGNATURE("$T", "$T x, $E multiplier, $E shift")
     "{\n"
     "    const $A scaled = vqrdmulhq_n_s32(($A)x, multiplier);\n"
     "    const $E moves = ((shift & 31) + 31) / 32;\n"
     "    /* The shift rounds ties upwards, so a negative number that it moves is lowered by one first. */\n"
     "    return ($T)vrshlq_n_s32(vmlaq_n_s32(scaled, vshrq_n_s32(scaled, 31), moves), -(shift & 31));\n"
     "}\n"},
    {"requantize", FOR_HELIUM | FOR_NEON,
     REQUANTIZES SIGNATURE("$T", "$T x, $T multiplier, $T shift")
     "{\n"
     "    const $T scaled = ($T)vqrdmulhq_s32(($A)x, ($A)multiplier);\n"
     "    /* The shift rounds ties upwards, so a negative number that it moves is lowered by one first. */\n"
     "    return ($T)vrshlq_s32(($A)(scaled - ((scaled & -shift) >> 31)), ($A)-shift);\n"
     "}\n"},
    {"requantize", FOR_VECTORS,
     REQUANTIZES SIGNATURE("$T", "$T x, $T multiplier, $T shift")
     "{\n"
     "    const $T scaled = @fixed_mul(x, multiplier);\n"
     "    const $T mask = (@splat(1) << (shift & 31)) - 1;\n"
     "    const @mask rounds_up = (@mask)(scaled & mask) > (@mask)((mask >> 1) + (scaled >> 31));\n"
     "    return ($T)((@mask)scaled >> (@mask)(shift & 31)) - ($T)rounds_up;\n"
     "}\n"},
    {"fixed_mul", FOR_AVX2 | FOR_AVX512,
     "/* a * b / 2^31, with ties upwards. The even lanes and the odd ones are multiplied apart, in 64 bits. */\n"
     SIGNATURE("$T", "$T a, $T b")
     "{\n"
     "    typedef uint64_t Pairs __attribute__((vector_size($B)));\n"
     "    const Pairs even = (Pairs)$I_mul_epi32((__m$Wi)a, (__m$Wi)b) + 0x40000000;\n"
     "    const Pairs odd = (Pairs)$I_mul_epi32((__m$Wi)((Pairs)a >> 32), (__m$Wi)((Pairs)b >> 32)) + 0x40000000;\n"
     "    return ($T)(((even << 1) >> 32) | ((odd >> 31) << 32));\n"
     "}\n"},
    {"fixed_mul", FOR_VECTORS,
     "/* a * b / 2^31, with ties upwards. */\n"
     SIGNATURE("$T", "$T a, $T b")
     "{\n"
     "    $T result = {0};\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        result[lane] = ($U)((uint64_t)((int64_t)($E)a[lane] * ($E)b[lane] + 0x40000000) >> 31);\n"
     "    }\n"
     "    return result;\n"
     "}\n"},

    {"to_float", FOR_HELIUM, RETURNS("@vector", "$T x", "(@vector)vcvtq_f32_s32(($A)x)")},
    {"to_float", FOR_VECTORS, RETURNS("@vector", "$T x", "__builtin_convertvector((@mask)x, @vector)")},
    {"round_to", FOR_HELIUM | FOR_NEON,
     "/* The nearest, with ties to even. NaN gives 0. */\n"
     RETURNS("$T", "@vector x", "($T)vcvtnq_s32_f32((float32x4_t)x)")},
    {"float_to", FOR_HELIUM | FOR_NEON, TRUNCATES RETURNS("$T", "@vector x", "($T)vcvtq_s32_f32((float32x4_t)x)")},
    {"float_to", FOR_AVX2 | FOR_AVX512,
     TRUNCATES SIGNATURE("$T", "@vector x")
     "{\n"
     "    /* The instruction gives the least integer for anything out of range. */\n"
     "    return (($T)$I_cvttps_epi32(x) ^ ($T)(x >= 0x1p31f)) & ($T)(x == x);\n"
     "}\n"},
    {"float_to", FOR_VECTORS,
     TRUNCATES SIGNATURE("$T", "@vector x")
     "{\n"
     "    $T result = {0};\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        result[lane] = ($U)@scalar_float_to(x[lane]);\n"
     "    }\n"
     "    return result;\n"
     "}\n"},

    {"add_across", FOR_HELIUM | FOR_NEON, RETURNS("$E", "$T x", "vaddvq_s32(($A)x)"), .dtypes = WORDS},
    {"add_across", FOR_VECTORS, ACROSS("add")},
    {"mul_across", FOR_VECTORS, ACROSS("mul")},
    {"min_across", FOR_VECTORS, ACROSS("min")},
    {"max_across", FOR_VECTORS, ACROSS("max")},
    {NULL},
};

/* clang-format on */
