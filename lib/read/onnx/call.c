#include "read/onnx/call.h"

#include <inttypes.h>
#include <string.h>

#include "read/onnx/integers.h"
#include "read/onnx/scope.h"
#include "read/onnx/sizes.h"

#define OP_NONE OP_COUNT

static const Node *refuse_random(Call *call)
{
    fail(call->ctx, TENON_UNSUPPORTED,
         "random numbers are not supported, since generated code is deterministic; pass them as an input");
}

static const Operator operators[] = {
#define OPERATOR(name, builder, op) {#name, onnx_##builder, OP_##op},
#define MICROSOFT(name, builder, op) {#name, onnx_##builder, OP_##op, "com.microsoft"},
#define TRAINING(name, builder, op) {#name, onnx_##builder, OP_##op, "ai.onnx.preview.training"},
#define CLASSIC(name, builder, op) {#name, onnx_##builder, OP_##op, "ai.onnx.ml"},
#include "read/onnx/operators.def"
#undef CLASSIC
#undef TRAINING
#undef MICROSOFT
#undef OPERATOR
    {"Bernoulli", refuse_random},        {"Multinomial", refuse_random},   {"RandomNormal", refuse_random},
    {"RandomNormalLike", refuse_random}, {"RandomUniform", refuse_random}, {"RandomUniformLike", refuse_random},
};

const Operator *onnx_find_operator(const OnnxNode *node)
{
    for (int i = 0; i < COUNT_OF(operators); i++) {
        const char *domain = operators[i].domain;
        if (string_equal(operators[i].name, node->op_type) &&
            (domain ? string_equal(domain, node->domain) : onnx_is_standard_domain(node->domain)))
            return &operators[i];
    }
    return NULL;
}

const char *onnx_node_label(const OnnxNode *node)
{
    return *node->name ? node->name : node->outputs.at[0];
}

static void refuse_leftovers(const Call *call)
{
    const OnnxNode *node = call->node;
    for (int i = 0; i < node->attributes.count; i++)
        if (!call->attribute_taken[i])
            fail(call->ctx, TENON_UNSUPPORTED, "the attribute \"%s\" is not supported in opset %d",
                 node->attributes.at[i].name, call->opset);
    for (int i = 0; i < node->inputs.count; i++)
        if (call->inputs.at[i] && !call->input_taken[i])
            fail(call->ctx, TENON_INVALID_INPUT, "input %d (\"%s\") is one too many in opset %d", i, node->inputs.at[i],
                 call->opset);
    for (int i = 0; i < node->outputs.count; i++)
        if (wants_output(call, i) && !call->outputs[i])
            fail(call->ctx, TENON_UNSUPPORTED, "output %d (\"%s\") is not supported; export the model for inference", i,
                 node->outputs.at[i]);
}

static bool is_half(Nodes tensors, int position)
{
    return position >= 0 && position < tensors.count && tensors.at[position] &&
           dtype_is_small_float(dtype_of(tensors.at[position]));
}

/* The position of the input whose element type a floating-point output has, or -1. */
static int input_typed_like(const char *operator_name, int output)
{
    if (string_equal(operator_name, "LayerNormalization") && output > 0)
        return -1;
    if (string_equal(operator_name, "BatchNormalization") && output > 0)
        return 3;
    if (string_equal(operator_name, "Attention") && output == 2)
        return 2;
    if (string_equal(operator_name, "MelWeightMatrix"))
        return -1;
    return string_equal(operator_name, "RMSNormalization") ? 1 : 0;
}

