/* Choosing which of the automatic schedules a kernel gets. */
#include "ir/rewrite.h"
#include "schedule/automatic.h"

static bool has_elements(Context *ctx, const Function *kernel)
{
    Nodes all = subnodes(ctx, kernel->body);
    for (int i = 0; i < all.count; i++) {
        Fold fold = all.at[i]->op == OP_FOLD ? fold_parts(ctx, all.at[i]) : (Fold){0};
        Nodes sizes = nodes_join(ctx, shape_of(all.at[i]), AS_NODES(fold.extents));
        if (nodes_find(sizes, make_index(ctx, 0)) >= 0)
            return false;
    }
    return true;
}

/* Whether a stage is a fold whose length differs between its results. */
static bool is_ragged(Context *ctx, const Node *stage)
{
    if (stage->op != OP_STAGE || stored_value(stage)->op != OP_FOLD)
        return false;
    Fold fold = fold_parts(ctx, stored_value(stage));
    for (int i = 0; i < fold.extents.count; i++)
        if (contains_any(ctx, fold.extents.at[i], access_indices(stage)))
            return true;
    return false;
}

/* The plans for whole kernels know only the built-in folds, with one length for all their results. */
static bool has_special_stages(Context *ctx, const Function *kernel)
{
    Nodes stages = statements_of(ctx, kernel->body);
    for (int i = 0; i < stages.count; i++)
        if (is_ragged(ctx, stages.at[i]))
            return true;
    return find_nodes(ctx, kernel->body, OP_REDUCER).count > 0 || calls_in(ctx, kernel).count > 0;
}

/* The plans for reductions keep the sums in registers, so a kernel that is one fold gets a stage to store them. */
static void separate_sums(Planner *planner)
{
    Context *ctx = planner->ctx;
    const Node *stage = planner->kernel->body;
    if (stage->op != OP_STAGE || stored_value(stage)->op != OP_FOLD || rank_of(access_buffer(stage)) == 0)
        return;
    const Node *sums = make_var(ctx, new_loop_name(planner, "sums"), access_buffer(stage)->type);
    ADD_STEP(planner, stage, STEP_CACHE_WRITE, 0, sums->name);
    Function *separated = function_copy(ctx, planner->kernel);
    separated->body = make_seq(ctx, NODES(substitute(ctx, stage, NODES(access_buffer(stage)), NODES(sums)),
                                          write_back_stage(ctx, stage, sums)));
    planner->kernel = separated;
}

void plan_kernel(Planner *planner, bool is_part)
{
    const Device *device = planner->target->device;
    bool is_empty = !has_elements(planner->ctx, planner->kernel);
    bool is_ordinary =
        planner->kernel->outputs.count == 1 && !has_special_stages(planner->ctx, planner->kernel) && !is_empty;
    if (is_ordinary && device)
        separate_sums(planner);
    if (device && device->is_gpu && !is_part && !is_empty) {
        plan_for_gpu(planner, is_ordinary);
        return;
    }
    if (is_ordinary && (plan_tiles(planner) || plan_rows(planner)))
        return;
    Nodes stages = statements_of(planner->ctx, planner->kernel->body);
    for (int i = 0; i < stages.count; i++)
        if (stages.at[i]->op == OP_STAGE)
            plan_lone_stage(planner, stages.at[i]);
}
