/* The schedule primitives. */
#include "schedule/nest.h"

#include <string.h>

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "support/text.h"

typedef struct Scheduler {
    Context *ctx;
    const Function *kernel;
    Nests nests;
} Scheduler;

static const char *stage_name(const Nest *nest)
{
    return access_buffer(nest->stage)->name;
}

static Nest plain_nest(Context *ctx, const Node *stage)
{
    const Node *value = stored_value(stage);
    Fold fold = value->op == OP_FOLD ? fold_parts(ctx, value) : (Fold){0};
    Nodes axes = nodes_join(ctx, access_indices(stage), AS_NODES(fold.axes));
    Nodes extents = nodes_join(ctx, shape_of(access_buffer(stage)), AS_NODES(fold.extents));
    Nest nest = {.stage = stage, .reducing = fold.axes, .axes = axes, .positions = axes};
    for (int i = 0; i < axes.count; i++)
        PUSH(ctx, nest.loops, (Loop){axes.at[i], make_index(ctx, 0), extents.at[i]});
    return nest;
}

int loop_position(const Nest *nest, const Node *var)
{
    for (int i = 0; i < nest->loops.count; i++)
        if (nest->loops.at[i].var == var)
            return i;
    return -1;
}

const Node *in_loop_terms(Context *ctx, const Nest *nest, const Node *expression)
{
    return substitute(ctx, expression, nest->axes, nest->positions);
}

static Nest *find_nest(Scheduler *scheduler, const char *name)
{
    for (int i = scheduler->nests.count - 1; i >= 0; i--)
        if (!name || string_equal(stage_name(scheduler->nests.at[i]), name))
            return scheduler->nests.at[i];
    fail(scheduler->ctx, TENON_INVALID_INPUT, "kernel \"%s\" has no stage \"%s\"", scheduler->kernel->name,
         name ? name : "");
}

static int find_loop(Context *ctx, const Nest *nest, const char *name)
{
    Text names = {ctx};
    for (int i = 0; i < nest->loops.count; i++) {
        if (string_equal(nest->loops.at[i].var->name, name))
            return i;
        text_printf(&names, "%s%s", i > 0 ? ", " : "", nest->loops.at[i].var->name);
    }
    fail(ctx, TENON_INVALID_INPUT, "stage \"%s\" has no loop \"%s\"; it has: %s", stage_name(nest), name,
         text_string(&names));
}

static bool is_reducing(const Nest *nest, const Node *var)
{
    return nodes_find(AS_NODES(nest->reducing), var) >= 0;
}

/* What a guest computes was worked out from its host's loops, so they must stay as they were. */
static void start_reshaping(Context *ctx, Nest *nest)
{
    if (nest->has_guests)
        fail(ctx, TENON_INVALID_INPUT, "split and reorder the loops of \"%s\" before computing another stage at one",
             stage_name(nest));
    nest->is_reshaped = true;
}

static void check_split(Context *ctx, const Nest *nest, const Step *step)
{
    if (step->number < 1 || step->number > MAX_TENSOR_ELEMENTS)
        fail(ctx, TENON_INVALID_INPUT, "a loop can only be split by a factor from 1 to 2^40");
    const char *const *names = step->names.at;
    for (int i = 0; i < nest->loops.count; i++) {
        const char *taken = nest->loops.at[i].var->name;
        if (string_equal(names[1], names[2]) ||
            (!string_equal(taken, names[0]) && (string_equal(taken, names[1]) || string_equal(taken, names[2]))))
            fail(ctx, TENON_INVALID_INPUT, "the two new loops of \"%s\" need names of their own", stage_name(nest));
    }
}

/* A loop in two, and the position that they stand for. */
typedef struct Halves {
    Loop outer, inner;
    const Node *position, *guard;
} Halves;

