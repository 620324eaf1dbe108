/* Marks the entry as the module's main function, which packed callers find without knowing its name. */
#include "lower/plan.h"
#include "pipeline/passes.h"

static const Module *annotate_entry(Context *ctx, const Options *options, const Module *module)
{
    if (!config_value(options, CONFIG_IS_ENTRY_FUNC))
        return module;
    const Function *entry = module_entry(module);
    Function *marked = function_copy(ctx, entry);
    function_set_property(ctx, marked, (Property){PROPERTY_IS_ENTRY_FUNC, .number = true});
    Module *annotated = NEW(ctx, Module);
    annotated->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        PUSH(ctx, annotated->functions, module->functions.at[i] == entry ? marked : module->functions.at[i]);
    return annotated;
}

const Pass annotate_entry_pass = {"AnnotateEntryFunc", "mark the entry to be exported as the packed function main",
                                  .on_module = annotate_entry};
