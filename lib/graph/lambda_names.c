/*
 * Names are tried in rounds, from the shortest. A name is given only if it is free and one lambda alone wants it, so
 * until the last round it does not depend on their order.
 */
#include "graph/lambda_names.h"

#include "support/text.h"
#include "text/syntax.h"

typedef enum Round { BY_SYMBOL, BY_VARIABLE, BY_PATH, ROUND_COUNT } Round;

typedef struct Candidate {
    const Function *function;
    const char *wishes[ROUND_COUNT]; /* the first may be NULL */
} Candidate;

typedef struct Namer {
    Context *ctx;
    VECTOR(Candidate) candidates; /* in the order of their first uses, each before those inside it */
    Map seen, names;              /* by function */
    Map taken;                    /* by name: the function that has it */
} Namer;

/* What a function is to the operation that has it as this operand. */
static const char *role_in(Context *ctx, const Node *user, int position)
{
    static const char *const roles[OP_COUNT][3] = {
        [OP_WHILE_LOOP] = {"condition", "body"},
        [OP_SCAN] = {NULL, "body"},
        [OP_MAP] = {NULL, "body"},
        [OP_CUSTOM_JVP] = {NULL, "rule"},
        [OP_CUSTOM_VJP] = {NULL, "forward", "backward"},
    };
    if (user->op != OP_SWITCH)
        return position < COUNT_OF(roles[0]) ? roles[user->op][position] : NULL;
    if (dtype_of(user->in.at[0]) == DTYPE_BOOL && user->in.count == 3)
        return position == 1 ? "else" : "then";
    return string_printf(ctx, "case%d", position - 1);
}

static const char *declared_symbol(Context *ctx, const Function *function)
{
    const Property *symbol = function_property(function, PROPERTY_GLOBAL_SYMBOL);
    if (symbol && !(symbol->text && is_identifier(symbol->text))) {
        ctx->origin = function->origin;
        fail(ctx, TENON_INVALID_INPUT,
             "a %s is a name in double quotes, of letters, digits and '_', that starts with no digit", symbol->key);
    }
    return symbol ? symbol->text : NULL;
}

static void collect(Namer *namer, const Function *graph, const char *outermost, const char *path);

static void add_candidate(Namer *namer, const Node *lambda, const char *role, const char *outermost, const char *path)
{
    Context *ctx = namer->ctx;
    if (++*map_counter(ctx, &namer->seen, lambda->function) > 1)
        return;
    const char *variable = lambda->name ? identifier_from(ctx, lambda->name) : role ? role : "lambda";
    Candidate candidate = {lambda->function,
                           {declared_symbol(ctx, lambda->function), string_printf(ctx, "%s_%s", outermost, variable),
                            string_printf(ctx, "%s_%s", path, variable)}};
    PUSH(ctx, namer->candidates, candidate);
    collect(namer, lambda->function, outermost, candidate.wishes[BY_PATH]);
}

static void collect(Namer *namer, const Function *graph, const char *outermost, const char *path)
{
    Nodes order = graph_nodes(namer->ctx, graph);
    for (int i = 0; i < order.count; i++)
        for (int k = 0; k < order.at[i]->in.count; k++)
            if (order.at[i]->in.at[k]->op == OP_LAMBDA)
                add_candidate(namer, order.at[i]->in.at[k], role_in(namer->ctx, order.at[i], k), outermost, path);
    for (int i = 0; i < graph->results.count; i++)
        if (graph->results.at[i]->op == OP_LAMBDA)
            add_candidate(namer, graph->results.at[i], NULL, outermost, path);
}

static void give(Namer *namer, const Function *function, const char *name)
{
    map_put(namer->ctx, &namer->names, function, name);
    map_put_name(namer->ctx, &namer->taken, name, function);
}

static void check_symbols(const Namer *namer)
{
    Context *ctx = namer->ctx;
    Map declared = {0};
    for (int i = 0; i < namer->candidates.count; i++) {
        const Function *function = namer->candidates.at[i].function;
        const char *symbol = namer->candidates.at[i].wishes[BY_SYMBOL];
        if (!symbol)
            continue;
        const Function *global = map_get_name(&namer->taken, symbol), *other = map_get_name(&declared, symbol);
        if (global || other) {
            ctx->origin = function->origin;
            fail(ctx, TENON_INVALID_INPUT, "the %s \"%s\" of this local function is already that of %s%s; change one",
                 PROPERTY_GLOBAL_SYMBOL, symbol, global ? "the function" : "the local function",
                 place_text(ctx, (global ? global : other)->origin));
        }
        map_put_name(ctx, &declared, symbol, function);
    }
}

static const char *wish(const Namer *namer, int position, Round round)
{
    const Candidate *candidate = &namer->candidates.at[position];
    return map_get(&namer->names, candidate->function) ? NULL : candidate->wishes[round];
}

static void hold_round(Namer *namer, Round round)
{
    Map demand = {0};
    for (int i = 0; i < namer->candidates.count; i++)
        if (wish(namer, i, round))
            ++*map_name_counter(namer->ctx, &demand, wish(namer, i, round));
    for (int i = 0; i < namer->candidates.count; i++) {
        const char *name = wish(namer, i, round);
        if (name && *map_name_counter(namer->ctx, &demand, name) == 1 && !map_get_name(&namer->taken, name))
            give(namer, namer->candidates.at[i].function, name);
    }
}

static void number_the_rest(Namer *namer)
{
    Context *ctx = namer->ctx;
    Map numbers = {0};
    for (int i = 0; i < namer->candidates.count; i++) {
        for (const char *stem; (stem = wish(namer, i, BY_VARIABLE));) {
            const char *name = string_printf(ctx, "%s_%d", stem, (*map_name_counter(ctx, &numbers, stem))++);
            if (!map_get_name(&namer->taken, name))
                give(namer, namer->candidates.at[i].function, name);
        }
    }
}

Map name_lambdas(Context *ctx, const Module *module)
{
    Namer namer = {ctx};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        map_put_name(ctx, &namer.taken, function->name, function);
        if (function->form == FORM_GRAPH)
            collect(&namer, function, function->name, function->name);
    }
    check_symbols(&namer);
    for (Round round = 0; round < ROUND_COUNT; round++)
        hold_round(&namer, round);
    number_the_rest(&namer);
    return namer.names;
}
