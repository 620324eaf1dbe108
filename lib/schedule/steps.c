/* Running a schedule's steps, and finding what they name. */
#include "ir/rewrite.h"
#include "schedule/primitives.h"
#include "support/suggest.h"
#include "support/text.h"

const char *stage_name(const Nest *nest)
{
    return access_buffer(nest->stage)->name;
}

Nest plain_nest(Context *ctx, const Node *stage)
{
    if (stage->op == OP_EXTERN_STAGE)
        return (Nest){.stage = stage};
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

bool gives_buffer_named(Context *ctx, const Nest *nest, const char *name)
{
    Nodes buffers = stage_buffers(ctx, nest->stage);
    for (int i = 0; i < buffers.count; i++)
        if (string_equal(buffers.at[i]->name, name))
            return true;
    return false;
}

Nest *find_nest(Scheduler *scheduler, const char *name)
{
    for (int i = scheduler->nests.count - 1; i >= 0; i--) {
        Nest *nest = scheduler->nests.at[i];
        if (name && !gives_buffer_named(scheduler->ctx, nest, name))
            continue;
        if (nest->stage->op == OP_EXTERN_STAGE)
            fail(scheduler->ctx, TENON_INVALID_INPUT,
                 "\"%s\" is an extern stage, so it has no loops here; schedule \"%s\" instead", stage_name(nest),
                 extern_stage_parts(nest->stage).callee);
        return nest;
    }
    StringVector known = {0};
    for (int i = 0; i < scheduler->nests.count; i++)
        PUSH(scheduler->ctx, known, stage_name(scheduler->nests.at[i]));
    fail(scheduler->ctx, TENON_INVALID_INPUT, "kernel \"%s\" has no stage \"%s\"%s", scheduler->kernel->name,
         name ? name : "", suggest_name(scheduler->ctx, name ? name : "", known));
}

int find_loop(Context *ctx, const Nest *nest, const char *name)
{
    Text names = {ctx};
    StringVector known = {0};
    for (int i = 0; i < nest->loops.count; i++) {
        if (string_equal(nest->loops.at[i].var->name, name))
            return i;
        text_printf(&names, "%s%s", i > 0 ? ", " : "", nest->loops.at[i].var->name);
        PUSH(ctx, known, nest->loops.at[i].var->name);
    }
    fail(ctx, TENON_INVALID_INPUT, "stage \"%s\" has no loop \"%s\"; it has: %s%s", stage_name(nest), name,
         text_string(&names), suggest_name(ctx, name, known));
}

const Node *find_read_buffer(Context *ctx, const Nest *nest, const char *name)
{
    Nodes loads = find_nodes(ctx, stored_value(nest->stage), OP_LOAD);
    for (int i = 0; i < loads.count; i++)
        if (string_equal(access_buffer(loads.at[i])->name, name))
            return access_buffer(loads.at[i]);
    fail(ctx, TENON_INVALID_INPUT, "stage \"%s\" does not read \"%s\"", stage_name(nest), name);
}

bool is_reducing(const Nest *nest, const Node *var)
{
    return nodes_find(AS_NODES(nest->reducing), var) >= 0;
}

bool is_output(const Scheduler *scheduler, const Nest *nest)
{
    Nodes buffers = stage_buffers(scheduler->ctx, nest->stage);
    for (int i = 0; i < buffers.count; i++)
        if (nodes_find(scheduler->kernel->outputs, buffers.at[i]) >= 0)
            return true;
    return false;
}

void require_no_extern_reader(const Scheduler *scheduler, const Nest *nest, const char *step)
{
    Context *ctx = scheduler->ctx;
    Nodes buffers = stage_buffers(ctx, nest->stage);
    for (int i = 0; i < scheduler->nests.count; i++) {
        const Nest *reader = scheduler->nests.at[i];
        for (int j = 0; j < buffers.count && reader->stage->op == OP_EXTERN_STAGE; j++)
            if (contains(ctx, reader->stage, buffers.at[j]))
                fail(ctx, TENON_INVALID_INPUT, "the extern stage \"%s\" needs \"%s\" whole, so %s cannot be used on it",
                     stage_name(reader), buffers.at[j]->name, step);
    }
}

Nodes loads_of_stage(Context *ctx, const Node *expression, const Nest *nest)
{
    Nodes buffers = stage_buffers(ctx, nest->stage), loads = NO_NODES;
    for (int i = 0; i < buffers.count; i++)
        loads = nodes_join(ctx, loads, find_accesses(ctx, expression, buffers.at[i]));
    return loads;
}

/* What a guest computes was worked out from its host's loops, so they must stay as they were. */
void start_reshaping(Context *ctx, Nest *nest)
{
    if (nest->has_guests)
        fail(ctx, TENON_INVALID_INPUT, "split and reorder the loops of \"%s\" before computing another stage at one",
             stage_name(nest));
    nest->is_reshaped = true;
}

/* The first loop that runs after the elements have their initial value. */
static int count_loops_before_fold(Context *ctx, const Nests *nests, const Nest *nest)
{
    int first = 0;
    while (first < nest->loops.count - nest->tile_loops && !is_reducing(nest, nest->loops.at[first].var))
        first++;
    if (nest->initial_loop) {
        ctx->origin = nest->initial_origin;
        if (loop_position(nest, nest->initial_loop) > first)
            fail(ctx, TENON_INVALID_INPUT, "\"%s\" would be set to its initial value again in each iteration of \"%s\"",
                 stage_name(nest), nest->loops.at[first].var->name);
        first = loop_position(nest, nest->initial_loop);
    }
    const Node *value = stored_value(nest->stage);
    for (int i = 0; i < nests->count && value->op == OP_FOLD; i++) {
        const Nest *inside = nests->at[i];
        while (inside->host && inside->host != nest)
            inside = inside->host;
        if (inside->host && loop_position(nest, inside->host_loop) >= first &&
            loads_of_stage(ctx, fold_parts(ctx, value).initial, nests->at[i]).count > 0)
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" gives \"%s\" its initial value, so it must come before the reduction",
                 stage_name(nests->at[i]), stage_name(nest));
    }
    return first;
}

Nests schedule_nests(Context *ctx, const Module *module, const Function *kernel)
{
    static Primitive *const primitives[STEP_KIND_COUNT] = {
#define STEP(id, function, syntax) step_##function,
        SCHEDULE_STEPS(STEP)
#undef STEP
    };
    Scheduler scheduler = {ctx, module, kernel};
    Nodes stages = statements_of(ctx, kernel->body);
    for (int i = 0; i < stages.count; i++) {
        PUSH(ctx, scheduler.nests, NEW(ctx, Nest));
        *LAST(scheduler.nests) = plain_nest(ctx, stages.at[i]);
    }
    const Origin *origin = ctx->origin;
    for (int i = 0; i < kernel->schedule.count; i++) {
        const Step *step = &kernel->schedule.at[i];
        ctx->origin = step->origin ? step->origin : origin;
        Nest *nest = find_nest(&scheduler, step->stage);
        if (nest->tile)
            fail(ctx, TENON_INVALID_INPUT, "tensorize must be the last step on \"%s\"", stage_name(nest));
        primitives[step->kind](&scheduler, nest, step);
    }
    for (int i = 0; i < scheduler.nests.count; i++)
        scheduler.nests.at[i]->loops_before_fold =
            count_loops_before_fold(ctx, &scheduler.nests, scheduler.nests.at[i]);
    settle_threads(ctx, scheduler.nests);
    ctx->origin = origin;
    return scheduler.nests;
}
