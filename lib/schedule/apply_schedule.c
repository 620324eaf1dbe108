/* Turns a tensor expression into the loops that its schedule describes. */
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/plan.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "schedule/fold_update.h"
#include "schedule/intrinsic_calls.h"
#include "support/number.h"

typedef struct Builder {
    Context *ctx;
    const Function *kernel;
    Nests nests;
} Builder;

static const Node *build_stage(Builder *builder, const Nest *nest);

/* How many of the nest's loops must have started before `condition` has a value. */
static int depth_of_variables(Context *ctx, const Nest *nest, const Node *condition)
{
    int depth = nest->loops.count;
    while (depth > 0 && !contains(ctx, condition, nest->loops.at[depth - 1].var))
        depth--;
    return depth;
}

/*
 * And before it can be tested. No work-item may drop out until the items have done their joint work; and PoCL 3.1 goes
 * wrong on barriers even in a branch that they all take.
 */
static int depth_of(Context *ctx, const Nest *nest, const Node *condition)
{
    int depth = depth_of_variables(ctx, nest, condition);
    return nest->joint_loops > 0 && depth <= nest->joint_loops ? nest->joint_loops + 1 : depth;
}

static const Node *allocate(Context *ctx, const Node *buffer, Storage storage)
{
    NodeVector statements = {0};
    PUSH(ctx, statements, make_named(ctx, OP_ALLOCATE, storage.scope, NODES(buffer)));
    if (storage.row_factor > 0)
        PUSH(ctx, statements,
             make_named(ctx, OP_PRAGMA, PRAGMA_STORAGE_ALIGN,
                        NODES(buffer, make_index(ctx, storage.row_factor), make_index(ctx, storage.row_offset))));
    if (storage.is_doubled)
        PUSH(ctx, statements, make_named(ctx, OP_PRAGMA, PRAGMA_DOUBLE_BUFFER, NODES(buffer)));
    return make_seq(ctx, AS_NODES(statements));
}

/* The stages that run at this loop of `host`, or at the top if that is NULL, and then `rest`. */
static const Node *with_guests(Builder *builder, const Nest *host, const Node *loop, const Node *rest)
{
    Context *ctx = builder->ctx;
    NodeVector statements = {0};
    for (int i = 0; i < builder->nests.count; i++) {
        const Nest *guest = builder->nests.at[i];
        if (guest->host != host || guest->host_loop != loop)
            continue;
        Nodes buffers = stage_storage(ctx, guest->stage);
        for (int j = 0; j < buffers.count; j++)
            if (nodes_find(builder->kernel->outputs, buffers.at[j]) < 0)
                PUSH(ctx, statements, allocate(ctx, buffers.at[j], guest->storage));
        PUSH(ctx, statements, build_stage(builder, guest));
    }
    PUSH(ctx, statements, rest);
    return make_seq(ctx, AS_NODES(statements));
}

/* Which of a nest's loops go around a statement. Each condition is tested as early as it can be. */
typedef struct Wrapping {
    int from, to;
    Nodes conditions;
    bool is_initial; /* the statement starts a fold: it has no reducing loops and no guests */
} Wrapping;

static const Node *guard_at(Context *ctx, const Nest *nest, Wrapping wrapping, int depth, const Node *body)
{
    NodeVector due = {0};
    for (int i = 0; i < wrapping.conditions.count; i++) {
        int earliest = (wrapping.is_initial ? depth_of_variables : depth_of)(ctx, nest, wrapping.conditions.at[i]);
        if (earliest == depth || (earliest < depth && depth == wrapping.from))
            PUSH(ctx, due, wrapping.conditions.at[i]);
    }
    return make_if(ctx, make_all(ctx, AS_NODES(due)), body);
}

static const Node *wrap_in_loops(Builder *builder, const Nest *nest, Wrapping wrapping, const Node *body)
{
    Context *ctx = builder->ctx;
    body = guard_at(ctx, nest, wrapping, wrapping.to + 1, body);
    for (int depth = wrapping.to; depth > wrapping.from; depth--) {
        Loop loop = nest->loops.at[depth - 1];
        if (wrapping.is_initial && is_reducing(nest, loop.var))
            continue;
        if (!wrapping.is_initial)
            body = with_guests(builder, nest, loop.var, body);
        loop.body = guard_at(ctx, nest, wrapping, depth, body);
        if (!wrapping.is_initial && map_get(&nest->pragmas, loop.var))
            loop.body = make_seq(ctx, NODES(map_get(&nest->pragmas, loop.var), loop.body));
        body = make_for(ctx, loop);
    }
    return guard_at(ctx, nest, wrapping, wrapping.from, body);
}

