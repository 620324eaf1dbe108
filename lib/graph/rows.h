/* Computing only some rows of an operation's result, from only some rows of its operands. All sizes are fixed. */
#ifndef TENON_GRAPH_ROWS_H
#define TENON_GRAPH_ROWS_H

#include "ir/graph_build.h"

enum { NO_AXIS = -1 };

/* Positions along one axis, from `begin` up to `end`. */
typedef struct Rows {
    int axis;
    int64_t begin, end;
} Rows;

/* Row r needs an operand's rows from r * stride + first to r * stride + last. With NO_AXIS, it needs all of it. */
typedef struct Reach {
    int axis;
    int64_t stride, first, last;
} Reach;

/* The first axis that is longer than 1, on which a run of rows is a run of memory; or NO_AXIS. */
int leading_axis(const Node *tensor);

bool can_compute_rows(Context *ctx, const Node *operation, int axis);
Reach operand_reach(Context *ctx, const Node *operation, int axis, int position);

/* From a result through an operand, and on to that operand's. */
Reach reach_through(Reach outer, Reach inner);

/* Those that exist, of an operand that has `size` of them. There may be none. */
Rows reached_rows(Reach reach, Rows rows, int64_t size);

Nodes shape_of_rows(Context *ctx, const Node *tensor, Rows rows);

/* `operands` has the rows that these reach. Of a `pad`, that may be none, and is then NULL. */
const Node *compute_rows(Context *ctx, const Node *operation, Rows rows, Nodes operands);

#endif
