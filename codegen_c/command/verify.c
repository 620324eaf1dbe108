#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/compare.h"
#include "codegen_c/command/layer_check.h"
#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/command/trim.h"
#include "codegen_c/lower_model.h"
#include "ir/state.h"
#include "lower/buffer_binding.h"
#include "support/text.h"
#include "transform/differentiate.h"

/* Of a model with state, when it is compared with the interpreter. */
enum { SUCCESSIVE_CALLS = 4 };

typedef struct Verification {
    const Arguments *arguments;
    const char *path;
    int sets_done;
    double worst_error;
    int64_t steps_off; /* elements that are one step of their quantisation from what another runtime gave */
    LayerFindings layers;
} Verification;

/* A test_data_set_K folder. */
typedef struct DataSet {
    Origin origin;
    Options *options; /* with its inputs as samples */
    TensorVector inputs, expected;
} DataSet;

typedef VECTOR(DataSet) DataSets;

/* The path of `stem` with the first of the extensions, a list that ends in NULL, that is in the folder; or NULL. */
static const char *find_file(Context *ctx, const char *folder, const char *stem, const char *const *extensions)
{
    for (; *extensions; extensions++) {
        const char *path = path_join(ctx, folder, string_printf(ctx, "%s.%s", stem, *extensions));
        if (!path_exists(path))
            path = path_join(ctx, folder, string_printf(ctx, "%s.%s", stem, string_upper(ctx, *extensions)));
        if (path_exists(path))
            return path;
    }
    return NULL;
}

static const char *find_tensor(Context *ctx, const char *folder, const char *role, int position)
{
    static const char *const extensions[] = {"pb", "npy", NULL};
    return find_file(ctx, folder, string_printf(ctx, "%s_%d", role, position), extensions);
}

static DataSet read_data_set(Context *ctx, const Options *options, const char *folder)
{
    DataSet set = {.origin = {.file = path_name(folder)}, .options = options_copy(ctx, options)};
    const char *path = NULL;
    while ((path = find_tensor(ctx, folder, "input", set.inputs.count))) {
        add_sample(ctx, set.options, NULL, path);
        PUSH(ctx, set.inputs, LAST(set.options->read.inputs).value);
    }
    while ((path = find_tensor(ctx, folder, "output", set.expected.count)))
        PUSH(ctx, set.expected, read_tensor(ctx, path));
    return set;
}

static DataSets read_data_sets(Context *ctx, const Options *options, const char *folder)
{
    DataSets sets = {0};
    for (;;) {
        const char *set_folder = path_join(ctx, folder, string_printf(ctx, "test_data_set_%d", sets.count));
        if (!is_folder(set_folder))
            return sets;
        PUSH(ctx, sets, read_data_set(ctx, options, set_folder));
    }
}

static bool same_types(TensorVector a, TensorVector b)
{
    bool same = a.count == b.count;
    for (int k = 0; same && k < a.count; k++)
        same = a.at[k]->dtype == b.at[k]->dtype && ints_equal(a.at[k]->shape, b.at[k]->shape);
    return same;
}

static const Module *lower(Context *ctx, const Verification *verification, Options *options, const Module *model)
{
    return verification->arguments->flags & FLAG_LAYERS ? lower_for_checking(ctx, options, model)
                                                        : lower_model(ctx, options, model);
}

static TensorSets interpret_each(Context *ctx, const Options *options, const Module *module, TensorSets inputs)
{
    TensorSets outputs = {0};
    for (int set = 0; set < inputs.count; set++)
        PUSH(ctx, outputs,
             interpret_module(ctx, options, module, with_compact_layouts(ctx, module_entry(module), inputs.at[set])));
    return outputs;
}

static TensorSets compute(Context *ctx, Verification *verification, const Options *options, const Module *module,
                          TensorSets inputs, bool in_turn)
{
    unsigned flags = verification->arguments->flags;
    if (flags & FLAG_INTERPRET)
        return (in_turn ? interpret_in_turn : interpret_each)(ctx, options, module, inputs);
    RunResult result = flags & FLAG_LAYERS
                           ? run_checking_layers(ctx, options, module, inputs, in_turn, &verification->layers)
                           : driver_perform(ctx, options, module, inputs, (HarnessTask){in_turn});
    print_message("", result.messages);
    return result.outputs;
}

