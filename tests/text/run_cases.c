/*
 * Runs the cases in tests/text/cases, or the .tn files given. With --refresh it rewrites their expected text.
 *
 * The comments that open a case say what to do with it:
 *
 *   # passes: A,B               the passes to run; NAME.expected is the text that they must leave
 *   # options: target=avx2 ...  the command's options, without dashes; the default target is c
 *   # sizes: 8 16               the values to try for symbolic sizes
 *   # compiled: c native        also build the program for these targets, and compare it with the interpreter
 *   # error: fragment           reading, the passes or the run must fail with this in the message
 *   # run by: tests/x/y.sh      the interpreter cannot call outside functions, so this test runs the case compiled
 *
 * Text shows only that something changed, so the interpreter also runs the module before and after.
 */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "lower/buffer_binding.h"
#include "pipeline/pipeline.h"
#include "support/number.h"
#include "support/text.h"
#include "text/tn.h"
#include "transform/differentiate.h"

typedef struct Case {
    const char *path;
    bool refresh;
    const char *passes, *options, *sizes, *compiled, *error, *run_by; /* NULL if not given */
} Case;

static void read_comments(Context *ctx, Case *test)
{
    const struct {
        const char *prefix, **value;
    } keys[] = {
        {"# passes: ", &test->passes},     {"# options: ", &test->options}, {"# sizes: ", &test->sizes},
        {"# compiled: ", &test->compiled}, {"# error: ", &test->error},     {"# run by: ", &test->run_by},
    };
    StringVector lines = string_split(ctx, (const char *)read_file(ctx, test->path).at, '\n');
    for (int i = 0; i < lines.count && *lines.at[i] == '#'; i++)
        for (int k = 0; k < COUNT_OF(keys); k++)
            if (string_starts_with(lines.at[i], keys[k].prefix))
                *keys[k].value = lines.at[i] + strlen(keys[k].prefix);
}

static Options parse_options(Context *ctx, const char *text)
{
    Options options = {0};
    StringVector words = text ? string_split(ctx, text, ' ') : (StringVector){0};
    for (int i = 0; i < words.count; i++) {
        size_t length = strcspn(words.at[i], "=");
        const char *value = words.at[i][length] ? words.at[i] + length + 1 : NULL;
        options_set(ctx, &options, string_copy(ctx, words.at[i], length), value);
    }
    return options;
}

static void require_same_text(Context *ctx, const char *problem, const char *expected, const char *actual)
{
    StringVector wanted = string_split(ctx, expected, '\n'), got = string_split(ctx, actual, '\n');
    for (int i = 0; i < wanted.count || i < got.count; i++) {
        const char *a = i < wanted.count ? wanted.at[i] : "(the end)", *b = i < got.count ? got.at[i] : "(the end)";
        if (!string_equal(a, b))
            fail(ctx, TENON_INTERNAL_ERROR, "%s, at line %d\n  expected: %s\n  actual:   %s", problem, i + 1, a, b);
    }
}

/* Returns the module that the text reads back as. */
static const Module *check_round_trip(Context *ctx, const Module *module)
{
    const char *text = print_module(ctx, module);
    const Module *again = parse_module(ctx, "the printed text", string_bytes(text));
    require_same_text(ctx, "the printed text does not read back the same", text, print_module(ctx, again));
    return again;
}

/* Each further size takes the next of `values`, so that sizes that are mixed up differ. */
static TensorVector inputs_with_sizes(Context *ctx, const Function *entry, Ints values, int first)
{
    NodeVector sizes = {0}, numbers = {0}, inputs = {0};
    for (int i = 0; i < entry->inputs.count; i++) {
        Nodes shape = shape_of(entry->inputs.at[i]);
        for (int axis = 0; axis < shape.count; axis++) {
            if (shape.at[axis]->op == OP_VAR && nodes_find(AS_NODES(sizes), shape.at[axis]) < 0) {
                PUSH(ctx, numbers, make_index(ctx, values.at[(first + sizes.count) % values.count]));
                PUSH(ctx, sizes, shape.at[axis]);
            }
        }
    }
    for (int i = 0; i < entry->inputs.count; i++) {
        const Type *type = entry->inputs.at[i]->type;
        NodeVector shape = {0};
        for (int axis = 0; axis < type->shape.count; axis++)
            PUSH(ctx, shape, substitute(ctx, type->shape.at[axis], AS_NODES(sizes), AS_NODES(numbers)));
        PUSH(ctx, inputs, make_var(ctx, NULL, tensor_type(ctx, type->dtype, AS_NODES(shape))));
    }
    return seeded_inputs(ctx, &(Function){.inputs = AS_NODES(inputs)});
}

static Ints sizes_to_try(Context *ctx, const Case *test, const Function *entry)
{
    StringVector words = string_split(ctx, test->sizes ? test->sizes : "1 5 19", ' ');
    int64_t *values = NEW_ARRAY(ctx, int64_t, words.count);
    for (int i = 0; i < words.count; i++)
        if (!parse_integer(words.at[i], &values[i]))
            fail(ctx, TENON_BAD_USAGE, "\"%s\" is not a size", words.at[i]);
    bool fixed = true;
    for (int i = 0; i < entry->inputs.count; i++)
        fixed = fixed && shape_is_fixed(shape_of(entry->inputs.at[i]));
    return (Ints){values, fixed ? 1 : words.count};
}

