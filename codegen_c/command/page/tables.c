/* The tables of layers and of buffers. */
#include <inttypes.h>

#include "codegen_c/command/page/parts.h"
#include "codegen_c/command/report.h"
#include "ir/type.h"
#include "lower/plan.h"
#include "support/number.h"

enum { LONGEST_LIST = 24, LONGEST_LISTED_NAME = 24 };

typedef enum Measure { MEASURE_WORK, MEASURE_WEIGHTS, MEASURE_READ, MEASURE_WRITTEN, MEASURE_COUNT } Measure;

static int64_t total_bytes(Context *ctx, Buffers buffers)
{
    int64_t bytes = 0;
    for (int i = 0; i < buffers.count; i++)
        bytes = checked_add(ctx, bytes, buffers.at[i]->bytes);
    return bytes;
}

static int64_t measure_of(const View *view, int position, Measure measure)
{
    const FlowStep *step = &view->flow->steps.at[position];
    if (measure == MEASURE_READ || measure == MEASURE_WRITTEN)
        return total_bytes(view->ctx, measure == MEASURE_READ ? step->reads : step->writes);
    return measure == MEASURE_WORK ? view->layers[position].cost.multiply_adds
                                   : view->layers[position].cost.weight_bytes;
}

static void open_table(const char *kind, const char *headings, Text *out)
{
    open_scroller(string_printf(out->ctx, "Table of %s", kind), out);
    text_printf(out, "<table class=\"%s\">\n<thead><tr>%s</tr></thead>\n<tbody>\n", kind, headings);
}

static void print_bar(const char *prefix, int64_t value, int64_t most, Text *out)
{
    text_printf(out, "<td class=\"figure\">%s%s", prefix, grouped_digits(out->ctx, value));
    if (value > 0)
        text_printf(out, "<div class=\"bar\" style=\"width:%s\"></div>", percentage(out->ctx, value, most));
    text_add(out, "</td>");
}

static void print_rest_of_list(int count, Text *out)
{
    if (count > LONGEST_LIST)
        text_printf(out, " and %d more", count - LONGEST_LIST);
}

static void print_buffer_links(const View *view, const char *verb, Buffers buffers, Text *out)
{
    if (buffers.count == 0)
        return;
    text_printf(out, "<div>%s ", verb);
    for (int i = 0; i < buffers.count && i < LONGEST_LIST; i++)
        text_printf(out, "%s<a href=\"#buffer-%d\"><bdi>%s</bdi></a>", comma_before(i),
                    buffer_number(view, buffers.at[i]),
                    label_of(view->ctx, buffer_name(view, buffers.at[i]), LONGEST_LISTED_NAME).html);
    print_rest_of_list(buffers.count, out);
    text_add(out, "</div>");
}

static void print_origins(const Origin *origin, Text *out)
{
    Context *ctx = out->ctx;
    const char *previous = NULL;
    int count = 0;
    for (; origin; origin = origin->next) {
        const char *name = origin->node       ? origin->node
                           : origin->line > 0 ? string_printf(ctx, "line %d", origin->line)
                                              : NULL;
        if (name && !string_equal(name, previous) && count++ < LONGEST_LIST)
            text_printf(out, "%s<bdi>%s</bdi>", previous ? ", " : "<div class=\"nodes\" tabindex=\"-1\">From ",
                        html_text(ctx, name));
        previous = name ? name : previous;
    }
    print_rest_of_list(count, out);
    text_add(out, count > 0 ? "</div>" : "");
}

/* The graph that a layer is, or those that it runs as a loop or a branch. */
static void print_inner_graphs(const View *view, const Function *callee, Text *out)
{
    StringVector names = {0};
    if (function_property(callee, PROPERTY_WAS_GRAPH))
        PUSH(view->ctx, names, callee->name);
    else if (is_planned(callee))
        names = callee_names(view->ctx, callee);
    int count = 0;
    for (int i = 0; i < names.count; i++) {
        const char *id = map_get_name(view->graph_ids, names.at[i]);
        if (id)
            text_printf(out, "%s<a href=\"#%s\">%s</a>", count++ > 0 ? ", " : "<div>Runs ", id,
                        html_text(view->ctx, names.at[i]));
    }
    text_add(out, count > 0 ? "</div>" : "");
}

