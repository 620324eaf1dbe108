#include "codegen_c/command/page/page.h"

#include <inttypes.h>

#include "codegen_c/banner.h"
#include "codegen_c/command/page/parts.h"
#include "codegen_c/command/report.h"
#include "codegen_c/driver/runtime_sources.h"
#include "codegen_c/generate.h"
#include "config.h"
#include "ir/scales.h"
#include "ir/state.h"
#include "ir/type.h"
#include "support/number.h"

enum { MOST_CALLER_LINKS = 24, LONGEST_OPTIONS = 2000 };

typedef struct Page {
    Context *ctx;
    const Options *options;
    const Costs *costs;
    Listings listings;
    StringVector unlisted_files;
    Map c_names, graph_ids; /* by function name */
    VECTOR(View) views;
    int layer_count, buffer_count;
} Page;

/* The code comes first, so that it has the plain ids. */
static void list_files(Page *page, FileSet files)
{
    static const char *const suffixes[] = {".c", ".cl", ".h"};
    Context *ctx = page->ctx;
    Map listed = {0};
    for (int s = 0; s < COUNT_OF(suffixes); s++) {
        for (int i = 0; i < files.count; i++) {
            if (string_equal(files.at[i].name, string_printf(ctx, "%s%s", page->options->name, suffixes[s]))) {
                add_listing(ctx, &page->listings, &files.at[i]);
                map_put(ctx, &listed, &files.at[i], page);
            }
        }
    }
    for (int i = 0; i < files.count; i++)
        if (!map_get(&listed, &files.at[i]))
            PUSH(ctx, page->unlisted_files, files.at[i].name);
}

/* The style sheet shows the label, so that it is no part of the file's text. */
static void link_to_caller(Definition *code, int layer)
{
    if (++code->caller_count <= MOST_CALLER_LINKS)
        text_printf(&code->links, "<a href=\"#layer-%d\" aria-label=\"layer %d\"></a>", layer, layer);
    else if (code->caller_count == MOST_CALLER_LINKS + 1)
        text_printf(&code->links, "<a href=\"#layer-%d\" aria-label=\"and more from layer %d\"></a>", layer, layer);
}

static Layer layer_of(Page *page, const FlowStep *step)
{
    const Node *call = step->statement;
    if (!step->callee)
        return (Layer){++page->layer_count, call->text, .cost = {call->text, "A packed function", call->origin}};
    const char *name = map_get_name(&page->c_names, call->text);
    Definition *code = name ? find_definition(&page->listings, name) : NULL;
    Layer layer = {++page->layer_count, name ? name : call->text, code,
                   *(const LayerCost *)map_get(&page->costs->by_invoke, call)};
    if (code)
        link_to_caller(code, layer.number);
    return layer;
}

static void add_view(Page *page, const Flow *flow)
{
    Context *ctx = page->ctx;
    Layer *layers = NEW_ARRAY(ctx, Layer, flow->steps.count);
    View view = {ctx, flow, layers, .earlier_buffers = page->buffer_count, .graph_ids = &page->graph_ids};
    for (int i = 0; i < flow->steps.count; i++) {
        if (flow->steps.at[i].kind == FLOW_LAYER) {
            layers[i] = layer_of(page, &flow->steps.at[i]);
            view.layer_count++;
            view.most_work = max_int(view.most_work, layers[i].cost.multiply_adds);
        }
    }
    if (page->views.count > 0)
        map_put_name(ctx, &page->graph_ids, flow->function->name, string_printf(ctx, "inner-%d", page->views.count));
    page->buffer_count += flow->buffers.count;
    PUSH(ctx, page->views, view);
}

static void print_head(const Page *page, Text *out)
{
    Bytes style = page_style(page->ctx).at[0].contents;
    text_printf(out,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
                "base-uri 'none'; form-action 'none'\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<title>%s for %s</title>\n<style>\n%.*s</style>\n</head>\n",
                html_text(page->ctx, page->options->source_name), kernel_target(page->options)->name, (int)style.size,
                (const char *)style.at);
}

