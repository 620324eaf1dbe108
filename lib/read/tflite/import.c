#include "read/tflite/import.h"

#include <math.h>

#include "ir/scales.h"
#include "read/settle.h"
#include "read/tflite/operation.h"

typedef struct Entry {
    TfliteImporter importer;
    Signature signature;
    StringVector output_names;
    NodeVector input_nodes; /* made anew by each attempt */
    const Function *graph;
} Entry;

/* Lists every operator that is missing from the table. */
static void check_operators(Context *ctx, const TfliteModel *model)
{
    Map listed = {0};
    Text list = {ctx};
    for (int g = 0; g < model->subgraphs.count; g++) {
        const TfliteSubgraph *subgraph = &model->subgraphs.at[g];
        for (int i = 0; i < subgraph->operators.count; i++) {
            const TfliteOperator *source = &subgraph->operators.at[i];
            if (tflite_find_rule(source->name) || map_get_name(&listed, source->name))
                continue;
            text_printf(&list, "%s%s (node \"%.60s\")", list.length > 0 ? ", " : "", source->name,
                        tflite_operator_label(ctx, subgraph, i));
            map_put_name(ctx, &listed, source->name, source);
        }
    }
    if (list.length > 0)
        fail(ctx, TENON_UNSUPPORTED,
             "unsupported operators: %s; convert the model without them (docs/tflite.md lists the supported ones)",
             text_string(&list));
}

/* Tensors need no names, and may share one. */
static StringVector distinct_names(Context *ctx, const TfliteSubgraph *subgraph, Ints tensors, const char *role,
                                   Map *taken)
{
    StringVector names = {0};
    for (int i = 0; i < tensors.count; i++) {
        const char *name = subgraph->tensors.at[tensors.at[i]].name;
        while (!*name || map_get_name(taken, name))
            name = string_printf(ctx, "%s_%d", *name ? name : role, i);
        map_put_name(ctx, taken, name, name);
        PUSH(ctx, names, name);
    }
    return names;
}

static const InputSetting *shape_setting(const ReadOptions *options, const char *input)
{
    for (int i = 0; i < options->inputs.count; i++) {
        const InputSetting *setting = &options->inputs.at[i];
        if (setting->use == INPUT_SHAPE && setting->name && string_equal(setting->name, input))
            return setting;
    }
    return NULL;
}

static void declare_signature(Context *ctx, Entry *entry, const ReadOptions *options)
{
    Map *taken = &entry->importer.variables.names;
    const TfliteSubgraph *subgraph = entry->importer.model.subgraphs.at;
    StringVector names = distinct_names(ctx, subgraph, subgraph->inputs, "input", taken);
    entry->output_names = distinct_names(ctx, subgraph, subgraph->outputs, "output", taken);
    for (int i = 0; i < names.count; i++) {
        const TfliteTensor *tensor = &subgraph->tensors.at[subgraph->inputs.at[i]];
        const InputSetting *setting = shape_setting(options, names.at[i]);
        bool is_resized = setting && !ints_equal(setting->shape, tensor->shape) &&
                          (setting->shape.count == tensor->shape.count || tensor->shape.count == 0);
        Ints shape = is_resized ? setting->shape : tensor->shape;
        shape_elements(ctx, shape);
        PUSH(ctx, entry->signature.inputs,
             (ModelInput){names.at[i], tflite_dtype(ctx, tensor), shape_from_ints(ctx, shape)});
        entry->importer.is_resized |= is_resized;
    }
}

static void note_scale(Context *ctx, Function *graph, const Node *parameter, const TfliteTensor *tensor)
{
    if (!dtype_is_integer(tflite_dtype(ctx, tensor)) || tensor->scales->count != 1)
        return;
    double scale = tensor_get_real(tensor->scales, 0);
    int64_t zero_point = tensor->zero_points->count > 0 ? tensor_get(tensor->zero_points, 0).integer : 0;
    if (isfinite(scale) && scale > 0)
        set_tensor_scale(ctx, graph, parameter, (TensorScale){scale, zero_point});
}

static void import_entry(Context *ctx, void *argument)
{
    Entry *entry = argument;
    TfliteImporter *importer = &entry->importer;
    importer->known = (Known){ctx};
    importer->needed = NULL;
    importer->layer_counts = (Map){0};
    importer->nesting = importer->operators_built = 0;
    start_variables(&importer->variables);

    NodeVector inputs = {0};
    entry->input_nodes = (NodeVector){0};
    for (int i = 0; i < entry->signature.inputs.count; i++) {
        PUSH(ctx, entry->input_nodes, model_input_node(ctx, &entry->signature.inputs.at[i]));
        if (!entry->signature.inputs.at[i].is_bound)
            PUSH(ctx, inputs, LAST(entry->input_nodes));
    }
    const TfliteSubgraph *subgraph = importer->model.subgraphs.at;
    Nodes results = tflite_build_subgraph(importer, subgraph, AS_NODES(entry->input_nodes));
    Function *graph = graph_function(ctx, IMPORTED_ENTRY, AS_NODES(inputs), results, entry->output_names.at);
    for (int i = 0; i < subgraph->inputs.count; i++)
        note_scale(ctx, graph, entry->input_nodes.at[i], &subgraph->tensors.at[subgraph->inputs.at[i]]);
    for (int i = 0; i < subgraph->outputs.count; i++)
        note_scale(ctx, graph, graph->outputs.at[i], &subgraph->tensors.at[subgraph->outputs.at[i]]);
    entry->graph = graph;
}

const Module *import_tflite(Context *ctx, Bytes file, ReadOptions *options)
{
    Entry entry = {{ctx, ctx->origin, tflite_decode_model(ctx, file)}};
    check_imported_entry(ctx, options, "a TFLite model");
    check_operators(ctx, &entry.importer.model);
    declare_signature(ctx, &entry, options);
    settle_signature(ctx, &entry.signature, options);
    while (protect(ctx, import_entry, &entry) != TENON_OK)
        if (!entry.importer.variables.was_found_late &&
            !bind_needed_samples(ctx, &entry.signature, AS_NODES(entry.input_nodes), entry.importer.needed))
            fail_again(ctx);
    return module_with_states(ctx, &entry.importer.variables, entry.graph);
}
