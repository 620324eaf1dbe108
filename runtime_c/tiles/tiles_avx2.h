/*
 * Tiles for x86-64 with AVX2, whose VPMADDWD multiplies pairs of 16 bits and adds both products.
 * Each has a twin in plain C that says what it computes. The twins are used on other processors, and if
 * TENON_PLAIN_TILES is defined. Sums wrap around.
 */
#ifndef TENON_TILES_AVX2_H
#define TENON_TILES_AVX2_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* patches[rows][depth] by weights[blocks][depth / 2][16][2] gives sums[blocks][rows][16]. */
static inline void tenon_products_plain(const int16_t *patches, const int8_t *weights, int32_t *sums, ptrdiff_t depth,
                                        int blocks, int rows)
{
    for (int block = 0; block < blocks; block++, weights += depth * 16) {
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < 16; column++) {
                uint32_t sum = 0;
                for (ptrdiff_t k = 0; k < depth; k++)
                    sum += (uint32_t)(patches[row * depth + k] * weights[k / 2 * 32 + column * 2 + k % 2]);
                *sums++ = (int32_t)sum;
            }
        }
    }
}

#define tenon_products_4x16_plain(...) tenon_products_plain(__VA_ARGS__, 4)
#define tenon_products_1x16_plain(...) tenon_products_plain(__VA_ARGS__, 1)

#if defined(__AVX2__) && defined(__GNUC__) && !defined(TENON_PLAIN_TILES)

#include <immintrin.h>

#define TENON_UNROLL _Pragma("GCC unroll 8")

/* Left to itself, gcc does all the multiplications first, and spills the sums to make room. */
#define TENON_ADD_PRODUCTS(total, pairs, weights)                                                                     \
    do {                                                                                                              \
        __m256i products;                                                                                             \
        __asm__("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0" : "+x"(total), "=&x"(products) : "x"(pairs), "x"(weights)); \
    } while (0)

__attribute__((always_inline)) static inline void tenon_products(const int16_t *patches, const int8_t *weights,
                                                                 int32_t *sums, ptrdiff_t depth, int blocks, int rows)
{
    for (int block = 0; block < blocks; block++, sums += rows * 16) {
        __m256i totals[4][2] = {{{0}}};
        for (ptrdiff_t k = 0; k < depth; k += 2, weights += 32) {
            const __m256i low = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights));
            const __m256i high = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)(weights + 16)));
            TENON_UNROLL
            for (int row = 0; row < rows; row++) {
                int32_t pair;
                memcpy(&pair, &patches[row * depth + k], sizeof pair);
                const __m256i pairs = _mm256_set1_epi32(pair);
                TENON_ADD_PRODUCTS(totals[row][0], pairs, low);
                TENON_ADD_PRODUCTS(totals[row][1], pairs, high);
            }
        }
        TENON_UNROLL
        for (int row = 0; row < rows; row++) {
            _mm256_storeu_si256((void *)&sums[row * 16], totals[row][0]);
            _mm256_storeu_si256((void *)&sums[row * 16 + 8], totals[row][1]);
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
