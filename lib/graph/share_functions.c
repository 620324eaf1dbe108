/*
 * Gives equal layers one function. Of different layers that want one name, all but the first get a digest of what they
 * compute, so that adding a layer renames as few others as can be. Equal graphs, as remat makes of equal blocks,
 * become the first of them.
 */
#include <inttypes.h>

#include "graph/layers.h"
#include "ir/call_graph.h"
#include "ir/rewrite.h"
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
    Map first_of_kind; /* by fingerprint */
    Map new_names;     /* by old name */
    Map taken;
    Map constants; /* by node: a counter holding its number; weights are never compared by value */
    int constant_count;
} Sharing;

static const Function *with_final_name(Context *ctx, Sharing *sharing, const Function *function, const char *kind)
{
    const char *wanted = function_property(function, PROPERTY_WANTED_NAME)->text;
    Function *named = function_copy(ctx, function);
    function_drop_property(named, PROPERTY_WANTED_NAME);
    named->name = wanted;
    while (map_get_name(&sharing->taken, named->name))
        named->name = string_printf(ctx, "%s_%04x", named->name, digest(kind));
    map_put_name(ctx, &sharing->taken, named->name, named);
    map_put_name(ctx, &sharing->new_names, function->name, named->name);
    return named;
}

/* Operands come first, so describing a node never goes deep. */
static const char *graph_fingerprint(Context *ctx, Sharing *sharing, const Function *graph)
{
    Text text = {ctx};
    Map numbers = {0};
    int count = 0;
    text_printf(&text, "fn %d %d %d %d", graph->is_impure, graph->returns_scalar, graph->inputs.count,
                graph->effects.count);
    for (int i = 0; i < graph->properties.count; i++) {
        Property property = graph->properties.at[i];
        text_printf(&text, " %s=%s%" PRId64, property.key, property.text ? property.text : "", property.number);
    }
    Nodes parts = nodes_join(ctx, nodes_join(ctx, graph->inputs, graph_nodes(ctx, graph)),
                             nodes_join(ctx, graph->effects, graph->results));
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        describe(&text, &numbers, &count, part);
        if (part->op != OP_CONSTANT && part->op != OP_LAMBDA)
            continue;
        int *number = map_counter(ctx, &sharing->constants, part);
        *number = *number > 0 ? *number : ++sharing->constant_count;
        text_printf(&text, "@%d", *number);
    }
    return text_string(&text);
}

/* Adds the graph, unless an earlier one can stand for it. Those in `unshared` may have been used already. */
static void share_graph(Context *ctx, Sharing *sharing, const Function *graph, const Map *unshared, Module *shared)
{
    bool may_share = !map_get(unshared, graph);
    graph = rename_callees(ctx, graph, &sharing->new_names);
    const char *kind = may_share ? graph_fingerprint(ctx, sharing, graph) : NULL;
    const Function *first = kind ? map_get_name(&sharing->first_of_kind, kind) : NULL;
    if (first) {
        map_put_name(ctx, &sharing->new_names, graph->name, first->name);
        return;
    }
    if (kind)
        map_put_name(ctx, &sharing->first_of_kind, kind, graph);
    PUSH(ctx, shared->functions, graph);
}

/* The entry, and the graphs that are used before their place, or by a kernel or a lambda, where no name changes. */
static Map unshared_graphs(Context *ctx, const Module *module)
{
    Map unshared = {0}, earlier = {0};
    map_put(ctx, &unshared, module_entry(module), module);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        Nodes nodes = function->form == FORM_GRAPH ? graph_nodes(ctx, function) : NO_NODES;
        bool is_plain = function->form == FORM_GRAPH;
        for (int j = 0; j < nodes.count; j++)
            is_plain &= nodes.at[j]->op != OP_LAMBDA;
        StringVector callees = callee_names(ctx, function);
        for (int j = 0; j < callees.count; j++)
            if (!is_plain || !map_get_name(&earlier, callees.at[j]))
                map_put(ctx, &unshared, module_find(module, callees.at[j]), module);
        map_put_name(ctx, &earlier, function->name, function);
    }
    return unshared;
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
        if (!map_get_name(&sharing.first_of_kind, kinds[i]))
            map_put_name(ctx, &sharing.first_of_kind, kinds[i], function);
    }

    Map unshared = unshared_graphs(ctx, module);
    Module *shared = NEW(ctx, Module);
    shared->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        const Function *first = kinds[i] ? map_get_name(&sharing.first_of_kind, kinds[i]) : function;
        if (function->form == FORM_GRAPH)
            share_graph(ctx, &sharing, function, &unshared, shared);
        else if (first == function)
            PUSH(ctx, shared->functions, kinds[i] ? with_final_name(ctx, &sharing, function, kinds[i]) : function);
        else
            map_put_name(ctx, &sharing.new_names, function->name, map_get_name(&sharing.new_names, first->name));
    }
    return shared;
}

const Pass share_functions_pass = {"ShareFunctions", "give equal layers one function", .on_module = share_functions};
