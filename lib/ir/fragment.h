/* Fragments, which are small matrices that one work-item owns, and the tile statements that work on them. */
#ifndef TENON_IR_FRAGMENT_H
#define TENON_IR_FRAGMENT_H

#include "ir/build.h"

#define SCOPE_MATRIX_A "wmma.matrix_a"
#define SCOPE_MATRIX_B "wmma.matrix_b"
#define SCOPE_ACCUMULATOR "wmma.accumulator"

/* A tile's loops are unrolled, so its sides are short. */
enum { MAX_TILE_SIDE = 32 };

typedef enum TileLayout { LAYOUT_ROW, LAYOUT_COLUMN } TileLayout;

static inline const char *tile_layout_text(TileLayout layout)
{
    return layout == LAYOUT_ROW ? "row" : "column";
}

static inline bool is_tile_statement(const Node *node)
{
    return node->op == OP_TILE_FILL || node->op == OP_TILE_LOAD || node->op == OP_TILE_STORE ||
           node->op == OP_TILE_MULTIPLY;
}

/* Whether this operand of a tile statement is memory that holds the tile transposed. */
static inline bool is_transposed_operand(const Node *statement, int operand)
{
    return node_int(statement, ATTR_LAYOUT) == LAYOUT_COLUMN && operand == (statement->op == OP_TILE_LOAD ? 1 : 0);
}

#endif