static Halves halve(Context *ctx, Loop loop, const Step *step)
{
    Halves halves = {{make_index_var(ctx, step->names.at[1]), loop.begin, index_ceil_div(ctx, loop.end, step->number)},
                     {make_index_var(ctx, step->names.at[2]), loop.begin, make_index(ctx, step->number)}};
    halves.position = index_op(ctx, OP_ADD, index_affine(ctx, halves.outer.var, step->number, 0), halves.inner.var);
    halves.guard = make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_LT, halves.position, loop.end));
    return halves;
}

static void split(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    int at = find_loop(ctx, nest, step->names.at[0]);
    check_split(ctx, nest, step);
    start_reshaping(ctx, nest);
    const Node *old = nest->loops.at[at].var;
    Halves halves = halve(ctx, nest->loops.at[at], step);

    PUSH(ctx, nest->loops, halves.inner);
    memmove(&nest->loops.at[at + 1], &nest->loops.at[at], (size_t)(nest->loops.count - 1 - at) * sizeof(Loop));
    nest->loops.at[at] = halves.outer;
    nest->loops.at[at + 1] = halves.inner;
    if (is_reducing(nest, old)) {
        PUSH(ctx, nest->reducing, halves.outer.var);
        PUSH(ctx, nest->reducing, halves.inner.var);
    }
    for (int i = 0; i < nest->positions.count; i++)
        nest->positions = nodes_replace(ctx, nest->positions, i,
                                        substitute(ctx, nest->positions.at[i], NODES(old), NODES(halves.position)));
    for (int i = 0; i < nest->guards.count; i++)
        nest->guards.at[i] = substitute(ctx, nest->guards.at[i], NODES(old), NODES(halves.position));
    PUSH(ctx, nest->guards, halves.guard);
}

/* The named loops trade places; the others stay. */
static void reorder(Scheduler *scheduler, Nest *nest, const Step *step)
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
    Ints places = ints_pick(ctx, AS_INTS(named), ints_sorting_order(ctx, AS_INTS(named)));
    const Loop *before = arena_copy(ctx, nest->loops.at, (size_t)nest->loops.count, sizeof(Loop));
    for (int i = 0; i < places.count; i++)
        nest->loops.at[places.at[i]] = before[named.at[i]];
}

static void unroll(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Loop *loop = &nest->loops.at[find_loop(scheduler->ctx, nest, step->names.at[0])];
    if (!is_literal(loop->end))
        fail(scheduler->ctx, TENON_INVALID_INPUT, "loop \"%s\" has no fixed length, so split it before unrolling",
             step->names.at[0]);
    loop->kind = LOOP_UNROLLED;
    loop->lanes = 0;
    nest->is_reshaped = true;
}

static void vectorize(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    Loop *loop = &nest->loops.at[find_loop(ctx, nest, step->names.at[0])];

    if (step->number < 0 || step->number == 1 || step->number > MAX_LANES || (step->number & (step->number - 1)) != 0)
        fail(ctx, TENON_INVALID_INPUT, "the width of a vector is a power of two from 2 to %d", MAX_LANES);
    loop->kind = LOOP_VECTORIZED;
    loop->lanes = (int)step->number;
    nest->is_reshaped = true;
}

static void parallel(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Loop *loop = &nest->loops.at[find_loop(scheduler->ctx, nest, step->names.at[0])];
    if (is_reducing(nest, loop->var))
        fail(scheduler->ctx, TENON_INVALID_INPUT,
             "every iteration of \"%s\" updates the same element, so threads would race; use rfactor first",
             step->names.at[0]);
    loop->kind = LOOP_PARALLEL;
    loop->lanes = 0;
    nest->is_reshaped = true;
}

/* The loops that run between the start of one iteration of the host's loop `at` and the reader's innermost body. */
static LoopVector loops_within(Context *ctx, const Nest *host, int at, const Nest *reader, const Nest *guest)
{
    LoopVector reversed = {0};
    int last = reader->loops.count - 1;
    const Nest *nest = reader;
    for (; nest && nest != host; nest = nest->host) {
        for (int i = last; i >= 0; i--)
            PUSH(ctx, reversed, nest->loops.at[i]);
        last = nest->host ? loop_position(nest->host, nest->host_loop) : -1;
    }
    if (!nest || last < at)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" also reads \"%s\", and does not run inside that loop; place it first",
             stage_name(reader), stage_name(guest));
    LoopVector loops = {0};
    for (int i = at + 1; i <= last; i++)
        PUSH(ctx, loops, host->loops.at[i]);
    for (int i = reversed.count - 1; i >= 0; i--)
        PUSH(ctx, loops, reversed.at[i]);
    return loops;
}

