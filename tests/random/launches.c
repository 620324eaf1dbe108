/*
 * Makes seeded random launches whose work-items pass values through memory, with no barriers, and compares the device's
 * results with the interpreter's. Run it under Oclgrind, which also reports each race that ThreadSync left.
 * Its optimiser must be off, since that moves loads out of branches and then reports them.
 *
 * Each round compiles its launches in one program. Odd rounds also pass values between groups, through global memory.
 * These launches only add, subtract and compare, so rounding never changes a branch. Each round also has matrix
 * products with random schedules, whose sizes are symbolic in every third round.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "ir/build.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/tilings.h"
#include "text/tn.h"

/* Each work-item has ROOM elements of every buffer, in the sense that it fills them. */
enum { LAUNCHES = 12, TILINGS = 6, INPUT_SIZE = 61, ROOM = 4, MAX_DEPTH = 3 };

typedef struct Memory {
    const char *name;
    const char *item; /* tells apart the work-items that share it */
    int items;
    bool has_rows; /* it is [items, ROOM] */
} Memory;

typedef struct Round {
    Context *ctx;
    int64_t seed;
    Random random;
    Options options;
    Text launch, module;
    int groups, rows, columns, names_given, refusals;
    int64_t sizes[3]; /* of the products: M, K and N */
    const char *size_texts[3];
    VECTOR(Memory) memories;
    StringVector counters, values; /* the loop variables and the lets in scope */
} Round;

static int below(Round *round, int count)
{
    return random_below(&round->random, count);
}

static const char *fresh_name(Round *round)
{
    return string_printf(round->ctx, "v%d", round->names_given++);
}

/* Not negative, and the same for every work-item that evaluates it. */
static const char *any_counter(Round *round)
{
    int choice = below(round, round->counters.count + 1);
    return choice < round->counters.count ? round->counters.at[choice]
                                          : string_printf(round->ctx, "%d", below(round, 3));
}

/* A position that differs between any two work-items. Some never leave a work-item's own elements. */
static const char *distinct_position(Round *round, Memory memory)
{
    Context *ctx = round->ctx;
    const char *counter = any_counter(round);
    int size = memory.items * ROOM;
    switch (below(round, 8)) {
    case 0:
        return string_printf(ctx, "%s %% %d * %d + %s", counter, ROOM, memory.items, memory.item);
    case 1:
        return string_printf(ctx, "(%s + %s) %% %d", memory.item, counter, size);
    case 2:
        return string_printf(ctx, "%d - %s * %d", size - 1, memory.item, 1 + below(round, ROOM));
    case 3:
        return string_printf(ctx, "(%s * %d + %s) %% %d", memory.item, 1 + below(round, ROOM), counter, size);
    default:
        return string_printf(ctx, "%s * %d + %s %% %d", memory.item, ROOM, counter, ROOM);
    }
}

static const char *element_at(Round *round, Memory memory, const char *position)
{
    if (memory.has_rows)
        return string_printf(round->ctx, "%s[(%s) / %d, (%s) %% %d]", memory.name, position, ROOM, position, ROOM);
    return string_printf(round->ctx, "%s[%s]", memory.name, position);
}

static Memory any_memory(Round *round)
{
    return round->memories.at[below(round, round->memories.count)];
}

static const char *any_load(Round *round)
{
    Context *ctx = round->ctx;
    Memory memory = any_memory(round);
    const char *position = distinct_position(round, memory);
    int kind = below(round, 10);
    if (kind == 0)
        position = string_printf(ctx, "%s %% %d", any_counter(round), memory.items * ROOM);
    if (kind == 1)
        position = string_printf(ctx, "(%s) / 2", position);
    if (kind == 2)
        position = string_printf(ctx, "cond(%s > 0.0, %s, 0)", any_load(round), position);
    return element_at(round, memory, position);
}

static const char *any_value(Round *round)
{
    int kind = below(round, 6);
    if (kind > 1)
        return any_load(round);
    if (kind == 1 && round->values.count > 0)
        return round->values.at[below(round, round->values.count)];
    return string_printf(round->ctx, "x[(i * 7 + %s) %% %d]", any_counter(round), INPUT_SIZE);
}

