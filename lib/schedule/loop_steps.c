/* The steps that reshape a stage's loops, or say how one of them runs. */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/pragmas.h"
#include "schedule/primitives.h"
#include "support/text.h"

/* A new loop's name must be free once the loops in `leaving` are gone. */
static const Node *new_loop_var(Context *ctx, const Nest *nest, const char *name, Ints leaving)
{
    for (int i = 0; i < nest->loops.count; i++)
        if (ints_find(leaving, i) < 0 && string_equal(nest->loops.at[i].var->name, name))
            fail(ctx, TENON_INVALID_INPUT, "the new loops of \"%s\" need names of their own, and \"%s\" is taken",
                 stage_name(nest), name);
    return make_index_var(ctx, name);
}

Halves halve(Context *ctx, const Nest *nest, const Step *step)
{
    int at = find_loop(ctx, nest, step->names.at[0]);
    Loop loop = nest->loops.at[at];
    if (step->number < 1 || step->number > MAX_TENSOR_ELEMENTS)
        fail(ctx, TENON_INVALID_INPUT, "a loop can only be split by a factor from 1 to 2^40");
    if (string_equal(step->names.at[1], step->names.at[2]))
        fail(ctx, TENON_INVALID_INPUT, "the new loops of \"%s\" need names of their own", stage_name(nest));
    Halves halves;
    halves.outer = (Loop){new_loop_var(ctx, nest, step->names.at[1], INTS(at)), loop.begin,
                          index_ceil_div(ctx, loop.end, step->number)};
    halves.inner =
        (Loop){new_loop_var(ctx, nest, step->names.at[2], INTS(at)), loop.begin, make_index(ctx, step->number)};
    halves.position = index_op(ctx, OP_ADD, index_affine(ctx, halves.outer.var, step->number, 0), halves.inner.var);
    halves.guard = make_likely(ctx, OP_LT, halves.position, loop.end);
    return halves;
}

void substitute_in_lengths(Context *ctx, Nest *nest, Nodes from, Nodes to)
{
    for (int i = 0; i < nest->loops.count; i++)
        nest->loops.at[i].end = substitute(ctx, nest->loops.at[i].end, from, to);
}

/* Puts `loops` in the place of the `count` loops from `at` on, whose variables then stand for `values`. */
static void replace_loops(Context *ctx, Nest *nest, int at, int count, LoopVector loops, Nodes values)
{
    start_reshaping(ctx, nest);
    NodeVector old = {0};
    for (int i = at; i < at + count; i++) {
        PUSH(ctx, old, nest->loops.at[i].var);
        if (map_get(&nest->pragmas, LAST(old)) || LAST(old) == nest->initial_loop)
            fail(ctx, TENON_INVALID_INPUT, "an earlier step refers to loop \"%s\"; split or fuse it before that",
                 LAST(old)->name);
    }
    for (int i = 0; i < loops.count && is_reducing(nest, old.at[0]); i++)
        PUSH(ctx, nest->reducing, loops.at[i].var);

    LoopVector all = {0};
    for (int i = 0; i < nest->loops.count; i++) {
        for (int j = 0; j < loops.count && i == at; j++)
            PUSH(ctx, all, loops.at[j]);
        if (i < at || i >= at + count)
            PUSH(ctx, all, nest->loops.at[i]);
    }
    nest->loops = all;
    substitute_in_lengths(ctx, nest, AS_NODES(old), values);
    for (int i = 0; i < nest->positions.count; i++)
        nest->positions =
            nodes_replace(ctx, nest->positions, i, substitute(ctx, nest->positions.at[i], AS_NODES(old), values));
    for (int i = 0; i < nest->guards.count; i++)
        nest->guards.at[i] = substitute(ctx, nest->guards.at[i], AS_NODES(old), values);
}

void step_split(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    Halves halves = halve(ctx, nest, step);
    replace_loops(ctx, nest, find_loop(ctx, nest, step->names.at[0]), 1,
                  (LoopVector){(Loop[]){halves.outer, halves.inner}, 2}, NODES(halves.position));
    PUSH(ctx, nest->guards, halves.guard);
}

