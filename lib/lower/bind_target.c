/*
 * Records in each kernel the target that it is scheduled and vectorized for, unless its author chose one. A kernel that
 * calls a function on the host stays there itself, as does one with a while, and any that a recursion reaches: the
 * device has one set of buffers, not one for each level.
 */
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

const Target *function_target(Context *ctx, const Options *options, const Function *function)
{
    const Property *bound = function_property(function, PROPERTY_TARGET);
    if (bound && !bound->text)
        fail(ctx, TENON_INVALID_INPUT, "the property target is a name in double quotes, such as \"c\"");
    return bound ? target_find(ctx, bound->text) : kernel_target(options);
}

/* `earlier` has the kernel's callees, with their targets. */
static bool needs_host(Context *ctx, const Options *options, const Module *earlier, const Function *kernel)
{
    StringVector callees = callee_names(ctx, kernel);
    for (int i = 0; i < callees.count; i++) {
        const Function *callee = module_find(earlier, callees.at[i]);
        if (callee && !is_for_device(ctx, options, callee))
            return true;
    }
    return find_nodes(ctx, kernel->body, OP_CALL_PACKED).count > 0;
}

static const Function *bind_kernel(Context *ctx, const Options *options, const Module *earlier, const Function *kernel,
                                   bool is_in_recursion)
{
    const Target *target = function_target(ctx, options, kernel);
    bool is_free = !function_property(kernel, PROPERTY_TARGET) && !has_bound_loops(ctx, kernel->body);
    bool is_for_host = target->device && (is_in_recursion || find_nodes(ctx, kernel->body, OP_WHILE).count > 0);
    if (is_for_host && !is_free)
        fail(ctx, TENON_UNSUPPORTED, "\"%s\" is bound to a device, so it cannot %s; use a for loop or a scan",
             kernel->name, is_in_recursion ? "be called from a recursion" : "have a while");
    if (target->device && is_free && (is_for_host || needs_host(ctx, options, earlier, kernel)))
        target = options->target;
    Function *bound = function_copy(ctx, kernel);
    function_set_property(ctx, bound, (Property){PROPERTY_TARGET, target->name});
    if (target->device && kernel->form == FORM_LOOPS && !function_property(kernel, PROPERTY_SUMMARY))
        function_set_property(ctx, bound, (Property){PROPERTY_MAY_READ_OUTPUTS, .number = true});
    return bound;
}

static const Module *bind_target(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Map in_recursion = reached_functions(ctx, module, recursive_functions(ctx, module));
    Module *bound = NEW(ctx, Module);
    bound->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        if (function->form & (FORM_STAGES | FORM_LOOPS))
            function = bind_kernel(ctx, options, bound, function, map_get_name(&in_recursion, function->name) != NULL);
        PUSH(ctx, bound->functions, function);
    }
    ctx->origin = origin;
    return bound;
}

const Pass bind_target_pass = {"BindTarget", "record the target that each kernel is compiled for",
                               .on_module = bind_target};
