/*
 * The charts of buffers: time runs to the right, a column for each step, and offsets run upwards. Positions are
 * percentages, so that a chart fits any width while its text keeps its size.
 */
#include <inttypes.h>

#include "codegen_c/command/page/parts.h"
#include "ir/type.h"
#include "support/number.h"

enum { MOST_OFFSET_TICKS = 6, MOST_LAYER_TICKS = 16, LONGEST_TITLE = 60 };

/* In pixels. A chart whose columns would be narrower than the least scrolls sideways. */
enum { LEAST_COLUMN = 3, GOOD_COLUMN = 32, NARROW = 460, WIDE = 1100, TALL = 400, LOW = 160 };
enum { LINE = 15, LEAST_NAME = 56 };

typedef struct Chart {
    const View *view;
    const Space *space;
    Buffers buffers;
    int64_t bytes;
    int columns, height;
} Chart;

int64_t chart_width(const View *view)
{
    return max_int(min_int((int64_t)view->flow->duration * GOOD_COLUMN, WIDE), NARROW);
}

static void print_offset_tick(const Chart *chart, int64_t offset, const char *text, Text *out)
{
    const char *y = percentage(out->ctx, chart->bytes - offset, chart->bytes);
    text_printf(out, "<line x2=\"100%%\" y1=\"%s\" y2=\"%s\"/><text class=\"offset\" x=\"-6\" y=\"%s\">%s</text>\n", y,
                y, y, text);
}

/* Whether there is room for a line of text between two offsets. */
static bool are_apart(const Chart *chart, int64_t low, int64_t high)
{
    return (double)(high - low) / (double)chart->bytes * chart->height >= LINE;
}

static void print_offset_axis(const Chart *chart, Text *out)
{
    Context *ctx = out->ctx;
    int64_t step = 1;
    while (chart->bytes / step >= MOST_OFFSET_TICKS)
        step *= 2;
    for (int64_t offset = 0; are_apart(chart, offset, chart->bytes); offset += step)
        print_offset_tick(chart, offset, grouped_digits(ctx, offset), out);
    print_offset_tick(chart, chart->bytes, grouped_digits(ctx, chart->bytes), out);
}

static void print_device_axis(const Chart *chart, Text *out)
{
    IntVector starts = chart->space->starts;
    for (int i = 0; i < starts.count; i++)
        if (are_apart(chart, starts.at[i], i + 1 < starts.count ? starts.at[i + 1] : chart->bytes))
            print_offset_tick(chart, starts.at[i], string_printf(out->ctx, "buffer %d", i), out);
}

static int layer_tick_step(const Chart *chart)
{
    static const int steps[] = {1, 2, 5, 10};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (chart->columns <= steps[i] * MOST_LAYER_TICKS)
            return steps[i];
    return 20;
}

static void print_layer_axis(const Chart *chart, Text *out)
{
    const View *view = chart->view;
    int every = layer_tick_step(chart);
    for (int i = 0; i < view->flow->steps.count; i++) {
        int number = view->layers[i].number;
        if (number > 0 && number % every == 0)
            text_printf(out,
                        "<a href=\"#layer-%d\" tabindex=\"-1\"><text class=\"time\" x=\"%s\" y=\"100%%\" "
                        "dy=\"16\">%d</text></a>\n",
                        number, percentage(out->ctx, (2 * view->flow->steps.at[i].time) + 1, 2 * chart->columns),
                        number);
    }
}

static bool has_room_for_name(const Chart *chart, const Buffer *buffer)
{
    int64_t column = max_int(chart_width(chart->view) / chart->columns, LEAST_COLUMN);
    return (buffer->latest || buffer->role != ROLE_TENSOR) && are_apart(chart, 0, buffer->bytes) &&
           column * (buffer->last - buffer->first + 1) >= LEAST_NAME;
}

