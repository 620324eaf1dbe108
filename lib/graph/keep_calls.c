/*
 * The calls that InlineCalls keeps: those of recursive functions, and of functions that ask for it.
 *
 * Each becomes a call of a version of its function that takes and gives the leaves of closures in their place. There is
 * a version for each pattern of the closures that it is passed, and for each setting of its sizes and other scalars.
 */
#include "graph/inliner.h"
#include "ir/rewrite.h"
#include "support/text.h"
#include "text/syntax.h"

/* A recursion that goes past any of these is taken to build closures without end. */
enum { MAX_OPEN_VERSIONS = 24, MAX_ROUNDS = 10, MAX_GROWTH = 2000 };

typedef struct Version {
    const Function *code;
    Function *function;
    bool is_original;     /* it has the name and the inputs of its code, and none of what follows */
    Nodes key, variables; /* those of its Demand, in its own terms */
    Nodes results;        /* a pattern for each result of the code */
    bool is_open, was_called_while_open;
} Version;

/* What a call needs of a version, in the caller's terms. */
typedef struct Demand {
    CallSizes fixed; /* the scalars of the code that are built into the version */
    Nodes key;       /* their values, then the outline of the closures among the arguments */
    Nodes variables; /* the scalar variables in the key, which the version takes as its last inputs */
} Demand;

static Nodes only_those(Context *ctx, Nodes list, bool are_functions)
{
    NodeVector chosen = {0};
    for (int i = 0; i < list.count; i++)
        if (is_closure(list.at[i]) == are_functions)
            PUSH(ctx, chosen, list.at[i]);
    return AS_NODES(chosen);
}

static Nodes functions_among(Context *ctx, Nodes list)
{
    return only_those(ctx, list, true);
}

static bool is_first_order(Context *ctx, const Function *function)
{
    return functions_among(ctx, function_parameters(ctx, function)).count == 0;
}

static bool type_mentions(Context *ctx, const Type *type, const Node *variable)
{
    bool found = false;
    for (int axis = 0; axis < type->shape.count; axis++)
        found = found || contains(ctx, type->shape.at[axis], variable);
    for (int i = 0; i < type->parts.count; i++)
        found = found || type_mentions(ctx, type->parts.at[i], variable);
    return found;
}

/* Whether one version can serve all values of the scalar: the arguments settle it, and no closure depends on it. */
static bool may_vary(Context *ctx, Call call, const Node *scalar)
{
    Nodes closures = functions_among(ctx, function_parameters(ctx, call.function));
    CallSizes settled = call_sizes(ctx, call.function, call.arguments);
    return nodes_find(AS_NODES(settled.vars), scalar) >= 0 &&
           !type_mentions(ctx, tuple_type(ctx, types_of(ctx, closures)), scalar);
}

static Demand demand_of(Inliner *inliner, Call call, bool fixes_all)
{
    Context *ctx = inliner->ctx;
    CallSizes sizes = call_sizes(ctx, call.function, nodes_join(ctx, call.arguments, call.results));
    Demand demand = {0};
    for (int i = 0; i < sizes.vars.count; i++) {
        if (fixes_all || !may_vary(ctx, call, sizes.vars.at[i])) {
            PUSH(ctx, demand.fixed.vars, sizes.vars.at[i]);
            PUSH(ctx, demand.fixed.values, sizes.values.at[i]);
        }
    }
    demand.key = nodes_join(ctx, AS_NODES(demand.fixed.values),
                            outline_of(&inliner->values, functions_among(ctx, call.arguments)));
    demand.variables = scalar_variables(ctx, only_those(ctx, demand.key, false));
    return demand;
}

static CallSizes renaming(Context *ctx, Nodes from, Nodes to)
{
    CallSizes sizes = {0};
    for (int i = 0; i < from.count; i++) {
        PUSH(ctx, sizes.vars, from.at[i]);
        PUSH(ctx, sizes.values, to.at[i]);
    }
    return sizes;
}

static bool meets(Inliner *inliner, const Version *version, const Demand *demand)
{
    bool fits = !version->is_original && version->variables.count == demand->variables.count;
    for (int i = 0; fits && i < demand->variables.count; i++)
        fits = version->variables.at[i]->type == demand->variables.at[i]->type;
    if (!fits)
        return false;
    CallSizes sizes = renaming(inliner->ctx, version->variables, demand->variables);
    return same_outline(&inliner->values, version->key, &sizes, demand->key);
}