void step_fuse(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    int at = find_loop(ctx, nest, step->names.at[0]);
    if (find_loop(ctx, nest, step->names.at[1]) != at + 1)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" must be directly inside \"%s\" to be fused with it; reorder them first",
             step->names.at[1], step->names.at[0]);
    Loop outer = nest->loops.at[at];
    Loop inner = nest->loops.at[at + 1];
    if (is_reducing(nest, outer.var) != is_reducing(nest, inner.var))
        fail(ctx, TENON_INVALID_INPUT,
             "a loop of a fold cannot be fused with a loop over its results, which must be set first");

    /* A symbolic extent may be negative, which means no iterations; two of them must not multiply to some. */
    const Node *inner_count = index_op(ctx, OP_MAX, inner.end, inner.begin);
    if (inner.end->op == OP_VAR && nodes_find(scheduler->kernel->inputs, inner.end) < 0)
        inner_count = inner.end;
    Loop fused = {new_loop_var(ctx, nest, step->names.at[2], INTS(at, at + 1)), outer.begin,
                  index_op(ctx, OP_MUL, outer.end, inner_count)};
    const Node *divisor = is_int(inner.end, 0) ? make_index(ctx, 1) : inner.end;
    replace_loops(
        ctx, nest, at, 2, (LoopVector){&fused, 1},
        NODES(make_binary(ctx, OP_FLOOR_DIV, fused.var, divisor), make_binary(ctx, OP_FLOOR_MOD, fused.var, divisor)));
}

/* The named loops trade places; the others stay. */
void step_reorder(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    start_reshaping(ctx, nest);
    IntVector named = {0};
    for (int i = 0; i < step->names.count; i++) {
        int position = find_loop(ctx, nest, step->names.at[i]);
        if (ints_find(AS_INTS(named), position) >= 0)
            fail(ctx, TENON_INVALID_INPUT, "reorder names the loop \"%s\" twice", step->names.at[i]);
        PUSH(ctx, named, position);
    }
    Ints places = ints_sorted(ctx, AS_INTS(named));
    const Loop *before = arena_copy(ctx, nest->loops.at, (size_t)nest->loops.count, sizeof(Loop));
    for (int i = 0; i < places.count; i++)
        nest->loops.at[places.at[i]] = before[named.at[i]];
    for (int i = 0; i < nest->loops.count; i++)
        for (int j = i + 1; j < nest->loops.count; j++)
            if (contains(ctx, nest->loops.at[i].end, nest->loops.at[j].var))
                fail(ctx, TENON_INVALID_INPUT,
                     "the length of \"%s\" depends on \"%s\", so it must stay inside that loop",
                     nest->loops.at[i].var->name, nest->loops.at[j].var->name);
}

void step_tile(Scheduler *scheduler, Nest *nest, const Step *step)
{
    const char **names = step->names.at; /* two loops, their outer halves, their inner halves */
    for (int i = 0; i < 2; i++) {
        const char *halves[] = {names[i], names[2 + i], names[4 + i]};
        step_split(scheduler, nest,
                   &(Step){.names = {halves, 3}, .number = i == 0 ? step->number : step->second_number});
    }
    step_reorder(scheduler, nest, &(Step){.names = {names + 2, 4}});
}

Loop *set_loop_kind(Context *ctx, Nest *nest, const Step *step, LoopKind kind)
{
    Loop *loop = &nest->loops.at[find_loop(ctx, nest, step->names.at[0])];
    bool needs_length = kind == LOOP_UNROLLED || kind == LOOP_VTHREAD || kind == LOOP_CTHREAD;
    if (needs_length && !is_literal(loop->end))
        fail(ctx, TENON_INVALID_INPUT, "loop \"%s\" has no fixed length, so split it before %s", loop->var->name,
             kind == LOOP_UNROLLED ? "unrolling" : "binding");
    if (kind != LOOP_UNROLLED && kind != LOOP_VECTORIZED && !is_item_kind(kind) && is_reducing(nest, loop->var))
        fail(ctx, TENON_INVALID_INPUT,
             "every iteration of \"%s\" updates the same element, so threads would race; use rfactor first",
             loop->var->name);
    loop->kind = kind;
    loop->lanes = 0;
    nest->is_reshaped = true;
    return loop;
}

