#include "codegen_c/command/bench_board.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codegen_c/command/costs.h"
#include "codegen_c/command/occupancy.h"
#include "codegen_c/command/report.h"
#include "codegen_c/driver/board.h"
#include "support/number.h"
#include "support/text.h"

/* Sizes are in bytes. */
typedef struct Measures {
    const Board *board;
    Costs costs;
    Footprint footprint;
    const int64_t *live;        /* for each layer */
    int64_t inputs_and_outputs; /* outside the workspace */
    int64_t ram, libraries;
    int64_t between_layers; /* the entry's own instructions */
} Measures;

static int64_t total_bytes(TensorVector tensors)
{
    int64_t bytes = 0;
    for (int k = 0; k < tensors.count; k++)
        bytes += (int64_t)tensor_bytes(tensors.at[k]);
    return bytes;
}

static Measures measure(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs)
{
    RunResult result = driver_measure(ctx, options, lowered, inputs);
    print_message("", result.messages);
    Footprint footprint = result.footprint;
    Measures measures = {board_of(options->target), model_costs(ctx, lowered), footprint,
                         live_workspace_bytes(ctx, lowered)};
    if (!options->io_in_workspace)
        measures.inputs_and_outputs = total_bytes(inputs) + total_bytes(result.outputs.at[0]);
    measures.costs.workspace_bytes += measures.costs.arena_bytes;
    measures.ram = measures.costs.workspace_bytes + measures.costs.kept_bytes + measures.inputs_and_outputs +
                   footprint.stack_bytes + footprint.static_bytes;
    measures.libraries = footprint.flash_bytes - footprint.code_bytes - footprint.weight_bytes;
    measures.between_layers = footprint.instructions;
    for (int i = 0; i < footprint.layers.count; i++)
        measures.between_layers -= footprint.layers.at[i].instructions;
    return measures;
}

static const char *rate_text(Context *ctx, int64_t instructions, int64_t multiply_adds)
{
    return multiply_adds > 0 ? string_printf(ctx, "%.3f", (double)instructions / (double)multiply_adds) : "-";
}

static void print_layers(Context *ctx, const Measures *measures)
{
    const Costs *costs = &measures->costs;
    int width = (int)strlen("the entry");
    for (int i = 0; i < costs->layers.count; i++)
        width = (int)max_int(width, (int64_t)strlen(costs->layers.at[i].function));
    printf("\n%-*s  %12s  %11s  %5s  %8s  %6s  %8s\n", width, "layer", "instructions", "per mul-add", "stack",
           "live RAM", "code", "weights");
    for (int i = 0; i < costs->layers.count; i++) {
        const LayerCost *cost = &costs->layers.at[i];
        const LayerFootprint *layer = &measures->footprint.layers.at[i];
        printf("%-*s  %12" PRId64 "  %11s  %5" PRId64 "  %8" PRId64 "  %6" PRId64 "  %8" PRId64 "\n", width,
               cost->function, layer->instructions, rate_text(ctx, layer->instructions, cost->multiply_adds),
               layer->stack_bytes, measures->live[i], layer->code_bytes, cost->weight_bytes);
    }
    printf("%-*s  %12" PRId64 "\n", width, "the entry", measures->between_layers);
}

static void print_part(const char *name, int64_t bytes)
{
    if (bytes > 0)
        printf(", %s %" PRId64, name, bytes);
}

static void print_text(Context *ctx, const Measures *measures)
{
    const Footprint *footprint = &measures->footprint;
    const Costs *costs = &measures->costs;
    printf("target:       %s (emulated on QEMU's %s; instructions are not cycles)\n", measures->board->target,
           measures->board->machine);
    printf("instructions: %" PRId64, footprint->instructions);
    if (costs->multiply_adds > 0)
        printf(" (%s for each of %" PRId64 " multiply-adds)",
               rate_text(ctx, footprint->instructions, costs->multiply_adds), costs->multiply_adds);
    printf("\nRAM:          %" PRId64 " bytes: workspace %" PRId64 ", stack %" PRId64, measures->ram,
           costs->workspace_bytes, footprint->stack_bytes);
    print_part("state", costs->kept_bytes);
    print_part("statics", footprint->static_bytes);
    print_part("inputs and outputs", measures->inputs_and_outputs);
    printf("\nflash:        %" PRId64 " bytes: code %" PRId64, footprint->flash_bytes, footprint->code_bytes);
    print_part("weights", footprint->weight_bytes);
    print_part("library routines", measures->libraries);
    printf("\n");
}

static void print_member(const char *key, int64_t value)
{
    printf(", \"%s\": %" PRId64, key, value);
}

static void print_layer_json(const LayerCost *cost, const LayerFootprint *layer, int64_t live)
{
    printf("{\"function\": \"%s\"", cost->function);
    print_member("instructions", layer->instructions);
    print_member("multiply_adds", cost->multiply_adds);
    print_member("stack_bytes", layer->stack_bytes);
    print_member("live_bytes", live);
    print_member("flash_bytes", layer->code_bytes + cost->weight_bytes);
    print_member("code_bytes", layer->code_bytes);
    print_member("weight_bytes", cost->weight_bytes);
    printf("}");
}

static void print_layers_json(const Measures *measures)
{
    printf("\"layers\": [");
    for (int i = 0; i < measures->costs.layers.count; i++) {
        printf("%s\n  ", i > 0 ? "," : "");
        print_layer_json(&measures->costs.layers.at[i], &measures->footprint.layers.at[i], measures->live[i]);
    }
    printf("\n]");
}

static void print_json(Context *ctx, const Measures *measures, const LayerTimes *layers)
{
    const Footprint *footprint = &measures->footprint;
    const Costs *costs = &measures->costs;
    printf("{\"target\": \"%s\", \"emulated\": true, \"board\": \"%s\", ", measures->board->target,
           measures->board->machine);
    if (layers)
        fputs(json_layer_times(ctx, layers), stdout);
    else
        print_layers_json(measures);
    print_member("instructions", footprint->instructions);
    print_member("multiply_adds", costs->multiply_adds);
    print_member("ram_bytes", measures->ram);
    print_member("workspace_bytes", costs->workspace_bytes);
    print_member("stack_bytes", footprint->stack_bytes);
    print_member("state_bytes", costs->kept_bytes);
    print_member("static_bytes", footprint->static_bytes);
    print_member("io_bytes", measures->inputs_and_outputs);
    print_member("flash_bytes", footprint->flash_bytes);
    print_member("code_bytes", footprint->code_bytes);
    print_member("weight_bytes", footprint->weight_bytes);
    print_member("library_bytes", measures->libraries);
    printf("}\n");
}

void bench_on_board(Context *ctx, const Arguments *arguments, const Module *lowered, TensorVector inputs,
                    const LayerTimes *layers)
{
    Measures measures = measure(ctx, &arguments->options, lowered, inputs);
    if (arguments->flags & FLAG_JSON) {
        print_json(ctx, &measures, layers);
        return;
    }
    print_text(ctx, &measures);
    if (layers)
        print_layer_times(ctx, layers);
    else
        print_layers(ctx, &measures);
}