/* On each axis of the guest, what its readers need during one iteration of the host's loop `at`. */
static Span *needed_spans(Scheduler *scheduler, const Nest *guest, const Nest *host, int at)
{
    Context *ctx = scheduler->ctx;
    const Node *buffer = access_buffer(guest->stage);
    Span *spans = NEW_ARRAY(ctx, Span, rank_of(buffer));
    bool is_read = false;
    for (int i = 0; i < scheduler->nests.count; i++) {
        const Nest *reader = scheduler->nests.at[i];
        Nodes loads = find_accesses(ctx, stored_value(reader->stage), buffer);
        if (loads.count == 0)
            continue;
        is_read = true;
        LoopVector loops = loops_within(ctx, host, at, reader, guest);
        for (int j = 0; j < loads.count; j++)
            for (int axis = 0; axis < rank_of(buffer); axis++)
                span_include(ctx, &spans[axis], in_loop_terms(ctx, reader, access_indices(loads.at[j]).at[axis]),
                             &loops);
    }
    if (!is_read)
        fail(ctx, TENON_INVALID_INPUT, "no stage reads \"%s\"", stage_name(guest));
    return spans;
}

static void check_placement(Scheduler *scheduler, const Nest *guest, const Nest *host, int at)
{
    Context *ctx = scheduler->ctx;
    const Node *buffer = access_buffer(guest->stage);
    if (nodes_find(scheduler->kernel->outputs, buffer) >= 0 || guest == host)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" is needed whole, so it cannot be computed at that loop", buffer->name);
    if (guest->is_reshaped || guest->has_guests || guest->host)
        fail(ctx, TENON_INVALID_INPUT, "compute_at gives \"%s\" new loops, so it must be the first step on them",
             buffer->name);
    const Node *value = stored_value(host->stage);
    bool starts_fold = value->op == OP_FOLD && contains(ctx, fold_parts(ctx, value).initial, buffer);
    for (int i = 0; i <= at && starts_fold; i++)
        if (is_reducing(host, host->loops.at[i].var))
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" gives \"%s\" its initial value, so it must come before the reduction", buffer->name,
                 stage_name(host));
}

static void compute_at(Scheduler *scheduler, Nest *guest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    Nest *host = find_nest(scheduler, step->names.at[0]);
    int at = find_loop(ctx, host, step->names.at[1]);
    check_placement(scheduler, guest, host, at);
    const Span *spans = needed_spans(scheduler, guest, host, at);

    for (int axis = 0; axis < rank_of(access_buffer(guest->stage)); axis++) {
        Loop *loop = &guest->loops.at[axis];
        Extent extent = span_extent(ctx, &spans[axis], loop->end);
        const Node *position = index_op(ctx, OP_ADD, extent.start, loop->var);
        PUSH(ctx, guest->guards, make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_GE, position, loop->begin)));
        PUSH(ctx, guest->guards, make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_LT, position, loop->end)));
        guest->positions = nodes_replace(ctx, guest->positions, axis, position);
        loop->end = extent.length;
    }
    guest->host = host;
    guest->host_loop = host->loops.at[at].var;
    host->has_guests = true;
}