/* The inner <svg> clips the name to the rectangle. */
static void print_buffer(const Chart *chart, const Buffer *buffer, Text *out)
{
    Context *ctx = out->ctx;
    int number = buffer_number(chart->view, buffer);
    const char *name = label_of(ctx, buffer_name(chart->view, buffer), LONGEST_TITLE).html;
    const char *place = string_printf(ctx, "x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\"",
                                      percentage(ctx, buffer->first, chart->columns),
                                      percentage(ctx, chart->bytes - buffer->offset - buffer->bytes, chart->bytes),
                                      percentage(ctx, buffer->last - buffer->first + 1, chart->columns),
                                      percentage(ctx, buffer->bytes, chart->bytes));
    text_printf(out, "<a class=\"%s\" id=\"place-%d\" href=\"#buffer-%d\"><title>%s\n%s, %s bytes", role_word(buffer),
                number, number, name, html_text(ctx, type_text(ctx, buffer->variable->type)),
                grouped_digits(ctx, buffer->bytes));
    if (buffer->device_number == 0)
        text_printf(out, " at %s", grouped_digits(ctx, buffer->offset));
    text_printf(out, "</title><rect %s/>", place);
    if (has_room_for_name(chart, buffer))
        text_printf(out, "<svg %s><text x=\"4\" y=\"12\">%s</text></svg>", place, name);
    text_add(out, "</a>\n");
}

static void print_key(const Chart *chart, Text *out)
{
    Map seen = {0};
    text_add(out, "<span class=\"key\">");
    for (int i = 0; i < chart->buffers.count; i++) {
        const char *word = role_word(chart->buffers.at[i]);
        if (!map_get_name(&seen, word))
            text_printf(out, " <span class=\"%s\">%s</span>", word, word);
        map_put_name(out->ctx, &seen, word, word);
    }
    text_add(out, "</span>");
}

static void print_chart(const Chart *chart, Text *out)
{
    Context *ctx = out->ctx;
    const char *name = html_text(ctx, chart->space->name);
    text_printf(out, "<figure><figcaption><span><bdi>%s</bdi>: %s bytes</span>", name,
                grouped_digits(ctx, chart->bytes));
    print_key(chart, out);
    text_add(out, "</figcaption>\n");
    open_scroller(string_printf(ctx, "Chart of %s", name), out);
    text_printf(out, "<div class=\"axes\" style=\"min-width:%" PRId64 "px\"><svg class=\"chart\" height=\"%d\">\n",
                max_int((int64_t)chart->columns * LEAST_COLUMN, chart_width(chart->view) / 2), chart->height);
    if (chart->space->starts.count > 0)
        print_device_axis(chart, out);
    else
        print_offset_axis(chart, out);
    print_layer_axis(chart, out);
    for (int i = 0; i < chart->buffers.count; i++)
        print_buffer(chart, chart->buffers.at[i], out);
    text_add(out, "</svg></div></div></figure>\n");
}

void print_charts(const View *view, Text *out)
{
    enum { FEW_BUFFERS = 4 };
    const Flow *flow = view->flow;
    size_t length_before = out->length;
    for (int s = 0; s < flow->spaces.count; s++) {
        Chart chart = {view, flow->spaces.at[s], .bytes = flow->spaces.at[s]->bytes};
        for (int i = 0; i < flow->buffers.count; i++)
            if (flow->buffers.at[i]->space == chart.space && is_charted(flow->buffers.at[i]))
                PUSH(view->ctx, chart.buffers, flow->buffers.at[i]);
        chart.columns = (int)max_int(flow->duration, 1);
        chart.height = chart.buffers.count > FEW_BUFFERS ? TALL : LOW;
        if (chart.buffers.count > 0 && chart.bytes > 0)
            print_chart(&chart, out);
    }
    if (out->length == length_before)
        text_add(out, "<p>No buffer needs working memory.</p>\n");
    else
        text_add(out, "<p class=\"note\">Offsets run upwards, and layers to the right. Buffers overlap only where a "
                      "layer writes over what it has already read, or where one is a view of others.</p>\n");
}
