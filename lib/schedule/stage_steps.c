/* The steps that add or remove stages, or say how a stage's buffer is stored. */
#include "ir/rewrite.h"
#include "schedule/primitives.h"
#include "support/text.h"

static void require_untouched(Context *ctx, const Nest *nest, const char *step)
{
    if (nest->is_reshaped || nest->has_guests || nest->host)
        fail(ctx, TENON_INVALID_INPUT, "%s must come before compute_at and the stage's other steps", step);
}

static void require_intermediate(Scheduler *scheduler, const Nest *nest, const char *step)
{
    if (is_output(scheduler, nest))
        fail(scheduler->ctx, TENON_INVALID_INPUT,
             "\"%s\" is an output, so the caller decides how it is stored; use %s on a cache_write of it",
             stage_name(nest), step);
}

static const Node *new_stage_buffer(Scheduler *scheduler, const char *name, const Type *type)
{
    Nodes inputs = scheduler->kernel->inputs;
    bool is_taken = false;
    for (int i = 0; i < inputs.count; i++)
        is_taken |= is_tensor(inputs.at[i]) && string_equal(inputs.at[i]->name, name);
    for (int i = 0; i < scheduler->nests.count; i++)
        is_taken |= gives_buffer_named(scheduler->ctx, scheduler->nests.at[i], name);
    if (is_taken)
        fail(scheduler->ctx, TENON_INVALID_INPUT, "the new stage needs a name of its own, and \"%s\" is taken", name);
    return make_var(scheduler->ctx, name, type);
}

static void insert_before(Scheduler *scheduler, const Nest *reader, const Node *stage)
{
    Context *ctx = scheduler->ctx;
    Nests nests = {0};
    for (int i = 0; i < scheduler->nests.count; i++) {
        if (scheduler->nests.at[i] == reader) {
            PUSH(ctx, nests, NEW(ctx, Nest));
            *LAST(nests) = plain_nest(ctx, stage);
        }
        PUSH(ctx, nests, scheduler->nests.at[i]);
    }
    scheduler->nests = nests;
}

/* Gives a nest another stage for the same buffer. How that is stored stays as it was. */
static void restart(Context *ctx, Nest *nest, const Node *stage)
{
    Storage storage = nest->storage;
    *nest = plain_nest(ctx, stage);
    nest->storage = storage;
}

/* A fold's length may read a buffer, so the loops change with the stage, and so does what was made of their ends. */
static void redirect_reads(Rewriter *rewriter, Nest *nest)
{
    nest->stage = rewrite(rewriter, nest->stage);
    nest->positions = rewrite_all(rewriter, nest->positions);
    for (int i = 0; i < nest->loops.count; i++)
        nest->loops.at[i].end = rewrite(rewriter, nest->loops.at[i].end);
    for (int i = 0; i < nest->guards.count; i++)
        nest->guards.at[i] = rewrite(rewriter, nest->guards.at[i]);
}

static const Node *inline_load(Rewriter *rewriter, const Node *node)
{
    const Node *stage = rewriter->state;
    if (node->op != OP_LOAD || access_buffer(node) != access_buffer(stage))
        return node;
    return substitute(rewriter->ctx, stored_value(stage), access_indices(stage), access_indices(node));
}

void step_inline(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    (void)step;
    if (is_output(scheduler, nest) || stored_value(nest->stage)->op == OP_FOLD)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" is %s, so it cannot be inlined", stage_name(nest),
             is_output(scheduler, nest) ? "an output" : "a fold");
    require_untouched(ctx, nest, "inline");
    require_no_extern_reader(scheduler, nest, "inline");
    Nests rest = {0};
    for (int i = 0; i < scheduler->nests.count; i++) {
        Nest *other = scheduler->nests.at[i];
        if (other == nest)
            continue;
        if (other->tile && contains(ctx, other->stage, access_buffer(nest->stage)))
            fail(ctx, TENON_INVALID_INPUT, "the tile of \"%s\" reads \"%s\" from memory", stage_name(other),
                 stage_name(nest));
        redirect_reads(&(Rewriter){ctx, (void *)nest->stage, .after = inline_load}, other);
        PUSH(ctx, rest, other);
    }
    scheduler->nests = rest;
}

