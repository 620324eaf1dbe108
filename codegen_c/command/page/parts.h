/*
 * What the parts of the page share. Layers and buffers are numbered from 1 through the whole page. Layer N has the ids
 * node-N in a graph and layer-N in a table, and buffer N has place-N in a chart and buffer-N in a table.
 */
#ifndef TENON_CODEGEN_C_COMMAND_PAGE_PARTS_H
#define TENON_CODEGEN_C_COMMAND_PAGE_PARTS_H

#include "codegen_c/command/costs.h"
#include "codegen_c/command/flow.h"
#include "codegen_c/command/page/html.h"
#include "codegen_c/command/page/listing.h"

typedef struct Layer {
    int number;             /* 0 for a step that is no layer */
    const char *name;       /* of its function, in C */
    const Definition *code; /* NULL if that is defined elsewhere */
    LayerCost cost;
} Layer;

/* One flow, as the page shows it. */
typedef struct View {
    Context *ctx;
    const Flow *flow;
    const Layer *layers; /* for each step */
    int layer_count;
    int earlier_buffers;  /* those of the views before it */
    int64_t most_work;    /* the multiply-adds of its dearest layer */
    const Map *graph_ids; /* by the name of an inner graph: the id of its section */
} View;

int buffer_number(const View *view, const Buffer *buffer);
const char *buffer_name(const View *view, const Buffer *buffer); /* not yet escaped */
bool is_charted(const Buffer *buffer);

/* "tensor", "scratch", "input" and so on, which are also classes of the style sheet. */
const char *role_word(const Buffer *buffer);

/* For a step that is no layer: "input", "next state", "upload" and so on. */
const char *step_word(const FlowStep *step);

int64_t print_graph(const View *view, Text *out); /* gives its width in pixels */
int64_t chart_width(const View *view);            /* what suits its charts, in pixels */
void print_charts(const View *view, Text *out);
void print_layer_table(const View *view, Text *out);
void print_buffer_table(const View *view, Text *out);

#endif
