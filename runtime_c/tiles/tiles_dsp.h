/*
 * Tiles for Arm cores with the DSP extension, whose SMLAD multiplies two pairs of 16 bits and adds both products.
 * Each has a twin in plain C that says what it computes. The twins are used on other cores, and if TENON_PLAIN_TILES is
 * defined. Sums wrap around. Weights and 16-bit inputs are aligned to 4 bytes, and no size is 0.
 */
#ifndef TENON_TILES_DSP_H
#define TENON_TILES_DSP_H

#include <stdint.h>
#include <string.h>

/* patches[depth / 2][4][2] by weights[blocks][depth][2] gives sums[blocks * 2][4]. */
static inline void tenon_products_4x2_plain(const int16_t *patches, const int8_t *weights, int32_t *sums, int depth,
                                            int blocks)
{
    for (int column = 0; column < blocks * 2; column++) {
        const int8_t *own = &weights[column / 2 * depth * 2 + column % 2];
        for (int row = 0; row < 4; row++) {
            uint32_t sum = 0;
            for (int k = 0; k < depth; k++)
                sum += (uint32_t)(patches[k / 2 * 8 + row * 2 + k % 2] * own[k * 2]);
            sums[column * 4 + row] = (int32_t)sum;
        }
    }
}

/* patch[depth] by weights[blocks][depth / 4][4][4], with the term last, gives sums[blocks * 4]. */
static inline void tenon_products_1x4_plain(const int8_t *patch, const int8_t *weights, int32_t *sums, int depth,
                                            int blocks)
{
    for (int column = 0; column < blocks * 4; column++) {
        const int8_t *own = &weights[column / 4 * depth * 4 + column % 4 * 4];
        uint32_t sum = 0;
        for (int k = 0; k < depth; k++)
            sum += (uint32_t)(patch[k] * own[k / 4 * 16 + k % 4]);
        sums[column] = (int32_t)sum;
    }
}

/* Slides weights[taps_y][taps_x] over plane[][pitch], and gives sums[rows][width]. The width and the pitch are even. */
static inline void tenon_filter_plane_plain(const int16_t *plane, const int8_t *weights, int32_t *sums, int rows,
                                            int width, int pitch, int taps_y, int taps_x, int stride_y, int stride_x,
                                            int dilation_y, int dilation_x)
{
    for (int y = 0; y < rows; y++) {
        for (int x = 0; x < width; x++) {
            const int16_t *window = &plane[y * stride_y * pitch + x * stride_x];
            uint32_t sum = 0;
            for (int ky = 0; ky < taps_y; ky++)
                for (int kx = 0; kx < taps_x; kx++)
                    sum += (uint32_t)(window[ky * dilation_y * pitch + kx * dilation_x] * weights[ky * taps_x + kx]);
            sums[y * width + x] = (int32_t)sum;
        }
    }
}

/* x * multiplier / 2^31, with ties upwards; and then / 2^shift, with ties away from zero. */
static inline int32_t tenon_requantize_plain(int32_t x, int32_t multiplier, int32_t shift)
{
    const int32_t scaled = (int32_t)(((int64_t)x * multiplier + 0x40000000) >> 31);
    const int32_t mask = (int32_t)(((uint32_t)1 << (shift & 31)) - 1);
    return (scaled >> (shift & 31)) + ((scaled & mask) > (mask >> 1) + (scaled < 0));
}

#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__GNUC__) && defined(__ARMEL__) && \
    !defined(TENON_PLAIN_TILES)

/* These take all 14 registers, so they are whole functions. Only their assembly uses the parameters. */
#ifdef __clang__
#define TENON_ASSEMBLY __attribute__((naked, noinline, unused)) static
#else
#define TENON_ASSEMBLY __attribute__((naked, noipa, unused)) static
#endif
#define TENON_UNUSED __attribute__((unused))
#define TENON_INLINE __attribute__((always_inline)) static inline
#define TENON_UNROLL _Pragma("GCC unroll 64")

/* clang-format off */

/*
 * r0 patches, r1 weights, r2 and r3 two rows' pairs, r4 to r11 the sums, r12 and lr the two columns' pairs. The stack
 * has the patches' start and end, the sums' place and end, and the step at which to enter the loop of eight.
 */