static const char *any_condition(Round *round)
{
    Context *ctx = round->ctx;
    int limit = below(round, round->rows * round->columns);
    switch (below(round, 8)) {
    case 0:
        return string_printf(ctx, "%s > 0.0", any_value(round));
    case 1:
        return string_printf(ctx, "%s %% 2 == 0", any_counter(round));
    case 2:
        return string_printf(ctx, "t == %d", limit);
    case 3:
        return string_printf(ctx, "tx %% 2 == 1 | ty > 0");
    case 4:
        return string_printf(ctx, "g != %d", limit % 2);
    case 5:
        return string_printf(ctx, "likely(%s + %s < %d)", limit % 2 ? "t" : "i", any_counter(round), limit + 3);
    default:
        return string_printf(ctx, "t < %d + %s", limit, any_counter(round));
    }
}

static void add_store(Round *round)
{
    Memory memory = any_memory(round);
    const char *first = any_value(round);
    const char *second = any_value(round);
    if (memory.has_rows || below(round, 5) > 0) {
        text_printf(&round->launch, "%s = %s - %s;\n", element_at(round, memory, distinct_position(round, memory)),
                    first, second);
        return;
    }
    int shift = below(round, ROOM);
    text_printf(&round->launch,
                "%s[ramp(%s * 4, 1, 4, lanes = 4)] = splat(%s, lanes = 4) + "
                "%s[ramp(%s * 4 + %d, 1, min(4, %d - %s * 4), lanes = 4)];\n",
                memory.name, memory.item, first, memory.name, memory.item, shift, (memory.items * ROOM) - shift,
                memory.item);
}

/* Its name and shape, after which every element is given a value. */
static void add_memory(Round *round, Memory memory)
{
    const char *counter = fresh_name(round);
    text_printf(&round->launch, "for %s in 0..%d { %s = x[(i * 3 + %s + %d) %% %d]; }\n", counter, ROOM,
                element_at(round, memory, string_printf(round->ctx, "%s * %d + %s", memory.item, ROOM, counter)),
                counter, below(round, INPUT_SIZE), INPUT_SIZE);
    PUSH(round->ctx, round->memories, memory);
}

static void add_allocation(Round *round)
{
    static const char *const scopes[] = {"shared", "shared", "shared.dyn", "shared.dyn", "warp", "local"};
    const char *scope = scopes[below(round, COUNT_OF(scopes))];
    Memory memory = {fresh_name(round), "t", round->rows * round->columns, one_in(&round->random, 3)};
    if (string_equal(scope, "warp") || string_equal(scope, "local")) {
        memory.item = string_equal(scope, "warp") ? "tx" : "0";
        memory.items = string_equal(scope, "warp") ? round->columns : 1;
    }
    const char *shape = memory.has_rows ? string_printf(round->ctx, "%d, %d", memory.items, ROOM)
                                        : string_printf(round->ctx, "%d", memory.items * ROOM);
    const char *slack = one_in(&round->random, 5) && !string_equal(scope, "local") && !memory.has_rows ? " + n" : "";
    text_printf(&round->launch, "allocate %s: f32[%s%s] in %s;\n", memory.name, shape, slack, scope);
    add_memory(round, memory);
    if (!one_in(&round->random, 4))
        return;
    Memory view = {fresh_name(round), memory.item, memory.items};
    text_printf(&round->launch, "view %s: f32[%d] = %s at 0;\n", view.name, view.items * ROOM, memory.name);
    PUSH(round->ctx, round->memories, view);
}

static void add_statements(Round *round, int depth, bool all_arrive);

static void add_loop(Round *round, int depth, bool all_arrive)
{
    static const char *const ends[] = {"2", "3", "3", "g + 1", "n - 60", "n - 61", "tx % 3"};
    const char *counter = fresh_name(round);
    const char *end = ends[below(round, COUNT_OF(ends))];
    text_printf(&round->launch, "for %s in 0..%s {\n", counter, end);
    PUSH(round->ctx, round->counters, counter);
    add_statements(round, depth + 1, all_arrive && end != ends[COUNT_OF(ends) - 1]);
    round->counters.count--;
}

