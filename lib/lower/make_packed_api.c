/*
 * Under --api packed, adds the function that packed callers reach. It has the entry's inputs and outputs, gets a
 * workspace for the call and invokes the entry. Its signature is what generated C checks the arguments against.
 */
#include "ir/build.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

static const Module *make_packed_api(Context *ctx, const Options *options, const Module *module)
{
    const Function *entry = module_entry(module);
    if (!options->packed_api || packed_wrapper(module))
        return module;
    if (entry->form != FORM_LOOPS || entry->scratch.count == 0)
        fail(ctx, TENON_BAD_USAGE, "MakePackedAPI needs a planned entry; run StorageRewrite before it");

    Function *wrapper = NEW(ctx, Function);
    *wrapper = (Function){entry->name,   entry->origin,  FORM_LOOPS,
                          entry->inputs, entry->outputs, .returns_scalar = entry->returns_scalar};
    wrapper->is_impure = entry->is_impure;
    while (module_find(module, wrapper->name))
        wrapper->name = string_printf(ctx, "%s_packed", wrapper->name);
    /* Arenas share the workspace's block, which then always comes from the heap. */
    NodeVector statements = {0};
    for (int i = 0; i < entry->scratch.count; i++)
        PUSH(ctx, statements,
             make_unary(ctx, entry->scratch.count > 1 ? OP_ACQUIRE : OP_ALLOCATE, entry->scratch.at[i]));
    PUSH(ctx, statements, make_named(ctx, OP_INVOKE, entry->name, function_parameters(ctx, entry)));
    wrapper->body = make_seq(ctx, AS_NODES(statements));
    function_set_property(ctx, wrapper, (Property){PROPERTY_IS_PACKED_WRAPPER, .number = true});

    Module *packed = NEW(ctx, Module);
    packed->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        PUSH(ctx, packed->functions, module->functions.at[i]);
    PUSH(ctx, packed->functions, wrapper);
    return packed;
}

const Function *packed_wrapper(const Module *module)
{
    return function_property(LAST(module->functions), PROPERTY_IS_PACKED_WRAPPER) ? LAST(module->functions) : NULL;
}

const Pass make_packed_api_pass = {"MakePackedAPI", "under --api packed, wrap the entry for packed callers",
                                   .on_module = make_packed_api};
