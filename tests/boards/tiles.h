/* Compares each hand-written tile with its plain twin. It is included before the generated code, after the tiles. */
#include <stdint.h>
#include <string.h>

enum { MOST_DEPTH = 80, MOST_BLOCKS = 3, ROOM = 4096, SUMS = 512 };

static _Alignas(8) int8_t bytes[ROOM], weights_of_test[ROOM];
static _Alignas(8) int16_t halves[ROOM];
static int32_t actual[SUMS], expected[SUMS];

static uint32_t draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

/* A quarter of the values are the least or the greatest. */
static int32_t draw_between(int32_t low, int32_t high)
{
    uint32_t kind = draw() % 8;
    return kind == 0   ? low
           : kind == 1 ? high
                       : (int32_t)(low + (int64_t)(draw() % ((uint64_t)((int64_t)high - low) + 1)));
}

static void fill(void)
{
    for (int i = 0; i < ROOM; i++) {
        bytes[i] = (int8_t)draw_between(-128, 127);
        weights_of_test[i] = (int8_t)draw_between(-128, 127);
        halves[i] = (int16_t)draw_between(-255, 255);
    }
}

/* Comparing all of the sums also shows a store past the last. */
#define DIFFERS(tile, input, ...)                                                                                    \
    (memset(actual, 1, sizeof actual), memset(expected, 1, sizeof expected),                                         \
     tile(input, weights_of_test, actual, __VA_ARGS__), tile##_plain(input, weights_of_test, expected, __VA_ARGS__), \
     comparisons++, memcmp(actual, expected, sizeof actual) != 0)

static int32_t comparisons;

static int32_t compare_products(int depth, int blocks)
{
    int32_t faults = 0;
#if defined(TENON_TILES_DSP_H)
    faults += DIFFERS(tenon_products_4x2, halves, depth * 2, blocks);
    faults += DIFFERS(tenon_products_1x4, &bytes[depth % 4], depth * 4, blocks);
#elif defined(TENON_TILES_HELIUM_H)
    faults += DIFFERS(tenon_products_2x4, &bytes[depth % 4], depth, blocks);
    faults += DIFFERS(tenon_products_1x8, &bytes[depth % 4], depth, blocks);
#else
    faults += DIFFERS(tenon_products_4x16, halves, depth + depth % 2, blocks);
    faults += DIFFERS(tenon_products_1x16, halves, depth + depth % 2, blocks);
#endif
    return faults;
}

/* After the rows, the width and the pitch: taps, strides and dilations. */
static int32_t compare_filters(void)
{
    int32_t faults = 0;
#if defined(TENON_TILES_DSP_H)
    faults += DIFFERS(tenon_filter_plane, halves, 3, 6, 32, 3, 3, 1, 1, 1, 1);
    faults += DIFFERS(tenon_filter_plane, halves, 2, 4, 32, 3, 3, 2, 2, 1, 1);
    faults += DIFFERS(tenon_filter_plane, halves, 1, 2, 32, 7, 7, 1, 1, 1, 1);
    faults += DIFFERS(tenon_filter_plane, halves, 2, 4, 32, 2, 4, 1, 3, 2, 3);
    faults += DIFFERS(tenon_filter_plane, halves, 2, 4, 32, 5, 1, 2, 1, 1, 1);
#elif defined(TENON_TILES_HELIUM_H)
    faults += DIFFERS(tenon_filter_planes_x4, bytes, 3, 12, 32, 3, 3, 1, 1, 1, 1, 6);
    faults += DIFFERS(tenon_filter_planes_x4, bytes, 2, 5, 32, 3, 3, 2, 2, 1, 1, 5);
    faults += DIFFERS(tenon_filter_planes_x4, bytes, 1, 3, 32, 7, 7, 1, 1, 1, 1, 3);
    faults += DIFFERS(tenon_filter_planes_x4, bytes, 2, 4, 32, 2, 4, 1, 3, 2, 3, 4);
#endif
    return faults;
}

static int32_t compare_rounding(void)
{
    int32_t faults = 0;
#if defined(TENON_TILES_DSP_H)
    for (int i = 0; i < 20000; i++, comparisons++) {
        const int32_t x = i % 2 ? draw_between(INT32_MIN, INT32_MAX) : draw_between(-300, 300);
        const int32_t multiplier = i % 3 ? draw_between(0, INT32_MAX) : 1 << draw_between(26, 30);
        const int32_t shift = draw_between(0, i % 2 ? 31 : 4), nearest = x < -128 ? -128 : x > 127 ? 127 : x;
        const int32_t wanted = tenon_requantize_plain(x, multiplier, shift);
        faults += tenon_requantize(x, multiplier, shift) != wanted || tenon_saturate_i8(x) != nearest ||
                  (x >= 0 && tenon_requantize_rectified(x, multiplier, shift) != wanted);
    }
#endif
    return faults;
}

static void compare_tiles(int32_t *counts)
{
    fill();
    comparisons = 0;
    int32_t faults = compare_filters() + compare_rounding();
    for (int depth = 1; depth <= MOST_DEPTH; depth++)
        faults += compare_products(depth, 1 + depth % MOST_BLOCKS);
    counts[0] = faults;
    counts[1] = comparisons >= 2 * MOST_DEPTH;
}
