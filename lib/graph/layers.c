#include "graph/layers.h"

#include "ir/type.h"
#include "support/text.h"

const char *add_layer(Context *ctx, Layers *layers, Function *function)
{
    const char *wanted = function->name;
    int *repeats = map_name_counter(ctx, &layers->repeats, wanted);
    while (map_get_name(&layers->taken, function->name))
        function->name = string_printf(ctx, "%s_%d", wanted, ++*repeats + 1);
    map_put_name(ctx, &layers->taken, function->name, function);
    function_set_property(ctx, function, (Property){PROPERTY_WANTED_NAME, wanted});
    PUSH(ctx, layers->module->functions, function);
    return function->name;
}

const char *size_word(Context *ctx, const Node *size)
{
    return is_literal(size) ? size_text(ctx, size) : "N";
}

Layers start_layers(Context *ctx, const Module *module)
{
    Layers layers = {NEW(ctx, Module)};
    layers.module->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++)
        map_put_name(ctx, &layers.taken, module->functions.at[i]->name, module);
    return layers;
}

const Module *add_layers_to_graphs(Context *ctx, const Module *module,
                                   const Function *(*transform)(Context *ctx, Layers *layers, const Function *graph))
{
    Layers layers = start_layers(ctx, module);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = transform(ctx, &layers, function);
        PUSH(ctx, layers.module->functions, function);
    }
    return layers.module;
}
