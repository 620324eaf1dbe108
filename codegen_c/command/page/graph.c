/* The graph of layers. Each step is a box, and each value that it gives is a label on the edges to its readers. */
#include <inttypes.h>

#include "codegen_c/command/page/layout.h"
#include "codegen_c/command/page/parts.h"
#include "codegen_c/command/report.h"
#include "ir/type.h"
#include "support/number.h"

/* In pixels. The style sheet's font for drawings is a little under COLUMN_TENTHS / 10 wide. */
enum { BOX_HEIGHT = 42, LABEL_HEIGHT = 16, PADDING = 10, COLUMN_TENTHS = 73, BAR_HEIGHT = 3 };

enum { LONGEST_TITLE = 44, LONGEST_DETAIL = 32 };

/* In ranks. A longer edge would cost too much to route and to follow, so its label is repeated at its end instead. */
enum { LONGEST_EDGE = 64 };

typedef struct Box {
    int rank;
    Label number, title, detail;
    Vertex *vertex;
} Box;

typedef struct EdgeLabel {
    Label text;
    const char *link; /* an id */
    bool is_repeat;
    Vertex *vertex;
} EdgeLabel;

typedef struct Drawing {
    const View *view;
    Layout layout;
    Box *boxes; /* for each step */
    VECTOR(EdgeLabel) labels;
    Map vertices; /* by value: that of its label */
} Drawing;

static int pixels(int columns)
{
    return columns * COLUMN_TENTHS / 10;
}

/* Boxes take the even ranks. An input, and a layer that only has inputs to itself, go just above their first reader. */
static void rank_boxes(Drawing *drawing)
{
    const Flow *flow = drawing->view->flow;
    Box *boxes = drawing->boxes;
    int *latest =
        NEW_ARRAY(drawing->view->ctx, int, flow->steps.count); /* the rank above its first reader; 0 if it has none */
    for (int i = 0; i < flow->steps.count; i++)
        for (int j = 0; j < flow->steps.at[i].sources.count; j++)
            boxes[i].rank = (int)max_int(boxes[i].rank, boxes[flow->steps.at[i].sources.at[j]->writer].rank + 2);
    for (int i = flow->steps.count - 1; i >= 0; i--) {
        Values sources = flow->steps.at[i].sources;
        bool follows_layer = false;
        for (int j = 0; j < sources.count; j++) {
            const FlowStep *writer = &flow->steps.at[sources.at[j]->writer];
            follows_layer |= writer->kind != FLOW_INPUT || sources.at[j]->last_reader != i;
        }
        if (latest[i] > 0 && !follows_layer)
            boxes[i].rank = latest[i] - 1;
        for (int j = 0; j < sources.count; j++) {
            int *limit = &latest[sources.at[j]->writer];
            *limit = *limit > 0 ? (int)min_int(*limit, boxes[i].rank - 1) : boxes[i].rank - 1;
        }
    }
}

/* The operators of the model's nodes, or the lines of its text. */
static const char *sources_text(Context *ctx, const Origin *origin)
{
    Text text = {ctx};
    const char *previous = NULL;
    for (; origin && text.length <= LONGEST_DETAIL; origin = origin->next) {
        const char *word = origin->kind       ? origin->kind
                           : origin->line > 0 ? string_printf(ctx, "line %d", origin->line)
                                              : NULL;
        if (word && !string_equal(word, previous)) {
            text_printf(&text, "%s%s", comma_before((int64_t)text.length), word);
            previous = word;
        }
    }
    return text_string(&text);
}

static const Buffer *only_buffer(const FlowStep *step)
{
    return step->kind == FLOW_OUTPUT ? step->reads.at[0] : step->writes.at[0];
}

static void add_box(Drawing *drawing, int position)
{
    const View *view = drawing->view;
    Context *ctx = view->ctx;
    const FlowStep *step = &view->flow->steps.at[position];
    const Layer *layer = &view->layers[position];
    Box *box = &drawing->boxes[position];
    bool is_layer = step->kind == FLOW_LAYER;
    box->number = label_of(ctx, is_layer ? string_printf(ctx, "%d ", layer->number) : "", LONGEST_TITLE);
    box->title = label_of(ctx, is_layer ? layer->name : buffer_name(view, only_buffer(step)), LONGEST_TITLE);
    box->detail = label_of(ctx, is_layer ? sources_text(ctx, layer->cost.origin) : step_word(step), LONGEST_DETAIL);
    int width = pixels(box->number.columns + (int)max_int(box->title.columns, box->detail.columns));
    box->vertex = add_vertex(&drawing->layout, box->rank, width + (2 * PADDING), BOX_HEIGHT);
}

static Vertex *add_label(Drawing *drawing, int rank, EdgeLabel label)
{
    label.vertex = add_vertex(&drawing->layout, rank, pixels(label.text.columns) + PADDING, LABEL_HEIGHT);
    PUSH(drawing->view->ctx, drawing->labels, label);
    return label.vertex;
}

static EdgeLabel label_for(const View *view, const Value *value)
{
    Context *ctx = view->ctx;
    return (EdgeLabel){label_of(ctx, type_text(ctx, value->buffer->variable->type), LONGEST_TITLE),
                       string_printf(ctx, "buffer-%d", buffer_number(view, value->buffer))};
}

static EdgeLabel repeated_label(const View *view, const Value *value)
{
    Context *ctx = view->ctx;
    int writer = view->layers[value->writer].number;
    EdgeLabel label = label_for(view, value);
    const char *source = writer > 0 ? string_printf(ctx, "layer %d", writer) : buffer_name(view, value->buffer);
    const char *text = string_printf(ctx, "%s from %s", type_text(ctx, value->buffer->variable->type), source);
    return (EdgeLabel){label_of(ctx, text, LONGEST_TITLE),
                       writer > 0 ? string_printf(ctx, "node-%d", writer) : label.link, .is_repeat = true};
}

