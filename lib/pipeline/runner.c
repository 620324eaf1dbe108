#include "pipeline/pipeline.h"

#include <string.h>
#include <time.h>

#include "ir/verify.h"
#include "pipeline/user_pass.h"
#include "support/budget.h"
#include "support/diff.h"
#include "support/suggest.h"
#include "support/text.h"
#include "text/tn.h"

const Pass *find_pass(Context *ctx, const Options *options, const char *name)
{
    PassList passes = all_passes(ctx, options);
    StringVector known = {0};
    for (int i = 0; i < passes.count; i++) {
        if (string_equal(passes.at[i]->name, name))
            return passes.at[i];
        PUSH(ctx, known, passes.at[i]->name);
    }
    fail(ctx, TENON_BAD_USAGE, "there is no pass \"%s\" (`tenon opt --list-passes` lists them)%s", name,
         suggest_name(ctx, name, known));
}

PassList parse_pass_list(Context *ctx, const Options *options, const char *names)
{
    PassList passes = {0};
    for (names += strspn(names, ", "); *names; names += strspn(names, ", ")) {
        size_t length = strcspn(names, ", ");
        PUSH(ctx, passes, find_pass(ctx, options, string_copy(ctx, names, length)));
        names += length;
    }
    return passes;
}

int position_of_pass(Context *ctx, PassList passes, const Pass *pass, const char *option)
{
    for (int i = 0; i < passes.count; i++)
        if (passes.at[i] == pass)
            return i;
    fail(ctx, TENON_BAD_USAGE, "%s needs the pass %s; do not disable it", option, pass->name);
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

static const Function *run_on_function(Context *ctx, const Options *options, const Function *function, const Pass *pass)
{
    if (!pass->user) {
        Supply mark = ctx->scratch;
        function = pass->on_function(ctx, options, function);
        scratch_release(ctx, mark);
        return function;
    }
    Function *changed = function_copy(ctx, function);
    changed->body = call_user(ctx, pass->user, function->body);
    if (changed->body->type->kind != TYPE_STATEMENT)
        fail(ctx, TENON_BAD_USAGE, "the pass %s must return a statement", pass->name);
    return changed;
}

static const Module *run_on_functions(Context *ctx, const Options *options, const Module *module, const Pass *pass)
{
    const Origin *origin = ctx->origin;
    Module *result = NEW(ctx, Module);
    result->entry = module->entry;
    result->index = module->index;
    bool changed = false;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        PUSH(ctx, result->functions,
             function->form & pass->acts_on ? run_on_function(ctx, options, function, pass) : function);
        changed |= LAST(result->functions) != function;
    }
    ctx->origin = origin;
    return changed ? result : module;
}

static bool is_listed(StringVector names, const Pass *pass)
{
    for (int i = 0; i < names.count; i++)
        if (string_equal(names.at[i], "all") || string_equal(names.at[i], pass->name))
            return true;
    return false;
}

static void check_pass_names(Context *ctx, const Options *options, StringVector names)
{
    for (int i = 0; i < names.count; i++)
        if (!string_equal(names.at[i], "all"))
            find_pass(ctx, options, names.at[i]);
}

static void show_pass(Context *ctx, const Options *options, const Pass *pass, const Module *before, const Module *after)
{
    if (is_listed(options->print_diff, pass)) {
        const char *hunks =
            after == before ? "" : unified_diff(ctx, print_module(ctx, before), print_module(ctx, after));
        options->print(*hunks ? string_printf(ctx, "--- before %s\n+++ after %s\n%s", pass->name, pass->name, hunks)
                              : string_printf(ctx, "# %s changed nothing\n", pass->name));
    }
    if (is_listed(options->print_after, pass))
        options->print(string_printf(ctx, "# after %s\n%s\n", pass->name, print_module(ctx, after)));
}

static double milliseconds_now(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec * 1e-6);
}

static void verify_users_result(Context *ctx, void *result)
{
    verify_module(ctx, *(const Module **)result, TENON_INVALID_INPUT);
}

static const Module *run_pass(Context *ctx, const Options *options, const Module *module, const Pass *pass)
{
    check_forms(ctx, pass, module);
    ctx->pass = pass->name;
    Budget budget;
    open_budget(ctx, &budget, string_printf(ctx, "the pass %s", pass->name));
    Supply mark = ctx->scratch;
    const Module *result =
        pass->on_module ? pass->on_module(ctx, options, module) : run_on_functions(ctx, options, module, pass);
    if (!pass->user && result != module)
        verify_module(ctx, result, TENON_INTERNAL_ERROR);
    if (pass->user && protect(ctx, verify_users_result, (void *)&result) != TENON_OK)
        fail(ctx, ctx->status, "the pass %s left a module that is not valid: %s", pass->name, ctx->error);
    close_budget(ctx);
    if (!pass->user) /* whose function may have built more with the API than it returned */
        scratch_release(ctx, mark);
    ctx->pass = NULL;
    return result;
}

const Module *run_passes(Context *ctx, const Options *options, const Module *module, PassList passes)
{
    check_pass_names(ctx, options, options->print_after);
    check_pass_names(ctx, options, options->print_diff);
    index_functions(ctx, module);
    Text times = {ctx};
    double total = 0;
    for (int i = 0; i < passes.count; i++) {
        const Module *before = module;
        report_progress(options, string_printf(ctx, "pass %d of %d, %s", i + 1, passes.count, passes.at[i]->name));
        double start = milliseconds_now();
        module = with_declarations_of(ctx, run_pass(ctx, options, module, passes.at[i]), before);
        double taken = milliseconds_now() - start;
        text_printf(&times, "%10.3f ms  %s\n", taken, passes.at[i]->name);
        total += taken;
        report_progress(options, NULL);
        if (options->print)
            show_pass(ctx, options, passes.at[i], before, module);
    }
    if (options->print && options->time_passes)
        options->print(string_printf(ctx, "%s%10.3f ms  in all\n", text_string(&times), total));
    return module;
}