static void print_layer_row(const View *view, int position, const int64_t most[MEASURE_COUNT], Text *out)
{
    Context *ctx = view->ctx;
    const FlowStep *step = &view->flow->steps.at[position];
    const Layer *layer = &view->layers[position];
    text_printf(out,
                "<tr id=\"layer-%d\"><th scope=\"row\"><a href=\"#node-%d\" title=\"In the graph\">%d</a></th><td>",
                layer->number, layer->number, layer->number);
    if (layer->code)
        text_printf(out, "<a class=\"code\" href=\"#%s\">%s</a>", layer->code->id, html_text(ctx, layer->name));
    else
        text_printf(out, "<span class=\"code\">%s</span>", html_text(ctx, layer->name));
    text_printf(out, "<div class=\"about\"><div>%s</div>", html_text(ctx, layer->cost.summary));
    if (step->callee)
        print_inner_graphs(view, step->callee, out);
    print_origins(layer->cost.origin, out);
    text_add(out, "</div></td>");
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        print_bar(measure == MEASURE_WORK && layer->cost.is_undercounted ? "over " : "",
                  measure_of(view, position, measure), most[measure], out);
    text_add(out, "<td class=\"about\">");
    print_buffer_links(view, "Reads", step->reads, out);
    print_buffer_links(view, "Writes", step->writes, out);
    print_buffer_links(view, "Works in", step->scratch, out);
    text_add(out, "</td></tr>\n");
}

void print_layer_table(const View *view, Text *out)
{
    if (view->layer_count == 0) {
        text_add(out, "<p>There are no layers.</p>\n");
        return;
    }
    int64_t most[MEASURE_COUNT] = {0};
    for (int i = 0; i < view->flow->steps.count; i++)
        for (Measure measure = 0; measure < MEASURE_COUNT && view->layers[i].number > 0; measure++)
            most[measure] = max_int(most[measure], measure_of(view, i, measure));
    open_table(
        "layers",
        "<th>#</th><th>Function</th><th class=\"figure\">Multiply-adds</th><th class=\"figure\">Weight bytes</th>"
        "<th class=\"figure\">Bytes read</th><th class=\"figure\">Bytes written</th><th>Buffers</th>",
        out);
    for (int i = 0; i < view->flow->steps.count; i++)
        if (view->layers[i].number > 0)
            print_layer_row(view, i, most, out);
    text_add(out, "</tbody></table></div>\n");
}

static void print_place(const View *view, const Buffer *buffer, Text *out)
{
    Context *ctx = view->ctx;
    const char *place = buffer->role == ROLE_TENSOR || buffer->role == ROLE_SCRATCH ? "its own" : "the caller&#39;s";
    if (buffer->device_number > 0)
        place = string_printf(ctx, "device buffer %d", buffer->device_number - 1);
    else if (buffer->space)
        place = string_printf(ctx, "%s + %s", html_text(ctx, buffer->space->name), grouped_digits(ctx, buffer->offset));
    if (is_charted(buffer) && buffer->space->bytes > 0)
        text_printf(out, "<td class=\"place\"><a href=\"#place-%d\">%s</a></td>", buffer_number(view, buffer), place);
    else
        text_printf(out, "<td class=\"place\">%s</td>", place);
}

static void print_users(const View *view, const Buffer *buffer, Text *out)
{
    int count = 0;
    text_add(out, "<td>");
    for (int i = 0; i < buffer->users.count; i++) {
        const FlowStep *step = &view->flow->steps.at[buffer->users.at[i]];
        int number = view->layers[buffer->users.at[i]].number;
        if (!step->statement || count++ >= LONGEST_LIST)
            continue;
        text_add(out, comma_before(count - 1));
        if (number > 0)
            text_printf(out, "<a href=\"#layer-%d\">%d</a>", number, number);
        else
            text_add(out, step_word(step));
    }
    print_rest_of_list(count, out);
    text_add(out, "</td>");
}

void print_buffer_table(const View *view, Text *out)
{
    Context *ctx = view->ctx;
    Buffers buffers = view->flow->buffers;
    int64_t most = 0;
    for (int i = 0; i < buffers.count; i++)
        most = max_int(most, buffers.at[i]->bytes);
    open_table("buffers",
               "<th>Buffer</th><th>Role</th><th>Type</th><th class=\"figure\">Bytes</th><th>Memory</th><th>Layers</th>",
               out);
    for (int i = 0; i < buffers.count; i++) {
        const Buffer *buffer = buffers.at[i];
        text_printf(out,
                    "<tr id=\"buffer-%d\"><th scope=\"row\"><bdi>%s</bdi></th><td>%s</td><td class=\"type\">%s</td>",
                    buffer_number(view, buffer), html_text(ctx, buffer_name(view, buffer)), role_word(buffer),
                    html_text(ctx, type_text(ctx, buffer->variable->type)));
        print_bar("", buffer->bytes, most, out);
        print_place(view, buffer, out);
        print_users(view, buffer, out);
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}
