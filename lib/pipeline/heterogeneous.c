#include "pipeline/heterogeneous.h"

#include "ir/call_graph.h"
#include "ir/verify.h"
#include "lower/plan.h"
#include "support/text.h"

static _Noreturn void fail_on_duplicate(Context *ctx, const char *what, const char *name, const Origin *first,
                                        const Origin *second)
{
    ctx->origin = second;
    fail(ctx, TENON_INVALID_INPUT, "%s named '%s' is already defined%s; rename one of them", what, name,
         place_text(ctx, first));
}

/* Of the parts that hold a function, the smallest defined it: the others hold all of that one's functions, and more. */
static const Part *defining_part(const Part *parts, int count, const Function *function)
{
    const Part *definer = NULL;
    for (const Part *part = parts; part < parts + count; part++)
        if (module_find(part->module, function->name) == function &&
            (!definer || part->module->functions.count < definer->module->functions.count))
            definer = part;
    return definer;
}

static bool only_calls(Context *ctx, const Function *graph)
{
    Nodes tensors = graph_nodes(ctx, graph);
    for (int i = 0; i < tensors.count; i++)
        if (!op_has(tensors.at[i]->op, TRAIT_LEAF) && tensors.at[i]->op != OP_CALL && tensors.at[i]->op != OP_GET)
            return false;
    return true;
}

static const Function *bound_to(Context *ctx, const Function *function, const Target *target)
{
    if (!target || (function->form & FORM_EXTERN) || function_property(function, PROPERTY_TARGET))
        return function;
    if (function->form == FORM_GRAPH) {
        if (only_calls(ctx, function))
            return function;
        ctx->origin = function->origin;
        fail(ctx, TENON_UNSUPPORTED,
             "the operations of the fn '%s' would follow --target, not its module's target %s; write them as a "
             "kernel, or move the fn to a module that has no target of its own",
             function->name, target->name);
    }
    Function *bound = function_copy(ctx, function);
    function_set_property(ctx, bound, (Property){PROPERTY_TARGET, target->name});
    return bound;
}

/* `definitions` has the functions so far by name, as they were before they were bound. */
static void add_function(Context *ctx, Module *merged, Map *definitions, const Function *function, const Target *target)
{
    const Function *earlier = map_get_name(definitions, function->name);
    if (earlier && earlier != function)
        fail_on_duplicate(ctx, "a function", function->name, earlier->origin, function->origin);
    if (!earlier)
        PUSH(ctx, merged->functions, bound_to(ctx, function, target));
    map_put_name(ctx, definitions, function->name, function);
}

/* Names that differ only in case would give one macro. */
static void add_arena(Context *ctx, Module *merged, Arena arena)
{
    for (int i = 0; i < merged->arenas.count; i++) {
        const Arena *earlier = &merged->arenas.at[i];
        if (earlier->origin == arena.origin)
            return;
        if (string_equal(string_upper(ctx, earlier->name), string_upper(ctx, arena.name)))
            fail_on_duplicate(ctx, "an arena", earlier->name, earlier->origin, arena.origin);
    }
    PUSH(ctx, merged->arenas, arena);
}

const Module *merge_modules(Context *ctx, const Part *parts, int count)
{
    Module *merged = NEW(ctx, Module);
    Map definitions = {0};
    merged->entry = parts[0].module->entry;
    merged->states = parts[0].module->states;
    for (int p = 0; p < count; p++) {
        const Module *module = parts[p].module;
        for (int earlier = 0; earlier < p; earlier++)
            if (parts[earlier].module == module)
                fail(ctx, TENON_BAD_USAGE, "modules %d and %d are the same; a module has one target", earlier, p);
        for (int i = 0; i < module->functions.count; i++) {
            const Function *function = module->functions.at[i];
            add_function(ctx, merged, &definitions, function, defining_part(parts, count, function)->target);
        }
        for (int i = 0; i < module->arenas.count; i++)
            add_arena(ctx, merged, module->arenas.at[i]);
    }
    verify_module(ctx, merged, TENON_INVALID_INPUT);
    return merged;
}

const char *default_host(Context *ctx, const Module *module, const char *fallback)
{
    const Origin *outer = ctx->origin;
    const char *host = fallback;
    const Function *entry = module_entry(module);
    Map reached = reached_functions(ctx, module, (Functions){&entry, 1});
    for (int i = module->functions.count - 1; i >= 0; i--) {
        const Function *function = module->functions.at[i];
        if (!map_get_name(&reached, function->name))
            continue;
        const Property *bound = function_property(function, PROPERTY_TARGET);
        ctx->origin = function->origin;
        const Target *target = bound && bound->text ? target_find(ctx, bound->text) : NULL;
        host = target && target->architecture ? target->name : host;
    }
    ctx->origin = outer;
    return host;
}
