#include "codegen_c/command/layer_times.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/command/costs.h"
#include "codegen_c/command/report.h"
#include "codegen_c/generate.h"
#include "support/number.h"
#include "support/text.h"

static int compare_ticks(const void *a, const void *b)
{
    int64_t first = ((const TenonRtSiteTotal *)a)->ticks, second = ((const TenonRtSiteTotal *)b)->ticks;
    return (first > second) - (first < second);
}

/* Each event has the totals of one call of the model. */
static TenonRtSiteTotal median_total(Context *ctx, const Watch *watch, int site)
{
    size_t count = (size_t)watch->events.count;
    TenonRtSiteTotal *totals = block_alloc(ctx, count * sizeof *totals);
    for (size_t i = 0; i < count; i++)
        memcpy(&totals[i], watch->events.at[i].data.at + ((size_t)site * sizeof *totals), sizeof *totals);
    qsort(totals, count, sizeof *totals, compare_ticks);
    TenonRtSiteTotal median = totals[count / 2];
    block_free(ctx, totals);
    return median;
}

static void add_layers(Context *ctx, LayerTimes *times, const Watch *watch, const Map *c_names, const Costs *costs,
                       bool of_entry)
{
    for (int i = 0; i < watch->sites.count; i++) {
        const Site *site = &watch->sites.at[i];
        if (of_entry != (site->caller == module_entry(site->module)))
            continue;
        TenonRtSiteTotal total = median_total(ctx, watch, i);
        const LayerCost *cost = map_get(&costs->by_invoke, site->invoke);
        if (total.visits > 0 || of_entry)
            PUSH(ctx, times->layers,
                 (LayerTime){map_get_name(c_names, site->invoke->text), map_get_name(c_names, site->caller->name),
                             site->invoke->origin, max_int(total.ticks, 0), total.visits,
                             cost ? checked_mul(ctx, cost->multiply_adds, total.visits) : 0});
    }
}

const LayerTimes *time_layers(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs,
                              int milliseconds)
{
    Watch watch = {WATCH_TIMES};
    driver_perform(ctx, options, lowered, (TensorSets){&inputs, 1, 1},
                   (HarnessTask){.milliseconds = milliseconds, .watch = &watch});
    if (watch.events.count == 0)
        fail(ctx, TENON_TOOL_FAILED, "the compiled model measured none of its calls");
    Map c_names = c_function_names(ctx, options, lowered);
    Costs costs = model_costs(ctx, lowered);
    LayerTimes times = {.counts_instructions = options->target->is_microcontroller};
    add_layers(ctx, &times, &watch, &c_names, &costs, true);
    times.entry_count = times.layers.count;
    add_layers(ctx, &times, &watch, &c_names, &costs, false);
    return arena_copy(ctx, &times, 1, sizeof times);
}

static LayerTime entry_total(const LayerTimes *times)
{
    LayerTime total = {"total"};
    for (int i = 0; i < times->entry_count; i++) {
        total.ticks += times->layers.at[i].ticks;
        total.multiply_adds += times->layers.at[i].multiply_adds;
    }
    return total;
}

static double share_of(const LayerTime *layer, const LayerTime *total)
{
    return total->ticks > 0 ? (double)layer->ticks / (double)total->ticks : 0;
}

static void print_row(Context *ctx, const LayerTimes *times, const LayerTime *layer, const LayerTime *total, int width)
{
    const char *amount = times->counts_instructions ? string_printf(ctx, "%" PRId64, layer->ticks)
                                                    : duration_text(ctx, 1e-9 * (double)layer->ticks);
    const char *nodes = node_list(ctx, layer->origin, printable);
    printf("%-*s  %12s  %5.1f%%  %13" PRId64 "%s%s\n", width, layer->function, amount, 100 * share_of(layer, total),
           layer->multiply_adds, *nodes ? "  " : "", nodes);
}

void print_layer_times(Context *ctx, const LayerTimes *times)
{
    LayerTime total = entry_total(times);
    int width = (int)strlen(total.function);
    for (int i = 0; i < times->layers.count; i++)
        width = (int)max_int(width, (int64_t)strlen(times->layers.at[i].function));
    printf("\n%-*s  %12s  %6s  %13s  %s\n", width, "layer", times->counts_instructions ? "instructions" : "time",
           "share", "multiply-adds", "nodes");
    for (int i = 0; i < times->entry_count; i++)
        print_row(ctx, times, &times->layers.at[i], &total, width);
    print_row(ctx, times, &total, &total, width);
    for (int i = times->entry_count; i < times->layers.count; i++) {
        const LayerTime *layer = &times->layers.at[i];
        if (i == times->entry_count || layer->caller != layer[-1].caller)
            printf("\nof that, in %" PRId64 " call%s of %s:\n", layer->visits, layer->visits == 1 ? "" : "s",
                   layer->caller);
        print_row(ctx, times, layer, &total, width);
    }
}

static const char *json_layer(Context *ctx, const LayerTimes *times, const LayerTime *layer, const LayerTime *total)
{
    Text json = {ctx};
    text_printf(&json, "{\"function\": \"%s\", \"nodes\": [%s], ", layer->function,
                node_list(ctx, layer->origin, json_string));
    if (layer->caller)
        text_printf(&json, "\"caller\": \"%s\", \"visits\": %" PRId64 ", ", layer->caller, layer->visits);
    if (times->counts_instructions)
        text_printf(&json, "\"instructions\": %" PRId64, layer->ticks);
    else
        text_printf(&json, "\"seconds\": %s", json_real(ctx, (double)layer->ticks / 1e9));
    text_printf(&json, ", \"share\": %s, \"multiply_adds\": %" PRId64 "}", json_real(ctx, share_of(layer, total)),
                layer->multiply_adds);
    return text_string(&json);
}

const char *json_layer_times(Context *ctx, const LayerTimes *times)
{
    LayerTime total = entry_total(times);
    Text lists[2] = {{ctx}, {ctx}};
    for (int i = 0; i < times->layers.count; i++) {
        Text *list = &lists[i >= times->entry_count];
        text_printf(list, "%s\n  %s", list->length > 0 ? "," : "",
                    json_layer(ctx, times, &times->layers.at[i], &total));
    }
    return string_printf(ctx, "\"layers\": [%s\n], \"inner_layers\": [%s\n]", text_string(&lists[0]),
                         text_string(&lists[1]));
}
