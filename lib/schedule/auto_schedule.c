/* Gives a schedule to each tensor expression that has none, and packs the weights that its callers pass. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/lanes.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "schedule/automatic.h"
#include "schedule/intrinsics.h"
#include "schedule/layer_schedule.h"
#include "schedule/tile.h"
#include "support/number.h"
#include "support/suggest.h"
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

const char *split_loop(Planner *planner, const Node *stage, const char *loop, const Node *extent, int64_t factor,
                       const char *suffix)
{
    if (is_literal(extent) && extent->value.integer <= factor)
        return NULL;
    const char *outer = new_loop_name(planner, string_printf(planner->ctx, "%s_%s", loop, suffix));
    ADD_STEP(planner, stage, STEP_SPLIT, factor, loop, outer, loop);
    return outer;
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

static bool calls_library(Context *ctx, const Node *value)
{
    Nodes all = subnodes(ctx, value);
    for (int i = 0; i < all.count; i++)
        if (op_has(all.at[i]->op, TRAIT_LIBM))
            return true;
    return false;
}

int stage_lanes(const Planner *planner, const Node *stage, int axis)
{
    int bytes = lane_bytes(planner->ctx, stage, access_indices(stage).at[axis]);
    return lanes_for(planner->target, bytes, typical_size(planner->ctx, shape_of(access_buffer(stage)).at[axis]));
}

void vectorize_last_axis(Planner *planner, const Node *stage)
{
    Context *ctx = planner->ctx;
    const Node *buffer = access_buffer(stage);
    const Node *value = stored_value(stage);
    if (rank_of(buffer) == 0 || value->op == OP_FOLD)
        return;
    const Node *var = LAST(access_indices(stage));
    int lanes = stage_lanes(planner, stage, rank_of(buffer) - 1);
    if (reads_contiguously(ctx, value, var) || calls_library(ctx, value))
        ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, var->name);
}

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

OuterLoops leading_loops(Context *ctx, const Node *stage, int count)
{
    OuterLoops loops = {0};
    for (int axis = 0; axis < count; axis++)
        PUSH(ctx, loops, (OuterLoop){access_indices(stage).at[axis]->name, shape_of(access_buffer(stage)).at[axis]});
    return loops;
}

/* Work along the last axis only, which threads take a block at a time if it is the only one. */
static void plan_elementwise(Planner *planner, const Node *stage)
{
    enum { BLOCK_ELEMENTS = 4096, ELEMENTS_PER_OPERATION = 4 };
    Context *ctx = planner->ctx;
    Nodes shape = shape_of(access_buffer(stage));
    int64_t work = typical_elements(ctx, shape) / ELEMENTS_PER_OPERATION;
    OuterLoops loops = leading_loops(ctx, stage, shape.count - 1);
    if (shape.count == 1 && (planner->threads > 1 || planner->target->device) && is_literal(shape.at[0]) &&
        find_nodes(ctx, stage, OP_COND).count == 0) {
        const char *block =
            split_loop(planner, stage, access_indices(stage).at[0]->name, shape.at[0], BLOCK_ELEMENTS, "block");
        PUSH(ctx, loops, (OuterLoop){block, index_ceil_div(ctx, shape.at[0], BLOCK_ELEMENTS)});
    }
    share_among_threads(planner, stage, loops, work);
    vectorize_last_axis(planner, stage);
}

/* A last axis of a few elements, such as a box's corners, would leave most lanes idle. False if it is longer. */
static bool plan_short_rows(Planner *planner, const Node *stage)
{
    enum { SHORT_ROW = 4 };
    const Node *buffer = access_buffer(stage);
    int rank = rank_of(buffer);
    if (rank < 2 || stored_value(stage)->op == OP_FOLD || !is_literal(LAST(shape_of(buffer))) ||
        LAST(shape_of(buffer))->value.integer > SHORT_ROW)
        return false;
    int64_t work = typical_elements(planner->ctx, shape_of(buffer));
    if (!calls_library(planner->ctx, stored_value(stage))) {
        /* Gathering the lanes would cost more than the arithmetic. */
        share_among_threads(planner, stage, leading_loops(planner->ctx, stage, rank - 1), work);
        return true;
    }
    const char *row = access_indices(stage).at[rank - 2]->name;
    const Node *rows = shape_of(buffer).at[rank - 2];
    int lanes = stage_lanes(planner, stage, rank - 2);
    const char *tile = split_loop(planner, stage, row, rows, lanes, "tile");
    OuterLoops loops = leading_loops(planner->ctx, stage, rank - 2);
    PUSH(planner->ctx, loops, (OuterLoop){tile, index_ceil_div(planner->ctx, rows, lanes)});
    share_among_threads(planner, stage, loops, work);
    ADD_STEP(planner, stage, STEP_REORDER, 0, LAST(access_indices(stage))->name, row);
    ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, row);
    return true;
}