/* These do no arithmetic, or say for themselves which type it is done in. */
static bool takes_halves(const char *operator_name)
{
    static const char *const names[] = {"BitCast", "Cast",  "CastLike",       "EyeLike",
                                        "OneHot",  "Where", "QuantizeLinear", "DequantizeLinear"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (string_equal(operator_name, names[i]))
            return true;
    return false;
}

/* An operator works on 16-bit floats in f32 and rounds once, since the steps of a decomposition could overflow them. */
static void build_outputs(Call *call, const Operator *entry)
{
    Context *ctx = call->ctx;
    if (hands_values_on(entry->name)) {
        call->outputs[0] = entry->build(call);
        return;
    }
    for (int i = 0; i < call->inputs.count; i++)
        if (call->inputs.at[i])
            require_tensor(ctx, call->inputs.at[i], "inputs of this operator");
    Nodes given = takes_halves(entry->name) ? NO_NODES : call->inputs;
    for (int i = 0; i < given.count; i++)
        if (is_half(given, i))
            call->inputs = nodes_replace(ctx, call->inputs, i, make_convert(ctx, given.at[i], DTYPE_F32));
    call->outputs[0] = entry->build(call);
    for (int i = 0; i < call->node->outputs.count; i++)
        if (call->outputs[i])
            call->outputs[i] = in_integers(call, entry->name, call->outputs[i]);
    for (int i = 0; i < call->node->outputs.count; i++) {
        int model = input_typed_like(entry->name, i);
        if (call->outputs[i] && dtype_of(call->outputs[i]) == DTYPE_F32 && is_half(given, model))
            call->outputs[i] = make_convert(ctx, call->outputs[i], dtype_of(given.at[model]));
    }
}

static bool takes_data_size(const Call *call)
{
    for (int i = 0; i < call->inputs.count; i++)
        if (call->inputs.at[i] && has_data_size(call->ctx, call->data_sizes, call->inputs.at[i]))
            return true;
    return false;
}

static void try_building(Context *ctx, void *argument)
{
    (void)ctx;
    Call *call = argument;
    build_outputs(call, onnx_find_operator(call->node));
}

/* A builder that needs a fixed size advises --dim, which cannot fix a size that depends on data. */
static void build_on_data_size(Call *call)
{
    Context *ctx = call->ctx;
    const Origin *origin = ctx->origin;
    if (protect(ctx, try_building, call) == TENON_OK)
        return;
    ctx->origin = origin;
    if (strstr(ctx->error, "--dim " DATA_SIZE_PREFIX) || strstr(ctx->error, "--dim NAME"))
        refuse_data_size(ctx);
    fail_again(ctx);
}

Nodes onnx_build_call(Call *call)
{
    const Operator *operator= onnx_find_operator(call->node);
    call->op = operator->op;
    call->outputs = NEW_ARRAY(call->ctx, const Node *, call->node->outputs.count);
    call->input_taken = NEW_ARRAY(call->ctx, bool, call->inputs.count);
    call->attribute_taken = NEW_ARRAY(call->ctx, bool, call->node->attributes.count);
    if (call->opset < 6)
        skip_attribute(call, "consumed_inputs"); /* a hint about reusing memory */
    if (takes_data_size(call))
        build_on_data_size(call);
    else
        build_outputs(call, operator);
    refuse_leftovers(call);
    for (int i = 0; i < call->node->outputs.count; i++)
        if (call->outputs[i])
            call->outputs[i] = with_sizes_followed(call, call->outputs[i]);
    return (Nodes){call->outputs, call->node->outputs.count};
}

bool wants_output(const Call *call, int position)
{
    return position < call->node->outputs.count && *call->node->outputs.at[position];
}

void give_output(Call *call, int position, const Node *value)
{
    if (wants_output(call, position))
        call->outputs[position] = value;
}

const Node *optional_input(Call *call, int position)
{
    if (position >= call->inputs.count)
        return NULL;
    call->input_taken[position] = true;
    return call->inputs.at[position];
}

const Node *required_input(Call *call, int position)
{
    const Node *input = optional_input(call, position);
    if (!input)
        fail(call->ctx, TENON_INVALID_INPUT, "input %d is missing", position);
    return input;
}

static _Noreturn void fail_input(const Call *call, TenonStatus status, int position, const char *expected)
{
    fail(call->ctx, status, "input %d (\"%s\") must have %s, but is %s", position, call->node->inputs.at[position],
         expected, type_text(call->ctx, call->inputs.at[position]->type));
}

const Node *float_input(Call *call, int position)
{
    const Node *input = required_input(call, position);
    if (!dtype_is_float(dtype_of(input)))
        fail_input(call, TENON_UNSUPPORTED, position, "a floating-point type");
    return input;
}

const Node *input_of_rank(Call *call, int position, int least, int most)
{
    const Node *input = required_input(call, position);
    int rank = rank_of(input);
    if (rank < least || rank > most) {
        const char *bound = least == most ? "" : rank < least ? " or more" : " or less";
        fail_input(call, TENON_INVALID_INPUT, position,
                   string_printf(call->ctx, "rank %d%s", rank < least ? least : most, bound));
    }
    return input;
}

const Node *wide_input(Call *call, int position, int least_rank, int most_rank)
{
    const Node *input = input_of_rank(call, position, least_rank, most_rank);
    if (dtype_of(input) != DTYPE_I32 && dtype_of(input) != DTYPE_I64)
        fail(call->ctx, TENON_INVALID_INPUT, "input %d must be i32 or i64, not %s", position,
             dtype_name(dtype_of(input)));
    return make_convert(call->ctx, input, DTYPE_I64);
}

const Node *scalar_input(Call *call, int position)
{
    const Node *input = required_input(call, position);
    if (shape_long_axes(call->ctx, shape_of(input)).count > 0)
        fail_input(call, TENON_INVALID_INPUT, position, "one element");
    return graph_reshape(call->ctx, input, NO_NODES);
}

const Node *structural_input(Call *call, int position)
{
    const Node *input = scalar_input(call, position);
    const Tensor *value = known_value(call->known, input);
    if (!value)
        return input;
    return graph_fill(call->ctx, make_literal(call->ctx, value->dtype, tensor_get(value, 0)), NO_NODES);
}

const Tensor *known_input(Call *call, int position)
{
    Context *ctx = call->ctx;
    const Node *input = required_input(call, position);
    const Tensor *value = known_value(call->known, input);
    if (value)
        return value;

    *call->needed = input;
    Nodes sources = graph_order(ctx, NODES(input));
    for (int i = 0; i < sources.count; i++)
        if (sources.at[i]->op == OP_VAR && is_tensor(sources.at[i]))
            fail(ctx, TENON_UNSUPPORTED,
                 "\"%s\" must be known at compile time, but depends on the model's input \"%s\"; give that a value "
                 "with --bind %s=FILE",
                 call->node->inputs.at[position], sources.at[i]->name, sources.at[i]->name);
    fail(ctx, TENON_UNSUPPORTED,
         "\"%s\" must be known at compile time, but depends on a symbolic size; fix that with --dim NAME=N",
         call->node->inputs.at[position]);
}

Ints known_ints(Call *call, int position)
{
    const Node *input = input_of_rank(call, position, 0, 1);
    if (!dtype_is_integer(dtype_of(input)))
        fail_input(call, TENON_INVALID_INPUT, position, "an integer type");
    const Tensor *value = known_input(call, position);
    IntVector list = {0};
    for (int64_t i = 0; i < value->count; i++)
        PUSH(call->ctx, list, tensor_get(value, i).integer);
    return AS_INTS(list);
}

const Tensor *known_element(Call *call, int position)
{
    scalar_input(call, position);
    return known_input(call, position);
}

int64_t known_whole_number(Call *call, int position)
{
    known_element(call, position);
    const Node *whole = make_convert(call->ctx, required_input(call, position), DTYPE_I64);
    return tensor_get(known_value(call->known, whole), 0).integer;
}

static int find_attribute(const Call *call, const char *name)
{
    const OnnxAttribute *attribute = onnx_find_attribute(call->node, name);
    return attribute ? (int)(attribute - call->node->attributes.at) : -1;
}

bool has_attribute(const Call *call, const char *name)
{
    return find_attribute(call, name) >= 0;
}

void require_attribute(const Call *call, const char *name)
{
    if (!has_attribute(call, name))
        fail(call->ctx, TENON_INVALID_INPUT, "the attribute \"%s\" is missing", name);
}

void skip_attribute(Call *call, const char *name)
{
    if (has_attribute(call, name))
        call->attribute_taken[find_attribute(call, name)] = true;
}

static const OnnxAttribute *take_attribute(Call *call, const char *name, OnnxAttributeType type)
{
    static const char *const type_names[] = {[ONNX_FLOAT] = "a float",
                                             [ONNX_INT] = "an integer",
                                             [ONNX_STRING] = "a string",
                                             [ONNX_TENSOR] = "a tensor",
                                             [ONNX_FLOATS] = "a list of floats",
                                             [ONNX_INTS] = "a list of integers",
                                             [ONNX_STRINGS] = "a list of strings"};
    int position = find_attribute(call, name);
    if (position < 0)
        return NULL;
    if (call->node->attributes.at[position].type != type)
        fail(call->ctx, TENON_INVALID_INPUT, "the attribute \"%s\" must be %s", name, type_names[type]);
    call->attribute_taken[position] = true;
    return &call->node->attributes.at[position];
}

int64_t int_attribute(Call *call, const char *name, int64_t absent)
{
    const OnnxAttribute *attribute = take_attribute(call, name, ONNX_INT);
    return attribute ? LAST(attribute->numbers) : absent;
}

bool flag_attribute(Call *call, const char *name, bool absent)
{
    int64_t value = int_attribute(call, name, absent);
    check_range(call, name, INTS(value), 0, 1);
    return value == 1;
}

int64_t count_attribute(Call *call, const char *name)
{
    require_attribute(call, name);
    int64_t value = int_attribute(call, name, 0);
    check_range(call, name, INTS(value), 1, MAX_SETTING);
    return value;
}

int64_t optional_count_attribute(Call *call, const char *name)
{
    return has_attribute(call, name) ? count_attribute(call, name) : 1;
}

double float_attribute(Call *call, const char *name, float absent)
{
    const Tensor *value = tensor_attribute(call, name, ONNX_FLOAT);
    return value ? tensor_get_real(value, 0) : absent;
}

Ints ints_attribute(Call *call, const char *name, Ints absent)
{
    const OnnxAttribute *attribute = take_attribute(call, name, ONNX_INTS);
    return attribute ? AS_INTS(attribute->numbers) : absent;
}

Ints sized_attribute(Call *call, const char *name, Ints absent, int count)
{
    Ints list = ints_attribute(call, name, absent);
    check_length(call, name, list, count);
    return list;
}

const char *string_attribute(Call *call, const char *name, const char *absent)
{
    const OnnxAttribute *attribute = take_attribute(call, name, ONNX_STRING);
    return attribute ? string_copy(call->ctx, (const char *)attribute->bytes.at, attribute->bytes.size) : absent;
}

StringVector strings_attribute(Call *call, const char *name)
{
    const OnnxAttribute *attribute = take_attribute(call, name, ONNX_STRINGS);
    return attribute ? attribute->strings : (StringVector){0};
}

DType dtype_attribute(Call *call, const char *name, DType absent)
{
    int64_t code = int_attribute(call, name, 0);
    return code == 0 ? absent : onnx_dtype(call->ctx, code);
}

const Tensor *tensor_attribute(Call *call, const char *name, OnnxAttributeType type)
{
    const OnnxAttribute *attribute = take_attribute(call, name, type);
    if (!attribute)
        return NULL;
    if (type == ONNX_TENSOR)
        return onnx_decode_tensor(call->ctx, attribute->bytes, call->scope->reading->files);
    Ints numbers = AS_INTS(attribute->numbers);
    DType dtype = type == ONNX_FLOAT || type == ONNX_FLOATS ? DTYPE_F32 : DTYPE_I64;
    bool is_list = type == ONNX_FLOATS || type == ONNX_INTS;
    return onnx_tensor_of_bits(call->ctx, dtype, is_list ? INTS(numbers.count) : NO_INTS, numbers);
}

int choice_attribute(Call *call, const char *name, const char *const *choices)
{
    const char *value = string_attribute(call, name, choices[0]);
    Text listed = {call->ctx};
    for (int i = 0; choices[i]; i++) {
        if (string_equal(choices[i], value))
            return i;
        text_printf(&listed, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    fail(call->ctx, TENON_UNSUPPORTED, "%s \"%.100s\" is not supported; the choices are %s", name, value,
         text_string(&listed));
}

Ints moved_ints(Call *call, const char *name, int position, int since)
{
    if (call->opset < since)
        return ints_attribute(call, name, NO_INTS);
    return optional_input(call, position) ? known_ints(call, position) : NO_INTS;
}

Ints required_ints(Call *call, const char *name, int position, int since)
{
    if (call->opset < since)
        require_attribute(call, name);
    else
        required_input(call, position);
    return moved_ints(call, name, position, since);
}

void check_length(const Call *call, const char *name, Ints list, int count)
{
    if (list.count != count)
        fail(call->ctx, TENON_INVALID_INPUT, "\"%s\" must have %d value%s, but has %d", name, count,
             count == 1 ? "" : "s", list.count);
}

void check_range(const Call *call, const char *name, Ints list, int64_t least, int64_t most)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] < least || list.at[i] > most)
            fail(call->ctx, TENON_INVALID_INPUT, "\"%s\" must be from %" PRId64 " to %" PRId64 ", but has %" PRId64,
                 name, least, most, list.at[i]);
}

int64_t exact_quotient(const Call *call, const char *what, int64_t total, int64_t parts)
{
    if (total % parts != 0)
        fail(call->ctx, TENON_INVALID_INPUT, "%s cannot be divided evenly: %" PRId64 " is not a multiple of %" PRId64,
             what, total, parts);
    return total / parts;
}

Ints resolve_axes(const Call *call, Ints axes, int rank)
{
    IntVector resolved = {0};
    for (int i = 0; i < axes.count; i++) {
        int axis = checked_axis(call->ctx, axes.at[i], rank);
        if (ints_find(AS_INTS(resolved), axis) >= 0)
            fail(call->ctx, TENON_INVALID_INPUT, "axis %d is listed twice", axis);
        PUSH(call->ctx, resolved, axis);
    }
    return AS_INTS(resolved);
}
