/* The tensors that a graph will store, in the order in which they are made, and the rows that each needs of others. */
#ifndef TENON_GRAPH_LINEUP_H
#define TENON_GRAPH_LINEUP_H

#include "graph/rows.h"
#include "ir/module.h"
#include "support/map.h"

typedef struct Need {
    int source; /* a place in the lineup */
    Reach reach;
} Need;

/* An input, or the result of a layer or a call. Its rows are along its leading axis. */
typedef struct Stored {
    const Node *node;
    int model_position; /* the latest among the model's nodes that it depends on */
    int last_reader;    /* for a result of the graph, the length of the lineup */
    int64_t rows, row_bytes;
    int64_t row_work; /* roughly, in multiply-adds */
    bool can_be_cut;  /* some of its rows can be computed without the others */
    VECTOR(Need) needs;
} Stored;

typedef struct Lineup {
    const Function *graph;
    Stored *at;
    int count;
    Map places; /* by node: its Stored */
} Lineup;

/* Of a module's entry: a graph with fixed sizes, which is ready for FuseOps. */
Lineup line_up(Context *ctx, const Module *module);

/* The layers from `first` to `last`, run for `height` rows of the last at a time. Only the last is used elsewhere. */
typedef struct Cut {
    int first, last;
    int64_t height;
} Cut;

typedef VECTOR(Cut) Cuts;

/* Whether a need is for a run of its source's memory. */
bool needs_whole_rows(const Lineup *lineup, Need need);

/* Sets rows[i] to what the strip that starts at row `begin` needs, for the cut's layers and for what they read. */
void find_strip_rows(const Lineup *lineup, Cut cut, int64_t begin, Rows *rows);

#endif
