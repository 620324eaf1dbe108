#include "codegen_c/command/tensors.h"

#include <inttypes.h>
#include <math.h>

#include "codegen_c/command/report.h"
#include "ir/type.h"
#include "support/number.h"
#include "support/random.h"
#include "support/text.h"
#include "transform/differentiate.h"

void add_sample(Context *ctx, Options *options, const char *name, const char *path)
{
    const Tensor *value = read_tensor(ctx, path);
    PUSH(ctx, options->read.inputs, (InputSetting){INPUT_SAMPLE, name, value->shape, value, path});
}

static const Tensor *sample_of(Context *ctx, const Options *options, const Node *input)
{
    for (int i = 0; i < options->read.inputs.count; i++) {
        const InputSetting *setting = &options->read.inputs.at[i];
        if (setting->use == INPUT_SAMPLE && string_equal(setting->name, input->name))
            return setting->value;
    }
    fail(ctx, TENON_INVALID_INPUT, "%s: no file is given for the input \"%s\", which is %s", options->source_name,
         input->name, type_text(ctx, input->type));
}

TensorVector sample_inputs(Context *ctx, const Options *options, const Function *entry)
{
    TensorVector inputs = {0};
    for (int k = 0; k < entry->inputs.count; k++)
        PUSH(ctx, inputs, sample_of(ctx, options, entry->inputs.at[k]));
    return inputs;
}

const Module *read_with_default_sizes(Context *ctx, Options *options, const char *path)
{
    options->read.default_sizes = true;
    const Module *model = options_read_model(ctx, options, path, "native");
    for (int i = 0; i < options->read.defaulted.count; i++) {
        const char *size = options->read.defaulted.at[i];
        print_message("tenon: note: ",
                      string_printf(ctx, "the size %s is taken to be 1; --dim %s=N changes it", size, size));
    }
    return model;
}

static Scalar random_element(DType dtype, uint32_t bits)
{
    if (dtype_is_float(dtype))
        return (Scalar){.real = bits / 2147483648.0 - 1};
    return (Scalar){.integer = dtype == DTYPE_I8 || dtype == DTYPE_U8 ? bits >> 24 : bits >> 31};
}

static TensorVector random_inputs(Context *ctx, const Function *entry, uint64_t *state)
{
    TensorVector inputs = {0};
    for (int k = 0; k < entry->inputs.count; k++) {
        const Type *type = entry->inputs.at[k]->type;
        Tensor *input = tensor_new(ctx, type->dtype, fixed_shape(ctx, type->shape));
        for (int64_t position = 0; position < input->count; position++)
            tensor_set(input, position, random_element(type->dtype, next_seeded_bits(state)));
        PUSH(ctx, inputs, input);
    }
    return inputs;
}

TensorVector seeded_inputs(Context *ctx, const Function *entry)
{
    return seeded_calls(ctx, entry, 1).at[0];
}

TensorSets seeded_calls(Context *ctx, const Function *entry, int count)
{
    uint64_t state = 1;
    TensorSets calls = {0};
    for (int call = 0; call < count; call++)
        PUSH(ctx, calls, random_inputs(ctx, entry, &state));
    return calls;
}

TensorSets interpret_in_turn(Context *ctx, const Options *options, const Module *module, TensorSets inputs)
{
    TensorVector state = {0};
    TensorSets outputs = {0};
    for (int call = 0; call < inputs.count; call++)
        PUSH(ctx, outputs, interpret_call(ctx, options, module, inputs.at[call], &state));
    return outputs;
}

RunResult run_once(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs, int milliseconds)
{
    RunResult result = driver_run(ctx, options, lowered, (TensorSets){&inputs, 1, 1}, milliseconds);
    print_message("", result.messages);
    return result;
}

const char *element_text(Context *ctx, const Tensor *tensor, int64_t position)
{
    Scalar value = tensor_get(tensor, position);
    if (tensor->dtype == DTYPE_U64)
        return string_printf(ctx, "%" PRIu64, (uint64_t)value.integer);
    if (!dtype_is_float(tensor->dtype))
        return string_printf(ctx, "%" PRId64, value.integer);
    char *text = NEW_ARRAY(ctx, char, REAL_TEXT_CAPACITY);
    format_real(text, value.real, tensor->dtype == DTYPE_F32);
    return text;
}

const char *json_element(Context *ctx, const Tensor *tensor, int64_t position)
{
    return isfinite(tensor_get_real(tensor, position)) ? element_text(ctx, tensor, position) : "null";
}

const char *json_tensor_members(Context *ctx, const char *name, DType dtype, Ints shape)
{
    return string_printf(ctx, "\"name\": %s, \"type\": \"%s\", \"shape\": [%s]", json_string(ctx, name),
                         dtype_name(dtype), ints_join(ctx, shape, ", "));
}
