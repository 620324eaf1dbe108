#include "ir/module.h"

#include <stdlib.h>
#include <string.h>

#include "ir/build.h"
#include "support/map.h"
#include "support/text.h"

Function *graph_function(Context *ctx, const char *name, Nodes inputs, Nodes results, const char *const *output_names)
{
    NodeVector outputs = {0};
    for (int i = 0; i < results.count; i++)
        PUSH(ctx, outputs, make_var(ctx, output_names[i], results.at[i]->type));
    Function *function = NEW(ctx, Function);
    *function = (Function){.name = name, .origin = ctx->origin, .form = FORM_GRAPH, .outputs = AS_NODES(outputs)};
    function->inputs = nodes_copy(ctx, inputs);
    function->results = nodes_copy(ctx, results);
    return function;
}

/* An entry may have properties for each of thousands of parameters. */
typedef struct PropertyIndex {
    const Property *list; /* as it was when this was last brought up to date */
    int count;
    Map by_key;
} PropertyIndex;

static bool has_current_index(const Function *function)
{
    const PropertyIndex *index = function->property_index;
    return index && index->list == function->properties.at && index->count == function->properties.count;
}

/* Adds what the index lacks, given whether it was right for all but the newest. */
static void index_properties(Context *ctx, Function *function, bool was_current)
{
    enum { LEAST_INDEXED = 32 };
    if (function->properties.count < LEAST_INDEXED) {
        function->property_index = NULL;
        return;
    }
    if (!was_current || function->property_index->list != function->properties.at) {
        function->property_index = NEW(ctx, PropertyIndex);
        function->property_index->list = function->properties.at;
    }
    for (PropertyIndex *index = function->property_index; index->count < function->properties.count; index->count++) {
        const Property *property = &index->list[index->count];
        map_put_bytes_lasting(ctx, &index->by_key, property->key, strlen(property->key), property);
    }
}

Function *function_copy(Context *ctx, const Function *function)
{
    Function *copy = arena_copy(ctx, function, 1, sizeof *function);
    copy->properties.at = arena_copy(ctx, copy->properties.at, (size_t)copy->properties.count, sizeof(Property));
    copy->properties.capacity = copy->properties.count;
    index_properties(ctx, copy, false);
    copy->schedule.at = arena_copy(ctx, copy->schedule.at, (size_t)copy->schedule.count, sizeof(Step));
    copy->schedule.capacity = copy->schedule.count;
    return copy;
}

const Function *with_body(Context *ctx, const Function *kernel, const Node *body)
{
    if (body == kernel->body)
        return kernel;
    Function *changed = function_copy(ctx, kernel);
    changed->body = body;
    return changed;
}

Nodes function_parameters(Context *ctx, const Function *function)
{
    int count = function->inputs.count + function->outputs.count + function->scratch.count;
    const Node **parameters = NEW_ARRAY(ctx, const Node *, count);
    for (int i = 0; i < count; i++)
        parameters[i] = function_parameter(function, i);
    return (Nodes){parameters, count};
}

const Node *function_parameter(const Function *function, int position)
{
    const Nodes lists[] = {function->inputs, function->outputs, function->scratch};
    for (int i = 0; i < COUNT_OF(lists); position -= lists[i++].count)
        if (position < lists[i].count)
            return lists[i].at[position];
    return NULL;
}

Nodes graph_nodes(Context *ctx, const Function *graph)
{
    return graph_order(ctx,
                       graph->effects.count > 0 ? nodes_join(ctx, graph->effects, graph->results) : graph->results);
}

const Property *function_property(const Function *function, const char *key)
{
    if (has_current_index(function))
        return map_get_bytes(&function->property_index->by_key, key, strlen(key));
    for (int i = 0; i < function->properties.count; i++)
        if (string_equal(function->properties.at[i].key, key))
            return &function->properties.at[i];
    return NULL;
}

bool is_recursive_kernel(const Function *function)
{
    return function_property(function, PROPERTY_IS_RECURSIVE) != NULL;
}

