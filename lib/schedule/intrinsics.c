#include "schedule/intrinsics.h"

#include "support/number.h"
#include "support/text.h"

/* clang-format off */
static const ProductTile product_tiles[] = {
    {INSTRUCTIONS_ARM_DSP, "tenon_products_4x2",  4, 2,  DTYPE_I16, 2, true,  1,  .cost = 35, .most_sums = 64},
    {INSTRUCTIONS_ARM_DSP, "tenon_products_1x4",  1, 4,  DTYPE_I8,  4, false, 4,  .cost = 13, .most_sums = 64},
    {INSTRUCTIONS_HELIUM,  "tenon_products_2x4",  2, 4,  DTYPE_I8,  1, false, 16, .cost = 26, .most_sums = 128},
    {INSTRUCTIONS_HELIUM,  "tenon_products_1x8",  1, 8,  DTYPE_I8,  1, false, 16, .cost = 17, .most_sums = 128},
    {INSTRUCTIONS_AVX2,    "tenon_products_4x16", 4, 16, DTYPE_I16, 2, false, 2,  .cost = 18, .most_sums = 64},
    {INSTRUCTIONS_AVX2,    "tenon_products_1x16", 1, 16, DTYPE_I16, 2, false, 2,  .cost = 8,  .most_sums = 64},
    {INSTRUCTIONS_NEON,    "tenon_products_4x16", 4, 16, DTYPE_I16, 1, false, 1,  .cost = 23, .most_sums = 64},
    {INSTRUCTIONS_NEON,    "tenon_products_1x16", 1, 16, DTYPE_I16, 1, false, 1,  .cost = 8,  .most_sums = 64},
};

static const DepthwiseTile depthwise_tiles[] = {
    {INSTRUCTIONS_NONE,    NULL,                     1, DTYPE_I8,  1, 4, .pitch_multiple = 1},
    {INSTRUCTIONS_ARM_DSP, "tenon_filter_plane",     1, DTYPE_I16, 2, 2, .pitch_multiple = 2},
    {INSTRUCTIONS_HELIUM,  "tenon_filter_planes_x4", 4, DTYPE_I8,  3, 6, .pitch_multiple = 1},
};
/* clang-format on */

/* AVX-512 runs the tiles of AVX2. */
static Instructions family_of(const Target *target)
{
    return target->instructions == INSTRUCTIONS_AVX512 ? INSTRUCTIONS_AVX2 : target->instructions;
}

/* As many sums as stay in registers. Where a compiler may find vectors, it looks for them along the terms. */
static ProductTile plain_tile(const Target *target, int64_t rows)
{
    enum { COLUMNS = 4 };
    int tile_rows = (int)min_int(max_int(rows, 1), max_int(1, target->busy_accumulators / COLUMNS));
    return (ProductTile){.rows = tile_rows,
                         .columns = COLUMNS,
                         .patch_type = target->is_microcontroller ? DTYPE_I8 : DTYPE_I16,
                         .depth_multiple = 1,
                         .weight_group = target->is_microcontroller ? 1 : 0};
}

ProductTile choose_product_tile(const Target *target, int64_t rows)
{
    const ProductTile *best = NULL;
    for (int i = 0; i < COUNT_OF(product_tiles); i++) {
        const ProductTile *tile = &product_tiles[i];
        if (tile->instructions == family_of(target) &&
            (!best || ceil_div(rows, tile->rows) * tile->cost < ceil_div(rows, best->rows) * best->cost))
            best = tile;
    }
    return best ? *best : plain_tile(target, rows);
}

const DepthwiseTile *find_depthwise_tile(const Target *target)
{
    for (int i = 0; i < COUNT_OF(depthwise_tiles); i++)
        if (depthwise_tiles[i].instructions == target->instructions && target->is_microcontroller)
            return &depthwise_tiles[i];
    return NULL;
}

const char *intrinsics_header(const Target *target)
{
    static const char *const headers[] = {[INSTRUCTIONS_AVX2] = "tiles_avx2.h",
                                          [INSTRUCTIONS_NEON] = "tiles_neon.h",
                                          [INSTRUCTIONS_ARM_DSP] = "tiles_dsp.h",
                                          [INSTRUCTIONS_HELIUM] = "tiles_helium.h"};
    return headers[family_of(target)];
}

bool target_has_intrinsic(const Target *target, const char *name)
{
    for (int i = 0; i < COUNT_OF(product_tiles); i++)
        if (product_tiles[i].instructions == family_of(target) && string_equal(product_tiles[i].intrinsic, name))
            return true;
    return name && find_depthwise_tile(target) && string_equal(find_depthwise_tile(target)->intrinsic, name);
}
