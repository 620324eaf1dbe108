/* Marks the entry as the module's main function, which packed callers find without knowing its name. */
#include "lower/plan.h"
#include "pipeline/passes.h"

static const Module *annotate_entry(Context *ctx, const Options *options, const Module *module)
{
    if (!config_value(options, CONFIG_IS_ENTRY_FUNC))
        return module;
    Function *marked = function_copy(ctx, module_entry(module));
    function_set_property(ctx, marked, (Property){PROPERTY_IS_ENTRY_FUNC, .number = true});
    return module_with_entry(ctx, module, marked);
}

const Pass annotate_entry_pass = {"AnnotateEntryFunc", "mark the entry to be exported as the packed function main",
                                  .on_module = annotate_entry};