void function_drop_property(Function *function, const char *key)
{
    int kept = 0;
    for (int i = 0; i < function->properties.count; i++)
        if (!string_equal(function->properties.at[i].key, key))
            function->properties.at[kept++] = function->properties.at[i];
    function->property_index = kept == function->properties.count ? function->property_index : NULL;
    function->properties.count = kept;
}

void function_set_property(Context *ctx, Function *function, Property property)
{
    const Property *old = function_property(function, property.key);
    if (old) {
        function->properties.at[old - function->properties.at] = property;
        return;
    }
    bool was_current = has_current_index(function);
    PUSH(ctx, function->properties, property);
    index_properties(ctx, function, was_current);
}

Nodes prepared_inputs(const Function *function)
{
    const Property *count = function_property(function, PROPERTY_PREPARED_INPUTS);
    bool is_valid = count && count->number > 0 && count->number <= function->inputs.count;
    return is_valid ? nodes_from(function->inputs, function->inputs.count - (int)count->number) : NO_NODES;
}

Module *module_of(Context *ctx, const Function *function)
{
    Module *module = NEW(ctx, Module);
    PUSH(ctx, module->functions, function);
    module->entry = function->name;
    return module;
}

const Module *module_with_entry(Context *ctx, const Module *module, const Function *entry)
{
    Module *changed = NEW(ctx, Module);
    changed->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        PUSH(ctx, changed->functions, string_equal(function->name, module->entry) ? entry : function);
    }
    return changed;
}

typedef struct Place {
    const char *name;
    int position;
} Place;

typedef struct NameIndex {
    Place *places; /* sorted by name */
    int count;
} NameIndex;

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const Place *)left)->name, ((const Place *)right)->name);
}

static bool is_in_place(const Module *module, const Place *place)
{
    return place->position < module->functions.count &&
           string_equal(module->functions.at[place->position]->name, place->name);
}

void index_functions(Context *ctx, const Module *module)
{
    int count = module->functions.count;
    bool is_current = module->index && module->index->count == count;
    for (int i = 0; i < count && is_current; i++)
        is_current = is_in_place(module, &module->index->places[i]);
    if (is_current)
        return;
    NameIndex index = {NEW_ARRAY(ctx, Place, count), count};
    for (int i = 0; i < count; i++)
        index.places[i] = (Place){module->functions.at[i]->name, i};
    qsort(index.places, (size_t)count, sizeof(Place), compare_names);
    ((Module *)module)->index = arena_copy(ctx, &index, 1, sizeof index);
}

const Function *module_find(const Module *module, const char *name)
{
    const NameIndex *index = name ? module->index : NULL;
    const Place *place =
        index ? bsearch(&(Place){name}, index->places, (size_t)index->count, sizeof(Place), compare_names) : NULL;
    if (place && is_in_place(module, place))
        return module->functions.at[place->position];
    for (int i = 0; i < module->functions.count; i++)
        if (string_equal(module->functions.at[i]->name, name))
            return module->functions.at[i];
    return NULL;
}

const Function *module_entry(const Module *module)
{
    return module_find(module, module->entry);
}

const Arena *module_arena(const Module *module, const char *name)
{
    for (int i = 0; i < module->arenas.count; i++)
        if (string_equal(module->arenas.at[i].name, name))
            return &module->arenas.at[i];
    return NULL;
}

const Module *with_declarations_of(Context *ctx, const Module *module, const Module *source)
{
    bool lacks_arenas = module->arenas.count == 0 && source->arenas.count > 0;
    bool lacks_states = module->states.count == 0 && source->states.count > 0;
    if (!lacks_arenas && !lacks_states)
        return module;
    Module *copy = arena_copy(ctx, module, 1, sizeof *module);
    copy->arenas = lacks_arenas ? source->arenas : module->arenas;
    copy->states = lacks_states ? source->states : module->states;
    return copy;
}

bool is_workspace_scope(const char *scope)
{
    return !scope || string_equal(scope, "global");
}

bool is_device_scope(const char *scope)
{
    static const char *const families[] = {"shared.", "wmma.", "global.texture"};
    for (int i = 0; scope && i < COUNT_OF(families); i++)
        if (string_starts_with(scope, families[i]))
            return true;
    return string_equal(scope, "shared") || string_equal(scope, "warp") || string_equal(scope, "device");
}