/* Whether a stage is a fold whose length differs between its results. */
static bool is_ragged(Context *ctx, const Node *stage)
{
    if (stage->op != OP_STAGE || stored_value(stage)->op != OP_FOLD)
        return false;
    Fold fold = fold_parts(ctx, stored_value(stage));
    Nodes axes = access_indices(stage);
    for (int i = 0; i < fold.extents.count; i++)
        for (int axis = 0; axis < axes.count; axis++)
            if (contains(ctx, fold.extents.at[i], axes.at[axis]))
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

/* A kernel that `is_part` of another may run on a single work-item of it, so it binds no threads. */
static void plan(Planner *planner, bool is_part)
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
    const Function *kernel = planner->kernel;
    Nodes stages = statements_of(planner->ctx, kernel->body);
    for (int i = 0; i < stages.count; i++)
        if (stages.at[i]->op == OP_STAGE && !plan_short_rows(planner, stages.at[i]) &&
            !plan_transpose(planner, stages.at[i]))
            plan_elementwise(planner, stages.at[i]);
}

static bool is_weights(const Function *caller, const Node *argument)
{
    return argument->op == OP_CONSTANT || nodes_find(prepared_inputs(caller), argument) >= 0;
}

/* For each callee, which of its inputs only ever get constants from graphs. */
static Map find_constant_inputs(Context *ctx, const Module *module)
{
    Map callees = {0};
    for (int i = 0; i < module->functions.count; i++) {
        Nodes calls = calls_in(ctx, module->functions.at[i]);
        for (int j = 0; j < calls.count; j++) {
            const Node *call = calls.at[j];
            const Function *callee = module_find(module, call->text);
            if (!callee)
                continue;
            bool *is_constant = map_get_name(&callees, call->text);
            bool is_first = !is_constant;
            if (is_first) {
                is_constant = NEW_ARRAY(ctx, bool, callee->inputs.count);
                map_put_name(ctx, &callees, call->text, is_constant);
            }
            for (int k = 0; k < callee->inputs.count; k++)
                is_constant[k] = (is_first || is_constant[k]) && call->op == OP_CALL &&
                                 is_weights(module->functions.at[i], call->in.at[k]);
        }
    }
    return callees;
}

/* Whether loops invoke the kernel, or a schedule makes it a tile. */
static bool is_part_of_another(Context *ctx, const Module *module, const Function *kernel)
{
    for (int i = 0; i < module->functions.count; i++) {
        const Function *caller = module->functions.at[i];
        StringVector callees = caller->form == FORM_GRAPH ? (StringVector){0} : callee_names(ctx, caller);
        int first = caller->form == FORM_STAGES ? calls_in(ctx, caller).count : 0;
        for (int j = first; j < callees.count; j++)
            if (string_equal(callees.at[j], kernel->name))
                return true;
    }
    return false;
}

/* The planner's steps and packings become those that --schedule gives. */
static void follow(Planner *planner, const LayerSchedule *given)
{
    Context *ctx = planner->ctx;
    const Origin *origin = ctx->origin;
    bool *is_packed = NEW_ARRAY(ctx, bool, planner->kernel->inputs.count);
    planner->steps = given->steps;
    for (int i = 0; i < given->packings.count; i++) {
        ctx->origin = given->packings.at[i].origin;
        Packing packing = checked_packing(ctx, planner->kernel, given->packings.at[i]);
        if (!planner->is_constant[packing.input])
            fail(ctx, TENON_INVALID_INPUT, "only weights can be packed, and this input is not always a constant");
        if (is_packed[packing.input])
            fail(ctx, TENON_INVALID_INPUT, "this input is packed already");
        is_packed[packing.input] = true;
        PUSH(ctx, planner->packings, packing);
    }
    ctx->origin = origin;
}

