/* Drops the functions that are bound to a target whose code cannot be part of this build, and those that call them. */
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

/* The function for another target that this one is or reaches, or NULL. `causes` has that for its callees, by name. */
static const Function *cause_to_drop(Context *ctx, const Options *options, const Function *function, const Map *causes)
{
    const Target *target = function_target(ctx, options, function);
    bool runs_anywhere = target->architecture == NULL; /* ISO C, or a device */
    if (target != options->target && !runs_anywhere)
        return function;
    StringVector callees = causes->entries ? callee_names(ctx, function) : (StringVector){0};
    int called = causes->entries && function->form != FORM_GRAPH ? calls_in(ctx, function).count : callees.count;
    for (int i = 0; i < called; i++)
        if (map_get_name(causes, callees.at[i]))
            return map_get_name(causes, callees.at[i]);
    return NULL;
}

/* The functions of a recursion share their fate. */
static Map find_causes(Context *ctx, const Options *options, const Module *module)
{
    Map causes = {0};
    CallGroups groups = call_groups(ctx, module);
    for (int i = 0; i < groups.count; i++) {
        Functions members = groups.at[i].members;
        const Function *cause = NULL;
        for (int j = 0; j < members.count && !cause; j++) {
            ctx->origin = members.at[j]->origin;
            cause = cause_to_drop(ctx, options, members.at[j], &causes);
        }
        for (int j = 0; j < members.count && cause; j++)
            map_put_name(ctx, &causes, members.at[j]->name, cause);
    }
    return causes;
}

static const Module *filter(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Map causes = find_causes(ctx, options, module);
    const Function *cause = map_get_name(&causes, module->entry);
    ctx->origin = cause ? cause->origin : origin;
    if (cause)
        fail(ctx, TENON_INVALID_INPUT,
             "\"%s\" is bound to the target %s, but this build is for %s; change --target or the property", cause->name,
             function_target(ctx, options, cause)->name, options->target->name);
    Module *kept = NEW(ctx, Module);
    kept->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        if (!map_get_name(&causes, module->functions.at[i]->name))
            PUSH(ctx, kept->functions, module->functions.at[i]);
    return causes.entries ? kept : module;
}

const Pass filter_pass = {"Filter", "drop the functions that are bound to another target", .on_module = filter};
