/*
 * Gives equal layers one function. Different layers that want one name are told apart by a digest of what they
 * compute, so that no name depends on a layer's position in the model.
 */
#include <inttypes.h>

#include "graph/layers.h"
#include "ir/call_graph.h"
#include "ir/type.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* Describes a node by its structure. Nodes are numbered as they are first met, so variables' names do not count. */
static void describe(Text *text, Map *numbers, int *count, const Node *node)
{
    int *number = map_counter(text->ctx, numbers, node);
    if (*number > 0) {
        text_printf(text, "#%d", *number);
        return;
    }
    *number = ++*count;
    text_printf(text, "(%s %s %" PRId64 " %s", op_text(node->op), type_text(text->ctx, node->type), node->value.integer,
                node->text ? node->text : "");
    for (int i = 0; i < op_attribute_count(node->op); i++)
        text_printf(text, "[%s]", ints_join(text->ctx, node->attributes[i], ","));
    Nodes parts = nodes_join(text->ctx, node->in, shape_is_fixed(shape_of(node)) ? NO_NODES : shape_of(node));
    for (int i = 0; i < parts.count; i++)
        describe(text, numbers, count, parts.at[i]);
    text_add(text, ")");
}

static const char *fingerprint(Context *ctx, const Function *function)
{
    Text text = {ctx};
    Map numbers = {0};
    int count = 0;
    Nodes parts = nodes_join(ctx, function_parameters(ctx, function), NODES(function->body));
    text_add(&text, function_property(function, PROPERTY_WANTED_NAME)->text);
    for (int i = 0; i < parts.count; i++)
        describe(&text, &numbers, &count, parts.at[i]);
    return text_string(&text);
}

/* FNV-1a, cut to four hexadecimal digits. */
static unsigned digest(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619U;
    return (hash ^ hash >> 16) & 0xffffU;
}

typedef struct Sharing {
    Map kinds_by_name; /* for each name, a count of the different functions that want it */
    Map first_of_kind; /* by fingerprint */
    Map new_names;     /* by old name */
    Map taken;
} Sharing;

static int *claims_on(Context *ctx, Sharing *sharing, const char *name)
{
    if (!map_get_name(&sharing->kinds_by_name, name))
        map_put_name(ctx, &sharing->kinds_by_name, name, NEW(ctx, int));
    return map_get_name(&sharing->kinds_by_name, name);
}

static const Function *with_final_name(Context *ctx, Sharing *sharing, const Function *function, const char *kind)
{
    const char *wanted = function_property(function, PROPERTY_WANTED_NAME)->text;
    Function *named = function_copy(ctx, function);
    function_drop_property(named, PROPERTY_WANTED_NAME);
    named->name = *claims_on(ctx, sharing, wanted) > 1 ? string_printf(ctx, "%s_%04x", wanted, digest(kind)) : wanted;
    while (map_get_name(&sharing->taken, named->name))
        named->name = string_printf(ctx, "%s_%04x", named->name, digest(kind));
    map_put_name(ctx, &sharing->taken, named->name, named);
    map_put_name(ctx, &sharing->new_names, function->name, named->name);
    return named;
}

static const Module *share_functions(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Sharing sharing = {0};
    const char **kinds = NEW_ARRAY(ctx, const char *, module->functions.count);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        const Property *wanted = function_property(function, PROPERTY_WANTED_NAME);
        if (!wanted || !wanted->text || !function->body) {
            map_put_name(ctx, &sharing.taken, function->name, function);
            continue;
        }
        kinds[i] = fingerprint(ctx, function);
        if (!map_get_name(&sharing.first_of_kind, kinds[i])) {
            map_put_name(ctx, &sharing.first_of_kind, kinds[i], function);
            ++*claims_on(ctx, &sharing, wanted->text);
        }
    }

    Module *shared = NEW(ctx, Module);
    shared->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        const Function *first = kinds[i] ? map_get_name(&sharing.first_of_kind, kinds[i]) : function;
        if (function->form == FORM_GRAPH)
            PUSH(ctx, shared->functions, rename_callees(ctx, function, &sharing.new_names));
        else if (first == function)
            PUSH(ctx, shared->functions, kinds[i] ? with_final_name(ctx, &sharing, function, kinds[i]) : function);
        else
            map_put_name(ctx, &sharing.new_names, function->name, map_get_name(&sharing.new_names, first->name));
    }
    return shared;
}

const Pass share_functions_pass = {"ShareFunctions", "give equal layers one function", .on_module = share_functions};