const LayerSchedule *find_layer(const LayerSchedules *layers, const char *name)
{
    for (int i = 0; layers && i < layers->count; i++)
        if (string_equal(layers->at[i].name, name))
            return &layers->at[i];
    return NULL;
}

const LayerSchedule *require_layer(Context *ctx, const LayerSchedules *layers, const char *name)
{
    if (find_layer(layers, name))
        return find_layer(layers, name);
    StringVector known = {0};
    for (int i = 0; i < layers->count; i++)
        PUSH(ctx, known, layers->at[i].name);
    fail(ctx, TENON_INVALID_INPUT, "the model has no layer \"%s\" (`tenon schedule` lists them)%s", name,
         suggest_name(ctx, name, known));
}

LayerSchedules choose_schedules(Context *ctx, const Options *options, const Module *module)
{
    Map constant_inputs = find_constant_inputs(ctx, module);
    LayerSchedules layers = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *kernel = module->functions.at[i];
        if (kernel->form != FORM_STAGES)
            continue;
        const bool *is_constant = map_get_name(&constant_inputs, kernel->name);
        if (!is_constant || string_equal(kernel->name, module->entry))
            is_constant = NEW_ARRAY(ctx, bool, kernel->inputs.count);
        Planner planner = {ctx,
                           function_target(ctx, options, kernel),
                           kernel,
                           is_constant,
                           options->threads > 1 && !is_for_device(ctx, options, kernel) ? options->threads : 1,
                           kernel->schedule,
                           .avoids_barriers = config_value(options, CONFIG_BOUND_CHECKS) != 0};
        const LayerSchedule *given = find_layer(options->schedules, kernel->name);
        if (given)
            follow(&planner, given);
        else if (kernel->schedule.count == 0 && !function_property(kernel, PROPERTY_INTRINSIC))
            plan(&planner, planner.target->device && is_part_of_another(ctx, module, kernel));
        PUSH(ctx, layers, (LayerSchedule){kernel->name, kernel->origin, kernel, planner.packings, planner.steps});
    }
    const Origin *origin = ctx->origin;
    for (int i = 0; options->schedules && !options->schedules->may_be_unused && i < options->schedules->count; i++) {
        ctx->origin = options->schedules->at[i].origin;
        require_layer(ctx, &layers, options->schedules->at[i].name);
    }
    ctx->origin = origin;
    return layers;
}

static const Node *pack_arguments(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const LayerSchedule *layer = node->op == OP_CALL ? find_layer(rewriter->state, node->text) : NULL;
    Nodes arguments = node->in;
    for (int i = 0; layer && i < layer->packings.count; i++) {
        const Packing *packing = &layer->packings.at[i];
        arguments =
            nodes_replace(ctx, arguments, packing->input, pack_argument(ctx, arguments.at[packing->input], packing));
    }
    return node_with(ctx, node, arguments);
}

static const Function *schedule_kernel(Context *ctx, const LayerSchedule *layer)
{
    const Function *packed = layer->kernel;
    for (int i = 0; i < layer->packings.count; i++)
        packed = pack_input(ctx, packed, &layer->packings.at[i]);
    Function *scheduled = function_copy(ctx, packed);
    scheduled->schedule = layer->steps;
    return scheduled;
}

static const Module *auto_schedule(Context *ctx, const Options *options, const Module *module)
{
    LayerSchedules layers = choose_schedules(ctx, options, module);
    Module *scheduled = NEW(ctx, Module);
    scheduled->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = rewrite_graph(&(Rewriter){ctx, &layers, .after = pack_arguments}, function);
        else if (function->form == FORM_STAGES)
            function = schedule_kernel(ctx, find_layer(&layers, function->name));
        PUSH(ctx, scheduled->functions, function);
    }
    return scheduled;
}

const Pass auto_schedule_pass = {"AutoSchedule", "choose tiles, loop orders and weight layouts for the target",
                                 .on_module = auto_schedule};