static Versions *versions_of(Inliner *inliner, const Function *code)
{
    if (!map_get(&inliner->versions_by_code, code))
        map_put(inliner->ctx, &inliner->versions_by_code, code, NEW(inliner->ctx, Versions));
    return map_get(&inliner->versions_by_code, code);
}

/* With no demand, the original. NULL if there is none yet. */
static Version *find_version(Inliner *inliner, const Function *code, const Demand *demand)
{
    const Versions *versions = versions_of(inliner, code);
    for (int i = 0; i < versions->count; i++)
        if (demand ? meets(inliner, versions->at[i], demand) : versions->at[i]->is_original)
            return versions->at[i];
    return NULL;
}

static int count_open_versions(Inliner *inliner, const Function *code)
{
    const Versions *versions = versions_of(inliner, code);
    int count = 0;
    for (int i = 0; i < versions->count; i++)
        count += versions->at[i]->is_open;
    return count;
}

static _Noreturn void fail_on_growth(Context *ctx, const Function *code, const char *verb)
{
    point_at_origin(ctx, code->origin);
    fail(ctx, TENON_UNSUPPORTED,
         "%s %s closures that grow with each level of its recursion, and no fixed memory can hold those; pass tensors "
         "instead, or use a loop",
         code->name ? code->name : "a function", verb);
}

/* Making versions. */

static bool is_global(const Inliner *inliner, const Function *code)
{
    return code->name && module_find(inliner->source, code->name) == code;
}

/* A function that has no original hands its name on to its first version. */
static bool is_name_free(const Inliner *inliner, const Function *code, const char *name)
{
    for (int i = 0; i < inliner->versions.count; i++)
        if (string_equal(inliner->versions.at[i]->function->name, name))
            return false;
    const Function *holder = module_find(inliner->source, name);
    return !holder || (holder == code && !is_first_order(inliner->ctx, code));
}

static const char *version_name(const Inliner *inliner, const Function *code)
{
    Context *ctx = inliner->ctx;
    const char *stem = code->name;
    if (!is_global(inliner, code))
        stem = code->symbol ? code->symbol
                            : string_printf(ctx, "%s_%s", inliner->outermost,
                                            code->name ? identifier_from(ctx, code->name) : "fn");
    const char *name = stem;
    for (int number = 1; !is_name_free(inliner, code, name); number++)
        name = string_printf(ctx, "%s_%d", stem, number);
    return name;
}

static Version *open_version(Inliner *inliner, const Function *code, const char *name)
{
    Version *version = NEW(inliner->ctx, Version);
    *version = (Version){code, function_copy(inliner->ctx, code), .is_open = true};
    version->function->name = name;
    Versions *of_code = versions_of(inliner, code);
    PUSH(inliner->ctx, *of_code, version);
    PUSH(inliner->ctx, inliner->versions, version);
    return version;
}

static void close_version(Inliner *inliner, Version *version, Nodes results, Nodes effects)
{
    version->function->results = results;
    version->function->effects = effects;
    version->is_open = false;
    PUSH(inliner->ctx, inliner->result->functions, version->function);
}

static Version *original_of(Inliner *inliner, const Function *code)
{
    Version *version = find_version(inliner, code, NULL);
    if (version)
        return version;
    version = open_version(inliner, code, code->name);
    version->is_original = true;
    const char *outermost = inliner->outermost;
    inliner->outermost = code->name;
    NodeVector effects = {0};
    Nodes results = expand_graph(inliner, code, &effects);
    inliner->outermost = outermost;
    close_version(inliner, version, results, AS_NODES(effects));
    return version;
}

void keep_function(Inliner *inliner, const Function *graph)
{
    if (is_first_order(inliner->ctx, graph))
        original_of(inliner, graph);
}

static const Node *variable_like(Context *ctx, const CallSizes *sizes, const Node *like)
{
    return make_var(ctx, like->name, substitute_sizes(ctx, like->type, AS_NODES(sizes->vars), AS_NODES(sizes->values)));
}

