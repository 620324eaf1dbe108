#include "codegen_c/command/calls.h"

#include <string.h>

#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/lower_model.h"
#include "ir/state.h"
#include "read/fit.h"
#include "support/number.h"

enum { MAX_CALLS = 100000 };

static int call_count(Context *ctx, const char *text)
{
    int64_t count = 0;
    if (!parse_integer(text, &count) || count < 1 || count > MAX_CALLS)
        fail(ctx, TENON_BAD_USAGE, "--calls takes a whole number from 1 to %d, not \"%s\"", MAX_CALLS, text);
    return (int)count;
}

/* Leaves each sample as its first call's part, which the others follow in memory. Gives how many there are. */
static int narrow_samples(Context *ctx, Options *options, int calls)
{
    int count = 0;
    for (int i = 0; i < options->read.inputs.count; i++) {
        InputSetting *sample = &options->read.inputs.at[i];
        if (sample->use != INPUT_SAMPLE)
            continue;
        if (sample->shape.count == 0 || sample->shape.at[0] != calls)
            fail(ctx, TENON_INVALID_INPUT, "%s: with --calls %d an input needs a first axis of that size, but it is %s",
                 sample->path, calls, tensor_type_text(ctx, sample->value));
        sample->shape = (Ints){sample->shape.at + 1, sample->shape.count - 1};
        sample->value = tensor_view(ctx, sample->value->dtype, sample->shape, sample->value->data);
        count++;
    }
    return count;
}

/* Reading the model may have converted a first call's part to its input's type. The others must follow it again. */
static void fit_later_calls(Context *ctx, Options *options, InputSetting *wholes)
{
    for (int i = 0; i < options->read.inputs.count; i++) {
        InputSetting *sample = &options->read.inputs.at[i];
        if (sample->use != INPUT_SAMPLE)
            continue;
        DType dtype = sample->value->dtype;
        wholes[i].name = sample->name;
        sample->value = tensor_view(ctx, dtype, sample->shape, fitted_value(ctx, &wholes[i], dtype)->data);
    }
}

static TensorSets inputs_of_calls(Context *ctx, TensorVector first, int calls)
{
    TensorSets sets = {0};
    for (int call = 0; call < calls; call++) {
        TensorVector inputs = {0};
        for (int k = 0; k < first.count; k++) {
            const char *data = (const char *)first.at[k]->data + ((size_t)call * tensor_bytes(first.at[k]));
            PUSH(ctx, inputs, tensor_view(ctx, first.at[k]->dtype, first.at[k]->shape, data));
        }
        PUSH(ctx, sets, inputs);
    }
    return sets;
}

static const Tensor *stack_output(Context *ctx, TensorSets outputs, int k)
{
    const Tensor *first = outputs.at[0].at[k];
    IntVector shape = {0};
    PUSH(ctx, shape, outputs.count);
    for (int axis = 0; axis < first->shape.count; axis++)
        PUSH(ctx, shape, first->shape.at[axis]);
    Tensor *stacked = tensor_new(ctx, first->dtype, AS_INTS(shape));
    size_t bytes = tensor_bytes(first);
    for (int call = 0; call < outputs.count && bytes > 0; call++)
        memcpy((char *)stacked->data + ((size_t)call * bytes), outputs.at[call].at[k]->data, bytes);
    return stacked;
}

RunResult run_calls(Context *ctx, Arguments *arguments, const char *path, Nodes *declared_outputs)
{
    Options *options = &arguments->options;
    int calls = call_count(ctx, arguments->calls);
    InputSetting *wholes = arena_copy(ctx, options->read.inputs.at, (size_t)options->read.inputs.count, sizeof *wholes);
    int samples = narrow_samples(ctx, options, calls);
    const Module *model = options_read_model(ctx, options, path, "native");
    const Function *entry = entry_without_state(ctx, model);
    if (entry->inputs.count < samples)
        fail(ctx, TENON_UNSUPPORTED,
             "an input decides a shape, so it cannot change between calls; give it with --bind");
    *declared_outputs = entry->outputs;

    fit_later_calls(ctx, options, wholes);
    TensorSets inputs = inputs_of_calls(ctx, sample_inputs(ctx, options, entry), calls);
    RunResult each =
        arguments->flags & FLAG_INTERPRET
            ? (RunResult){interpret_in_turn(ctx, options, model, inputs), .messages = ""}
            : driver_perform(ctx, options, lower_model(ctx, options, model), inputs, (HarnessTask){.in_turn = true});
    print_message("", each.messages);
    TensorVector stacked = {0};
    for (int k = 0; k < entry->outputs.count; k++)
        PUSH(ctx, stacked, stack_output(ctx, each.outputs, k));
    RunResult result = {0};
    PUSH(ctx, result.outputs, stacked);
    return result;
}
