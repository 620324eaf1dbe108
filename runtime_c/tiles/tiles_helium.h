/*
 * Tiles for Arm cores with Helium, whose VMLADAV adds the products of 16 pairs of bytes to a register.
 * Each has a twin in plain C that says what it computes. The twins are used on other cores, and if TENON_PLAIN_TILES is
 * defined. Sums wrap around, and no size is 0.
 */
#ifndef TENON_TILES_HELIUM_H
#define TENON_TILES_HELIUM_H

#include <stdint.h>

/* patches[rows][depth] by weights[blocks][depth / 16, rounded up][columns][16] gives sums[blocks][rows][columns]. */
static inline void tenon_products_plain(const int8_t *patches, const int8_t *weights, int32_t *sums, int depth,
                                        int blocks, int rows, int columns)
{
    for (int block = 0; block < blocks; block++, weights += (depth + 15) / 16 * columns * 16) {
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++) {
                uint32_t sum = 0;
                for (int k = 0; k < depth; k++)
                    sum += (uint32_t)(patches[row * depth + k] * weights[(k / 16 * columns + column) * 16 + k % 16]);
                *sums++ = (int32_t)sum;
            }
        }
    }
}

#define tenon_products_2x4_plain(...) tenon_products_plain(__VA_ARGS__, 2, 4)
#define tenon_products_1x8_plain(...) tenon_products_plain(__VA_ARGS__, 1, 8)

/*
 * Slides weights[taps_y][taps_x][4] over planes[][pitch][4], each of the four channels by itself, and gives
 * sums[rows][width][4]. The width is a multiple of `pixels`, which is from 1 to 6.
 */
static inline void tenon_filter_planes_x4_plain(const int8_t *planes, const int8_t *weights, int32_t *sums, int rows,
                                                int width, int pitch, int taps_y, int taps_x, int stride_y,
                                                int stride_x, int dilation_y, int dilation_x, int pixels)
{
    (void)pixels;
    for (int i = 0; i < rows * width * 4; i++) {
        const int y = i / 4 / width, x = i / 4 % width, channel = i % 4;
        const int8_t *window = &planes[(y * stride_y * pitch + x * stride_x) * 4 + channel];
        uint32_t sum = 0;
        for (int ky = 0; ky < taps_y; ky++)
            for (int kx = 0; kx < taps_x; kx++)
                sum += (uint32_t)(window[(ky * dilation_y * pitch + kx * dilation_x) * 4] *
                                  weights[(ky * taps_x + kx) * 4 + channel]);
        sums[i] = (int32_t)sum;
    }
}

#if defined(__ARM_FEATURE_MVE) && defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(TENON_PLAIN_TILES)

typedef int32_t TenonLanes __attribute__((vector_size(16)));

#define TENON_UNROLL _Pragma("GCC unroll 64")

/* Loads step their pointers, which compilers do not arrange by themselves. The steps must be constants. */
#define TENON_LOAD(lanes, pointer, step) \
    __asm__("vldrb.s32 %q0, [%1], %2" : "=w"(lanes), "+l"(pointer) : "i"(step) : "memory")

__attribute__((always_inline)) static inline void
tenon_filter_planes_x4(const int8_t *planes, const int8_t *weights, int32_t *sums, int rows, int width, int pitch,
                       int taps_y, int taps_x, int stride_y, int stride_x, int dilation_y, int dilation_x, int pixels)
{
    for (int y = 0; y < rows; y++) {
        for (int x = 0; x < width; x += pixels) {
            TenonLanes totals[6] = {{0}};
            const int8_t *next_weight = weights;
            TENON_UNROLL
            for (int ky = 0; ky < taps_y; ky++) {
                const int8_t *next = &planes[((y * stride_y + ky * dilation_y) * pitch + x * stride_x) * 4];
                TENON_UNROLL
                for (int kx = 0; kx < taps_x; kx++) {
                    TenonLanes weight, value;
                    TENON_LOAD(weight, next_weight, 4);
                    TENON_UNROLL
                    for (int pixel = 0; pixel < pixels; pixel++) {
                        if (pixel < pixels - 1)
                            TENON_LOAD(value, next, stride_x * 4);
                        else
                            TENON_LOAD(value, next, (dilation_x - (pixels - 1) * stride_x) * 4);
                        if (ky + kx == 0)
                            __asm__("vmul.i32 %q0, %q1, %q2"
                                    : "=w"(totals[pixel])
                                    : "w"(value), "w"(weight)
                                    : "memory");
                        else
                            __asm__("vmul.i32 %q1, %q1, %q2\n"
                                    "vadd.i32 %q0, %q0, %q1"
                                    : "+w"(totals[pixel]), "+&w"(value)
                                    : "w"(weight)
                                    : "memory");
                    }
                }
            }
            TENON_UNROLL
            for (int pixel = 0; pixel < pixels; pixel++)
                __asm__ volatile("vstrw.32 %q1, [%0], #16" : "+r"(sums) : "w"(totals[pixel]) : "memory");
        }
    }
}