static void check_set(Context *ctx, Verification *verification, const Module *model, TensorVector actual,
                      TensorVector expected)
{
    double error = compare_outputs(ctx, entry_without_state(ctx, model)->outputs, actual, expected);
    verification->worst_error = fmax(verification->worst_error, error);
    verification->sets_done++;
}

/* Checks the next data set, and those after it that can share its build. */
static void verify_next_sets(Context *ctx, Verification *verification, const char *model_path, DataSets sets)
{
    const DataSet *first = &sets.at[verification->sets_done];
    const Module *model = options_read_model(ctx, first->options, model_path, "native");
    TensorSets inputs = {0};
    PUSH(ctx, inputs, sample_inputs(ctx, first->options, entry_without_state(ctx, model)));
    bool takes_samples_as_given = same_types(inputs.at[0], first->inputs);
    for (const DataSet *next = first + 1; takes_samples_as_given && next < sets.at + sets.count; next++) {
        if (!same_types(first->inputs, next->inputs))
            break;
        PUSH(ctx, inputs, next->inputs);
    }

    bool interpreted = verification->arguments->flags & FLAG_INTERPRET;
    const Module *module = interpreted ? model : lower(ctx, verification, first->options, model);
    TensorSets outputs = compute(ctx, verification, first->options, module, inputs, false);
    for (int i = 0; i < outputs.count; i++) {
        ctx->origin = &first[i].origin;
        outputs.at[i] = trim_outputs(ctx, module_entry(model), outputs.at[i]);
        verification->steps_off +=
            forgive_steps(ctx, entry_without_state(ctx, model), &outputs.at[i], first[i].expected);
        check_set(ctx, verification, model, outputs.at[i], first[i].expected);
        ctx->origin = NULL;
    }
}

static void verify_folder(Context *ctx, Verification *verification)
{
    static const char *const extensions[] = {"onnx", "tflite", "tn", NULL};
    const char *model_path = find_file(ctx, verification->path, "model", extensions);
    if (!model_path)
        fail(ctx, TENON_INVALID_INPUT, "the folder has no model.onnx, model.tflite or model.tn");
    DataSets sets = read_data_sets(ctx, &verification->arguments->options, verification->path);
    if (sets.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the folder has no test_data_set_0; to compare with the interpreter, verify %s",
             model_path);
    while (verification->sets_done < sets.count)
        verify_next_sets(ctx, verification, model_path, sets);
}

static void verify_model(Context *ctx, Verification *verification)
{
    Options *options = options_copy(ctx, &verification->arguments->options);
    const Module *model = read_with_default_sizes(ctx, options, verification->path);
    const Module *lowered = lower(ctx, verification, options, model);
    const Function *entry = entry_without_state(ctx, model);
    bool in_turn = model->states.count > 0;
    TensorSets inputs = seeded_calls(ctx, entry, in_turn ? SUCCESSIVE_CALLS : 1);
    TensorSets expected = interpret_in_turn(ctx, options, model, inputs);
    TensorSets outputs = compute(ctx, verification, options, lowered, inputs, in_turn);
    for (int call = 0; call < inputs.count; call++) {
        Origin origin = {.file = string_printf(ctx, "call %d", call)};
        ctx->origin = in_turn ? arena_copy(ctx, &origin, 1, sizeof origin) : NULL;
        check_set(ctx, verification, model, trim_outputs(ctx, entry, outputs.at[call]),
                  trim_outputs(ctx, entry, expected.at[call]));
        ctx->origin = NULL;
    }
}

static void verify_path(Context *ctx, void *argument)
{
    Verification *verification = argument;
    if (is_folder(verification->path))
        verify_folder(ctx, verification);
    else
        verify_model(ctx, verification);
}

/* `error` is NULL if the path passed. */
static void print_json_verdict(Context *ctx, const Verification *verification, const char *error)
{
    const LayerFindings *layers = &verification->layers;
    printf("{\"path\": %s, \"passed\": %s, ", json_string(ctx, verification->path), error ? "false" : "true");
    if (error)
        printf("\"message\": %s", json_string(ctx, error));
    else
        printf("\"data_sets\": %d, \"largest_error\": %s, \"one_step_off\": %" PRId64, verification->sets_done,
               json_real(ctx, verification->worst_error), verification->steps_off);
    if (verification->arguments->flags & FLAG_LAYERS)
        printf(", \"layers_agreeing\": %d, \"largest_layer_error\": %s, \"rounded_otherwise\": %" PRId64
               ", \"departure\": %s",
               layers->layers, json_real(ctx, layers->worst_error), layers->steps_off,
               layers->departure ? layers->departure : "null");
    printf("}");
}

