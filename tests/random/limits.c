/* Lowers seeded random networks under limits on RAM, and compares them with the reference interpreter. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "graph/cuttings.h"
#include "graph/strips.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "pipeline/ram_limit.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/network.h"
#include "tests/random/random.h"
#include "text/tn.h"

static const char usage[] = "usage: limits [--compile] FIRST_SEED COUNT TARGET...\n"
                            "The seeds take the targets in turn. A network that fails is saved as limits-SEED.tn.\n"
                            "  --compile  run the generated code, in place of interpreting the lowered loops\n";

enum { EXIT_USAGE = 2 };

#define NO_LIMIT ((int64_t)1 << 32)

typedef struct Trial {
    int64_t seed;
    const char *target;
    bool compiles;

    Network network;
    TensorVector expected;
    Options options;
    const Module *lowered;
    bool has_overlap, has_strips;
} Trial;

static void check_outputs(Context *ctx, const Trial *trial, TensorVector actual)
{
    compare_outputs(ctx, module_entry(trial->network.module)->outputs, actual, trial->expected);
}

static void check_interpreted(Context *ctx, const Trial *trial, const Module *module)
{
    check_outputs(ctx, trial, eval_function(ctx, module, module_entry(module), trial->network.inputs));
}

/* Adds a view of the workspace for each parameter, where the header would tell a caller to put it. */
static Nodes views_at_offsets(Context *ctx, const Function *entry, Nodes parameters, const char *key, NodeVector *into)
{
    Nodes views = renew_variables(ctx, parameters);
    for (int k = 0; k < views.count; k++) {
        const Node *offset = make_index(ctx, function_property(entry, string_printf(ctx, key, k))->number);
        PUSH(ctx, *into, make_op(ctx, OP_VIEW, NODES(views.at[k], entry->scratch.at[0], offset)));
    }
    return views;
}

/* The interpreter gives each parameter storage of its own, which would hide any overlap with it. */
static const Module *with_parameters_in_workspace(Context *ctx, const Module *lowered)
{
    Function *entry = function_copy(ctx, module_entry(lowered));
    NodeVector statements = {0};
    Nodes inputs = views_at_offsets(ctx, entry, entry->inputs, PROPERTY_INPUT_OFFSET, &statements);
    Nodes outputs = views_at_offsets(ctx, entry, entry->outputs, PROPERTY_OUTPUT_OFFSET, &statements);
    for (int k = 0; k < inputs.count; k++)
        PUSH(ctx, statements, make_binary(ctx, OP_UPLOAD, inputs.at[k], entry->inputs.at[k]));
    PUSH(
        ctx, statements,
        substitute(ctx, entry->body, nodes_join(ctx, entry->inputs, entry->outputs), nodes_join(ctx, inputs, outputs)));
    for (int k = 0; k < outputs.count; k++)
        PUSH(ctx, statements, make_binary(ctx, OP_DOWNLOAD, entry->outputs.at[k], outputs.at[k]));
    entry->body = make_seq(ctx, AS_NODES(statements));
    return module_with_entry(ctx, lowered, entry);
}

static void lower(Context *ctx, void *argument)
{
    Trial *trial = argument;
    trial->lowered = lower_model(ctx, &trial->options, trial->network.module);
}

/* Returns the RAM that it uses. */
static int64_t check_within(Context *ctx, Trial *trial, int64_t limit)
{
    trial->options.ram_limit = limit;
    lower(ctx, trial);
    const Module *lowered = trial->lowered;
    int64_t used = ram_total(ram_use(ctx, &trial->options, lowered));
    if (used > limit)
        fail(ctx, TENON_INTERNAL_ERROR, "it takes %" PRId64 " bytes under a limit of %" PRId64, used, limit);
    for (int i = 0; i < lowered->functions.count; i++) {
        const Function *function = lowered->functions.at[i];
        trial->has_overlap |= function_property(function, PROPERTY_OVERLAPPING_INPUTS) != NULL;
    }
    if (!trial->compiles) {
        check_interpreted(ctx, trial, with_parameters_in_workspace(ctx, lowered));
        return used;
    }
    RunResult result = driver_run(ctx, &trial->options, lowered, (TensorSets){&trial->network.inputs, 1, 1}, 0);
    if (*result.messages)
        fail(ctx, TENON_TOOL_FAILED, "building and running was not silent:\n%s", result.messages);
    check_outputs(ctx, trial, result.outputs.at[0]);
    return used;
}

