/* Binding loops to threads, and what that asks of the stages that are computed inside them. */
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "schedule/primitives.h"
#include "support/number.h"
#include "support/text.h"

void step_bind(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Text known = {scheduler->ctx};
    for (LoopKind kind = LOOP_VTHREAD; kind < LOOP_KIND_COUNT; kind++) {
        if (string_equal(step->names.at[1], loop_kind_text(kind))) {
            set_loop_kind(scheduler->ctx, nest, step, kind);
            return;
        }
        text_printf(&known, "%s%s", known.length > 0 ? ", " : "", loop_kind_text(kind));
    }
    fail(scheduler->ctx, TENON_INVALID_INPUT, "a loop cannot be bound to \"%s\"; the choices are %s", step->names.at[1],
         text_string(&known));
}

/* The loops of other nests that run around this one, outermost first. */
static LoopVector enclosing_loops(Context *ctx, const Nest *nest)
{
    LoopVector loops = nest->host ? enclosing_loops(ctx, nest->host) : (LoopVector){0};
    for (int i = 0; nest->host && i <= loop_position(nest->host, nest->host_loop); i++)
        PUSH(ctx, loops, nest->host->loops.at[i]);
    return loops;
}

LoopVector sharing_loops(Context *ctx, const Nest *guest)
{
    LoopVector all = enclosing_loops(ctx, guest);
    LoopVector sharing = {0};
    bool is_warp = string_equal(guest->storage.scope, SCOPE_WARP);
    for (int i = 0; i < all.count && is_group_scope(guest->storage.scope); i++) {
        LoopKind kind = all.at[i].kind;
        if (is_warp ? kind == LOOP_THREAD_X : is_item_kind(kind) || kind == LOOP_VTHREAD)
            PUSH(ctx, sharing, all.at[i]);
    }
    return sharing;
}

static const Loop *loop_of_kind(const LoopVector *loops, LoopKind kind)
{
    for (int i = 0; i < loops->count; i++)
        if (loops->at[i].kind == kind)
            return &loops->at[i];
    return NULL;
}

static bool region_depends_on(Context *ctx, const Nest *nest, const Node *var)
{
    for (int i = 0; i < nest->positions.count; i++)
        if (contains(ctx, nest->positions.at[i], var))
            return true;
    return false;
}

/* Each item computes only its part of such a stage, so the others must be able to see it, and must want the same. */
static void check_bound_loop(Context *ctx, const Nest *nest, const LoopVector *enclosing, const Loop *loop)
{
    const char *tag = loop_kind_text(loop->kind);
    const char *scope = nest->storage.scope;
    const Loop *outer = loop_of_kind(enclosing, loop->kind);
    if (loop_of_kind(&nest->loops, loop->kind) != loop)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" has two loops bound to %s; fuse them, or use another tag",
             stage_name(nest), tag);
    if (nest->host && is_group_kind(loop->kind))
        for (int i = 0; i < enclosing->count; i++)
            if (is_bound_kind(enclosing->at[i].kind))
                fail(ctx, TENON_INVALID_INPUT, "\"%s\" is computed inside one work-group, so it cannot be bound to %s",
                     stage_name(nest), tag);
    if (is_group_kind(loop->kind) || (!outer && is_reducing(nest, loop->var)))
        return;
    bool is_visible = string_equal(scope, SCOPE_WARP) ? loop->kind == LOOP_THREAD_X
                      : outer                         ? is_group_scope(scope)
                                                      : !string_equal(scope, SCOPE_LOCAL);
    if ((!is_visible && !is_reducing(nest, loop->var)) || (outer && region_depends_on(ctx, nest, outer->var)))
        fail(ctx, TENON_INVALID_INPUT,
             "the items of %s compute \"%s\" together, so they must share it: use set_scope shared, and bind the loops "
             "around it, before its compute_at",
             tag, stage_name(nest));
}

/* One item is enough for a shared stage, along each tag that it does not divide its work by. */
static void leave_to_first_item(Context *ctx, Nest *nest)
{
    LoopVector sharing = sharing_loops(ctx, nest);
    for (int i = 0; i < sharing.count; i++) {
        Loop loop = sharing.at[i];
        if (is_item_kind(loop.kind) && region_depends_on(ctx, nest, loop.var))
            fail(
                ctx, TENON_INVALID_INPUT,
                "\"%s\" is in %s, so it must cover what every item needs: set its scope, and bind the loops around it, "
                "before its compute_at",
                stage_name(nest), nest->storage.scope);
        if (is_item_kind(loop.kind) && !loop_of_kind(&nest->loops, loop.kind))
            PUSH(ctx, nest->guards, make_binary(ctx, OP_EQ, loop.var, make_index(ctx, 0)));
    }
}

static bool has_item_loop(const Nest *nest)
{
    for (int i = 0; i < nest->loops.count; i++)
        if (is_item_kind(nest->loops.at[i].kind))
            return true;
    return false;
}

/* Tells each host up to which of its loops every item has to take part, for the sake of this nest. */
static void require_all_items(Nest *nest)
{
    for (int i = 0; i < nest->loops.count; i++)
        if (is_item_kind(nest->loops.at[i].kind) && is_reducing(nest, nest->loops.at[i].var))
            nest->joint_loops = (int)max_int(nest->joint_loops, i + 1);
    bool is_joint = is_group_scope(nest->storage.scope) || has_item_loop(nest);
    for (; is_joint && nest->host; nest = nest->host)
        nest->host->joint_loops = (int)max_int(nest->host->joint_loops, loop_position(nest->host, nest->host_loop) + 1);
}

void settle_threads(Context *ctx, Nests nests)
{
    for (int i = 0; i < nests.count; i++) {
        Nest *nest = nests.at[i];
        ctx->origin = nest->stage->origin;
        LoopVector enclosing = enclosing_loops(ctx, nest);
        for (int j = 0; j < nest->loops.count; j++)
            if (is_bound_kind(nest->loops.at[j].kind))
                check_bound_loop(ctx, nest, &enclosing, &nest->loops.at[j]);
        leave_to_first_item(ctx, nest);
        require_all_items(nest);
    }
    for (int i = 0; i < nests.count; i++) {
        Nest *nest = nests.at[i];
        for (int j = 0; j < nest->implied_guards.count && nest->host->joint_loops > 0; j++)
            PUSH(ctx, nest->guards, nest->implied_guards.at[j]);
    }
}
