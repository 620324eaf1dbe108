#include "read/tflite/subgraph.h"

#include "read/tflite/operation.h"
#include "support/budget.h"

const char *tflite_operator_label(Context *ctx, const TfliteSubgraph *subgraph, int position)
{
    Ints outputs = subgraph->operators.at[position].outputs;
    const char *name = outputs.count > 0 ? subgraph->tensors.at[outputs.at[0]].name : "";
    return *name ? name : string_printf(ctx, "operator %d", position);
}

/* Or NULL. A variable that is also an input gets its value from the caller, as any input does. */
static TfliteVariable *variable_of(const TfliteScope *scope, int64_t tensor, const char *name)
{
    const TfliteTensor *source = &scope->subgraph->tensors.at[tensor];
    if (!source->is_variable || scope->values[tensor])
        return NULL;
    return find_variable(scope->importer->ctx, &scope->importer->variables, source, source, name);
}

void tflite_set_value(TfliteScope *scope, int64_t tensor, const Node *value)
{
    TfliteVariable *variable = variable_of(scope, tensor, value->name ? value->name : "variable");
    if (variable)
        assign_variable(scope->importer->ctx, variable, value);
    else
        scope->values[tensor] = value;
}

const Node *tflite_value(TfliteScope *scope, int64_t tensor, const char *name)
{
    tflite_dtype(scope->importer->ctx, &scope->subgraph->tensors.at[tensor]);
    return tflite_value_or_handle(scope, tensor, name);
}

const Node *tflite_value_or_handle(TfliteScope *scope, int64_t tensor, const char *name)
{
    Context *ctx = scope->importer->ctx;
    const TfliteVariable *variable = variable_of(scope, tensor, name);
    if (variable || scope->values[tensor])
        return variable ? variable->value : scope->values[tensor];
    const TfliteTensor *source = &scope->subgraph->tensors.at[tensor];
    if (source->data.size == 0 && shape_elements(ctx, source->shape) > 0 && !source->refusal)
        fail(ctx, TENON_INVALID_INPUT, "\"%.100s\" is not an input, a constant or an earlier node's output",
             source->name);
    const Tensor *data = tflite_tensor_data(ctx, source);
    const Origin *user = ctx->origin;
    ctx->origin = scope->importer->file;
    scope->values[tensor] = graph_constant(ctx, data, name);
    ctx->origin = user;
    return scope->values[tensor];
}

/* TFLite Micro goes by the shapes in the file, and converters sometimes drop or add an axis of size 1 in them. */
static const Node *as_declared(const TfliteScope *scope, const Node *value, const TfliteTensor *tensor)
{
    Context *ctx = scope->importer->ctx;
    if (is_handle(&scope->importer->variables, value) != (tensor->type == TFLITE_TYPE_RESOURCE))
        fail(ctx, TENON_INVALID_INPUT, "\"%.100s\" must have the type resource if, and only if, it is a handle",
             tensor->name);
    if (tensor->type == TFLITE_TYPE_RESOURCE)
        return value;
    DType dtype = tflite_dtype(ctx, tensor);
    bool has_shape = !scope->importer->is_resized && !tensor->may_be_resized;
    Nodes shape = has_shape ? shape_from_ints(ctx, tensor->shape) : shape_of(value);
    Nodes long_sizes = nodes_pick(ctx, shape_of(value), shape_long_axes(ctx, shape_of(value)));
    if (dtype != dtype_of(value) || !shape_equal(ctx, long_sizes, nodes_pick(ctx, shape, shape_long_axes(ctx, shape))))
        fail(ctx, TENON_INVALID_INPUT, "the operator gives %s, but the model declares \"%.100s\" as %s[%s]",
             type_text(ctx, value->type), tensor->name, dtype_name(dtype), ints_join(ctx, tensor->shape, ", "));
    return graph_reshape(ctx, value, shape);
}

static void define_outputs(TfliteScope *scope, const Operation *operation, Nodes outputs)
{
    Context *ctx = operation->ctx;
    Ints tensors = operation->source->outputs;
    for (int i = 0; i < tensors.count; i++) {
        const TfliteTensor *tensor = &scope->subgraph->tensors.at[tensors.at[i]];
        if (!outputs.at[i])
            fail(ctx, TENON_INVALID_INPUT, "output %d is one too many", i);
        const char *name = tensors.count == 1 ? operation->name : string_printf(ctx, "%s_%d", operation->name, i);
        tflite_set_value(scope, tensors.at[i], node_name(as_declared(scope, outputs.at[i], tensor), name));
    }
}

/* "conv1", "conv2" and so on, since the model's own names are often hundreds of characters long. */
static const char *next_layer_name(TfliteImporter *importer, const char *word)
{
    Context *ctx = importer->ctx;
    if (!map_get_name(&importer->layer_counts, word))
        map_put_name(ctx, &importer->layer_counts, word, NEW(ctx, int));
    int *count = map_get_name(&importer->layer_counts, word);
    return string_printf(ctx, "%s%d", word, ++*count);
}

static void build_operator(TfliteScope *scope, int position)
{
    TfliteImporter *importer = scope->importer;
    Context *ctx = importer->ctx;
    const TfliteOperator *source = &scope->subgraph->operators.at[position];
    const TfliteRule *rule = tflite_find_rule(source->name);
    Origin *origin = NEW(ctx, Origin);
    *origin = (Origin){.file = importer->file->file,
                       .node = tflite_operator_label(ctx, scope->subgraph, position),
                       .kind = source->name,
                       .position = position + 1};
    const Origin *outer = ctx->origin;
    ctx->origin = origin;

    Operation operation = {.ctx = ctx, .scope = scope, .source = source, .op = rule->op};
    operation.name = next_layer_name(importer, rule->word);
    operation.options = source->options_type == rule->options_type ? source->options : flat_absent(source->options);
    operation.outputs = NEW_ARRAY(ctx, const Node *, source->outputs.count);
    const Node *first = rule->build(&operation);
    if (first)
        give_result(&operation, 0, first);
    define_outputs(scope, &operation, (Nodes){operation.outputs, source->outputs.count});
    ctx->origin = outer;
}

Nodes tflite_build_subgraph(TfliteImporter *importer, const TfliteSubgraph *subgraph, Nodes inputs)
{
    Context *ctx = importer->ctx;
    if (inputs.count != subgraph->inputs.count)
        fail(ctx, TENON_INVALID_INPUT, "the subgraph \"%.100s\" takes %d inputs, but is given %d", subgraph->name,
             subgraph->inputs.count, inputs.count);
    admit_built_nodes(ctx, &importer->operators_built, subgraph->operators.count);
    if (importer->nesting++ > MAX_SUBGRAPH_NESTING)
        fail(ctx, TENON_UNSUPPORTED, "subgraphs nest more than %d deep, or without end", MAX_SUBGRAPH_NESTING);
    TfliteScope scope = {importer, subgraph, NEW_ARRAY(ctx, const Node *, subgraph->tensors.count)};
    for (int i = 0; i < inputs.count; i++)
        scope.values[subgraph->inputs.at[i]] =
            as_declared(&scope, inputs.at[i], &subgraph->tensors.at[subgraph->inputs.at[i]]);
    for (int i = 0; i < subgraph->operators.count; i++)
        build_operator(&scope, i);
    NodeVector outputs = {0};
    for (int i = 0; i < subgraph->outputs.count; i++)
        PUSH(ctx, outputs, tflite_value_or_handle(&scope, subgraph->outputs.at[i], "constant"));
    importer->nesting--;
    return AS_NODES(outputs);
}
