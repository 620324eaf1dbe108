#include "pipeline/pipeline.h"

#include <string.h>

#include "ir/verify.h"
#include "support/text.h"
#include "text/tn.h"

static const Pass *find_pass(Context *ctx, const char *name)
{
    PassList passes = all_passes(ctx);
    for (int i = 0; i < passes.count; i++)
        if (string_equal(passes.at[i]->name, name))
            return passes.at[i];
    fail(ctx, TENON_BAD_USAGE, "there is no pass \"%s\"; `tenon opt --list-passes` lists them", name);
}

PassList parse_pass_list(Context *ctx, const char *names)
{
    PassList passes = {0};
    for (names += strspn(names, ", "); *names; names += strspn(names, ", ")) {
        size_t length = strcspn(names, ", ");
        PUSH(ctx, passes, find_pass(ctx, string_copy(ctx, names, length)));
        names += length;
    }
    return passes;
}

static void check_forms(Context *ctx, const Pass *pass, const Module *module)
{
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form & pass->refuses)
            fail(ctx, TENON_BAD_USAGE,
                 "%s cannot run while \"%s\" is still %s; `tenon opt --list-passes` has the order", pass->name,
                 function->name, function->form == FORM_GRAPH ? "a graph" : "a tensor expression");
    }
}

static const Module *run_on_functions(Context *ctx, const Options *options, const Module *module, const Pass *pass)
{
    const Origin *origin = ctx->origin;
    Module *result = NEW(ctx, Module);
    result->entry = module->entry;
    bool changed = false;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        PUSH(ctx, result->functions,
             function->form & pass->acts_on ? pass->on_function(ctx, options, function) : function);
        changed |= LAST(result->functions) != function;
    }
    ctx->origin = origin;
    return changed ? result : module;
}

static bool prints_after(const Options *options, const Pass *pass)
{
    for (int i = 0; i < options->print_after.count; i++)
        if (string_equal(options->print_after.at[i], "all") || string_equal(options->print_after.at[i], pass->name))
            return options->print != NULL;
    return false;
}

const Module *run_passes(Context *ctx, const Options *options, const Module *module, PassList passes)
{
    for (int i = 0; i < options->print_after.count; i++)
        if (!string_equal(options->print_after.at[i], "all"))
            find_pass(ctx, options->print_after.at[i]);

    for (int i = 0; i < passes.count; i++) {
        const Pass *pass = passes.at[i];
        const Module *before = module;
        check_forms(ctx, pass, module);
        ctx->pass = pass->name;
        module = pass->on_module ? pass->on_module(ctx, options, module) : run_on_functions(ctx, options, module, pass);
        if (module != before)
            verify_module(ctx, module, TENON_INTERNAL_ERROR);
        ctx->pass = NULL;
        if (prints_after(options, pass))
            options->print(pass->name, print_module(ctx, module));
    }
    return module;
}
