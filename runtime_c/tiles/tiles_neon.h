/*
 * Tiles for AArch64, whose SMLAL multiplies four values of 16 bits and adds the products to sums of 32.
 * Each has a twin in plain C that says what it computes. The twins are used on other processors, and if
 * TENON_PLAIN_TILES is defined. Sums wrap around.
 */
#ifndef TENON_TILES_NEON_H
#define TENON_TILES_NEON_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* patches[rows][depth] by weights[blocks][depth][16] gives sums[blocks][rows][16]. */
static inline void tenon_products_plain(const int16_t *patches, const int8_t *weights, int32_t *sums, ptrdiff_t depth,
                                        int blocks, int rows)
{
    for (int block = 0; block < blocks; block++, weights += depth * 16) {
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < 16; column++) {
                uint32_t sum = 0;
                for (ptrdiff_t k = 0; k < depth; k++)
                    sum += (uint32_t)(patches[row * depth + k] * weights[k * 16 + column]);
                *sums++ = (int32_t)sum;
            }
        }
    }
}

#define tenon_products_4x16_plain(...) tenon_products_plain(__VA_ARGS__, 4)
#define tenon_products_1x16_plain(...) tenon_products_plain(__VA_ARGS__, 1)

#if defined(__aarch64__) && defined(__GNUC__) && !defined(TENON_PLAIN_TILES)

#include <arm_neon.h>

#define TENON_UNROLL _Pragma("GCC unroll 8")

__attribute__((always_inline)) static inline void tenon_products(const int16_t *patches, const int8_t *weights,
                                                                 int32_t *sums, ptrdiff_t depth, int blocks, int rows)
{
    for (int block = 0; block < blocks; block++, sums += rows * 16) {
        int32x4_t totals[4][4] = {{{0}}};
        for (ptrdiff_t k = 0; k < depth; k++, weights += 16) {
            const int16x8_t low = vmovl_s8(vld1_s8(weights)), high = vmovl_s8(vld1_s8(weights + 8));
            TENON_UNROLL
            for (int row = 0; row < rows; row++) {
                const int16_t value = patches[row * depth + k];
                totals[row][0] = vmlal_n_s16(totals[row][0], vget_low_s16(low), value);
                totals[row][1] = vmlal_high_n_s16(totals[row][1], low, value);
                totals[row][2] = vmlal_n_s16(totals[row][2], vget_low_s16(high), value);
                totals[row][3] = vmlal_high_n_s16(totals[row][3], high, value);
            }
        }
        TENON_UNROLL
        for (int row = 0; row < rows; row++) {
            TENON_UNROLL
            for (int part = 0; part < 4; part++)
                vst1q_s32(&sums[row * 16 + part * 4], totals[row][part]);
        }
    }
}

#define tenon_products_4x16(...) tenon_products(__VA_ARGS__, 4)
#define tenon_products_1x16(...) tenon_products(__VA_ARGS__, 1)

#else

#define tenon_products_4x16 tenon_products_4x16_plain
#define tenon_products_1x16 tenon_products_1x16_plain

#endif
#endif
