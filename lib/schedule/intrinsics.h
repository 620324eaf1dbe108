/* The tiles that multiply 8-bit weights. The hand-written ones are in runtime_c/tiles, each beside its plain C twin. */
#ifndef TENON_SCHEDULE_INTRINSICS_H
#define TENON_SCHEDULE_INTRINSICS_H

#include "ir/module.h"
#include "pipeline/target.h"

/*
 * Of a kernel that describes a tile: the runtime's function that generated code calls in its place, and the numbers,
 * with commas between, that this takes after the kernel's parameters.
 */
#define PROPERTY_INTRINSIC "intrinsic"
#define PROPERTY_INTRINSIC_SIZES "intrinsic_sizes"

/*
 * Multiplies `rows` patches by blocks of `columns` channels' weights, which are laid out as
 * [block][term / weight_group][column][term % weight_group].
 */
typedef struct ProductTile {
    Instructions instructions;
    const char *intrinsic; /* NULL for plain loops */
    int rows, columns;
    DType patch_type;   /* i16 has the zero point taken off; with i8 it is folded into the bias */
    int depth_multiple; /* patches are padded to this */
    bool pairs_rows;    /* patches lie as [term / 2][row][term % 2], and not one after another */
    int weight_group;   /* 0 for all the terms */
    int cost;           /* of one term of one column, to compare a target's tiles */
    int most_sums;      /* in one call */
} ProductTile;

/* The cheapest for this many rows. */
ProductTile choose_product_tile(const Target *target, int64_t rows);

/* Slides the weights of a few channels over a padded plane of them. */
typedef struct DepthwiseTile {
    Instructions instructions;
    const char *intrinsic; /* NULL for plain loops */
    int channels;
    DType plane_type;              /* as a product's patch_type */
    int least_pixels, most_pixels; /* that it works on together */
    int pitch_multiple;            /* of the plane's lines */
} DepthwiseTile;

/* NULL where the ordinary schedule does as well. */
const DepthwiseTile *find_depthwise_tile(const Target *target);

/* The runtime's header that has the target's intrinsics, or NULL. */
const char *intrinsics_header(const Target *target);

bool target_has_intrinsic(const Target *target, const char *name);

#endif