/* The stage STAGE_partial, which folds the terms into one result for each value of the inner half of a loop. */
static const Node *partial_stage(Context *ctx, const Nest *nest, int at, Halves halves)
{
    const Node *buffer = access_buffer(nest->stage);
    Nodes axes = renew_variables(ctx, access_indices(nest->stage));
    Nodes from = nodes_join(ctx, access_indices(nest->stage), NODES(nest->loops.at[at].var));
    Nodes to = nodes_join(ctx, axes, NODES(halves.position));

    Fold fold = fold_parts(ctx, stored_value(nest->stage));
    fold.initial = make_literal(ctx, dtype_of(buffer), combiner_identity(fold.combiner, dtype_of(buffer)));
    fold.term = substitute(ctx, fold.term, from, to);
    fold.condition = make_all(ctx, NODES(halves.guard, substitute(ctx, fold.condition, from, to)));
    fold.axes.at[at - axes.count] = halves.outer.var;
    fold.extents.at[at - axes.count] = halves.outer.end;

    const Type *type = tensor_type(ctx, dtype_of(buffer), nodes_join(ctx, shape_of(buffer), NODES(halves.inner.end)));
    const Node *partial = make_var(ctx, string_printf(ctx, "%s_partial", buffer->name), type);
    return make_stage(ctx, partial, nodes_join(ctx, axes, NODES(halves.inner.var)), make_fold(ctx, &fold));
}

static void rfactor(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    int at = find_loop(ctx, nest, step->names.at[0]);
    check_split(ctx, nest, step);
    if (!is_reducing(nest, nest->loops.at[at].var))
        fail(ctx, TENON_INVALID_INPUT, "rfactor needs a loop of a reduction, and \"%s\" is not one", step->names.at[0]);
    for (int i = 0; i < scheduler->nests.count; i++)
        if (nest->is_reshaped || scheduler->nests.at[i]->host)
            fail(ctx, TENON_INVALID_INPUT, "rfactor must come before compute_at and the stage's other steps");
    Halves halves = halve(ctx, nest->loops.at[at], step);
    const Node *partial = partial_stage(ctx, nest, at, halves);

    Fold old = fold_parts(ctx, stored_value(nest->stage));
    Fold fold = {old.combiner, old.initial, NULL, make_bool(ctx, true)};
    PUSH(ctx, fold.axes, make_index_var(ctx, halves.inner.var->name));
    PUSH(ctx, fold.extents, halves.inner.end);
    Nodes axes = access_indices(nest->stage);
    fold.term = make_load(ctx, access_buffer(partial), nodes_join(ctx, axes, AS_NODES(fold.axes)));
    *nest = plain_nest(ctx, make_stage(ctx, access_buffer(nest->stage), axes, make_fold(ctx, &fold)));

    Nests nests = {0};
    for (int i = 0; i < scheduler->nests.count; i++) {
        if (scheduler->nests.at[i] == nest) {
            PUSH(ctx, nests, NEW(ctx, Nest));
            *LAST(nests) = plain_nest(ctx, partial);
        }
        PUSH(ctx, nests, scheduler->nests.at[i]);
    }
    scheduler->nests = nests;
}

Nests schedule_nests(Context *ctx, const Function *kernel)
{
    static void (*const primitives[STEP_KIND_COUNT])(Scheduler *, Nest *, const Step *) = {
        [STEP_SPLIT] = split,         [STEP_REORDER] = reorder,       [STEP_UNROLL] = unroll,
        [STEP_VECTORIZE] = vectorize, [STEP_COMPUTE_AT] = compute_at, [STEP_RFACTOR] = rfactor,
        [STEP_PARALLEL] = parallel,
    };
    Scheduler scheduler = {ctx, kernel};
    Nodes stages = statements_of(ctx, kernel->body);
    for (int i = 0; i < stages.count; i++) {
        PUSH(ctx, scheduler.nests, NEW(ctx, Nest));
        *LAST(scheduler.nests) = plain_nest(ctx, stages.at[i]);
    }
    const Origin *origin = ctx->origin;
    for (int i = 0; i < kernel->schedule.count; i++) {
        const Step *step = &kernel->schedule.at[i];
        ctx->origin = step->origin ? step->origin : origin;
        primitives[step->kind](&scheduler, find_nest(&scheduler, step->stage), step);
    }
    ctx->origin = origin;
    return scheduler.nests;
}
