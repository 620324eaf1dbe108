#include "read/onnx/import.h"

#include <inttypes.h>

#include "read/onnx/integers.h"
#include "read/onnx/scope.h"
#include "read/onnx/sizes.h"
#include "read/settle.h"

enum { NEWEST_OPSET = 29 };

typedef struct Importer {
    Context *ctx;
    const Origin *file;
    OnnxModel model;
    Map initializers; /* by name */
    Signature signature;
    ExternalFiles files;
    Sizes sizes;

    /* Made anew by each attempt. */
    NodeVector input_nodes;
    Known known;
    Quantization quantization;
    Kernels kernels;
    DataSizes data_sizes;
    const Node *needed; /* a tensor that had to be known and was not */
    const Function *graph;
} Importer;

static void check_opset(Context *ctx, int64_t opset)
{
    if (opset > NEWEST_OPSET)
        fail(ctx, TENON_UNSUPPORTED, "opset %" PRId64 " is not supported; export the model with opset %d or older",
             opset, NEWEST_OPSET);
}

/* Lists every operator that is missing from the table, those inside subgraphs and called functions too. */
static void check_operators(const Importer *importer)
{
    Context *ctx = importer->ctx;
    VECTOR(OnnxGraph) graphs = {0};
    Map listed = {0}, called = {0};
    Text list = {ctx};
    PUSH(ctx, graphs, importer->model.graph);
    for (int g = 0; g < graphs.count; g++) {
        for (int n = 0; n < graphs.at[g].nodes.count; n++) {
            const OnnxNode *node = &graphs.at[g].nodes.at[n];
            for (int a = 0; a < node->attributes.count; a++)
                if (node->attributes.at[a].type == ONNX_GRAPH)
                    PUSH(ctx, graphs, onnx_decode_graph(ctx, node->attributes.at[a].bytes));
            const OnnxFunction *function = onnx_find_function(ctx, &importer->model, node);
            if (function && ++*map_counter(ctx, &called, function) == 1) {
                check_opset(ctx, function->opset);
                PUSH(ctx, graphs, function->body);
            }
            if (function || onnx_find_operator(node))
                continue;
            const char *name = onnx_is_standard_domain(node->domain)
                                   ? node->op_type
                                   : string_printf(ctx, "%s.%s", node->domain, node->op_type);
            if (!map_get_name(&listed, name))
                text_printf(&list, "%s%.100s (node \"%.60s\")", list.length > 0 ? ", " : "", name,
                            onnx_node_label(node));
            map_put_name(ctx, &listed, name, node);
        }
    }
    if (list.length > 0)
        fail(ctx, TENON_UNSUPPORTED,
             "unsupported operators: %s; export the model without them (docs/conformance.md lists the supported ones)",
             text_string(&list));
}

/* Makes errors name an input or an initialiser. */
static void enter_value(const Importer *importer, const char *role, const char *name)
{
    Origin *origin = NEW(importer->ctx, Origin);
    *origin = (Origin){.file = importer->file->file, .node = name, .kind = role};
    importer->ctx->origin = origin;
}

/* Axes that share a name share a size. Exporters write "?" for a size that has no name. */
static const Node *declared_size(Context *ctx, Map *symbols, const OnnxValueInfo *info, int axis)
{
    OnnxDimension dimension = info->shape.at[axis];
    if (dimension.size >= 0) {
        shape_elements(ctx, INTS(dimension.size));
        return make_index(ctx, dimension.size);
    }
    bool named = dimension.name && *dimension.name && !string_equal(dimension.name, "?");
    const char *name = named ? dimension.name : string_printf(ctx, "%s_dim%d", info->name, axis);
    if (!map_get_name(symbols, name))
        map_put_name(ctx, symbols, name, make_index_var(ctx, name));
    return map_get_name(symbols, name);
}