TENON_ASSEMBLY void tenon_products_4x2(TENON_UNUSED const int16_t *patches, TENON_UNUSED const int8_t *weights,
                                       TENON_UNUSED int32_t *sums, TENON_UNUSED int depth, TENON_UNUSED int blocks)
{
    __asm__("push   {r4-r11, lr}            \n"
            "ldr    r7, [sp, #36]           \n"
            "add    r5, r0, r3, lsl #3      \n"
            "mov    r6, r2                  \n"
            "add    r7, r2, r7, lsl #5      \n"
            "negs   r3, r3                  \n"
            "and    r3, r3, #14             \n"
            "movs   r4, #26                 \n" /* a step takes two terms and 52 bytes of code */
            "adr    r8, 2f                  \n"
            "mla    r8, r3, r4, r8          \n"
            "orr    r8, r8, #1              \n"
            "push   {r0, r5-r8}             \n"
            "1:                             \n"
            ".irp sum, r4, r5, r6, r7, r8, r9, r10, r11\n"
            "mov    \\sum, #0               \n"
            ".endr                          \n"
            "ldr    r0, [sp]                \n"
            "ldr    pc, [sp, #16]           \n"
            ".p2align 2                     \n"
            "2:                             \n"
            ".rept 8                        \n"
            "ldr    r12, [r1], #4           \n"
            "ldrd   r2, r3, [r0], #8        \n"
            "sxtb16 lr, r12, ror #8         \n"
            "sxtb16 r12, r12                \n"
            "smlad  r4, r2, r12, r4         \n"
            "smlad  r5, r3, r12, r5         \n"
            "smlad  r8, r2, lr, r8          \n"
            "smlad  r9, r3, lr, r9          \n"
            "ldrd   r2, r3, [r0], #8        \n"
            "smlad  r6, r2, r12, r6         \n"
            "smlad  r7, r3, r12, r7         \n"
            "smlad  r10, r2, lr, r10        \n"
            "smlad  r11, r3, lr, r11        \n"
            ".endr                          \n"
            "ldr    r2, [sp, #4]            \n"
            "cmp    r0, r2                  \n"
            "bne    2b                      \n"
            "ldrd   r2, r3, [sp, #8]        \n"
            "stm    r2!, {r4-r11}           \n"
            "str    r2, [sp, #8]            \n"
            "cmp    r2, r3                  \n"
            "bne    1b                      \n"
            "add    sp, #20                 \n"
            "pop    {r4-r11, pc}            \n");
}

/*
 * r0 patch, r1 weights, r2 and r3 its even and odd terms, r4 to r7 the sums, r8 to r11 the columns' weights, lr the
 * patch's end. The stack has the patch's start, the sums' place and end, and where to enter the loop of four.
 */
TENON_ASSEMBLY void tenon_products_1x4(TENON_UNUSED const int8_t *patch, TENON_UNUSED const int8_t *weights,
                                       TENON_UNUSED int32_t *sums, TENON_UNUSED int depth, TENON_UNUSED int blocks)
{
    __asm__("push   {r4-r11, lr}            \n"
            "ldr    r5, [sp, #36]           \n"
            "add    lr, r0, r3              \n"
            "add    r5, r2, r5, lsl #4      \n"
            "negs   r3, r3                  \n"
            "and    r3, r3, #12             \n"
            "movs   r4, #20                 \n" /* a step takes four terms and 80 bytes of code */
            "adr    r6, 2f                  \n"
            "mla    r6, r3, r4, r6          \n"
            "orr    r6, r6, #1              \n"
            "push   {r0, r2, r5, r6}        \n"
            "1:                             \n"
            ".irp sum, r4, r5, r6, r7       \n"
            "movs   \\sum, #0               \n"
            ".endr                          \n"
            "ldr    r0, [sp]                \n"
            "ldr    pc, [sp, #12]           \n"
            ".p2align 2                     \n"
            "2:                             \n"
            ".rept 4                        \n"
            "ldr    r2, [r0], #4            \n"
            "ldm    r1!, {r8-r11}           \n"
            "sxtb16 r3, r2, ror #8          \n"
            "sxtb16 r2, r2                  \n"
#define TENON_COLUMN(sum, word)                      \
            "sxtb16 r12, " word "           \n"      \
            "sxtb16 " word ", " word ", ror #8\n"    \
            "smlad  " sum ", r2, r12, " sum "\n"     \
            "smlad  " sum ", r3, " word ", " sum "\n"
            TENON_COLUMN("r4", "r8")
            TENON_COLUMN("r5", "r9")
            TENON_COLUMN("r6", "r10")
            TENON_COLUMN("r7", "r11")
            ".endr                          \n"
            "cmp    r0, lr                  \n"
            "bne    2b                      \n"
            "ldrd   r2, r3, [sp, #4]        \n"
            "stm    r2!, {r4-r7}            \n"
            "str    r2, [sp, #4]            \n"
            "cmp    r2, r3                  \n"
            "bne    1b                      \n"
            "add    sp, #16                 \n"
            "pop    {r4-r11, pc}            \n");
}

/* clang-format on */

/* Whether the input that is `offset` along a line of the window has a weight. */
TENON_INLINE int tenon_has_tap(int offset, int taps, int dilation)
{
    return offset >= 0 && offset % dilation == 0 && offset / dilation < taps;
}

