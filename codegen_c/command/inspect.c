#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/costs.h"
#include "codegen_c/command/page/page.h"
#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/lower_model.h"
#include "ir/scales.h"
#include "ir/state.h"
#include "ir/type.h"
#include "support/number.h"
#include "support/text.h"

static const char *scale_text(Context *ctx, TensorScale scale)
{
    char *text = NEW_ARRAY(ctx, char, REAL_TEXT_CAPACITY);
    format_real(text, scale.scale, true);
    return text;
}

static void print_tensors(Context *ctx, const Function *entry, const char *heading, Nodes tensors)
{
    printf("\n%s:\n", heading);
    for (int k = 0; k < tensors.count; k++) {
        TensorScale scale;
        printf("  %s: %s", printable(ctx, tensors.at[k]->name), type_text(ctx, tensors.at[k]->type));
        if (find_tensor_scale(ctx, entry, tensors.at[k], &scale))
            printf(", scale %s, zero point %" PRId64, scale_text(ctx, scale), scale.zero_point);
        printf("\n");
    }
}

static void print_layers(Context *ctx, const Costs *costs)
{
    int width = (int)strlen("function");
    for (int i = 0; i < costs->layers.count; i++)
        width = (int)max_int(width, (int64_t)strlen(costs->layers.at[i].function));
    printf("\nlayers:\n  %-*s  %13s  %s\n", width, "function", "multiply-adds", "nodes");
    for (int i = 0; i < costs->layers.count; i++) {
        const LayerCost *layer = &costs->layers.at[i];
        printf("  %-*s  %13" PRId64 "  %s\n", width, layer->function, layer->multiply_adds,
               node_list(ctx, layer->origin, printable));
    }
    printf("  %-*s  %13" PRId64 "\n", width, "total", costs->multiply_adds);
}

static void print_text(Context *ctx, const Options *options, const Module *model, const Costs *costs)
{
    const Function *entry = entry_without_state(ctx, model);
    printf("%s for target %s (%s)\n", printable(ctx, options->source_name), kernel_target(options)->name,
           kernel_target(options)->description);
    print_tensors(ctx, entry, "inputs", entry->inputs);
    print_tensors(ctx, entry, "outputs", entry->outputs);
    if (model->states.count > 0)
        print_tensors(ctx, entry, "state", state_inputs(model));
    print_layers(ctx, costs);
    printf("\nmemory:\n  weights:   %" PRId64 " bytes\n", costs->weight_bytes);
    printf("  workspace: %" PRId64 " bytes, of which at most %" PRId64 " are live at once\n", costs->workspace_bytes,
           costs->live_bytes);
    if (costs->kept_bytes > 0)
        printf("  state:     %" PRId64 " bytes\n", costs->kept_bytes);
    if (costs->device_bytes > 0)
        printf("  device:    %" PRId64 " bytes, besides the weights that it reads\n", costs->device_bytes);
}

static void print_tensors_json(Context *ctx, const Costs *costs, const Function *entry, const char *key, Nodes tensors)
{
    printf("  \"%s\": [", key);
    for (int k = 0; k < tensors.count; k++) {
        const Node *tensor = tensors.at[k];
        TensorScale scale;
        IntVector shape = {0};
        for (int axis = 0; axis < rank_of(tensor); axis++)
            PUSH(ctx, shape, example_value(costs->sizes, shape_of(tensor).at[axis]));
        printf("%s{%s", comma_before(k), json_tensor_members(ctx, tensor->name, dtype_of(tensor), AS_INTS(shape)));
        if (find_tensor_scale(ctx, entry, tensor, &scale))
            printf(", \"scale\": %s, \"zero_point\": %" PRId64, scale_text(ctx, scale), scale.zero_point);
        printf("}");
    }
    printf("],\n");
}

static void print_layer_json(Context *ctx, const LayerCost *layer)
{
    printf("{\"function\": \"%s\", \"summary\": %s, \"multiply_adds\": %" PRId64 ", \"nodes\": [%s]}", layer->function,
           json_string(ctx, layer->summary), layer->multiply_adds, node_list(ctx, layer->origin, json_string));
}

static void print_json(Context *ctx, const Options *options, const Module *model, const Costs *costs)
{
    const Function *entry = entry_without_state(ctx, model);
    printf("{\n  \"name\": \"%s\",\n  \"target\": \"%s\",\n", options->name, kernel_target(options)->name);
    print_tensors_json(ctx, costs, entry, "inputs", entry->inputs);
    print_tensors_json(ctx, costs, entry, "outputs", entry->outputs);
    print_tensors_json(ctx, costs, entry, "state", state_inputs(model));
    printf("  \"layers\": [");
    for (int i = 0; i < costs->layers.count; i++) {
        printf("%s\n    ", i > 0 ? "," : "");
        print_layer_json(ctx, &costs->layers.at[i]);
    }
    printf("\n  ],\n  \"multiply_adds\": %" PRId64 ",\n  \"weight_bytes\": %" PRId64 ",\n", costs->multiply_adds,
           costs->weight_bytes);
    printf("  \"state_bytes\": %" PRId64 ",\n", costs->kept_bytes);
    printf("  \"device_bytes\": %" PRId64 ",\n", costs->device_bytes);
    printf("  \"workspace_bytes\": %" PRId64 ",\n  \"live_bytes\": %" PRId64 "\n}\n", costs->workspace_bytes,
           costs->live_bytes);
}

/* The page holds the code that compile would write, so the model is read as compile reads it. */
static void write_page(Context *ctx, Arguments *arguments)
{
    Options *options = &arguments->options;
    const Module *model = options_read_model(ctx, options, only_path(ctx, arguments), "c");
    const Module *lowered = lower_model(ctx, options, model);
    Costs costs = model_costs(ctx, lowered);
    write_file(ctx, arguments->html, model_page(ctx, options, model, lowered, &costs));
    if (arguments->flags & FLAG_JSON)
        print_json(ctx, options, model, &costs);
    else
        printf("wrote %s\n", printable(ctx, arguments->html));
}

static int inspect(Context *ctx, Arguments *arguments)
{
    if (arguments->html) {
        write_page(ctx, arguments);
        return EXIT_DONE;
    }
    Options *options = &arguments->options;
    const Module *model = read_with_default_sizes(ctx, options, only_path(ctx, arguments));
    Costs costs = model_costs(ctx, lower_model(ctx, options, model));
    if (arguments->flags & FLAG_JSON)
        print_json(ctx, options, model, &costs);
    else
        print_text(ctx, options, model, &costs);
    return EXIT_DONE;
}

const Command inspect_command = {
    .name = "inspect",
    .usage = "MODEL",
    .summary = "list a model's inputs, outputs, layers and memory",
    .details =
        "Lists the inputs, the outputs, the fused layers with their multiply-adds, and the memory that the generated\n"
        "code needs. The default target is native.\n\n"
        "--html writes one self-contained page instead: the graph, the buffers by offset and lifetime, and the cost "
        "of\n"
        "each layer, linked to the C that compile writes with the same options. So its default target is c.",
    .flags = FLAG_HTML,
    .run = inspect,
};
