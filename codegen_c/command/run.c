#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "codegen_c/command/calls.h"
#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/command/trim.h"
#include "codegen_c/lower_model.h"
#include "ir/state.h"
#include "support/number.h"
#include "support/text.h"
#include "transform/differentiate.h"

enum { TIMING_MILLISECONDS = 20, VALUES_SHOWN = 10 };

/* `text` is FILE or NAME=FILE. A file's own name may have the sign in it. */
static void add_input(Context *ctx, Options *options, const char *text)
{
    const char *equals = path_exists(text) ? NULL : strchr(text, '=');
    if (equals)
        add_sample(ctx, options, string_copy(ctx, text, (size_t)(equals - text)), equals + 1);
    else
        add_sample(ctx, options, NULL, text);
}

static RunResult interpret(Context *ctx, const Options *options, const Module *model, TensorVector inputs)
{
    RunResult result = {0};
    double start = tenon_rt_now();
    PUSH(ctx, result.outputs, interpret_module(ctx, options, model, inputs));
    result.timing.median_seconds = tenon_rt_now() - start;
    return result;
}

static void write_outputs(Context *ctx, const char *folder, TensorVector outputs)
{
    FileSet files = {0};
    for (int k = 0; k < outputs.count; k++)
        PUSH(ctx, files, (OutputFile){string_printf(ctx, "output_%d.npy", k), encode_npy(ctx, outputs.at[k])});
    write_files(ctx, folder, &files);
}

/* Counted in row-major order; -1 if every element is NaN, or there are none. */
static int64_t largest_position(const Tensor *tensor)
{
    int64_t largest = -1;
    for (int64_t position = 0; position < tensor->count; position++) {
        double value = tensor_get_real(tensor, position);
        if (largest < 0 ? !isnan(value) : value > tensor_get_real(tensor, largest))
            largest = position;
    }
    return largest;
}

static void print_output(Context *ctx, const char *name, const Tensor *output)
{
    printf("%s: %s\n  values: ", printable(ctx, name), tensor_type_text(ctx, output));
    for (int64_t position = 0; position < min_int(output->count, VALUES_SHOWN); position++) {
        if (dtype_is_float(output->dtype))
            printf("%s%.4g", comma_before(position), tensor_get_real(output, position));
        else
            printf("%s%s", comma_before(position), element_text(ctx, output, position));
    }
    printf("%s\n", output->count > VALUES_SHOWN ? ", ..." : output->count == 0 ? "none" : "");
    int64_t largest = largest_position(output);
    if (largest >= 0)
        printf("  largest: %s at position %" PRId64 "\n", element_text(ctx, output, largest), largest);
}

static void print_output_json(Context *ctx, const char *name, const Tensor *output)
{
    printf("{%s, \"first_values\": [", json_tensor_members(ctx, name, output->dtype, output->shape));
    for (int64_t position = 0; position < min_int(output->count, VALUES_SHOWN); position++)
        printf("%s%s", comma_before(position), json_element(ctx, output, position));
    int64_t largest = largest_position(output);
    printf("], \"largest_position\": %s}", largest < 0 ? "null" : string_printf(ctx, "%" PRId64, largest));
}

static void print_result(Context *ctx, const Arguments *arguments, Nodes declared, const RunResult *result)
{
    TensorVector outputs = result->outputs.at[0];
    const Target *target = arguments->options.target;
    bool interpreted = arguments->flags & FLAG_INTERPRET;
    bool measured = !arguments->calls, counted = measured && target->is_microcontroller && !interpreted;
    if (arguments->flags & FLAG_JSON) {
        printf("{\"target\": \"%s\", ", interpreted ? "interpreter" : target->name);
        if (counted)
            printf("\"seconds\": null, \"instructions\": %" PRId64 ", \"outputs\": [", result->footprint.instructions);
        else
            printf("\"seconds\": %s, \"outputs\": [",
                   measured ? json_real(ctx, result->timing.median_seconds) : "null");
        for (int k = 0; k < outputs.count; k++) {
            fputs(comma_before(k), stdout);
            print_output_json(ctx, declared.at[k]->name, outputs.at[k]);
        }
        printf("]}\n");
        return;
    }
    for (int k = 0; k < outputs.count; k++)
        print_output(ctx, declared.at[k]->name, outputs.at[k]);
    if (counted)
        printf("instructions: %" PRId64 " (%s, emulated)\n", result->footprint.instructions, target->name);
    else if (measured)
        printf("time: %s (%s%s)\n", duration_text(ctx, result->timing.median_seconds),
               interpreted ? "interpreter" : kernel_target(&arguments->options)->name,
               interpreted || host_can_run(target) ? "" : ", emulated");
}

static RunResult run_one_call(Context *ctx, Arguments *arguments, const char *path, Nodes *declared)
{
    Options *options = &arguments->options;
    const Module *model = options_read_model(ctx, options, path, "native");
    const Function *entry = entry_without_state(ctx, model);
    TensorVector inputs = sample_inputs(ctx, options, entry);
    *declared = entry->outputs;
    RunResult result = arguments->flags & FLAG_INTERPRET
                           ? interpret(ctx, options, model, inputs)
                           : run_once(ctx, options, lower_model(ctx, options, model), inputs, TIMING_MILLISECONDS);
    result.outputs.at[0] = trim_outputs(ctx, entry, result.outputs.at[0]);
    return result;
}

static int run(Context *ctx, Arguments *arguments)
{
    const char *path = only_path(ctx, arguments);
    Options *options = &arguments->options;
    for (int i = 0; i < arguments->inputs.count; i++)
        add_input(ctx, options, arguments->inputs.at[i]);
    Nodes declared;
    RunResult result = (arguments->calls ? run_calls : run_one_call)(ctx, arguments, path, &declared);
    if (arguments->output)
        write_outputs(ctx, arguments->output, result.outputs.at[0]);
    print_result(ctx, arguments, declared, &result);
    return EXIT_DONE;
}

const Command run_command = {
    .name = "run",
    .usage = "MODEL -i FILE... [-o DIR]",
    .summary = "build a model, run it on tensors from files, and summarise its outputs",
    .details = "Builds the model, runs it, and prints a summary of each output and the time of one call. With -o, it\n"
               "writes DIR/output_K.npy. The inputs settle symbolic sizes. A model with state starts from reset\n"
               "state, which --calls carries from each call to the next. The default target is native.",
    .flags = FLAG_OUTPUT | FLAG_INPUT | FLAG_CALLS | FLAG_INTERPRET,
    .run = run,
};
