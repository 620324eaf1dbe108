/* Drawing a graph in ranks from top to bottom. The time is linear in the vertices and the lengths of the edges. */
#ifndef TENON_CODEGEN_C_COMMAND_PAGE_LAYOUT_H
#define TENON_CODEGEN_C_COMMAND_PAGE_LAYOUT_H

#include "support/text.h"

typedef VECTOR(struct Vertex *) Vertices;

typedef struct Vertex {
    int rank, width, height; /* the vertices of one rank have one height */
    int64_t x, y;            /* the result: the middle of its top side */

    Vertices above, below;    /* its neighbours, in the next ranks */
    bool is_bend;             /* it only carries edges through its rank */
    struct Vertex *next_bend; /* which all its longer edges share */
    bool gives_way;           /* it lies beside the main path, which should stay straight */
    int64_t order, wanted_order;
} Vertex;

typedef struct Layout {
    Context *ctx;
    VECTOR(Vertices) ranks;
    int64_t width, height; /* the result */
} Layout;

Vertex *add_vertex(Layout *layout, int rank, int width, int height);
void add_edge(Layout *layout, Vertex *from, Vertex *to); /* to a higher rank */
void arrange(Layout *layout);

/* The edges of an arranged layout, as SVG paths. An edge into a vertex of at least `pointed_height` gets a head. */
void print_edges(const Layout *layout, int pointed_height, Text *out);

#endif
