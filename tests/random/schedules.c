/*
 * Applies seeded random schedules to thirteen kernels, and compares the generated code with the interpreter, which
 * ignores schedules. Each round compiles them all in one program; odd rounds leave their sizes symbolic.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "ir/rewrite.h"
#include "schedule/nest.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/random.h"
#include "text/tn.h"

/* Every kernel takes a[M, K], b[K, N] and v[N]. M, N and K are replaced by numbers or by symbols. */
static const struct {
    const char *name, *result, *body;
} kernels[] = {
    {"product", "M, N", "y[i, j] = sum(r < K) a[i, r] * b[r, j];"},
    {"dense", "M, N", "s[i < M, j < N] = sum(r < K, initial = v[j]) a[i, r] * b[r, j]; y[i, j] = max(s[i, j], 0);"},
    {"chain", "K, N",
     "t[i < K, j < N] = b[i, j] * v[j]; u[i < K, j < N] = tanh(t[i, j]) + 1; y[i, j] = u[i, j] * t[i, j];"},
    {"blur", "M, K",
     "h[i < M, j < K] = a[i, max(j - 1, 0)] + a[i, j] + a[i, min(j + 1, K - 1)];"
     "y[i, j] = h[max(i - 1, 0), j] + h[i, j] + h[min(i + 1, M - 1), j];"},
    {"stencil", "M, K",
     "p[i < M + 2, j < K + 2] = cond(i >= 1 & i <= M & j >= 1 & j <= K, a[i - 1, j - 1], 0.0);"
     "y[i, j] = sum(r < 3, s < 3) p[i + r, j + s] * f32(r * 3 + s + 1);"},
    {"filter", "M, K", "y[i, j] = sum(r < N, where = j + r - 2 >= 0 & j + r - 2 < K) a[i, j + r - 2] * v[r];"},
    {"softmax", "K, N",
     "top[i < K] = max(r < N) b[i, r]; e[i < K, j < N] = exp(b[i, j] - top[i]);"
     "total[i < K] = sum(r < N) e[i, r]; y[i, j] = e[i, j] / total[i];"},
    {"mirror", "N, K", "t[i < K, j < N] = b[i, j] - v[j]; y[i, j] = t[K - 1 - j, i] + t[j, N - 1 - i];"},
    {"norms", "M", "s[i < M] = sum(r < K) a[i, r] * a[i, r]; y[i] = sqrt(s[i]);"},
    {"whole", "N", "s[] = sum(r < M, q < K, where = a[r, q] > 0, initial = 1) a[r, q]; y[j] = v[j] / s[];"},
    {"halves", "(K + 1) / 2, N",
     "t[i < K, j < N] = abs(b[i, j]); y[i, j] = min(r < 2, where = i * 2 + r < K) t[i * 2 + r, j];"},
    {"counts", "M, N",
     "c[i < M, j < N] = sum(r < K) select(a[i, r] > b[r, j], i32(r), i32(-1)); y[i, j] = f32(c[i, j] % i32(7));"},
    {"peaks", "M, N",
     "top[i < M, j < N], at[i, j] = argmax(r < K) (a[i, r] - b[r, j], i32(r)); y[i, j] = top[i, j] + f32(at[i, j]);"},
};

enum { KERNEL_COUNT = COUNT_OF(kernels), ATTEMPTS = 24, MAX_UNROLLED = 64 };

typedef struct Round {
    int64_t seed;
    const char *target;
    Random random;
    int64_t sizes[3];
    int names_given;
    Module *module;
    int kernel; /* the one being scheduled */
    Nests nests;
} Round;

static const char *module_text(Context *ctx, const Round *round)
{
    static const char parameters[] = "(a: f32[M, K], b: f32[K, N], v: f32[N])";
    Text general = {ctx};
    text_add(&general, "reducer argmax((a: f32, p: i32), (b, q)) -> "
                       "(max(a, b), select(a > b | a == b & p < q, p, q)) from (-inf, 2147483647);\n");
    for (int i = 0; i < KERNEL_COUNT; i++)
        text_printf(&general, "kernel %s%s -> y: f32[%s] { %s }\n", kernels[i].name, parameters, kernels[i].result,
                    kernels[i].body);
    text_printf(&general, "fn main%s -> (", parameters);
    for (int i = 0; i < KERNEL_COUNT; i++)
        text_printf(&general, "%s: f32[%s],", kernels[i].name, kernels[i].result);
    text_add(&general, ") { (");
    for (int i = 0; i < KERNEL_COUNT; i++)
        text_printf(&general, "%s(a, b, v),", kernels[i].name);
    text_add(&general, ") }\n");

    Text text = {ctx};
    for (const char *c = text_string(&general); *c; c++) {
        int size = *c == 'M' ? 0 : *c == 'N' ? 1 : *c == 'K' ? 2 : -1;
        if (size >= 0 && round->seed % 2 == 0)
            text_printf(&text, "%" PRId64, round->sizes[size]);
        else
            text_append(&text, c, 1);
    }
    return text_string(&text);
}