/* A buffer can only be filled where all the work-items arrive. */
static void add_statement(Round *round, int depth, bool all_arrive)
{
    Text *text = &round->launch;
    int kind = below(round, depth < MAX_DEPTH ? 12 : 8);
    if (kind == 0 && all_arrive) {
        add_allocation(round);
    } else if (kind == 1) {
        const char *value = any_value(round);
        PUSH(round->ctx, round->values, fresh_name(round));
        text_printf(text, "let %s = %s;\n", LAST(round->values), value);
    } else if (kind < 4) {
        text_printf(text, "y[i] = y[i] + %s;\n", any_value(round));
    } else if (kind < 8) {
        add_store(round);
    } else if (kind < 10) {
        add_loop(round, depth, all_arrive);
    } else {
        text_printf(text, "if %s {\n", any_condition(round));
        add_statements(round, depth + 1, false);
        if (one_in(&round->random, 2)) {
            text_add(text, "else {\n");
            add_statements(round, depth + 1, false);
        }
    }
}

/* Up to the closing brace. What the buffers that go out of scope hold is added to the result. */
static void add_statements(Round *round, int depth, bool all_arrive)
{
    int memories = round->memories.count, values = round->values.count;
    if (depth == 0)
        add_allocation(round);
    for (int count = depth == 0 ? 3 + below(round, 4) : 1 + below(round, 3); count > 0; count--)
        add_statement(round, depth, all_arrive);
    for (; round->memories.count > memories; round->memories.count--) {
        Memory memory = LAST(round->memories);
        if (!one_in(&round->random, 3))
            text_printf(&round->launch, "y[i] = y[i] + %s;\n",
                        element_at(round, memory, distinct_position(round, memory)));
    }
    round->values.count = values;
    text_add(&round->launch, "}\n");
}

static int item_count(const Round *round)
{
    return round->groups * round->rows * round->columns;
}

static void make_random_launch(Round *round, int number)
{
    Text *text = &round->launch;
    *text = (Text){round->ctx};
    text_printf(text, "kernel launch%d(x: f32[n]) -> (y: f32[%d], z: f32[%d]) loops {\n", number, item_count(round),
                item_count(round) * ROOM);
    text_printf(text, "for g in 0..%d blockIdx.x { for ty in 0..%d threadIdx.y { for tx in 0..%d threadIdx.x {\n",
                round->groups, round->rows, round->columns);
    text_printf(text, "let t = ty * %d + tx;\nlet i = g * %d + t;\ny[i] = 0.0;\n", round->columns,
                round->rows * round->columns);
    round->memories.count = 0;
    add_memory(round, (Memory){"z", "i", item_count(round)});
    round->memories.count = (int)(round->seed % 2);
    add_statements(round, 0, true);
    text_add(text, "} } }\n");
}

static void lower_launch(Context *ctx, void *argument)
{
    Round *round = argument;
    lower_model(ctx, &round->options, parse_module(ctx, "launch.tn", string_bytes(text_string(&round->launch))));
}

/* Adds the launch to the module, unless it is refused with these words. */
static bool keep_launch(Round *round, const char *fair_refusal)
{
    Context *ctx = round->ctx;
    TenonStatus status = protect(ctx, lower_launch, round);
    if (status != TENON_OK && strstr(ctx->error, fair_refusal))
        return false;
    text_add(&round->module, text_string(&round->launch));
    if (status != TENON_OK)
        fail_again(ctx);
    return true;
}

static void add_launch(Round *round, int number)
{
    for (bool is_refused = true; is_refused; round->refusals += is_refused) {
        make_random_launch(round, number);
        is_refused = !keep_launch(round, "needs a barrier, but its range depends on");
    }
}

static const char *matrix_type(const Round *round, int rows, int columns)
{
    return string_printf(round->ctx, "f32[%s, %s]", round->size_texts[rows], round->size_texts[columns]);
}

static void add_tiling(Round *round, int number)
{
    Context *ctx = round->ctx;
    for (bool is_refused = true; is_refused; round->refusals += is_refused) {
        round->launch = (Text){ctx};
        text_printf(&round->launch, "kernel product%d(a: %s, b: %s) -> c: %s %s", number, matrix_type(round, 0, 1),
                    matrix_type(round, 1, 2), matrix_type(round, 0, 2),
                    random_tiling(ctx, &round->random, round->size_texts[1]));
        is_refused = !keep_launch(round, "so it needs a fixed size");
    }
}