/* What each scalar of the code is in the version: a fixed value, or a new variable. */
static CallSizes sizes_inside(Context *ctx, Call call, const Demand *demand, const CallSizes *renamed)
{
    CallSizes sizes = call_sizes(ctx, call.function, nodes_join(ctx, call.arguments, call.results));
    for (int i = 0; i < sizes.vars.count; i++)
        sizes.values.at[i] =
            nodes_find(AS_NODES(demand->fixed.vars), sizes.vars.at[i]) >= 0
                ? substitute(ctx, sizes.values.at[i], AS_NODES(renamed->vars), AS_NODES(renamed->values))
                : make_var(ctx, sizes.vars.at[i]->name, sizes.vars.at[i]->type);
    return sizes;
}

/* A closure like the caller's, over new variables, which are added to `inputs`. */
static const Node *closure_inside(Inliner *inliner, const Node *closure, const CallSizes *renamed, NodeVector *inputs)
{
    Nodes leaves = flat_leaves(&inliner->values, NODES(closure), NODES(closure));
    int first = inputs->count;
    for (int i = 0; i < leaves.count; i++)
        PUSH(inliner->ctx, *inputs, variable_like(inliner->ctx, renamed, leaves.at[i]));
    return values_from_leaves(&inliner->values, NODES(closure), renamed, nodes_from(AS_NODES(*inputs), first)).at[0];
}

/* Gives the version its inputs, its key and its first patterns of results. Returns the call that is its body. */
static Call declare_version(Inliner *inliner, Version *version, Call call, const Demand *demand)
{
    Context *ctx = inliner->ctx;
    const Function *code = call.function;
    version->variables = renew_variables(ctx, demand->variables);
    CallSizes renamed = renaming(ctx, demand->variables, version->variables);
    CallSizes sizes = sizes_inside(ctx, call, demand, &renamed);
    Nodes from = AS_NODES(sizes.vars), to = AS_NODES(sizes.values);

    NodeVector inputs = {0}, arguments = {0}, results = {0}, fixed = {0};
    for (int i = 0; i < code->inputs.count; i++) {
        const Node *input = code->inputs.at[i];
        PUSH(ctx, arguments,
             is_closure(input)  ? closure_inside(inliner, call.arguments.at[i], &renamed, &inputs)
             : is_tensor(input) ? variable_like(ctx, &sizes, input)
                                : substitute(ctx, input, from, to));
        if (!is_closure(input) && nodes_find(AS_NODES(demand->fixed.vars), input) < 0)
            PUSH(ctx, inputs, LAST(arguments));
    }
    for (int i = 0; i < code->outputs.count; i++) {
        const Node *output = variable_like(ctx, &sizes, code->outputs.at[i]);
        PUSH(ctx, results, is_tensor(output) ? output : make_choice(&inliner->values, output->type, (Choice){0}));
    }
    for (int i = 0; i < demand->fixed.vars.count; i++)
        PUSH(ctx, fixed, substitute(ctx, demand->fixed.vars.at[i], from, to));

    version->key =
        nodes_join(ctx, AS_NODES(fixed), outline_of(&inliner->values, functions_among(ctx, AS_NODES(arguments))));
    version->results = AS_NODES(results);
    version->function->inputs = nodes_join(ctx, AS_NODES(inputs), version->variables);
    version->function->self = NULL;
    version->function->symbol = NULL;
    return (Call){code, AS_NODES(arguments), version->results};
}

/* Widens the patterns to cover these results. Says whether that changed them. */
static bool widen_results(Inliner *inliner, Version *version, Nodes results)
{
    FunctionValues *values = &inliner->values;
    Nodes before = outline_of(values, version->results);
    for (int i = 0; i < results.count; i++)
        version->results = nodes_replace(inliner->ctx, version->results, i,
                                         join_patterns(values, version->results.at[i], results.at[i]));
    return !same_outline(values, before, &(CallSizes){0}, outline_of(values, version->results));
}

static Nodes outputs_like(Context *ctx, Nodes leaves)
{
    NodeVector outputs = {0};
    for (int i = 0; i < leaves.count; i++)
        PUSH(ctx, outputs, make_var(ctx, default_output_name(ctx, i, leaves.count), leaves.at[i]->type));
    return AS_NODES(outputs);
}