#else
#define tenon_filter_planes_x4 tenon_filter_planes_x4_plain
#endif

#if defined(__ARM_FEATURE_MVE) && defined(__GNUC__) && !defined(TENON_PLAIN_TILES)

/* These take all 14 registers, so they are whole functions. Only their assembly uses the parameters. */
#ifdef __clang__
#define TENON_ASSEMBLY __attribute__((naked, noinline, unused)) static
#else
#define TENON_ASSEMBLY __attribute__((naked, noipa, unused)) static
#endif
#define TENON_UNUSED __attribute__((unused))

/* clang-format off */

/*
 * Sums must be in the even registers. r1 weights, r3 and r5 the two patches, whose starts are on the stack, r7 the sums'
 * place, r9 where the first patch's last step starts, r11 the sums' end. The predicate covers that last step.
 * The first step sets the sums, and the others add to them.
 */
#define TENON_PRODUCTS(load, load_last, multiply)               \
    "push   {r4-r11, lr}                        \n"             \
    "ldr    r11, [sp, #36]                      \n"             \
    "mov    r7, r2                              \n"             \
    "add    r11, r2, r11, lsl #5                \n"             \
    "adds   r5, r0, r3                          \n"             \
    "subs   r4, r3, #1                          \n"             \
    "bics   r4, r4, #15                         \n"             \
    "add    r9, r0, r4                          \n"             \
    "sub    r3, r3, r4                          \n"             \
    "vctp.8 r3                                  \n"             \
    "mov    r3, r0                              \n"             \
    "beq    4f                                  \n"             \
    "push   {r3, r5}                            \n"             \
    "1:                                         \n"             \
    "ldrd   r3, r5, [sp]                        \n"             \
    load multiply("vmladav")                                    \
    "cmp    r3, r9                              \n"             \
    "beq    3f                                  \n"             \
    "2:                                         \n"             \
    load multiply("vmladava")                                   \
    "cmp    r3, r9                              \n"             \
    "bne    2b                                  \n"             \
    "3:                                         \n"             \
    load_last multiply("vmladava")                              \
    "stm    r7!, {r0, r2, r4, r6, r8, r10, r12, lr}\n"          \
    "cmp    r7, r11                             \n"             \
    "bne    1b                                  \n"             \
    "add    sp, #8                              \n"             \
    "pop    {r4-r11, pc}                        \n"             \
    "4:                                         \n"             \
    load_last /* with only one step, the patches stay in registers */ \
    "5:                                         \n"             \
    multiply("vmladav")                                         \
    "stm    r7!, {r0, r2, r4, r6, r8, r10, r12, lr}\n"          \
    "cmp    r7, r11                             \n"             \
    "bne    5b                                  \n"             \
    "pop    {r4-r11, pc}                        \n"

/* Loads alternate with multiplications, so that the core can overlap them. */
#define TENON_TWO_BY_TWO(operation, a, b, c, d) \
    "vldrb.u8 q2, [r1], #16      \n"             \
    operation ".s8 " a ", q0, q2\n"             \
    "vldrb.u8 q3, [r1], #16      \n"             \
    operation ".s8 " c ", q1, q2\n"             \
    operation ".s8 " b ", q0, q3\n"             \
    operation ".s8 " d ", q1, q3\n"

#define TENON_TWO_BY_FOUR(operation)                     \
    TENON_TWO_BY_TWO(operation, "r0", "r2", "r8", "r10") \
    TENON_TWO_BY_TWO(operation, "r4", "r6", "r12", "lr")

#define TENON_ONE_BY_EIGHT(operation)               \
    ".irp sum, r0, r2, r4, r6, r8, r10, r12, lr\n"  \
    "vldrb.u8 q2, [r1], #16                     \n"  \
    operation ".s8 \\sum, q0, q2               \n"  \
    ".endr                                     \n"

TENON_ASSEMBLY void tenon_products_2x4(TENON_UNUSED const int8_t *patches, TENON_UNUSED const int8_t *weights,
                                       TENON_UNUSED int32_t *sums, TENON_UNUSED int depth, TENON_UNUSED int blocks)
{
    __asm__(TENON_PRODUCTS("vldrb.u8 q0, [r3], #16\n vldrb.u8 q1, [r5], #16\n",
                           "vpstt\n vldrbt.u8 q0, [r3]\n vldrbt.u8 q1, [r5]\n", TENON_TWO_BY_FOUR));
}

TENON_ASSEMBLY void tenon_products_1x8(TENON_UNUSED const int8_t *patch, TENON_UNUSED const int8_t *weights,
                                       TENON_UNUSED int32_t *sums, TENON_UNUSED int depth, TENON_UNUSED int blocks)
{
    __asm__(TENON_PRODUCTS("vldrb.u8 q0, [r3], #16\n", "vpst\n vldrbt.u8 q0, [r3]\n", TENON_ONE_BY_EIGHT));
}

/* clang-format on */

#else

#define tenon_products_2x4 tenon_products_2x4_plain
#define tenon_products_1x8 tenon_products_1x8_plain

#endif
#endif
