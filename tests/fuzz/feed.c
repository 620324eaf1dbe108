#include "tests/fuzz/feed.h"

#include <stdio.h>
#include <string.h>

#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "support/budget.h"
#include "support/text.h"

/* Compiling takes a hundred times as long as reading, so it is kept for a few small models. */
enum { COMPILED_ONE_IN = 16, MOST_COMPILED_NODES = 600 };

enum { MOST_BYTES = 48 << 20, MOST_STEPS = 1 << 19 };

static const char *const targets[] = {"c", "avx2", "cortex-m4", "opencl-gpu"};

/* Each target, with symbolic sizes and with default ones. */
enum { WAYS = 2 * COUNT_OF(targets) };

typedef struct Meal {
    const char *extension;
    Bytes contents;
    bool may_compile;
    int way;
} Meal;

/* FNV-1a. The choices follow from the contents, so that a find repeats. */
static uint32_t hash_of(Bytes bytes)
{
    uint64_t hash = 2166136261U;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.at[i]) * 16777619U & UINT32_MAX;
    return (uint32_t)(hash ^ hash >> 16);
}

static void digest_tensor(Context *ctx, const char *path, Bytes file)
{
    const Tensor *tensor = decode_tensor(ctx, path, file);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_get(tensor, i);
}

static void digest_model(Context *ctx, const char *path, Bytes file, const Meal *meal)
{
    Options options = {.read.default_sizes = meal->way % 2};
    const Module *model = decode_model(ctx, path, file, &options.read);
    if (!meal->may_compile || ctx->node_count > MOST_COMPILED_NODES)
        return;
    options_set(ctx, &options, "target", targets[meal->way / 2]);
    options_complete_for(ctx, &options, model, path, "c");
    generate_c(ctx, &options, lower_model(ctx, &options, model));
}

static void digest(Context *ctx, void *argument)
{
    const Meal *meal = argument;
    uint8_t *copy = block_alloc(ctx, meal->contents.size + 1);
    if (meal->contents.size > 0)
        memcpy(copy, meal->contents.at, meal->contents.size);
    Bytes file = {copy, meal->contents.size};

    /* Reaching the true limits would take seconds. */
    Budget budget;
    open_budget(ctx, &budget, "the fuzzer");
    budget.bytes = MOST_BYTES;
    budget.steps = MOST_STEPS;

    /* No such folder exists, so a model finds no external data. */
    const char *path = string_printf(ctx, "in memory/input%s", meal->extension);
    if (string_equal(meal->extension, ".npy") || string_equal(meal->extension, ".pb"))
        digest_tensor(ctx, path, file);
    else
        digest_model(ctx, path, file, meal);
    close_budget(ctx);
}

static bool survives(Meal meal)
{
    Context *ctx = tenon_context_new();
    TenonStatus status = ctx ? protect(ctx, digest, &meal) : TENON_SYSTEM_ERROR;
    bool is_fault = status == TENON_INTERNAL_ERROR || status == TENON_SYSTEM_ERROR;
    if (is_fault)
        fprintf(stderr, "FAULT: %s (target %s)\n", ctx ? ctx->error : "out of memory", targets[meal.way / 2]);
    tenon_context_free(ctx);
    return !is_fault;
}

bool feed(const char *extension, Bytes contents)
{
    uint32_t hash = hash_of(contents);
    return survives((Meal){extension, contents, hash % COMPILED_ONE_IN == 0, (int)(hash / COMPILED_ONE_IN % WAYS)});
}

bool feed_every_way(const char *extension, Bytes contents)
{
    bool all_survive = true;
    for (int way = 0; way < WAYS; way++)
        all_survive &= survives((Meal){extension, contents, true, way});
    return all_survive;
}