static void declare_inputs(Importer *importer)
{
    Context *ctx = importer->ctx;
    Map symbols = {0};
    for (int i = 0; i < importer->model.graph.inputs.count; i++) {
        const OnnxValueInfo *info = &importer->model.graph.inputs.at[i];
        if (map_get_name(&importer->initializers, info->name))
            continue; /* Older exporters list the weights among the inputs. */
        enter_value(importer, "input", info->name);
        if (!info->is_tensor)
            fail(ctx, TENON_UNSUPPORTED, "sequences, maps and optional values are not supported; pass plain tensors");
        NodeVector shape = {0};
        for (int axis = 0; axis < info->shape.count; axis++)
            PUSH(ctx, shape, declared_size(ctx, &symbols, info, axis));
        ModelInput input = {info->name, onnx_dtype(ctx, info->element_type), AS_NODES(shape), !info->has_shape};
        PUSH(ctx, importer->signature.inputs, input);
        signature_add_symbols(ctx, &importer->signature, input.shape);
    }
    ctx->origin = importer->file;
}

static void import_graph(Context *ctx, void *argument)
{
    Importer *importer = argument;
    const OnnxGraph *graph = &importer->model.graph;
    importer->input_nodes = (NodeVector){0};
    importer->known = (Known){ctx};
    importer->quantization = (Quantization){0};
    importer->kernels = (Kernels){ctx, &importer->known};
    importer->data_sizes = (DataSizes){0};
    importer->needed = NULL;
    restart_sizes(&importer->sizes);

    Call blank_call = {ctx,
                       .known = &importer->known,
                       .needed = &importer->needed,
                       .quantization = &importer->quantization,
                       .sizes = &importer->sizes,
                       .kernels = &importer->kernels,
                       .data_sizes = &importer->data_sizes};
    Reading reading = {blank_call, &importer->model, &importer->files};
    Scope *scope = open_scope((Scope){&reading, graph, (int)importer->model.opset});

    NodeVector inputs = {0};
    StringVector output_names = {0};
    for (int i = 0; i < importer->signature.inputs.count; i++) {
        const ModelInput *input = &importer->signature.inputs.at[i];
        PUSH(ctx, importer->input_nodes, model_input_node(ctx, input));
        define_value(scope, input->name, LAST(importer->input_nodes));
        if (!input->is_bound)
            PUSH(ctx, inputs, LAST(importer->input_nodes));
    }
    Nodes results = build_graph(scope);
    for (int i = 0; i < graph->outputs.count; i++) {
        require_tensor(ctx, results.at[i], "outputs");
        PUSH(ctx, output_names, graph->outputs.at[i].name);
    }
    Function *entry = graph_function(ctx, IMPORTED_ENTRY, AS_NODES(inputs), results, output_names.at);
    describe_quantized_ends(ctx, &importer->quantization, entry);
    record_size_bounds(&importer->sizes, entry);
    importer->graph = with_bounded_sizes(ctx, &importer->data_sizes, entry);
}

const Module *import_onnx(Context *ctx, Bytes file, ReadOptions *options)
{
    Importer importer = {ctx, ctx->origin, onnx_decode_model(ctx, file)};
    importer.files = (ExternalFiles){ctx->origin->file, options};
    check_opset(ctx, importer.model.opset);
    check_imported_entry(ctx, options, "an ONNX model");
    check_operators(&importer);

    for (int i = 0; i < importer.model.graph.initializers.count; i++) {
        const OnnxInitializer *initializer = &importer.model.graph.initializers.at[i];
        map_put_name(ctx, &importer.initializers, initializer->name, initializer);
    }
    declare_inputs(&importer);
    settle_signature(ctx, &importer.signature, options);
    importer.sizes = sizes_of_signature(ctx, &importer.signature, options);
    while (protect(ctx, import_graph, &importer) != TENON_OK)
        if (!bind_needed_samples(ctx, &importer.signature, AS_NODES(importer.input_nodes), importer.needed) &&
            !learn_from_failure(&importer.sizes))
            fail_again(ctx);
    return module_with_kernels(&importer.kernels, importer.graph);
}