/* The copy's loops are named as the reader indexes it, where that is by distinct variables. */
static Nodes cache_axes(Context *ctx, Nodes indices)
{
    bool are_plain = true;
    for (int axis = 0; axis < indices.count; axis++)
        are_plain &= indices.at[axis]->op == OP_VAR && nodes_find(indices, indices.at[axis]) == axis;
    NodeVector axes = {0};
    for (int axis = 0; axis < indices.count; axis++)
        PUSH(ctx, axes, make_index_var(ctx, are_plain ? indices.at[axis]->name : string_printf(ctx, "axis%d", axis)));
    return AS_NODES(axes);
}

const Node *cache_stage(Context *ctx, const Node *cache, const Node *load)
{
    Nodes axes = cache_axes(ctx, access_indices(load));
    return make_stage(ctx, cache, axes, make_load(ctx, access_buffer(load), axes));
}

const Node *write_back_stage(Context *ctx, const Node *stage, const Node *cache)
{
    Nodes axes = renew_variables(ctx, access_indices(stage));
    return make_stage(ctx, access_buffer(stage), axes, make_load(ctx, cache, axes));
}

void step_cache_read(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    const Node *source = find_read_buffer(ctx, nest, step->names.at[0]);
    for (int i = 0; i < scheduler->nests.count; i++)
        if (contains(ctx, scheduler->nests.at[i]->stage, source) && scheduler->nests.at[i]->host &&
            nodes_find(scheduler->kernel->inputs, source) < 0)
            fail(ctx, TENON_INVALID_INPUT,
                 "cache_read of \"%s\" must come before it or its readers are given a place with compute_at",
                 source->name);
    const Node *cache = new_stage_buffer(scheduler, step->names.at[1], source->type);
    insert_before(scheduler, nest,
                  cache_stage(ctx, cache, find_accesses(ctx, stored_value(nest->stage), source).at[0]));
    Rewriter to_cache = {ctx};
    map_put(ctx, &to_cache.done, source, cache);
    redirect_reads(&to_cache, nest);
}

void step_cache_write(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    require_untouched(ctx, nest, "cache_write");
    const Node *buffer = access_buffer(nest->stage);
    const Node *cache = new_stage_buffer(scheduler, step->names.at[0], buffer->type);
    insert_before(scheduler, nest, substitute(ctx, nest->stage, NODES(buffer), NODES(cache)));
    restart(ctx, nest, write_back_stage(ctx, nest->stage, cache));
}

/* Gives a fold new buffers and terms, and keeps its way of combining them. It starts from the identity. */
static void set_components(Context *ctx, Fold *fold, Nodes buffers, Nodes terms)
{
    if (fold->reducer) {
        fold_use_reducer(ctx, fold, fold->reducer, buffers, terms);
        return;
    }
    fold->term = terms.at[0];
    fold->initial = make_literal(ctx, dtype_of(fold->term), combiner_identity(fold->combiner, dtype_of(fold->term)));
}

