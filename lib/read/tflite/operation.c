#include "read/tflite/operation.h"

#include <inttypes.h>

#define OP_NONE OP_COUNT

static const TfliteRule rules[] = {
#define OPERATOR(name, builder, op, options_type, word) {#name, tflite_##builder, OP_##op, options_type, #word},
#include "read/tflite/operators.def"
#undef OPERATOR
};

const TfliteRule *tflite_find_rule(const char *name)
{
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (string_equal(rules[i].name, name))
            return &rules[i];
    return NULL;
}

const char *part_name(const Operation *operation, const char *role)
{
    return string_printf(operation->ctx, "%s_%s", operation->name, role);
}

int operand_count(const Operation *operation)
{
    return operation->source->inputs.count;
}

bool has_operand(const Operation *operation, int position)
{
    return position < operand_count(operation) && operation->source->inputs.at[position] != TFLITE_NO_TENSOR;
}

static int64_t tensor_position(const Operation *operation, int position)
{
    if (!has_operand(operation, position))
        fail(operation->ctx, TENON_INVALID_INPUT, "input %d is missing", position);
    return operation->source->inputs.at[position];
}

const TfliteTensor *operand_tensor(const Operation *operation, int position)
{
    return &operation->scope->subgraph->tensors.at[tensor_position(operation, position)];
}

const Node *named_operand(Operation *operation, int position, const char *role)
{
    return tflite_value(operation->scope, tensor_position(operation, position), part_name(operation, role));
}

const Node *operand(Operation *operation, int position)
{
    return named_operand(operation, position, "constant");
}

const Node *operand_of_rank(Operation *operation, int position, int least, int most)
{
    Context *ctx = operation->ctx;
    const Node *value = operand(operation, position);
    if (rank_of(value) < least || rank_of(value) > most)
        fail(ctx, TENON_INVALID_INPUT, "input %d is %s, but must have %s%d axes", position, type_text(ctx, value->type),
             least == most            ? ""
             : rank_of(value) < least ? "at least "
                                      : "at most ",
             rank_of(value) < least ? least : most);
    return value;
}

const Node *operand_of_shape(Operation *operation, int position, Ints shape, const char *role)
{
    Context *ctx = operation->ctx;
    const Node *value = named_operand(operation, position, role);
    if (!ints_equal(fixed_shape(ctx, shape_of(value)), shape))
        fail(ctx, TENON_INVALID_INPUT, "input %d is %s, but must have the shape [%s]", position,
             type_text(ctx, value->type), ints_join(ctx, shape, ", "));
    return value;
}

const Node *passed_operand(Operation *operation, int position)
{
    return tflite_value_or_handle(operation->scope, tensor_position(operation, position),
                                  part_name(operation, "constant"));
}

const TfliteOperator *operand_source(const Operation *operation, int position, const char *name)
{
    if (operand_tensor(operation, position)->data.size > 0)
        return NULL;
    for (const TfliteOperator *earlier = operation->source; earlier > operation->scope->subgraph->operators.at;)
        if (ints_find((--earlier)->outputs, tensor_position(operation, position)) >= 0)
            return string_equal(earlier->name, name) ? earlier : NULL;
    return NULL;
}

const Tensor *known_operand(Operation *operation, int position)
{
    TfliteImporter *importer = operation->scope->importer;
    const Node *value = operand(operation, position);
    const Tensor *tensor = known_value(&importer->known, value);
    if (tensor)
        return tensor;
    importer->needed = value;
    fail(operation->ctx, TENON_UNSUPPORTED,
         "input %d (\"%.100s\") must be known when compiling, but depends on the model's inputs; make it a constant, "
         "or fix those inputs with --bind",
         position, operand_tensor(operation, position)->name);
}

Ints known_list(Operation *operation, int position)
{
    Context *ctx = operation->ctx;
    const Tensor *tensor = known_operand(operation, position);
    if (tensor->dtype != DTYPE_I32 && tensor->dtype != DTYPE_I64)
        fail(ctx, TENON_INVALID_INPUT, "input %d is %s, but must hold i32 or i64", position,
             tensor_type_text(ctx, tensor));
    if (tensor->count > LARGEST_COUNT)
        fail(ctx, TENON_INVALID_INPUT, "input %d has too many elements for a list of sizes", position);
    IntVector list = {0};
    for (int64_t i = 0; i < tensor->count; i++) /* Further out, all values mean the same, and could overflow. */
        PUSH(ctx, list,
             max_int(min_int(tensor_get(tensor, i).integer, MAX_TENSOR_ELEMENTS + 1), -MAX_TENSOR_ELEMENTS - 1));
    return AS_INTS(list);
}

Ints known_list_of(Operation *operation, int position, int count)
{
    Ints list = known_list(operation, position);
    if (list.count != count)
        fail(operation->ctx, TENON_INVALID_INPUT, "input %d has %d elements, but must have %d", position, list.count,
             count);
    return list;
}

int result_count(const Operation *operation)
{
    return operation->source->outputs.count;
}

const TfliteTensor *result_tensor(const Operation *operation, int position)
{
    if (position >= result_count(operation))
        fail(operation->ctx, TENON_INVALID_INPUT, "output %d is missing", position);
    return &operation->scope->subgraph->tensors.at[operation->source->outputs.at[position]];
}

DType result_dtype(const Operation *operation)
{
    return tflite_dtype(operation->ctx, result_tensor(operation, 0));
}

void give_result(Operation *operation, int position, const Node *value)
{
    result_tensor(operation, position);
    operation->outputs[position] = value;
}

int64_t int_option(const Operation *operation, int field)
{
    return flat_integer(operation->options, field, DTYPE_I32);
}

const TfliteSubgraph *subgraph_option(const Operation *operation, int field)
{
    const TfliteModel *model = &operation->scope->importer->model;
    int64_t position = int_option(operation, field);
    if (position < 1 || position >= model->subgraphs.count)
        fail(operation->ctx, TENON_INVALID_INPUT, "it uses subgraph %" PRId64 ", which is the entry or does not exist",
             position);
    return &model->subgraphs.at[position];
}

int64_t count_option(const Operation *operation, int field, const char *what, int64_t absent)
{
    int64_t count = flat_integer_or(operation->options, field, DTYPE_I32, absent);
    check_within(operation, string_printf(operation->ctx, "the %s", what), INTS(count), 1, LARGEST_COUNT);
    return count;
}

void check_within(const Operation *operation, const char *what, Ints list, int64_t least, int64_t most)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] < least || list.at[i] > most)
            fail(operation->ctx, TENON_INVALID_INPUT, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                 what, list.at[i], least, most);
}

void require_types(const Operation *operation, bool are_supported)
{
    Context *ctx = operation->ctx;
    if (are_supported)
        return;
    Text inputs = {ctx};
    for (int i = 0; i < operand_count(operation); i++)
        if (has_operand(operation, i))
            text_printf(&inputs, "%s%s", inputs.length > 0 ? ", " : "",
                        dtype_name(tflite_dtype(ctx, operand_tensor(operation, i))));
    fail(ctx, TENON_UNSUPPORTED,
         "this operator is not supported from %s to %s; convert the model to other types (docs/tflite.md lists them)",
         text_string(&inputs), dtype_name(result_dtype(operation)));
}

int64_t size_along(Context *ctx, const Node *x, int axis)
{
    return fixed_size(ctx, shape_of(x).at[axis < 0 ? axis + rank_of(x) : axis]);
}