static void add_entry(Round *round)
{
    Text *text = &round->module;
    text_printf(text, "kernel main(x: f32[n], a: %s, b: %s) -> (", matrix_type(round, 0, 1), matrix_type(round, 1, 2));
    for (int i = 0; i < LAUNCHES; i++)
        text_printf(text, "y%d: f32[%d], z%d: f32[%d],", i, item_count(round), i, item_count(round) * ROOM);
    for (int i = 0; i < TILINGS; i++)
        text_printf(text, "c%d: %s,", i, matrix_type(round, 0, 2));
    text_add(text, ") loops {\n");
    for (int i = 0; i < LAUNCHES; i++)
        text_printf(text, "invoke launch%d(x, y%d, z%d);\n", i, i, i);
    for (int i = 0; i < TILINGS; i++)
        text_printf(text, "invoke product%d(a, b, c%d);\n", i, i);
    text_add(text, "}\n");
}

static const Node *input_of_shape(Context *ctx, Ints shape)
{
    return make_var(ctx, NULL, tensor_type(ctx, DTYPE_F32, shape_from_ints(ctx, shape)));
}

static void choose_sizes(Round *round)
{
    static const char *const symbols[] = {"M", "K", "N"};
    round->groups = 1 + below(round, 3);
    round->rows = 1 + below(round, 3);
    round->columns = 2 + below(round, 4);
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        round->sizes[i] = 2 + below(round, 16);
        round->size_texts[i] =
            round->seed % 3 == 2 ? symbols[i] : string_printf(round->ctx, "%" PRId64, round->sizes[i]);
    }
}

static void run_round(Context *ctx, void *argument)
{
    Round *round = argument;
    choose_sizes(round);
    options_set(ctx, &round->options, "target", "opencl-gpu");
    if (round->seed % 2 == 1)
        options_set(ctx, &round->options, "config", "tir.detect_global_barrier=true");
    options_complete(ctx, &round->options, "launches.tn", "c");
    for (int i = 0; i < LAUNCHES; i++)
        add_launch(round, i);
    for (int i = 0; i < TILINGS; i++)
        add_tiling(round, i);
    add_entry(round);

    const Module *module = parse_module(ctx, "launches.tn", string_bytes(text_string(&round->module)));
    const Function *entry = module_entry(module);
    const int64_t *sizes = round->sizes;
    Nodes shaped = NODES(input_of_shape(ctx, INTS(INPUT_SIZE)), input_of_shape(ctx, INTS(sizes[0], sizes[1])),
                         input_of_shape(ctx, INTS(sizes[1], sizes[2])));
    TensorVector inputs = seeded_inputs(ctx, &(Function){.inputs = shaped});
    const Module *lowered = lower_model(ctx, &round->options, module);
    RunResult result = driver_run(ctx, &round->options, lowered, (TensorSets){&inputs, 1, 1}, 0);
    if (*result.messages)
        fail(ctx, TENON_TOOL_FAILED, "building and running was not silent:\n%.2000s", result.messages);
    compare_outputs(ctx, entry->outputs, result.outputs.at[0], eval_function(ctx, module, entry, inputs));
}

static void save_launches(Context *ctx, void *argument)
{
    Round *round = argument;
    const char *path = string_printf(ctx, "launches-%" PRId64 ".tn", round->seed);
    write_file(ctx, path, string_bytes(text_string(&round->module)));
    printf("  the launches are in %s; n is %d, and M, K, N are %s\n", path, INPUT_SIZE,
           ints_join(ctx, (Ints){round->sizes, COUNT_OF(round->sizes)}, ", "));
}

int main(int argc, char **argv)
{
    int64_t first = 0, rounds = 0, failures = 0, refusals = 0;
    if (argc != 3 || !parse_seeds(argv + 1, &first, &rounds)) {
        fputs("usage: oclgrind --data-races --build-options -cl-opt-disable launches FIRST_SEED ROUNDS\n", stderr);
        return EXIT_FAILURE;
    }
    for (int64_t seed = first; seed < first + rounds; seed++) {
        Context *ctx = tenon_context_new();
        if (!ctx)
            return EXIT_FAILURE;
        Round round = {ctx, seed, {(uint64_t)seed}, .module = {ctx}};
        bool has_failed = protect(ctx, run_round, &round) != TENON_OK;
        if (has_failed) {
            printf("round %" PRId64 " FAILED: %s\n", seed, ctx->error);
            protect(ctx, save_launches, &round);
            fflush(stdout);
        }
        failures += has_failed;
        refusals += round.refusals;
        tenon_context_free(ctx);
    }
    printf("%" PRId64 " launches ran and %" PRId64 " were refused; %" PRId64 " rounds failed\n",
           rounds * (LAUNCHES + TILINGS), refusals, failures);
    return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
