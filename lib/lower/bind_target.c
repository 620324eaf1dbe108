/* Records in each kernel the target that it is scheduled and vectorized for, unless its author chose one. */
#include "lower/plan.h"
#include "pipeline/passes.h"

const Target *function_target(Context *ctx, const Options *options, const Function *function)
{
    const Property *bound = function_property(function, PROPERTY_TARGET);
    if (bound && !bound->text)
        fail(ctx, TENON_INVALID_INPUT, "the property target is a name in double quotes, such as \"c\"");
    return bound ? target_find(ctx, bound->text) : kernel_target(options);
}

static const Function *bind_target(Context *ctx, const Options *options, const Function *kernel)
{
    Function *bound = function_copy(ctx, kernel);
    function_set_property(ctx, bound, (Property){PROPERTY_TARGET, function_target(ctx, options, kernel)->name});
    return bound;
}

const Pass bind_target_pass = {"BindTarget", "record the target that each kernel is compiled for",
                               FORM_STAGES | FORM_LOOPS, .on_function = bind_target};