/* A recursive call takes the patterns of the results as they are so far, so the body is made again until they hold. */
static void define_version(Inliner *inliner, Version *version, Call body)
{
    Context *ctx = inliner->ctx;
    int versions = inliner->versions.count, functions = inliner->result->functions.count;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (round > 2 && outline_of(&inliner->values, version->results).count > MAX_GROWTH)
            break;
        NodeVector effects = {0};
        Nodes results = expand_call(inliner, body, &effects);
        if (!widen_results(inliner, version, results) || !version->was_called_while_open) {
            Nodes like = flat_leaves(&inliner->values, version->results, version->results);
            Nodes leaves = fill_leaves(ctx, flat_leaves(&inliner->values, version->results, results), like);
            version->function->outputs = outputs_like(ctx, like);
            close_version(inliner, version, leaves, AS_NODES(effects));
            return;
        }
        while (inliner->versions.count > versions)
            versions_of(inliner, inliner->versions.at[--inliner->versions.count]->code)->count--;
        inliner->result->functions.count = functions;
    }
    fail_on_growth(ctx, version->code, "returns");
}

static Version *make_version(Inliner *inliner, Call call, const Demand *demand)
{
    int open = count_open_versions(inliner, call.function);
    if (open >= MAX_OPEN_VERSIONS || (open > 1 && demand->key.count > MAX_GROWTH))
        fail_on_growth(inliner->ctx, call.function, "is passed");
    Version *version = open_version(inliner, call.function, version_name(inliner, call.function));
    define_version(inliner, version, declare_version(inliner, version, call, demand));
    return version;
}

/* Calling them. */

static Nodes emit_call(Context *ctx, const Function *callee, Nodes arguments, Nodes like, const CallSizes *sizes,
                       NodeVector *effects)
{
    const Type *type = type_of_results(ctx, types_of(ctx, like));
    const Node *call = graph_call(ctx, callee->name, arguments,
                                  substitute_sizes(ctx, type, AS_NODES(sizes->vars), AS_NODES(sizes->values)));
    if (callee->is_impure)
        PUSH(ctx, *effects, call);
    return results_of(ctx, call);
}

static Nodes call_original(Inliner *inliner, Call call, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    const Function *callee = original_of(inliner, call.function)->function;
    CallSizes sizes = call_sizes(ctx, callee, nodes_join(ctx, call.arguments, call.results));
    return emit_call(ctx, callee, call.arguments, callee->outputs, &sizes, effects);
}

static Nodes call_version(Inliner *inliner, Version *version, Call call, const Demand *demand, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    NodeVector given = {0};
    for (int i = 0; i < call.arguments.count; i++) {
        Nodes argument = {call.arguments.at + i, 1};
        if (nodes_find(AS_NODES(demand->fixed.vars), call.function->inputs.at[i]) >= 0)
            continue;
        Nodes parts = is_closure(argument.at[0]) ? flat_leaves(&inliner->values, argument, argument) : argument;
        for (int j = 0; j < parts.count; j++)
            PUSH(ctx, given, parts.at[j]);
    }
    Nodes arguments = nodes_join(ctx, AS_NODES(given), demand->variables);
    CallSizes sizes = call_sizes(ctx, version->function, arguments);
    version->was_called_while_open |= version->is_open;
    Nodes like = flat_leaves(&inliner->values, version->results, version->results);
    Nodes leaves = emit_call(ctx, version->function, arguments, like, &sizes, effects);
    return values_from_leaves(&inliner->values, version->results, &sizes, leaves);
}

/* Whether a version for it would be no more special than the original. */
static bool fixes_nothing(const Demand *demand)
{
    bool is_general = demand->variables.count == demand->key.count;
    for (int i = 0; is_general && i < demand->key.count; i++)
        is_general = demand->key.at[i] == demand->variables.at[i];
    return is_general;
}

Nodes keep_call(Inliner *inliner, Call call, NodeVector *effects)
{
    const Function *code = call.function;
    Demand demand = demand_of(inliner, call, true);
    Version *version = find_version(inliner, code, &demand);
    /* Scalars that change from one level of a recursion to the next would need versions without end. */
    bool scalars_change = !version && count_open_versions(inliner, code) > 0;
    if (is_global(inliner, code) && is_first_order(inliner->ctx, code) && (scalars_change || fixes_nothing(&demand)))
        return call_original(inliner, call, effects);
    if (scalars_change) {
        demand = demand_of(inliner, call, false);
        version = find_version(inliner, code, &demand);
    }
    return call_version(inliner, version ? version : make_version(inliner, call, &demand), call, &demand, effects);
}