/* Returns the least limit that the refusal names. */
static int64_t check_refused(Context *ctx, Trial *trial, int64_t limit)
{
    static const char advice[] = "can reach is --ram-limit ";
    trial->options.ram_limit = limit;
    if (protect(ctx, lower, trial) == TENON_OK)
        fail(ctx, TENON_INTERNAL_ERROR, "a limit of %" PRId64 " is accepted", limit);
    if (!strstr(ctx->error, advice))
        fail(ctx, TENON_INTERNAL_ERROR, "%s", ctx->error);
    return strtoll(strstr(ctx->error, advice) + strlen(advice), NULL, 10);
}

/* Lowering tries only a few of the cuttings, so more of them are checked here, as graphs. */
static void check_cuttings(Context *ctx, Trial *trial)
{
    enum { RUNGS_APART = 3 };
    PassList passes = standard_passes(ctx);
    passes.count = position_of_pass(ctx, passes, &fuse_pass, "this test");
    const Module *graphs = run_passes(ctx, &trial->options, trial->network.module, passes);
    Lineup lineup = line_up(ctx, graphs);
    Cuttings ladders[OUTLOOK_COUNT];
    propose_cuttings(ctx, &lineup, ladders);
    for (int outlook = 0; outlook < OUTLOOK_COUNT; outlook++)
        for (int i = 1; i < ladders[outlook].count; i += RUNGS_APART)
            check_interpreted(ctx, trial, cut_into_strips(ctx, graphs, &lineup, ladders[outlook].at[i].cuts));
}

static void run_trial(Context *ctx, void *argument)
{
    Trial *trial = argument;
    options_set(ctx, &trial->options, "target", trial->target);
    options_set(ctx, &trial->options, "ram-limit", "0");
    options_complete(ctx, &trial->options, "network.tn", "c");
    static Network (*const kinds[])(Context *, uint64_t) = {random_int8_chain, random_quantized_network,
                                                            random_int8_chain, random_network};
    trial->network = kinds[trial->seed % COUNT_OF(kinds)](ctx, (uint64_t)trial->seed);
    printf(": %s\n", trial->network.summary);
    fflush(stdout);
    if (trial->network.work > SMALL_WORK && !trial->compiles)
        return;
    const Module *model = trial->network.module;
    trial->expected = eval_function(ctx, model, module_entry(model), trial->network.inputs);

    int64_t uncut = check_within(ctx, trial, NO_LIMIT), least = check_refused(ctx, trial, 0);
    printf("  from %" PRId64 " bytes down to %" PRId64 "\n", uncut, least);
    if (check_refused(ctx, trial, least - 1) != least)
        fail(ctx, TENON_INTERNAL_ERROR, "the least limit depends on the one that was asked for");
    trial->has_strips = least < uncut;
    if (trial->has_strips)
        check_within(ctx, trial, least);
    if (least + 1 < uncut)
        check_within(ctx, trial, (least + uncut) / 2);
    if (!trial->compiles)
        check_cuttings(ctx, trial);
}

static void save_network(Context *ctx, void *argument)
{
    const Trial *trial = argument;
    write_file(ctx, string_printf(ctx, "limits-%" PRId64 ".tn", trial->seed),
               string_bytes(print_module(ctx, trial->network.module)));
}

int main(int argc, char **argv)
{
    bool compiles = argc > 1 && string_equal(argv[1], "--compile");
    char **arguments = argv + 1 + compiles;
    int targets = argc - 3 - compiles, failed = 0, overlapped = 0, cut = 0;
    int64_t first = 0, count = 0;
    if (targets < 1 || !parse_seeds(arguments, &first, &count)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    for (int64_t seed = first; seed < first + count; seed++) {
        Context *ctx = tenon_context_new();
        Trial trial = {seed, arguments[2 + (seed % targets)], compiles};
        printf("seed %" PRId64 ", %s", seed, trial.target);
        if (!ctx)
            return EXIT_FAILURE;
        if (protect(ctx, run_trial, &trial) != TENON_OK) {
            printf("  FAILED under a limit of %" PRId64 ": %s\n", trial.options.ram_limit, ctx->error);
            failed++;
            if (trial.network.module)
                protect(ctx, save_network, &trial);
        }
        overlapped += trial.has_overlap;
        cut += trial.has_strips;
        tenon_context_free(ctx);
    }
    printf("%d failed; %d had overlaps, and %d were cut into strips\n", failed, overlapped, cut);
    return failed > 0 || overlapped == 0 || cut == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