/* Whether a condition changes within a register tile, where testing it at run time would be slow. */
static bool varies_within_tile(Context *ctx, const Nest *nest, const Node *condition)
{
    for (int i = 0; i < nest->loops.count; i++) {
        Loop loop = nest->loops.at[i];
        if ((loop.kind == LOOP_UNROLLED || loop.kind == LOOP_VECTORIZED) && !is_reducing(nest, loop.var) &&
            contains(ctx, condition, loop.var))
            return true;
    }
    return false;
}

/*
 * Adds the parts of a fold's condition to `guards`, but returns those that read memory. They are tested last, once the
 * guards have kept their indices in range and the guests have computed what they read. If threads share the fold, every
 * part is tested last, so that none ends up around the all-reduce.
 */
static const Node *sort_conditions(Context *ctx, const Nest *nest, const Node *condition, NodeVector *guards)
{
    NodeVector parts = {0};
    NodeVector reading = {0};
    split_conjunction(ctx, condition, &parts);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (reads_memory(ctx, part) || reduces_across_threads(nest))
            PUSH(ctx, reading, part);
        else if (part->op != OP_LIKELY && varies_within_tile(ctx, nest, part))
            PUSH(ctx, *guards, make_unary(ctx, OP_LIKELY, part));
        else
            PUSH(ctx, *guards, part);
    }
    return make_all(ctx, AS_NODES(reading));
}

/* The elements are set to the initial value just before the first reducing loop, in loops of their own. */
static const Node *build_fold(Builder *builder, const Nest *nest, Fold fold)
{
    Context *ctx = builder->ctx;
    int first = nest->loops_before_fold;

    NodeVector outer = {0};
    NodeVector initial = {0};
    NodeVector inner = {0};
    for (int i = 0; i < nest->guards.count; i++) {
        const Node *guard = nest->guards.at[i];
        bool is_outer = depth_of(ctx, nest, guard) <= first;
        PUSH(ctx, *(is_outer ? &outer : &inner), guard);
        if (!is_outer && !contains_any(ctx, guard, AS_NODES(nest->reducing)))
            PUSH(ctx, initial, guard);
    }
    const Node *reading = sort_conditions(ctx, nest, in_loop_terms(ctx, nest, fold.condition), &inner);

    const Node *first_value = in_loop_terms(ctx, nest, fold.initial);
    Nodes values = fold.reducer ? reducer_parts(fold.reducer).identity : (Nodes){&first_value, 1};
    const Node *start = store_elements(ctx, fold_elements(ctx, nest), values);
    start = wrap_in_loops(builder, nest, (Wrapping){first, nest->loops.count, AS_NODES(initial), true}, start);
    const Node *update = fold_update(ctx, nest, &fold);
    update = wrap_in_loops(builder, nest, (Wrapping){first, nest->loops.count - nest->tile_loops, AS_NODES(inner)},
                           make_if(ctx, reading, nest->tile ? nest->tile : update));
    const Node *both = make_seq(ctx, NODES(clone_statement(ctx, start), update));
    if (needs_own_group(nest))
        both = in_one_group(ctx, both);
    return wrap_in_loops(builder, nest, (Wrapping){0, first, AS_NODES(outer)}, both);
}

/* How many loops run around the test of a lazy choice. One that is the same for a whole run of copies is made once. */
static int depth_of_choice(Context *ctx, const Nest *nest, const Node *value)
{
    bool can_leave = value->op == OP_COND && nest->host && !nest->has_guests && nest->joint_loops == 0 &&
                     !reads_memory(ctx, value->in.at[0]) && find_nodes(ctx, value->in.at[0], OP_LIKELY).count == 0;
    int depth = can_leave ? depth_of_variables(ctx, nest, value->in.at[0]) : nest->loops.count;
    for (int i = 0; i < nest->loops.count; i++)
        if (nest->loops.at[i].kind > LOOP_VECTORIZED || (i < depth && nest->loops.at[i].kind == LOOP_VECTORIZED))
            return nest->loops.count;
    return depth;
}

/* The loops from `from` inwards. An arm that has to choose again is the rare one, so it is not unrolled to do so. */
static const Node *build_stores(Builder *builder, const Nest *nest, int from, Nodes guards, const Node *value)
{
    Context *ctx = builder->ctx;
    const Node *buffer = access_buffer(nest->stage);
    int depth = (int)max_int(from, depth_of_choice(ctx, nest, value)), all = nest->loops.count;
    Nest rolled = *nest;
    rolled.loops.at = arena_copy(ctx, nest->loops.at, (size_t)all, sizeof(Loop));
    for (int i = from; i < depth && depth < all && from > 0; i++)
        rolled.loops.at[i].kind = LOOP_SERIAL;
    if (depth == all)
        return wrap_in_loops(builder, nest, (Wrapping){from, all, guards},
                             make_store(ctx, buffer, (Nodes){nest->positions.at, rank_of(buffer)}, value));
    NodeVector sides[2] = {0};
    for (int i = 0; i < guards.count; i++)
        PUSH(ctx, sides[depth_of(ctx, nest, guards.at[i]) > depth], guards.at[i]);
    const Node *arms[2];
    for (int i = 0; i < 2; i++)
        arms[i] = clone_statement(ctx, build_stores(builder, nest, depth, AS_NODES(sides[1]), value->in.at[i + 1]));
    return wrap_in_loops(builder, &rolled, (Wrapping){from, depth, AS_NODES(sides[0])},
                         make_op(ctx, OP_IF, NODES(value->in.at[0], arms[0], arms[1])));
}