static void check_same_results(Context *ctx, const Case *test, const Options *options, const Module *before,
                               const Module *after)
{
    const Function *entry = entry_without_state(ctx, before);
    Ints sizes = sizes_to_try(ctx, test, entry);
    for (int first = 0; first < sizes.count; first++) {
        TensorVector inputs = inputs_with_sizes(ctx, entry, sizes, first);
        TensorVector expected = interpret_module(ctx, options, before, inputs);
        inputs = with_compact_layouts(ctx, module_entry(after), inputs);
        compare_outputs(ctx, entry->outputs, interpret_module(ctx, options, after, inputs), expected);
    }
}

/* The sizes stay symbolic in the generated code. */
static void check_compiled(Context *ctx, const Case *test, const Options *given, const Module *module)
{
    const Function *entry = entry_without_state(ctx, module);
    StringVector targets = string_split(ctx, test->compiled, ' ');
    Ints sizes = sizes_to_try(ctx, test, entry);
    for (int i = 0; i < targets.count; i++) {
        Options *options = options_copy(ctx, given);
        options_set(ctx, options, "target", targets.at[i]);
        options_complete(ctx, options, test->path, "c");
        const Module *lowered = lower_model(ctx, options, module);
        for (int first = 0; first < sizes.count; first++) {
            TensorVector inputs = inputs_with_sizes(ctx, entry, sizes, first);
            RunResult result = driver_run(ctx, options, lowered, (TensorSets){&inputs, 1, 1}, 0);
            compare_outputs(ctx, entry->outputs, result.outputs.at[0], interpret_module(ctx, options, module, inputs));
        }
    }
}

static void check_text(Context *ctx, const Case *test, const char *text)
{
    const char *path = string_printf(ctx, "%.*s.expected", (int)(strlen(test->path) - strlen(".tn")), test->path);
    if (test->refresh)
        write_file(ctx, path, string_bytes(text));
    else
        require_same_text(ctx, "the text changed (make refresh-text accepts that)",
                          (const char *)read_file(ctx, path).at, text);
}

static void check_case(Context *ctx, void *argument)
{
    Case *test = argument;
    read_comments(ctx, test);
    Options options = parse_options(ctx, test->options);
    const Module *before = options_read_model(ctx, &options, test->path, "c");
    check_round_trip(ctx, before);
    PassList passes = test->passes ? parse_pass_list(ctx, &options, test->passes) : (PassList){0};
    const Module *after = run_passes(ctx, &options, before, passes);
    const Module *read_back = check_round_trip(ctx, after);
    if (!test->run_by) {
        check_same_results(ctx, test, &options, before, after);
        check_same_results(ctx, test, &options, before, read_back);
    }
    if (test->compiled)
        check_compiled(ctx, test, &options, before);
    if (!test->error)
        check_text(ctx, test, print_module(ctx, after));
}

static bool run_case(const char *path, bool refresh)
{
    Context *ctx = tenon_context_new();
    if (!ctx)
        return false;
    Case test = {path, refresh};
    TenonStatus status = protect(ctx, check_case, &test);
    bool refused = status != TENON_OK && status != TENON_INTERNAL_ERROR;
    bool passed = test.error ? refused && strstr(ctx->error, test.error) : status == TENON_OK;
    if (!passed && test.error)
        printf("FAIL %s: expected an error with \"%s\", but got: %s\n", path, test.error,
               status == TENON_OK ? "none" : ctx->error);
    else if (!passed)
        printf("FAIL %s: %s\n", path, ctx->error);
    tenon_context_free(ctx);
    return passed;
}

static StringVector list_cases(Context *ctx)
{
    const char *root = getenv("srcdir");
    const char *folder = path_join(ctx, root ? root : ".", "tests/text/cases");
    StringVector paths = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (string_equal(path_extension(ctx, entries[i]->d_name), ".tn"))
            PUSH(ctx, paths, path_join(ctx, folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    if (paths.count == 0)
        fail(ctx, TENON_BAD_USAGE, "there are no cases in %s; set srcdir to the source tree", folder);
    return paths;
}

static void run_cases(Context *ctx, void *argv)
{
    StringVector paths = {0};
    bool refresh = false;
    for (char **argument = (char **)argv + 1; *argument; argument++) {
        if (string_equal(*argument, "--refresh"))
            refresh = true;
        else if (string_equal(path_extension(ctx, *argument), ".tn"))
            PUSH(ctx, paths, *argument);
        else
            fail(ctx, TENON_BAD_USAGE, "usage: run_cases [--refresh] [CASE.tn...]");
    }
    if (paths.count == 0)
        paths = list_cases(ctx);
    int failures = 0;
    for (int i = 0; i < paths.count; i++)
        failures += !run_case(paths.at[i], refresh);
    if (failures > 0)
        fail(ctx, TENON_INVALID_INPUT, "%d of %d cases failed", failures, paths.count);
    printf("%d cases passed\n", paths.count);
}

int main(int argc, char **argv)
{
    Context *ctx = argc > 0 ? tenon_context_new() : NULL;
    if (!ctx)
        return EXIT_FAILURE;
    TenonStatus status = protect(ctx, run_cases, argv);
    if (status != TENON_OK)
        puts(ctx->error);
    tenon_context_free(ctx);
    return status == TENON_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
