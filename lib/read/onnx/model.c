/* The field numbers are those of onnx.proto. Other fields, such as documentation, do not bear on the results. */
#include "read/onnx/model.h"

#include <string.h>

#include "read/onnx/wire.h"
#include "support/budget.h"
#include "support/text.h"

enum { MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_OPSET_IMPORT = 8, MODEL_FUNCTION = 25 };
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET_IMPORT = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13
};
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_SPARSE_INITIALIZER = 15 };
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP_TYPE = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8
};
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_TYPE = 20, ATTRIBUTE_REFERENCE = 21 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2 };
enum { TYPE_TENSOR_TYPE = 1 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2 };
enum { SHAPE_DIMENSION = 1 };
enum { DIMENSION_VALUE = 1, DIMENSION_PARAM = 2 };

enum { FIRST_IR_WITH_OPSETS = 3 };

bool onnx_is_standard_domain(const char *domain)
{
    return string_equal(domain, "") || string_equal(domain, "ai.onnx");
}

static void decode_attribute_value(const Wire *wire, OnnxAttribute *attribute, OnnxAttributeType type)
{
    attribute->type = type;
    if (type == ONNX_FLOAT || type == ONNX_FLOATS)
        wire_numbers(wire, WIRE_FIXED32, &attribute->numbers);
    else if (type == ONNX_INT || type == ONNX_INTS)
        wire_numbers(wire, WIRE_VARINT, &attribute->numbers);
    else if (type == ONNX_STRINGS)
        PUSH(wire->ctx, attribute->strings, wire_string(wire));
    else
        attribute->bytes = wire_bytes(wire);
}

static OnnxAttribute decode_attribute(Context *ctx, Bytes message)
{
    OnnxAttribute attribute = {.name = "", .bytes = {message.at, 0}};
    int64_t declared_type = 0;
    for (Wire wire = {ctx, message, "an attribute"}; wire_next(&wire);) {
        int value_type = wire.field - 1; /* Each type's value is in the field whose number follows its code. */
        if (wire.field == ATTRIBUTE_NAME)
            attribute.name = wire_string(&wire);
        else if (wire.field == ATTRIBUTE_REFERENCE && wire_bytes(&wire).size > 0)
            attribute.reference = wire_string(&wire);
        else if (wire.field == ATTRIBUTE_TYPE)
            declared_type = wire_integer(&wire);
        else if (value_type >= ONNX_FLOAT && value_type <= ONNX_STRINGS)
            decode_attribute_value(&wire, &attribute, (OnnxAttributeType)value_type);
    }
    /* The oldest files declare no type, and a writer may leave out a value that is zero. */
    if (declared_type != 0)
        attribute.type = declared_type;
    if ((attribute.type == ONNX_FLOAT || attribute.type == ONNX_INT) && attribute.numbers.count == 0)
        PUSH(ctx, attribute.numbers, 0);
    return attribute;
}