static const Node *build_stage(Builder *builder, const Nest *nest)
{
    Context *ctx = builder->ctx;
    const Node *value = stored_value(nest->stage);
    if (nest->stage->op == OP_EXTERN_STAGE)
        return value;
    if (value->op == OP_FOLD && !nest->tile_sets)
        return build_fold(builder, nest, fold_parts(ctx, value));
    if (nest->tile)
        return wrap_in_loops(builder, nest, (Wrapping){0, nest->loops.count - nest->tile_loops, AS_NODES(nest->guards)},
                             nest->tile);
    return build_stores(builder, nest, 0, AS_NODES(nest->guards), in_loop_terms(ctx, nest, value));
}

/* An input may be overwritten if each element is read only to compute the same element of the only output. */
static bool may_overwrite(Context *ctx, const Function *kernel, const Node *input)
{
    const Node *last = LAST(statements_of(ctx, kernel->body));
    if (last->op != OP_STAGE || input->type != access_buffer(last)->type || stored_value(last)->op == OP_FOLD)
        return false;
    Nodes loads = find_accesses(ctx, kernel->body, input);
    return loads.count == 1 && loads.at[0] == make_load(ctx, input, access_indices(last));
}

static void record_overwritable_inputs(Context *ctx, const Function *kernel, Function *lowered)
{
    int64_t inputs = 0;
    bool ends_in_output =
        kernel->outputs.count == 1 && access_buffer(LAST(statements_of(ctx, kernel->body))) == kernel->outputs.at[0];
    for (int i = 0; ends_in_output && i < kernel->inputs.count && i < OVERWRITABLE_INPUT_BITS; i++)
        inputs |= (int64_t)may_overwrite(ctx, kernel, kernel->inputs.at[i]) << i;
    if (inputs != 0)
        function_set_property(ctx, lowered, (Property){PROPERTY_OVERWRITABLE_INPUTS, .number = inputs});
}

/* The automatic schedules are known to read each element before they write it. A user's steps may move either. */
static bool keeps_elementwise_order(const Builder *builder)
{
    for (int i = 0; i < builder->nests.count; i++)
        if ((builder->nests.at[i]->tile && !builder->nests.at[i]->tile_sets) ||
            builder->nests.at[i]->storage.is_doubled)
            return false;
    for (int i = 0; i < builder->kernel->schedule.count; i++) {
        StepKind kind = builder->kernel->schedule.at[i].kind;
        if (kind == STEP_CACHE_READ || kind == STEP_CACHE_WRITE || kind == STEP_INLINE)
            return false;
    }
    return true;
}

static const Function *apply_schedule(Context *ctx, const Module *module, const Function *kernel)
{
    Builder builder = {ctx, kernel, schedule_nests(ctx, module, kernel)};
    Function *lowered = function_copy(ctx, kernel);
    lowered->form = FORM_LOOPS;
    lowered->schedule = (Schedule){0};
    lowered->body = with_guests(&builder, NULL, NULL, make_nothing(ctx));
    if (keeps_elementwise_order(&builder))
        record_overwritable_inputs(ctx, kernel, lowered);
    return make_intrinsic_calls(ctx, module, lowered);
}

/* It works on the module, since tensorize names other functions. */
static const Module *apply_schedules(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    const Origin *origin = ctx->origin;
    Module *lowered = arena_copy(ctx, module, 1, sizeof *module);
    lowered->functions.at =
        arena_copy(ctx, module->functions.at, (size_t)module->functions.count, sizeof(const Function *));
    lowered->functions.capacity = module->functions.count;
    for (int i = 0; i < module->functions.count; i++) {
        ctx->origin = module->functions.at[i]->origin;
        if (module->functions.at[i]->form == FORM_STAGES)
            lowered->functions.at[i] = apply_schedule(ctx, module, module->functions.at[i]);
    }
    ctx->origin = origin;
    return lowered;
}

const Pass apply_schedule_pass = {"ApplySchedule", "turn tensor expressions into loops, as their schedules say",
                                  .on_module = apply_schedules};