static void print_heading(const Page *page, Text *out)
{
    Context *ctx = page->ctx;
    const Options *options = page->options;
    const Target *target = kernel_target(options);
    text_printf(out,
                "<nav><a href=\"#summary\">Summary</a> <a href=\"#graph\">Graph</a> <a href=\"#memory\">Memory</a> "
                "<a href=\"#layers\">Layers</a> <a href=\"#buffers\">Buffers</a> %s<a href=\"#code\">Code</a></nav>\n",
                page->views.count > 1 ? "<a href=\"#inner-1\">Inner graphs</a> " : "");
    text_printf(out,
                "<main>\n<header id=\"summary\">\n<h1><bdi>%s</bdi></h1>\n<p>For the target <strong>%s</strong> (%s). "
                "Made by tenon %s with <code>%s</code></p>\n",
                html_text(ctx, options->source_name), target->name, html_text(ctx, target->description),
                PACKAGE_VERSION, label_of(ctx, banner_options(ctx, options), LONGEST_OPTIONS).html);
    if (page->costs->sizes->open.count > 0)
        text_printf(out,
                    "<p class=\"sizes\">The code takes sizes at run time. The figures and charts are for "
                    "<code>%s</code>; <code>--dim</code> settles a size.</p>\n",
                    html_text(ctx, example_sizes_text(page->costs->sizes)));
}

static void print_total(const char *name, const char *prefix, int64_t value, Text *out)
{
    text_printf(out, "<div><dt>%s</dt><dd>%s%s</dd></div>\n", name, prefix, grouped_digits(out->ctx, value));
}

static void print_totals(const Page *page, const Module *lowered, Text *out)
{
    const Costs *costs = page->costs;
    text_add(out, "<dl>\n");
    print_total("Layers", "", page->views.at[0].layer_count, out);
    print_total("Multiply-adds", costs->is_undercounted ? "over " : "", costs->multiply_adds, out);
    print_total("Weight bytes", "", costs->weight_bytes, out);
    print_total("Workspace bytes", "", costs->workspace_bytes, out);
    if (costs->live_bytes > 0)
        print_total("Most live at once", "", costs->live_bytes, out);
    if (costs->kept_bytes > 0)
        print_total(lowered->preparation ? "Prepared bytes" : "State bytes", "", costs->kept_bytes, out);
    if (costs->arena_bytes > 0)
        print_total("Arena bytes", "", costs->arena_bytes, out);
    if (costs->device_bytes > 0 && costs->sizes->open.count == 0)
        print_total("Device bytes", "", costs->device_bytes, out);
    text_add(out, "</dl>\n");
}

static void print_tensors(const Function *entry, const char *role, Nodes tensors, Text *out)
{
    Context *ctx = out->ctx;
    for (int k = 0; k < tensors.count; k++) {
        const Node *tensor = tensors.at[k];
        TensorScale scale;
        text_printf(out, "<tr><th scope=\"row\">%s %d</th><td><bdi>%s</bdi></td><td class=\"type\">%s</td><td>", role,
                    k, html_text(ctx, tensor->name ? tensor->name : ""), html_text(ctx, type_text(ctx, tensor->type)));
        if (find_tensor_scale(ctx, entry, tensor, &scale)) {
            char real[REAL_TEXT_CAPACITY];
            format_real(real, scale.scale, true);
            text_printf(out, "scale %s, zero point %" PRId64, real, scale.zero_point);
        }
        text_add(out, "</td></tr>\n");
    }
}

static void print_interface(const Module *model, Text *out)
{
    const Function *entry = entry_without_state(out->ctx, model);
    open_scroller("Inputs and outputs", out);
    text_add(out, "<table class=\"interface\">\n");
    print_tensors(entry, "Input", entry->inputs, out);
    print_tensors(entry, "Output", entry->outputs, out);
    print_tensors(entry, "State", state_inputs(model), out);
    text_add(out, "</table></div>\n</header>\n");
}

