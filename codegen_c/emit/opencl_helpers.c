/* Helpers in OpenCL C 1.2, where a vector cannot be subscripted and each pointer is to one address space. */
#include "codegen_c/emit/helpers.h"

#include <stddef.h>

const Helper opencl_helpers[] = {
    {"requantize", FOR_SIGNED,
     "/* x * multiplier / 2^31, with ties upwards; and then / 2^shift, with ties away from zero. */\n"
     "static inline int $F(int x, int multiplier, int shift)\n"
     "{\n"
     "    const int scaled = (int)(((long)x * multiplier + 0x40000000) >> 31);\n"
     "    const int mask = (int)((1U << shift) - 1);\n"
     "    return (scaled >> shift) + ((scaled & mask) > (mask >> 1) + (scaled < 0));\n"
     "}\n"},
    {"splat_mask", FOR_VECTORS,
     "/* Like the result of a comparison: each lane is all ones or all zeros. */\n"
     "static inline int$N $F(int condition)\n"
     "{\n"
     "    return (int$N)(condition ? -1 : 0);\n"
     "}\n"},
    {"load_first", FOR_VECTORS,
     "/* Reads only the first lanes; the others are zero. */\n"
     "static inline $T $F($S const $E *source, int count)\n"
     "{\n"
     "    $E lanes[$N];\n"
     "    #pragma unroll\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        lanes[lane] = lane < count ? source[lane] : 0.0f;\n"
     "    }\n"
     "    return vload$N(0, lanes);\n"
     "}\n"},
    {"store_first", FOR_VECTORS,
     "/* Writes only the first lanes. */\n"
     "static inline void $F($S $E *destination, $T x, int count)\n"
     "{\n"
     "    $E lanes[$N];\n"
     "    vstore$N(x, 0, lanes);\n"
     "    #pragma unroll\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        if (lane < count)\n"
     "            destination[lane] = lanes[lane];\n"
     "    }\n"
     "}\n"},
    {"gather", FOR_VECTORS,
     "/* Fills the first lanes from evenly spaced elements; the others are zero. */\n"
     "static inline $T $F($S const $E *source, long stride, int count)\n"
     "{\n"
     "    $E lanes[$N];\n"
     "    #pragma unroll\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        lanes[lane] = lane < count ? source[lane * stride] : 0.0f;\n"
     "    }\n"
     "    return vload$N(0, lanes);\n"
     "}\n"},
    {"scatter", FOR_VECTORS,
     "/* Writes the first lanes to evenly spaced elements. */\n"
     "static inline void $F($S $E *destination, long stride, $T x, int count)\n"
     "{\n"
     "    $E lanes[$N];\n"
     "    vstore$N(x, 0, lanes);\n"
     "    #pragma unroll\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        if (lane < count)\n"
     "            destination[lane * stride] = lanes[lane];\n"
     "    }\n"
     "}\n"},
    {"add_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return x.lo + x.hi;\n"
     "}\n"},
    {"add_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_add_across(x.lo + x.hi);\n"
     "}\n"},
    {"mul_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return x.lo * x.hi;\n"
     "}\n"},
    {"mul_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_mul_across(x.lo * x.hi);\n"
     "}\n"},
    {"min_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_min(x.lo, x.hi);\n"
     "}\n"},
    {"min_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_min_across(@half_min(x.lo, x.hi));\n"
     "}\n"},
    {"max_across", FOR_PAIRS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_max(x.lo, x.hi);\n"
     "}\n"},
    {"max_across", FOR_VECTORS,
     "static inline $E $F($T x)\n"
     "{\n"
     "    return @half_max_across(@half_max(x.lo, x.hi));\n"
     "}\n"},
    {"and_across", FOR_VECTORS,
     "static inline int $F(int$N mask)\n"
     "{\n"
     "    return all(mask);\n"
     "}\n"},
    {"or_across", FOR_VECTORS,
     "static inline int $F(int$N mask)\n"
     "{\n"
     "    return any(mask);\n"
     "}\n"},
    {"lanewise", FOR_VECTORS,
     "/* A lane at a time: PoCL 3.1 gets the small lanes of a vector wrong if another is huge. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    $E lanes[$N];\n"
     "    vstore$N(x, 0, lanes);\n"
     "    for (int lane = 0; lane < $N; lane++) {\n"
     "        lanes[lane] = $P(lanes[lane]);\n"
     "    }\n"
     "    return vload$N(0, lanes);\n"
     "}\n"},
    {"abs", FOR_SIGNED,
     "/* The built-in function's result is unsigned. */\n"
     "static inline $T $F($T x)\n"
     "{\n"
     "    return ($T)abs(x);\n"
     "}\n"},
    {"channel", FOR_FLOATS,
     "static inline $T $F($T4 texel, long channel)\n"
     "{\n"
     "    const $T2 pair = channel < 2 ? texel.lo : texel.hi;\n"
     "    return channel & 1 ? pair.hi : pair.lo;\n"
     "}\n"},
    {"decode", FOR_F16,
     "static inline float $F($T code)\n"
     "{\n"
     "    return vload_half(0, (const half *)&code);\n"
     "}\n"},
    {"encode", FOR_F16,
     "/* Rounds to the nearest, and ties to even. */\n"
     "static inline $T $F(float x)\n"
     "{\n"
     "    $T code;\n"
     "    vstore_half_rte(x, 0, (half *)&code);\n"
     "    return code;\n"
     "}\n"},
    {"fail_at", FOR_SIGNED,
     "/* The first work-item to fail tells the host which check it was, and the index at fault. */\n"
     "static inline void $F(__global int *failure, int check, $T index)\n"
     "{\n"
     "    if (atomic_cmpxchg(failure, 0, check) == 0) {\n"
     "        failure[1] = as_int((uint)index);\n"
     "        failure[2] = as_int((uint)(($U)index >> 32));\n"
     "    }\n"
     "}\n"},
    {NULL},
};
