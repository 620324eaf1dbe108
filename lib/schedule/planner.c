/* What the automatic schedules share: adding steps, naming loops, guessing sizes and dividing work among threads. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/lanes.h"
#include "schedule/automatic.h"
#include "schedule/tile.h"
#include "support/number.h"
#include "support/text.h"

void add_step(Planner *planner, const Node *stage, StepKind kind, const char *const *names, int count, int64_t number)
{
    if (kind == STEP_VECTORIZE && number == 1)
        return; /* the target has no vectors */
    Step step = {kind, access_buffer(stage)->name, .number = number};
    for (int i = 0; i < count; i++)
        if (names[i])
            PUSH(planner->ctx, step.names, names[i]);
    if (step.names.count > (kind == STEP_REORDER ? 1 : 0))
        PUSH(planner->ctx, planner->steps, step);
}

void reorder_loops(Planner *planner, const Node *stage, StringVector order)
{
    add_step(planner, stage, STEP_REORDER, order.at, order.count, 0);
}

StringVector names_of(Context *ctx, Nodes variables)
{
    StringVector names = {0};
    for (int i = 0; i < variables.count; i++)
        PUSH(ctx, names, variables.at[i]->name);
    return names;
}

bool is_name_taken(const Planner *planner, const char *name)
{
    Nodes variables = find_nodes(planner->ctx, planner->kernel->body, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (string_equal(variables.at[i]->name, name))
            return true;
    return false;
}

const char *new_loop_name(const Planner *planner, const char *wanted)
{
    while (is_name_taken(planner, wanted))
        wanted = string_printf(planner->ctx, "%s_", wanted);
    return wanted;
}

const char *split_always(Planner *planner, const Node *stage, const char *loop, int64_t factor, const char *suffix)
{
    const char *outer = new_loop_name(planner, string_printf(planner->ctx, "%s_%s", loop, suffix));
    ADD_STEP(planner, stage, STEP_SPLIT, factor, loop, outer, loop);
    return outer;
}

const char *split_loop(Planner *planner, const Node *stage, const char *loop, const Node *extent, int64_t factor,
                       const char *suffix)
{
    bool is_short = is_literal(extent) && extent->value.integer <= factor;
    return is_short ? NULL : split_always(planner, stage, loop, factor, suffix);
}

const char *fuse_loops(Planner *planner, const Node *stage, StringVector loops, const char *wanted)
{
    const char *fused = loops.count > 0 ? loops.at[0] : NULL;
    const char *name = new_loop_name(planner, wanted);
    for (int i = 1; i < loops.count; i++, fused = name)
        ADD_STEP(planner, stage, STEP_FUSE, 0, fused, loops.at[i], name);
    return fused;
}

void bind_loop(Planner *planner, const Node *stage, const char *loop, LoopKind kind)
{
    if (loop)
        ADD_STEP(planner, stage, STEP_BIND, 0, loop, loop_kind_text(kind));
}

int64_t typical_size(Context *ctx, const Node *size)
{
    enum { SOME_DOZENS = 96 };
    Nodes symbols = scalar_variables(ctx, NODES(size));
    const Node *least = substitute(ctx, size, symbols, shape_from_ints(ctx, ints_repeat(ctx, 1, symbols.count)));
    least = simplify_index(ctx, NULL, least);
    return is_literal(size) || (is_literal(least) && least->value.integer > 1) ? least->value.integer : SOME_DOZENS;
}

int64_t typical_elements(Context *ctx, Nodes shape)
{
    return typical_size(ctx, shape_product(ctx, shape));
}

OuterLoops leading_loops(Context *ctx, const Node *stage, int count)
{
    OuterLoops loops = {0};
    for (int axis = 0; axis < count; axis++)
        PUSH(ctx, loops, (OuterLoop){access_indices(stage).at[axis]->name, shape_of(access_buffer(stage)).at[axis]});
    return loops;
}

/* A CPU device's cores are not known, so outer loops become work-groups until there are plenty, or they get small. */
static void share_among_groups(Planner *planner, const Node *stage, OuterLoops loops, int64_t work)
{
    enum { PLENTY_OF_GROUPS = 32, WORK_WORTH_SHARING = 16384, LEAST_GROUP_WORK = 32, DIMENSIONS = 3 };
    int64_t groups = 1;
    for (int i = 0, bound = 0; i < loops.count && bound < DIMENSIONS && work >= WORK_WORTH_SHARING; i++) {
        if (!loops.at[i].name)
            continue;
        groups *=
            loops.at[i].extent->op == OP_VAR ? 1 : min_int(typical_size(planner->ctx, loops.at[i].extent), INT32_MAX);
        if (bound++ > 0 && work / groups < LEAST_GROUP_WORK)
            break;
        ADD_STEP(planner, stage, STEP_PARALLEL, 0, loops.at[i].name);
        if (groups >= PLENTY_OF_GROUPS)
            break;
    }
}

/* The outermost loop that divides evenly enough, since threads are started once for each iteration outside it. */
void share_among_threads(Planner *planner, const Node *stage, OuterLoops loops, int64_t work)
{
    enum { WORK_WORTH_A_THREAD = 2048, EVEN_ENOUGH_PERCENT = 85 };
    if (planner->target->device) {
        share_among_groups(planner, stage, loops, work);
        return;
    }
    const char *best = NULL;
    int64_t best_use = 100 / planner->threads;
    for (int i = 0; i < loops.count && work >= (int64_t)WORK_WORTH_A_THREAD * 2 && best_use < EVEN_ENOUGH_PERCENT;
         i++) {
        if (!loops.at[i].name)
            continue;
        int64_t extent = loops.at[i].extent->op == OP_VAR ? 1 : typical_size(planner->ctx, loops.at[i].extent);
        int64_t use = 100 * extent / round_up(extent, planner->threads);
        if (use > best_use) {
            best = loops.at[i].name;
            best_use = use;
        }
        work /= extent;
    }
    ADD_STEP(planner, stage, STEP_PARALLEL, 0, best);
}

bool reads_contiguously(Context *ctx, const Node *value, const Node *var)
{
    Nodes loads = find_nodes(ctx, value, OP_LOAD);
    for (int i = 0; i < loads.count; i++) {
        Nodes indices = access_indices(loads.at[i]);
        for (int axis = 0; axis < indices.count; axis++) {
            int64_t stride = 0;
            if (!index_stride(ctx, indices.at[axis], var, &stride) || stride < 0 ||
                stride > (axis == indices.count - 1))
                return false;
        }
    }
    return true;
}

int stage_lanes(const Planner *planner, const Node *stage, int axis)
{
    int bytes = lane_bytes(planner->ctx, stage, access_indices(stage).at[axis]);
    return lanes_for(planner->target, bytes, typical_size(planner->ctx, shape_of(access_buffer(stage)).at[axis]));
}