static OnnxNode decode_node(Context *ctx, Bytes message)
{
    OnnxNode node = {.name = "", .op_type = "", .domain = "", .overload = ""};
    for (Wire wire = {ctx, message, "a node"}; wire_next(&wire);) {
        if (wire.field == NODE_INPUT)
            PUSH(ctx, node.inputs, wire_string(&wire));
        else if (wire.field == NODE_OUTPUT)
            PUSH(ctx, node.outputs, wire_string(&wire));
        else if (wire.field == NODE_NAME)
            node.name = wire_string(&wire);
        else if (wire.field == NODE_OP_TYPE)
            node.op_type = wire_string(&wire);
        else if (wire.field == NODE_ATTRIBUTE)
            PUSH(ctx, node.attributes, decode_attribute(ctx, wire_bytes(&wire)));
        else if (wire.field == NODE_DOMAIN)
            node.domain = wire_string(&wire);
        else if (wire.field == NODE_OVERLOAD)
            node.overload = wire_string(&wire);
    }
    if (!*node.op_type || node.outputs.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the file is corrupt or not ONNX: a node has no operator or no outputs");
    return node;
}

static OnnxDimension decode_dimension(Context *ctx, Bytes message)
{
    OnnxDimension dimension = {.size = -1};
    for (Wire wire = {ctx, message, "a dimension"}; wire_next(&wire);) {
        if (wire.field == DIMENSION_VALUE)
            dimension.size = wire_integer(&wire);
        else if (wire.field == DIMENSION_PARAM)
            dimension.name = wire_string(&wire);
    }
    return dimension;
}

static void decode_shape(Context *ctx, Bytes message, OnnxValueInfo *info)
{
    info->has_shape = true;
    for (Wire wire = {ctx, message, "a shape"}; wire_next(&wire);)
        if (wire.field == SHAPE_DIMENSION)
            PUSH(ctx, info->shape, decode_dimension(ctx, wire_bytes(&wire)));
}

static void decode_tensor_type(Context *ctx, Bytes message, OnnxValueInfo *info)
{
    info->is_tensor = true;
    for (Wire wire = {ctx, message, "a tensor type"}; wire_next(&wire);) {
        if (wire.field == TENSOR_TYPE_ELEMENT)
            info->element_type = wire_integer(&wire);
        else if (wire.field == TENSOR_TYPE_SHAPE)
            decode_shape(ctx, wire_bytes(&wire), info);
    }
}

static void decode_type(Context *ctx, Bytes message, OnnxValueInfo *info)
{
    for (Wire wire = {ctx, message, "a type"}; wire_next(&wire);)
        if (wire.field == TYPE_TENSOR_TYPE)
            decode_tensor_type(ctx, wire_bytes(&wire), info);
}

static OnnxValueInfo decode_value_info(Context *ctx, Bytes message)
{
    OnnxValueInfo info = {.name = ""};
    for (Wire wire = {ctx, message, "an input or output"}; wire_next(&wire);) {
        if (wire.field == VALUE_NAME)
            info.name = wire_string(&wire);
        else if (wire.field == VALUE_TYPE)
            decode_type(ctx, wire_bytes(&wire), &info);
    }
    return info;
}

/* Counting first refuses a giant graph before it takes any memory. */
static void admit_nodes(Context *ctx, Bytes message, const char *what, int node_field)
{
    int count = 0;
    for (Wire wire = {ctx, message, what}; wire_next(&wire);)
        admit_written_nodes(ctx, &count, wire.field == node_field);
}

OnnxGraph onnx_decode_graph(Context *ctx, Bytes message)
{
    admit_nodes(ctx, message, "the graph", GRAPH_NODE);
    OnnxGraph graph = {0};
    for (Wire wire = {ctx, message, "the graph"}; wire_next(&wire);) {
        if (wire.field == GRAPH_NODE)
            PUSH(ctx, graph.nodes, decode_node(ctx, wire_bytes(&wire)));
        else if (wire.field == GRAPH_INITIALIZER)
            PUSH(ctx, graph.initializers, (OnnxInitializer){onnx_tensor_name(ctx, wire_bytes(&wire)), wire.bytes});
        else if (wire.field == GRAPH_INPUT)
            PUSH(ctx, graph.inputs, decode_value_info(ctx, wire_bytes(&wire)));
        else if (wire.field == GRAPH_OUTPUT)
            PUSH(ctx, graph.outputs, decode_value_info(ctx, wire_bytes(&wire)));
        else if (wire.field == GRAPH_SPARSE_INITIALIZER)
            PUSH(ctx, graph.initializers,
                 (OnnxInitializer){onnx_sparse_tensor_name(ctx, wire_bytes(&wire)), wire.bytes, true});
    }
    return graph;
}

static void decode_opset(Context *ctx, Bytes message, int64_t *opset)
{
    const char *domain = "";
    int64_t version = 0;
    for (Wire wire = {ctx, message, "an opset import"}; wire_next(&wire);) {
        if (wire.field == OPSET_DOMAIN)
            domain = wire_string(&wire);
        else if (wire.field == OPSET_VERSION)
            version = wire_integer(&wire);
    }
    if (onnx_is_standard_domain(domain))
        *opset = version;
}

static OnnxFunction decode_function(Context *ctx, Bytes message)
{
    admit_nodes(ctx, message, "a function", FUNCTION_NODE);
    OnnxFunction function = {.name = "", .domain = "", .overload = ""};
    for (Wire wire = {ctx, message, "a function"}; wire_next(&wire);) {
        if (wire.field == FUNCTION_NAME)
            function.name = wire_string(&wire);
        else if (wire.field == FUNCTION_DOMAIN)
            function.domain = wire_string(&wire);
        else if (wire.field == FUNCTION_OVERLOAD)
            function.overload = wire_string(&wire);
        else if (wire.field == FUNCTION_INPUT)
            PUSH(ctx, function.body.inputs, (OnnxValueInfo){wire_string(&wire)});
        else if (wire.field == FUNCTION_OUTPUT)
            PUSH(ctx, function.body.outputs, (OnnxValueInfo){wire_string(&wire)});
        else if (wire.field == FUNCTION_NODE)
            PUSH(ctx, function.body.nodes, decode_node(ctx, wire_bytes(&wire)));
        else if (wire.field == FUNCTION_DEFAULT)
            PUSH(ctx, function.defaults, decode_attribute(ctx, wire_bytes(&wire)));
        else if (wire.field == FUNCTION_OPSET_IMPORT)
            decode_opset(ctx, wire_bytes(&wire), &function.opset);
    }
    return function;
}

static const char *function_key(Context *ctx, const char *domain, const char *name, const char *overload)
{
    return string_printf(ctx, "%zu %zu %s%s%s", strlen(domain), strlen(name), domain, name, overload);
}

/* The first of a name holds. */
static void add_function(Context *ctx, OnnxModel *model, OnnxFunction function)
{
    const char *key = function_key(ctx, function.domain, function.name, function.overload);
    if (!map_get_name(&model->functions, key))
        map_put_name(ctx, &model->functions, key, arena_copy(ctx, &function, 1, sizeof function));
}

const OnnxFunction *onnx_find_function(Context *ctx, const OnnxModel *model, const OnnxNode *node)
{
    if (!model->functions.entries)
        return NULL;
    return map_get_name(&model->functions, function_key(ctx, node->domain, node->op_type, node->overload));
}

const OnnxAttribute *onnx_find_attribute(const OnnxNode *node, const char *name)
{
    for (int i = 0; i < node->attributes.count; i++)
        if (string_equal(node->attributes.at[i].name, name))
            return &node->attributes.at[i];
    return NULL;
}

static bool uses_standard_operators(const OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (onnx_is_standard_domain(graph->nodes.at[i].domain))
            return true;
    return false;
}

OnnxModel onnx_decode_model(Context *ctx, Bytes message)
{
    OnnxModel model = {0};
    int64_t ir_version = 0;
    Bytes graph = {0};
    if (message.size == 0)
        fail(ctx, TENON_INVALID_INPUT, "the file is empty");
    for (Wire wire = {ctx, message, "the model"}; wire_next(&wire);) {
        if (wire.field == MODEL_IR_VERSION)
            ir_version = wire_integer(&wire);
        else if (wire.field == MODEL_GRAPH)
            graph = wire_bytes(&wire);
        else if (wire.field == MODEL_OPSET_IMPORT)
            decode_opset(ctx, wire_bytes(&wire), &model.opset);
        else if (wire.field == MODEL_FUNCTION)
            add_function(ctx, &model, decode_function(ctx, wire_bytes(&wire)));
    }

    /* A file that was cut between two fields is a well-formed message, so only what it lacks gives it away. */
    if (!graph.at)
        fail(ctx, TENON_INVALID_INPUT, "the file is truncated or not ONNX: it has no graph");
    model.graph = onnx_decode_graph(ctx, graph);
    if (model.opset == 0 && ir_version > 0 && ir_version < FIRST_IR_WITH_OPSETS)
        model.opset = 1;
    if (model.opset < 1 && uses_standard_operators(&model.graph))
        fail(ctx, TENON_INVALID_INPUT, "the file is truncated or not ONNX: it has no opset version");
    if (model.graph.outputs.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the graph has no outputs");
    return model;
}
