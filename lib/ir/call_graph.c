#include "ir/call_graph.h"

#include "ir/rewrite.h"
#include "support/number.h"

static Map functions_by_name(Context *ctx, const Module *module)
{
    Map functions = {0};
    for (int i = 0; i < module->functions.count; i++)
        map_put_name(ctx, &functions, module->functions.at[i]->name, module->functions.at[i]);
    return functions;
}

static void reach(Context *ctx, const Function *function, Map *reached, Functions *pending)
{
    if (!function || map_get_name(reached, function->name))
        return;
    map_put_name(ctx, reached, function->name, function);
    PUSH(ctx, *pending, function);
}

Map reached_functions(Context *ctx, const Module *module, Functions roots)
{
    Map functions = functions_by_name(ctx, module);
    Map reached = {0};
    Functions pending = {0};
    for (int i = 0; i < roots.count; i++)
        reach(ctx, roots.at[i], &reached, &pending);
    while (pending.count > 0) {
        StringVector callees = callee_names(ctx, pending.at[--pending.count]);
        for (int i = 0; i < callees.count; i++)
            reach(ctx, map_get_name(&functions, callees.at[i]), &reached, &pending);
    }
    return reached;
}

Map reached_through_calls(Context *ctx, const Module *module, const Function *caller)
{
    StringVector names = callee_names(ctx, caller);
    Functions callees = {0};
    for (int i = 0; i < names.count; i++)
        PUSH(ctx, callees, module_find(module, names.at[i]));
    return reached_functions(ctx, module, callees);
}

/* Tarjan's search for strongly connected components. */
typedef struct Search {
    Context *ctx;
    Map functions;
    Map places;     /* by function: a counter holding its place in `open`, from 1; or GROUPED */
    Functions open; /* those that were reached, and are in no group yet */
    CallGroups groups;
} Search;

enum { GROUPED = INT32_MAX };

/* Gives the lowest place that the function reaches. */
static int visit(Search *search, const Function *function)
{
    Context *ctx = search->ctx;
    int *place = map_counter(ctx, &search->places, function);
    if (*place > 0)
        return *place;
    PUSH(ctx, search->open, function);
    int own = *place = search->open.count;
    int lowest = GROUPED;
    StringVector callees = callee_names(ctx, function);
    for (int i = 0; i < callees.count; i++)
        if (map_get_name(&search->functions, callees.at[i]))
            lowest = (int)min_int(lowest, visit(search, map_get_name(&search->functions, callees.at[i])));
    if (lowest < own)
        return lowest;

    CallGroup group = {.is_recursive = lowest == own};
    for (int i = own - 1; i < search->open.count; i++) {
        PUSH(ctx, group.members, search->open.at[i]);
        *map_counter(ctx, &search->places, search->open.at[i]) = GROUPED;
    }
    search->open.count = own - 1;
    PUSH(ctx, search->groups, group);
    return GROUPED;
}

CallGroups call_groups(Context *ctx, const Module *module)
{
    Search search = {ctx, functions_by_name(ctx, module)};
    for (int i = 0; i < module->functions.count; i++)
        visit(&search, module->functions.at[i]);
    return search.groups;
}

static Functions grouped_functions(Context *ctx, const Module *module, bool only_recursive)
{
    Functions functions = {0};
    CallGroups groups = call_groups(ctx, module);
    for (int i = 0; i < groups.count; i++)
        for (int j = 0; j < groups.at[i].members.count && (groups.at[i].is_recursive || !only_recursive); j++)
            PUSH(ctx, functions, groups.at[i].members.at[j]);
    return functions;
}

const Module *in_call_order(Context *ctx, const Module *module)
{
    Module *ordered = arena_copy(ctx, module, 1, sizeof *module);
    ordered->functions.at = grouped_functions(ctx, module, false).at;
    ordered->functions.capacity = ordered->functions.count;
    return ordered;
}

Functions recursive_functions(Context *ctx, const Module *module)
{
    return grouped_functions(ctx, module, true);
}

static const Node *rename_callee(Rewriter *rewriter, const Node *node)
{
    bool names_function = node->op == OP_CALL || node->op == OP_MAKE_CLOSURE;
    const char *name = names_function ? map_get_name(rewriter->state, node->text) : NULL;
    if (!name)
        return node;
    Node draft = *node;
    draft.text = name;
    return node_make(rewriter->ctx, draft);
}

const Function *rename_callees(Context *ctx, const Function *graph, const Map *new_names)
{
    return rewrite_graph(&(Rewriter){ctx, (void *)new_names, .after = rename_callee}, graph);
}