void step_unroll(Scheduler *scheduler, Nest *nest, const Step *step)
{
    set_loop_kind(scheduler->ctx, nest, step, LOOP_UNROLLED);
}

void step_vectorize(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Loop *loop = set_loop_kind(scheduler->ctx, nest, step, LOOP_VECTORIZED);
    if (step->number < 0 || step->number == 1 || step->number > MAX_LANES || (step->number & (step->number - 1)) != 0)
        fail(scheduler->ctx, TENON_INVALID_INPUT, "the width of a vector is a power of two from 2 to %d", MAX_LANES);
    loop->lanes = (int)step->number;
}

void step_parallel(Scheduler *scheduler, Nest *nest, const Step *step)
{
    set_loop_kind(scheduler->ctx, nest, step, LOOP_PARALLEL);
}

static void add_pragma(Context *ctx, Nest *nest, const char *loop, const Node *pragma)
{
    const Node *var = nest->loops.at[find_loop(ctx, nest, loop)].var;
    const Node *earlier = map_get(&nest->pragmas, var);
    map_put(ctx, &nest->pragmas, var, earlier ? make_seq(ctx, NODES(earlier, pragma)) : pragma);
    nest->is_reshaped = true;
}

void step_pragma(Scheduler *scheduler, Nest *nest, const Step *step)
{
    static const char *const keys[] = {PRAGMA_UNROLL_MAX_STEP, PRAGMA_UNROLL_EXPLICIT, PRAGMA_PARTITION_HINT,
                                       PRAGMA_SKIP_REGION};
    Context *ctx = scheduler->ctx;
    const char *key = step->names.at[1];
    Text known = {ctx};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        if (string_equal(key, keys[i])) {
            add_pragma(ctx, nest, step->names.at[0],
                       make_named(ctx, OP_PRAGMA, key, NODES(make_index(ctx, step->number))));
            return;
        }
        text_printf(&known, "%s%s", i > 0 ? ", " : "", keys[i]);
    }
    fail(ctx, TENON_INVALID_INPUT, "there is no pragma \"%s\"; the pragmas are %s", key, text_string(&known));
}

void step_prefetch(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    Nodes inputs = scheduler->kernel->inputs;
    const Node *buffer = NULL;
    for (int i = 0; i < inputs.count; i++)
        if (is_tensor(inputs.at[i]) && string_equal(inputs.at[i]->name, step->names.at[0]))
            buffer = inputs.at[i];
    if (!buffer)
        fail(ctx, TENON_INVALID_INPUT, "only an input tensor can be prefetched, and \"%s\" is not one",
             step->names.at[0]);
    if (step->number < 0 || step->number > MAX_TENSOR_ELEMENTS)
        fail(ctx, TENON_INVALID_INPUT, "a prefetch looks from 0 to 2^40 iterations ahead");
    add_pragma(ctx, nest, step->names.at[1],
               make_named(ctx, OP_PRAGMA, PRAGMA_PREFETCH, NODES(buffer, make_index(ctx, step->number))));
}

/* Whether the place is still a right one is checked when the loops are final. */
void step_decompose_reduction(Scheduler *scheduler, Nest *nest, const Step *step)
{
    if (stored_value(nest->stage)->op != OP_FOLD)
        fail(scheduler->ctx, TENON_INVALID_INPUT, "stage \"%s\" is not a fold", stage_name(nest));
    nest->initial_loop = nest->loops.at[find_loop(scheduler->ctx, nest, step->names.at[0])].var;
    nest->initial_origin = step->origin;
    nest->is_reshaped = true;
}