static void open_section(bool is_entry, const char *id, const char *title, Text *out)
{
    if (is_entry)
        text_printf(out, "<section id=\"%s\">\n<h2>%s</h2>\n", id, title);
    else
        text_printf(out, "<section>\n<h3>%s</h3>\n", title);
}

static void print_view(const View *view, bool is_entry, Text *out)
{
    Text graph = {out->ctx};
    text_printf(out, "<div class=\"drawings\" style=\"--graph-width:%" PRId64 "px;--chart-width:%" PRId64 "px\">\n",
                print_graph(view, &graph), chart_width(view));
    open_section(is_entry, "graph", "Graph", out);
    text_printf(out, "%s</section>\n", text_string(&graph));
    open_section(is_entry, "memory", "Memory", out);
    print_charts(view, out);
    text_add(out, "</section>\n</div>\n");
    open_section(is_entry, "layers", "Layers", out);
    print_layer_table(view, out);
    text_add(out, "</section>\n");
    open_section(is_entry, "buffers", "Buffers", out);
    print_buffer_table(view, out);
    text_add(out, "</section>\n");
}

static void print_inner_view(const Page *page, const View *view, Text *out)
{
    const char *name = view->flow->function->name, *c_name = map_get_name(&page->c_names, name);
    const Definition *code = find_definition(&page->listings, c_name);
    text_printf(out, "<section class=\"inner\" id=\"%s\">\n<h2>Inner graph %s</h2>\n",
                (const char *)map_get_name(&page->graph_ids, name), html_text(page->ctx, name));
    if (code)
        text_printf(out,
                    "<p class=\"note\">The figures are for one call of <a class=\"code\" href=\"#%s\">%s</a>, and are "
                    "part of those of the layer that runs it.</p>\n",
                    code->id, html_text(page->ctx, c_name));
    print_view(view, false, out);
    text_add(out, "</section>\n");
}

static void print_code(const Page *page, Text *out)
{
    Context *ctx = page->ctx;
    text_add(out, "<section id=\"code\">\n<h2>Code</h2>\n<p><code>tenon compile</code> with the same options writes ");
    for (int i = 0; i < page->listings.count; i++)
        text_printf(out, "%s<a class=\"code\" href=\"#file-%d\">%s</a>", comma_before(i), i,
                    html_text(ctx, page->listings.at[i].name));
    text_add(out, " as they are below. Not shown: ");
    for (int i = 0; i < page->unlisted_files.count; i++)
        text_printf(out, "%s<code>%s</code>", comma_before(i), html_text(ctx, page->unlisted_files.at[i]));
    text_add(out, ".");
    const char *run = string_printf(ctx, "%s_run", page->options->name);
    const Definition *entry = find_definition(&page->listings, run);
    if (entry)
        text_printf(out, " Start at <a class=\"code\" href=\"#%s\">%s</a>.", entry->id, html_text(ctx, run));
    text_add(out, "</p>\n");
    for (int i = 0; i < page->listings.count; i++) {
        text_printf(out, "<h3 id=\"file-%d\">%s</h3>\n", i, html_text(ctx, page->listings.at[i].name));
        print_listing(&page->listings, &page->listings.at[i], out);
    }
    text_add(out, "</section>\n");
}

Bytes model_page(Context *ctx, const Options *options, const Module *model, const Module *lowered, const Costs *costs)
{
    Page page = {ctx, options, costs, .c_names = c_function_names(ctx, options, lowered)};
    list_files(&page, generate_c(ctx, options, lowered));
    Flows flows = trace_flows(ctx, lowered, costs->sizes);
    for (int i = 0; i < flows.count; i++)
        add_view(&page, &flows.at[i]);

    Text out = {ctx};
    print_head(&page, &out);
    text_add(&out, "<body>\n");
    print_heading(&page, &out);
    print_totals(&page, lowered, &out);
    print_interface(model, &out);
    print_view(&page.views.at[0], true, &out);
    for (int i = 1; i < page.views.count; i++)
        print_inner_view(&page, &page.views.at[i], &out);
    print_code(&page, &out);
    text_add(&out, "</main>\n</body>\n</html>\n");
    return string_bytes(text_string(&out));
}