/* Adds what the two inputs in `pair`, of which the first is `offset` along a line of the window, give to a sum. */
TENON_INLINE int32_t tenon_add_taps(int32_t sum, int32_t pair, const int32_t *tap_pairs, int offset, int taps,
                                    int dilation)
{
    const int has_low = tenon_has_tap(offset, taps, dilation), has_high = tenon_has_tap(offset + 1, taps, dilation);
    const int tap = (has_low ? offset : offset + 1) / dilation;
    const int is_last = tap > 0 && tap == taps - 1; /* then it is the top half of the pair before */
    if (has_low && has_high)
        __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(tap_pairs[tap]));
    else if (has_low && is_last)
        __asm__("smlabt %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(tap_pairs[tap - 1]));
    else if (has_low)
        __asm__("smlabb %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(tap_pairs[tap]));
    else if (has_high && is_last)
        __asm__("smlatt %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(tap_pairs[tap - 1]));
    else if (has_high)
        __asm__("smlatb %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(tap_pairs[tap]));
    return sum;
}

/* Two neighbouring sums at a time, which share their loads. It relies on the sizes being constants. */
TENON_INLINE void tenon_filter_plane(const int16_t *plane, const int8_t *weights, int32_t *sums, int rows, int width,
                                     int pitch, int taps_y, int taps_x, int stride_y, int stride_x, int dilation_y,
                                     int dilation_x)
{
    int32_t tap_pairs[64]; /* each weight, with the next one on its line in the top half */
    TENON_UNROLL
    for (int tap = 0; tap < taps_y * taps_x; tap++) {
        tap_pairs[tap] = weights[tap];
        if ((tap + 1) % taps_x != 0)
            __asm__("pkhbt %0, %1, %2, lsl #16"
                    : "=r"(tap_pairs[tap])
                    : "r"(weights[tap] + 0), "r"(weights[tap + 1] + 0));
    }
    const int32_t *const end = sums + rows * width;
    for (int y = 0; sums < end; y++) {
        const int16_t *window = &plane[y * stride_y * pitch];
        for (const int32_t *const row_end = sums + width; sums < row_end; sums += 2, window += 2 * stride_x) {
            int32_t left = 0, right = 0;
            TENON_UNROLL
            for (int ky = 0; ky < taps_y; ky++) {
                TENON_UNROLL
                for (int offset = 0; offset <= stride_x + (taps_x - 1) * dilation_x; offset += 2) {
                    int32_t pair;
                    memcpy(&pair, __builtin_assume_aligned(&window[ky * dilation_y * pitch + offset], 4), sizeof pair);
                    left = tenon_add_taps(left, pair, &tap_pairs[ky * taps_x], offset, taps_x, dilation_x);
                    right = tenon_add_taps(right, pair, &tap_pairs[ky * taps_x], offset - stride_x, taps_x, dilation_x);
                }
            }
            sums[0] = left;
            sums[1] = right;
        }
    }
}

/* x * multiplier / 2^31. SMMLAR divides by 2^32; if doubling the multiplier overflows, adding x makes up for it. */
TENON_INLINE int32_t tenon_scale(int32_t x, int32_t multiplier)
{
    int32_t scaled;
    __asm__("and    %0, %1, %2, asr #31\n"
            "smmlar %0, %1, %2, %0"
            : "=&r"(scaled)
            : "r"(x), "r"((uint32_t)multiplier << 1));
    return scaled;
}

/* The last bit that is shifted out rounds. A negative value first loses 1, so that its ties go away from zero. */
TENON_INLINE int32_t tenon_requantize(int32_t x, int32_t multiplier, int32_t shift)
{
    int32_t scaled = tenon_scale(x, multiplier), nudge;
    __asm__("and  %1, %3, %0, asr #31\n"
            "adds %0, %0, %1\n"
            "asrs %0, %0, %2\n"
            "adc  %0, %0, #0"
            : "+&r"(scaled), "=&r"(nudge)
            : "r"(shift), "r"(-(shift != 0))
            : "cc");
    return scaled;
}

/* For an x that is not negative. */
TENON_INLINE int32_t tenon_requantize_rectified(int32_t x, int32_t multiplier, int32_t shift)
{
    const uint32_t half = (uint32_t)1 << (shift & 31) >> 1;
    return (int32_t)(((uint32_t)tenon_scale(x, multiplier) + half) >> (shift & 31));
}

/* Compilers seldom find these instructions for themselves. */
#define TENON_SATURATE(name, type, instruction, low, high)           \
    TENON_INLINE type name(int32_t x)                                \
    {                                                                \
        int32_t nearest;                                             \
        __asm__(instruction ", %1" : "=r"(nearest) : "r"(x) : "cc"); \
        return (type)nearest;                                        \
    }

#else

#define TENON_SATURATE(name, type, instruction, low, high)          \
    static inline type name(int32_t x)                              \
    {                                                               \
        return (type)(x < (low) ? (low) : x > (high) ? (high) : x); \
    }

#define tenon_products_4x2 tenon_products_4x2_plain
#define tenon_products_1x4 tenon_products_1x4_plain
#define tenon_filter_plane tenon_filter_plane_plain
#define tenon_requantize tenon_requantize_plain
#define tenon_requantize_rectified tenon_requantize_plain

#endif

TENON_SATURATE(tenon_saturate_i8, int8_t, "ssat %0, #8", INT8_MIN, INT8_MAX)
TENON_SATURATE(tenon_saturate_u8, uint8_t, "usat %0, #8", 0, UINT8_MAX)
TENON_SATURATE(tenon_saturate_i16, int16_t, "ssat %0, #16", INT16_MIN, INT16_MAX)
TENON_SATURATE(tenon_saturate_u16, uint16_t, "usat %0, #16", 0, UINT16_MAX)

#endif
