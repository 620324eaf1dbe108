/* Compiles seeded random networks, and compares the generated code with the reference interpreter. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "pipeline/pipeline.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/network.h"
#include "tests/random/random.h"
#include "text/tn.h"

static const char usage[] =
    "usage: networks [--quantized] [--each-pass] FIRST_SEED COUNT TARGET...\n"
    "A network that fails is saved as network-SEED.tn, and the first pass that changes its result is named.\n"
    "  --quantized  draw chains of 8-bit convolutions and dense layers\n"
    "  --each-pass  also interpret each small network after every pass\n";

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

typedef struct Trial {
    int64_t seed;
    const char *target;
    bool each_pass, is_quantized;

    Options options;
    Network network;
    TensorVector expected;
    const char *last_pass; /* that check_passes reached */
} Trial;

static TensorVector interpret(Context *ctx, const Trial *trial, const Module *module)
{
    return eval_function(ctx, module, module_entry(module), trial->network.inputs);
}

static void compare(Context *ctx, const Trial *trial, TensorVector actual)
{
    compare_outputs(ctx, module_entry(trial->network.module)->outputs, actual, trial->expected);
}

static void prepare(Context *ctx, void *argument)
{
    Trial *trial = argument;
    trial->options = (Options){0};
    options_set(ctx, &trial->options, "target", trial->target);
    options_complete(ctx, &trial->options, "network.tn", "c");
    if (trial->seed % 4 == 3)
        options_set(ctx, &trial->options, "io-in-workspace", NULL);
    if (trial->seed % 3 == 2)
        options_set(ctx, &trial->options, "threads", trial->seed % 2 ? "2" : "3");
    trial->network = (trial->is_quantized ? random_quantized_network : random_network)(ctx, (uint64_t)trial->seed);
    trial->expected = interpret(ctx, trial, trial->network.module);
}

static void check_passes(Context *ctx, void *argument)
{
    Trial *trial = argument;
    PassList passes = standard_passes(ctx);
    const Module *module = trial->network.module;
    for (int i = 0; i < passes.count; i++) {
        trial->last_pass = passes.at[i]->name;
        const Module *before = module;
        module = run_passes(ctx, &trial->options, module, (PassList){passes.at + i, 1, 1});
        if (module != before)
            compare(ctx, trial, interpret(ctx, trial, module));
    }
}

static void check_generated_code(Context *ctx, void *argument)
{
    Trial *trial = argument;
    const Module *lowered = lower_model(ctx, &trial->options, trial->network.module);
    RunResult result = driver_run(ctx, &trial->options, lowered, (TensorSets){&trial->network.inputs, 1, 1}, 0);
    if (*result.messages)
        fail(ctx, TENON_TOOL_FAILED, "building and running was not silent:\n%s", result.messages);
    compare(ctx, trial, result.outputs.at[0]);
}

static void save_network(Context *ctx, void *argument)
{
    const Trial *trial = argument;
    const char *path = string_printf(ctx, "network-%" PRId64 ".tn", trial->seed);
    write_file(ctx, path, string_bytes(print_module(ctx, trial->network.module)));
    printf("  the network is in %s\n", path);
}

static bool tool_is_missing(const Context *ctx)
{
    return ctx->status == TENON_TOOL_FAILED &&
           (strstr(ctx->error, "could not be started") || strstr(ctx->error, "has no emulator"));
}

/* Returns an exit status. The trial is named first, so that even a crash says which it was. */
static int run_trial(Context *ctx, Trial *trial)
{
    printf("seed %" PRId64 ", %s", trial->seed, trial->target);
    fflush(stdout);
    if (protect(ctx, prepare, trial) != TENON_OK) {
        printf(": FAILED to start: %s\n", ctx->error);
        return EXIT_FAILURE;
    }
    for (int i = 0; i < trial->options.recorded.count; i++)
        printf(" %s", trial->options.recorded.at[i]);
    printf(": %s\n", trial->network.summary);
    fflush(stdout);

    bool failed = protect(ctx, check_generated_code, trial) != TENON_OK;
    if (tool_is_missing(ctx)) {
        printf("  skipped: %s\n", ctx->error);
        return EXIT_SKIPPED;
    }
    if (failed)
        printf("  FAILED: %s\n", ctx->error);
    if (failed || (trial->each_pass && trial->network.work <= SMALL_WORK)) {
        if (protect(ctx, check_passes, trial) != TENON_OK) {
            printf("  FAILED first at the pass %s: %s\n", trial->last_pass, ctx->error);
            failed = true;
        } else if (failed) {
            printf("  every pass keeps the result, so the fault is in the C\n");
        }
    }
    if (failed && protect(ctx, save_network, trial) != TENON_OK)
        printf("  %s\n", ctx->error);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    bool is_quantized = argc > 1 && string_equal(argv[1], "--quantized");
    argc -= is_quantized;
    argv += is_quantized;
    bool each_pass = argc > 1 && string_equal(argv[1], "--each-pass");
    int first_target = each_pass + 3;
    int64_t first = 0, count = 0;
    if (argc <= first_target || !parse_seeds(argv + each_pass + 1, &first, &count)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    int64_t passed = 0, failed = 0, skipped = 0;
    for (int target = first_target; target < argc; target++) {
        int status = EXIT_SUCCESS;
        for (int64_t seed = first; seed < first + count && status != EXIT_SKIPPED; seed++) {
            Context *ctx = tenon_context_new();
            status = ctx ? run_trial(ctx, &(Trial){seed, argv[target], each_pass, is_quantized}) : EXIT_FAILURE;
            tenon_context_free(ctx);
            passed += status == EXIT_SUCCESS;
            failed += status == EXIT_FAILURE;
        }
        skipped += status == EXIT_SKIPPED;
    }
    printf("%" PRId64 " passed, %" PRId64 " failed; targets skipped: %" PRId64 "\n", passed, failed, skipped);
    return failed > 0 ? EXIT_FAILURE : skipped > 0 ? EXIT_SKIPPED : EXIT_SUCCESS;
}