static const char *fresh_name(Context *ctx, Round *round)
{
    return string_printf(ctx, "n%d", round->names_given++);
}

static const char *any_loop(Round *round, const Nest *nest)
{
    return nest->loops.count > 0 ? nest->loops.at[random_below(&round->random, nest->loops.count)].var->name : "none";
}

static void add_loops(Context *ctx, Round *round, const Nest *nest, Step *step, int64_t old_count, int new_count)
{
    for (int64_t i = 0; i < old_count; i++)
        PUSH(ctx, step->names, any_loop(round, nest));
    for (int i = 0; i < new_count; i++)
        PUSH(ctx, step->names, fresh_name(ctx, round));
}

static const char *any_read_buffer(Context *ctx, Round *round, const Nest *nest)
{
    Nodes loads = find_nodes(ctx, stored_value(nest->stage), OP_LOAD);
    return access_buffer(loads.at[random_below(&round->random, loads.count)])->name;
}

static void add_operands(Context *ctx, Round *round, const Nest *nest, Step *step)
{
    const Nest *other = round->nests.at[random_below(&round->random, round->nests.count)];
    switch (step->kind) {
    case STEP_SPLIT:
    case STEP_RFACTOR:
        add_loops(ctx, round, nest, step, 1, 2);
        break;
    case STEP_FUSE:
        add_loops(ctx, round, nest, step, 2, 1);
        break;
    case STEP_TILE:
        add_loops(ctx, round, nest, step, 2, 4);
        break;
    case STEP_REORDER:
        add_loops(ctx, round, nest, step, 2 + random_below(&round->random, 2), 0);
        break;
    case STEP_COMPUTE_AT:
        PUSH(ctx, step->names, access_buffer(other->stage)->name);
        add_loops(ctx, round, other, step, 1, 0);
        break;
    case STEP_CACHE_READ:
    case STEP_PREFETCH:
        PUSH(ctx, step->names, any_read_buffer(ctx, round, nest));
        add_loops(ctx, round, nest, step, step->kind == STEP_PREFETCH, step->kind == STEP_CACHE_READ);
        break;
    case STEP_SET_SCOPE:
        PUSH(ctx, step->names, "global");
        break;
    default:
        add_loops(ctx, round, nest, step,
                  step->kind != STEP_CACHE_WRITE && step->kind != STEP_INLINE && step->kind != STEP_DOUBLE_BUFFER,
                  step->kind == STEP_CACHE_WRITE);
    }
    if (step->kind == STEP_BIND)
        PUSH(ctx, step->names, random_below(&round->random, 2) ? "vthread" : "cthread");
    if (step->kind == STEP_PRAGMA)
        PUSH(ctx, step->names, random_below(&round->random, 2) ? "auto_unroll_max_step" : "loop_partition_hint");
}

/* Steps that add stages mostly come early, and those that place them later, as they must. */
static Step random_step(Context *ctx, Round *round, int attempt)
{
    static const StepKind early[] = {STEP_CACHE_WRITE, STEP_CACHE_READ, STEP_RFACTOR, STEP_INLINE};
    static const StepKind middle[] = {STEP_SPLIT, STEP_SPLIT, STEP_TILE, STEP_FUSE, STEP_REORDER, STEP_REORDER};
    static const StepKind late[] = {STEP_COMPUTE_AT,    STEP_COMPUTE_AT,    STEP_COMPUTE_AT,    STEP_COMPUTE_AT,
                                    STEP_COMPUTE_AT,    STEP_VECTORIZE,     STEP_VECTORIZE,     STEP_UNROLL,
                                    STEP_PARALLEL,      STEP_BIND,          STEP_DECOMPOSE,     STEP_PREFETCH,
                                    STEP_DOUBLE_BUFFER, STEP_DOUBLE_BUFFER, STEP_STORAGE_ALIGN, STEP_SET_SCOPE,
                                    STEP_PRAGMA,        STEP_SPLIT,         STEP_REORDER};
    static const int64_t factors[] = {1, 2, 3, 4, 4, 5, 8, 16};
    StepKind kind = attempt < 2   ? early[random_below(&round->random, COUNT_OF(early))]
                    : attempt < 6 ? middle[random_below(&round->random, COUNT_OF(middle))]
                                  : late[random_below(&round->random, COUNT_OF(late))];
    bool is_last_stage = attempt >= 2 && attempt < 6;
    const Nest *nest =
        is_last_stage ? LAST(round->nests) : round->nests.at[random_below(&round->random, round->nests.count)];
    Step step = {kind, access_buffer(nest->stage)->name};
    step.number = kind == STEP_VECTORIZE ? 4LL * random_below(&round->random, 3)
                                         : factors[random_below(&round->random, COUNT_OF(factors))];
    step.second_number = kind == STEP_TILE ? factors[random_below(&round->random, COUNT_OF(factors))]
                                           : random_below(&round->random, (int)step.number + 1);
    add_operands(ctx, round, nest, &step);
    return step;
}