static void print_agreeing_layers(const LayerFindings *layers, bool has_failed)
{
    printf("     no layer departs from the interpreter: %d checked, largest error %.1e", layers->layers,
           layers->worst_error);
    if (layers->steps_off > 0)
        printf(", apart from %" PRId64 " rounded the other way", layers->steps_off);
    putchar('\n');
    if (has_failed)
        printf("     so look at the passes before FuseOps, at errors that add up, or at what is expected\n");
}

static void print_verdict(Context *ctx, const Verification *verification, const char *error)
{
    const char *path = printable(ctx, verification->path);
    if (error) {
        printf("FAIL %s: ", path);
        StringVector lines = string_split(ctx, error, '\n');
        for (int i = 0; i < lines.count; i++)
            printf("%s%s\n", i > 0 ? "     " : "", printable(ctx, lines.at[i]));
    } else {
        printf("ok   %s: %d data set%s, largest error %.1e", path, verification->sets_done,
               verification->sets_done == 1 ? "" : "s", verification->worst_error);
        if (verification->steps_off > 0)
            printf(", apart from %" PRId64 " off by one quantisation step", verification->steps_off);
        putchar('\n');
    }
    if (verification->layers.all_agree)
        print_agreeing_layers(&verification->layers, error != NULL);
}

/* Each path has a context of its own, so that its memory is given back. Returns the exit status. */
static int verify_and_report(Context *ctx, const Arguments *arguments, const char *path)
{
    Context *own = tenon_context_new();
    if (!own)
        fail(ctx, TENON_SYSTEM_ERROR, "out of memory");
    Verification verification = {arguments, path};
    TenonStatus status = protect(own, verify_path, &verification);
    (arguments->flags & FLAG_JSON ? print_json_verdict : print_verdict)(ctx, &verification,
                                                                        status == TENON_OK ? NULL : tenon_error(own));
    fflush(stdout);
    tenon_context_free(own);
    return exit_status_of(status);
}

static int verify(Context *ctx, Arguments *arguments)
{
    if (arguments->paths.count == 0)
        fail(ctx, TENON_BAD_USAGE, "no folder or model is given");
    if ((arguments->flags & FLAG_LAYERS) && ((arguments->flags & FLAG_INTERPRET) || arguments->options.self_test))
        fail(ctx, TENON_BAD_USAGE, "--layers watches generated code on inputs of its own; leave out %s",
             arguments->options.self_test ? "--self-test" : "--interpret");
    bool json = arguments->flags & FLAG_JSON;
    int worst_status = EXIT_DONE, failed = 0;
    fputs(json ? "{\"results\": [" : "", stdout);
    for (int i = 0; i < arguments->paths.count; i++) {
        fputs(json ? comma_before(i) : "", stdout);
        int status = verify_and_report(ctx, arguments, arguments->paths.at[i]);
        failed += status != EXIT_DONE;
        if (status > worst_status)
            worst_status = status;
    }
    if (json)
        printf("], \"passed\": %d, \"failed\": %d}\n", arguments->paths.count - failed, failed);
    else if (arguments->paths.count > 1)
        printf("%d passed, %d failed\n", arguments->paths.count - failed, failed);
    return worst_status;
}

const Command verify_command = {
    .name = "verify",
    .usage = "PATH...",
    .summary = "check generated code against expected outputs, or against the interpreter",
    .details =
        "A folder holds model.onnx, .tflite or .tn, and test_data_set_K/input_K and output_K as .pb or .npy files;\n"
        "the model must give those outputs. A model file must give what the interpreter gives on seeded inputs.\n"
        "Each data set starts from reset state; a model file with state is compared over four successive calls.\n"
        "Integers must be equal, and floats within 1e-4 of the output's largest magnitude.\n"
        "Against a folder, a requantised output of an ONNX model may also be off by one quantisation step.\n"
        "With --layers, each layer is also compared with the interpreter, and the first that departs is named.\n"
        "With --self-test, the model's self-test is run as well. The default target is native.",
    .flags = FLAG_INTERPRET | FLAG_LAYERS,
    .run = verify,
};