/* The stage STAGE_partial, which folds the terms into one result for each value of the inner half of a loop. */
static const Node *partial_stage(Context *ctx, const Nest *nest, int at, Halves halves)
{
    Nodes buffers = stage_buffers(ctx, nest->stage);
    Nodes axes = renew_variables(ctx, access_indices(nest->stage));
    Nodes from = nodes_join(ctx, access_indices(nest->stage), NODES(nest->loops.at[at].var));
    Nodes to = nodes_join(ctx, axes, NODES(halves.position));

    Fold fold = fold_parts(ctx, stored_value(nest->stage));
    Nodes shape = nodes_join(ctx, shape_of(buffers.at[0]), NODES(halves.inner.end));
    Nodes terms = nodes_join(ctx, NODES(fold.term), fold.other_terms);
    for (int i = 0; i < buffers.count; i++) {
        const char *name = string_printf(ctx, "%s_partial", buffers.at[i]->name);
        buffers = nodes_replace(ctx, buffers, i, make_var(ctx, name, tensor_type(ctx, dtype_of(buffers.at[i]), shape)));
        terms = nodes_replace(ctx, terms, i, substitute(ctx, terms.at[i], from, to));
    }
    set_components(ctx, &fold, buffers, terms);
    fold.condition = make_all(ctx, NODES(halves.guard, fold.condition));
    fold.condition = substitute(ctx, fold.condition, from, to);
    fold.axes.at[at - axes.count] = halves.outer.var;
    fold.extents.at[at - axes.count] = halves.outer.end;
    for (int i = 0; i < fold.extents.count; i++)
        fold.extents.at[i] = substitute(ctx, fold.extents.at[i], from, to);
    return make_stage(ctx, buffers.at[0], nodes_join(ctx, axes, NODES(halves.inner.var)), make_fold(ctx, &fold));
}

void step_rfactor(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    int at = find_loop(ctx, nest, step->names.at[0]);
    Halves halves = halve(ctx, nest, step);
    if (!is_reducing(nest, nest->loops.at[at].var))
        fail(ctx, TENON_INVALID_INPUT, "rfactor needs a loop of a reduction, and \"%s\" is not one", step->names.at[0]);
    require_untouched(ctx, nest, "rfactor");
    const Node *partial = partial_stage(ctx, nest, at, halves);
    insert_before(scheduler, nest, partial);

    Fold old = fold_parts(ctx, stored_value(nest->stage));
    Fold fold = {old.combiner, .condition = make_bool(ctx, true), .reducer = old.reducer};
    PUSH(ctx, fold.axes, make_index_var(ctx, halves.inner.var->name));
    PUSH(ctx, fold.extents, halves.inner.end);
    Nodes axes = access_indices(nest->stage);
    Nodes partials = stage_buffers(ctx, partial);
    NodeVector terms = {0};
    for (int i = 0; i < partials.count; i++)
        PUSH(ctx, terms, make_load(ctx, partials.at[i], nodes_join(ctx, axes, AS_NODES(fold.axes))));
    set_components(ctx, &fold, stage_buffers(ctx, nest->stage), AS_NODES(terms));
    fold.initial = old.initial;
    restart(ctx, nest, make_stage(ctx, access_buffer(nest->stage), axes, make_fold(ctx, &fold)));
}

void step_set_scope(Scheduler *scheduler, Nest *nest, const Step *step)
{
    require_intermediate(scheduler, nest, "set_scope");
    nest->storage.scope = step->names.at[0];
}

void step_storage_align(Scheduler *scheduler, Nest *nest, const Step *step)
{
    enum { MAX_ALIGNMENT = 1 << 16 };
    Context *ctx = scheduler->ctx;
    require_intermediate(scheduler, nest, "storage_align");
    require_no_extern_reader(scheduler, nest, "storage_align");
    Nodes axes = access_indices(nest->stage);
    if (axes.count < 2 || !string_equal(axes.at[axes.count - 2]->name, step->names.at[0]))
        fail(ctx, TENON_INVALID_INPUT, "storage_align pads rows, so it takes the last axis but one of \"%s\"",
             stage_name(nest));
    if (step->number < 1 || step->number > MAX_ALIGNMENT || step->second_number < 0 ||
        step->second_number >= step->number)
        fail(ctx, TENON_INVALID_INPUT, "storage_align takes a factor from 1 to %d, and an offset below it",
             MAX_ALIGNMENT);
    nest->storage.row_factor = step->number;
    nest->storage.row_offset = step->second_number;
}

void step_double_buffer(Scheduler *scheduler, Nest *nest, const Step *step)
{
    (void)step;
    require_intermediate(scheduler, nest, "double_buffer");
    if (!nest->host)
        fail(scheduler->ctx, TENON_INVALID_INPUT, "\"%s\" is computed once; put it in a loop with compute_at first",
             stage_name(nest));
    nest->storage.is_doubled = true;
}
