#include "schedule/layer_schedule.h"

#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "schedule/automatic.h"
#include "schedule/intrinsics.h"
#include "support/suggest.h"
#include "support/text.h"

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

/* By name: the kernels that loops invoke, or that a schedule makes a tile. */
static Map find_parts(Context *ctx, const Module *module)
{
    Map parts = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *caller = module->functions.at[i];
        StringVector callees = caller->form == FORM_GRAPH ? (StringVector){0} : callee_names(ctx, caller);
        int first = caller->form == FORM_STAGES ? calls_in(ctx, caller).count : 0;
        for (int j = first; j < callees.count; j++)
            map_put_name(ctx, &parts, callees.at[j], caller);
    }
    return parts;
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

/* `is_constant` is NULL for a kernel that nothing calls. */
static LayerSchedule choose_schedule(Context *ctx, const Options *options, const Module *module, const Function *kernel,
                                     const bool *is_constant, const Map *parts)
{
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
        plan_kernel(&planner, planner.target->device && map_get_name(parts, kernel->name));
    return (LayerSchedule){kernel->name, kernel->origin, kernel, planner.packings, planner.steps};
}

LayerSchedules choose_schedules(Context *ctx, const Options *options, const Module *module)
{
    Map constant_inputs = find_constant_inputs(ctx, module), parts = find_parts(ctx, module);
    LayerSchedules layers = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *kernel = module->functions.at[i];
        if (kernel->form == FORM_STAGES)
            PUSH(ctx, layers,
                 choose_schedule(ctx, options, module, kernel, map_get_name(&constant_inputs, kernel->name), &parts));
    }
    const Origin *origin = ctx->origin;
    for (int i = 0; options->schedules && !options->schedules->may_be_unused && i < options->schedules->count; i++) {
        ctx->origin = options->schedules->at[i].origin;
        require_layer(ctx, &layers, options->schedules->at[i].name);
    }
    ctx->origin = origin;
    return layers;
}