/* A schedule that unrolls a great deal is legal, but slow to compile. */
static void shape_nests(Context *ctx, void *argument)
{
    Round *round = argument;
    Nests nests = schedule_nests(ctx, round->module, round->module->functions.at[round->kernel]);
    int64_t copies = 1;
    for (int i = 0; i < nests.count; i++)
        for (int j = 0; j < nests.at[i]->loops.count; j++)
            if (nests.at[i]->loops.at[j].kind == LOOP_UNROLLED)
                copies *= nests.at[i]->loops.at[j].end->value.integer;
    if (copies > MAX_UNROLLED)
        fail(ctx, TENON_INVALID_INPUT, "too much unrolling");
    round->nests = nests;
}

/* Keeps each step that is not refused. */
static void schedule_randomly(Context *ctx, Round *round)
{
    Function *kernel = function_copy(ctx, round->module->functions.at[round->kernel]);
    round->module->functions.at[round->kernel] = kernel;
    shape_nests(ctx, round);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        PUSH(ctx, kernel->schedule, random_step(ctx, round, attempt));
        TenonStatus status = protect(ctx, shape_nests, round);
        if (status == TENON_INTERNAL_ERROR)
            fail_again(ctx);
        kernel->schedule.count -= status != TENON_OK;
    }
}

static TensorVector random_inputs(Context *ctx, const Round *round)
{
    const int64_t *sizes = round->sizes;
    Ints shapes[] = {INTS(sizes[0], sizes[2]), INTS(sizes[2], sizes[1]), INTS(sizes[1])};
    NodeVector inputs = {0};
    for (int i = 0; i < COUNT_OF(shapes); i++)
        PUSH(ctx, inputs, make_var(ctx, NULL, tensor_type(ctx, DTYPE_F32, shape_from_ints(ctx, shapes[i]))));
    return seeded_inputs(ctx, &(Function){.inputs = AS_NODES(inputs)});
}

static void run_round(Context *ctx, void *argument)
{
    Round *round = argument;
    for (int i = 0; i < COUNT_OF(round->sizes); i++)
        round->sizes[i] = random_below(&round->random, 3) == 0 ? 8 * (1 + random_below(&round->random, 4))
                                                               : 2 + random_below(&round->random, 24);
    const Module *plain = parse_module(ctx, "kernels.tn", string_bytes(module_text(ctx, round)));
    round->module = arena_copy(ctx, plain, 1, sizeof *plain);
    for (round->kernel = 0; round->kernel < KERNEL_COUNT; round->kernel++)
        schedule_randomly(ctx, round);

    Options options = {0};
    options_set(ctx, &options, "target", round->target);
    options_complete(ctx, &options, "kernels.tn", "c");
    options_set(ctx, &options, "threads", random_below(&round->random, 4) == 0 ? "2" : "1");
    options_set(ctx, &options, "config",
                string_printf(ctx, "tir.InjectDoubleBuffer.split_loop=%d", random_below(&round->random, 3)));
    TensorVector inputs = random_inputs(ctx, round);
    const Function *entry = module_entry(round->module);
    RunResult result =
        driver_run(ctx, &options, lower_model(ctx, &options, round->module), (TensorSets){&inputs, 1, 1}, 0);
    compare_outputs(ctx, entry->outputs, result.outputs.at[0], eval_function(ctx, round->module, entry, inputs));
}

static void save_module(Context *ctx, void *argument)
{
    const Round *round = argument;
    const char *path = string_printf(ctx, "schedules-%" PRId64 ".tn", round->seed);
    if (round->module)
        write_file(ctx, path, string_bytes(print_module(ctx, round->module)));
    printf("  M = %" PRId64 ", N = %" PRId64 ", K = %" PRId64 "; the module is in %s\n", round->sizes[0],
           round->sizes[1], round->sizes[2], path);
}

int main(int argc, char **argv)
{
    int64_t first = 0;
    int64_t rounds = 0;
    if (argc != 4 || !parse_seeds(argv + 1, &first, &rounds)) {
        fputs("usage: schedules FIRST_SEED ROUNDS TARGET\n", stderr);
        return EXIT_FAILURE;
    }
    int64_t failures = 0;
    for (int64_t seed = first; seed < first + rounds; seed++) {
        Context *ctx = tenon_context_new();
        Round round = {seed, argv[3], {(uint64_t)seed}};
        if (!ctx)
            return EXIT_FAILURE;
        if (protect(ctx, run_round, &round) != TENON_OK) {
            printf("seed %" PRId64 " FAILED: %s\n", seed, ctx->error);
            protect(ctx, save_module, &round);
            fflush(stdout);
            failures++;
        }
        tenon_context_free(ctx);
    }
    printf("%" PRId64 " scheduled kernels in %" PRId64 " rounds, of which %" PRId64 " failed\n", rounds * KERNEL_COUNT,
           rounds, failures);
    return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
