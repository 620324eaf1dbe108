/* Drops the functions that are bound to a target whose code cannot be part of this build, and those that call them. */
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* The function for another target that this one is or reaches, or NULL. `causes` has that for its callees, by name. */
static const Function *cause_to_drop(Context *ctx, const Options *options, const Function *function, const Map *causes)
{
    const Target *target = function_target(ctx, options, function);
    bool runs_anywhere = target->architecture == NULL; /* ISO C, or a device */
    if (target != options->target && !runs_anywhere)
        return function;
    Nodes calls = causes->entries ? calls_in(ctx, function) : NO_NODES;
    for (int i = 0; i < calls.count; i++)
        if (map_get_name(causes, calls.at[i]->text))
            return map_get_name(causes, calls.at[i]->text);
    return NULL;
}

static const Module *filter(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Map causes = {0};
    Module *kept = NEW(ctx, Module);
    kept->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        const Function *cause = cause_to_drop(ctx, options, function, &causes);
        if (!cause) {
            PUSH(ctx, kept->functions, function);
        } else if (!string_equal(function->name, module->entry)) {
            map_put_name(ctx, &causes, function->name, cause);
        } else {
            ctx->origin = cause->origin;
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" is bound to the target %s, but this build is for %s; change --target or the property",
                 cause->name, function_target(ctx, options, cause)->name, options->target->name);
        }
    }
    ctx->origin = origin;
    return causes.entries ? kept : module;
}

const Pass filter_pass = {"Filter", "drop the functions that are bound to another target", .on_module = filter};