static void add_edges(Drawing *drawing, int position)
{
    const View *view = drawing->view;
    const FlowStep *step = &view->flow->steps.at[position];
    Vertex *box = drawing->boxes[position].vertex;
    for (int i = 0; i < step->sources.count; i++) {
        Vertex *source = map_get(&drawing->vertices, step->sources.at[i]);
        if (box->rank - source->rank > LONGEST_EDGE)
            source = add_label(drawing, box->rank - 1, repeated_label(view, step->sources.at[i]));
        add_edge(&drawing->layout, source, box);
    }
    for (int i = 0; i < step->results.count; i++) {
        Vertex *result = add_label(drawing, box->rank + 1, label_for(view, step->results.at[i]));
        map_put(view->ctx, &drawing->vertices, step->results.at[i], result);
        add_edge(&drawing->layout, box, result);
    }
}

static void open_group(const Vertex *vertex, const char *attributes, Text *out)
{
    text_printf(out, "<g %s transform=\"translate(%" PRId64 " %" PRId64 ")\">", attributes,
                vertex->x - (vertex->width / 2), vertex->y);
}

static void print_frame(const Box *box, int radius, Text *out)
{
    int indent = PADDING + pixels(box->number.columns);
    text_printf(out, "<rect width=\"%d\" height=\"%d\" rx=\"%d\"/>", box->vertex->width, BOX_HEIGHT, radius);
    text_printf(out, "<text x=\"%d\" y=\"17\">%s</text><text class=\"detail\" x=\"%d\" y=\"33\">%s</text>", indent,
                box->title.html, indent, box->detail.html);
}

/* The box links to the layer's C, and its number to its row of the table. */
static void print_layer(const View *view, const Layer *layer, const Box *box, Text *out)
{
    Context *ctx = view->ctx;
    const char *row = string_printf(ctx, "layer-%d", layer->number);
    open_group(box->vertex, string_printf(ctx, "class=\"layer\" id=\"node-%d\"", layer->number), out);
    text_printf(out, "<a href=\"#%s\"><title>%s\n%s multiply-adds</title>", layer->code ? layer->code->id : row,
                html_text(ctx, *layer->cost.summary ? layer->cost.summary : layer->name),
                grouped_digits(ctx, layer->cost.multiply_adds));
    print_frame(box, 4, out);
    if (layer->cost.multiply_adds > 0)
        text_printf(out, "<path class=\"work\" d=\"M3 %dh%.1f\"/>", BOX_HEIGHT - BAR_HEIGHT,
                    (double)layer->cost.multiply_adds / (double)view->most_work * (box->vertex->width - 6));
    text_printf(out,
                "</a><a class=\"number\" href=\"#%s\"><title>The costs of layer %d</title><rect width=\"%d\" "
                "height=\"%d\"/><text x=\"%d\" y=\"17\">%d</text></a></g>\n",
                row, layer->number, PADDING + pixels(box->number.columns - 1), BOX_HEIGHT, PADDING - 2, layer->number);
}

static void print_other_step(const View *view, const FlowStep *step, const Box *box, Text *out)
{
    Context *ctx = view->ctx;
    const Buffer *buffer = only_buffer(step);
    open_group(box->vertex, string_printf(ctx, "class=\"%s\"", step->statement ? "copy" : role_word(buffer)), out);
    text_printf(out, "<a href=\"#buffer-%d\"><title>%s</title>", buffer_number(view, buffer),
                html_text(ctx, buffer_name(view, buffer)));
    print_frame(box, 12, out);
    text_add(out, "</a></g>\n");
}

static void print_label(const EdgeLabel *label, Text *out)
{
    open_group(label->vertex, label->is_repeat ? "class=\"shape repeat\"" : "class=\"shape\"", out);
    text_printf(out,
                "<a href=\"#%s\" tabindex=\"-1\"><rect width=\"%d\" height=\"%d\" rx=\"3\"/>"
                "<text x=\"%d\" y=\"12\">%s</text></a></g>\n",
                label->link, label->vertex->width, LABEL_HEIGHT, label->vertex->width / 2, label->text.html);
}

int64_t print_graph(const View *view, Text *out)
{
    const Flow *flow = view->flow;
    Drawing drawing = {view, {view->ctx}, NEW_ARRAY(view->ctx, Box, flow->steps.count)};
    rank_boxes(&drawing);
    for (int i = 0; i < flow->steps.count; i++) {
        add_box(&drawing, i);
        add_edges(&drawing, i);
    }
    arrange(&drawing.layout);

    open_scroller("Graph of layers", out);
    text_printf(out, "<svg class=\"graph\" viewBox=\"0 0 %" PRId64 " %" PRId64 "\">\n", drawing.layout.width,
                drawing.layout.height);
    print_edges(&drawing.layout, BOX_HEIGHT, out);
    for (int i = 0; i < drawing.labels.count; i++)
        print_label(&drawing.labels.at[i], out);
    for (int i = 0; i < flow->steps.count; i++)
        if (flow->steps.at[i].kind == FLOW_LAYER)
            print_layer(view, &view->layers[i], &drawing.boxes[i], out);
        else
            print_other_step(view, &flow->steps.at[i], &drawing.boxes[i], out);
    text_add(out, "</svg></div>\n");
    return drawing.layout.width;
}
