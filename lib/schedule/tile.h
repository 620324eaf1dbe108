/* Choosing the block of results that a reduction keeps in registers. */
#ifndef TENON_SCHEDULE_TILE_H
#define TENON_SCHEDULE_TILE_H

#include "pipeline/target.h"

/* Results form rows (pixels, say) and columns (channels). Vectors lie along the columns. */
typedef struct TileProblem {
    int64_t rows, columns;
    int64_t group; /* a tile must not straddle a multiple of this many columns; or 0 */
    int64_t steps; /* terms in each result */
    int64_t taps;  /* how many of them come from one unrolled pass along a row */
    int element_bytes;
    bool is_float;
    int literals; /* in the work after the reduction; compilers hold them in registers throughout */
    /* The loads of one term, by what they vary with. */
    int row_loads, column_loads, element_loads;
} TileProblem;

typedef struct Tile {
    int64_t rows, columns;
    int lanes;
} Tile;

Tile choose_tile(const Target *target, const TileProblem *problem);

/* The narrowest of the target's vectors that holds `length` elements, or else its widest; 1 if it has none. */
int lanes_for(const Target *target, int element_bytes, int64_t length);

#endif
