/* Primitives that hold jaxprs. A call is built in place; control flow gets lambdas, which capture its constants. */
#include "read/jaxpr/site.h"

/* The parameter's name differs between primitives, and between releases. */
static const Jaxpr *callee(const Site *site)
{
    const char *key = has_parameter(site, "call_jaxpr")  ? "call_jaxpr"
                      : has_parameter(site, "fun_jaxpr") ? "fun_jaxpr"
                                                         : "jaxpr";
    return term_jaxpr(site, parameter(site, key));
}

/* The values at the element types of the variables, from `first` on, that take them. */
static Nodes as_inputs(const Site *site, Nodes values, const Jaxpr *jaxpr, int first)
{
    require_valid(site, first + values.count <= jaxpr->inputs.count, "a jaxpr with an input for each operand");
    NodeVector typed = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(site->ctx, typed,
             as_declared(site->ctx, values.at[i], atom_type(site->reader, &jaxpr->inputs.at[first + i])));
    return AS_NODES(typed);
}

/* The jaxpr as a function of its inputs after the `given` ones. `results` has the element types of its outputs. */
static const Node *lambda_of(const Site *site, const char *name, const Jaxpr *jaxpr, Nodes given, Types results)
{
    Context *ctx = site->ctx;
    Trace trace = open_trace(ctx);
    NodeVector parameters = {0}, typed = {0};
    for (int i = given.count; i < jaxpr->inputs.count; i++)
        PUSH(ctx, parameters, make_var(ctx, jaxpr->inputs.at[i].text, atom_type(site->reader, &jaxpr->inputs.at[i])));
    Nodes outputs = apply_jaxpr(site->reader, jaxpr, nodes_join(ctx, given, AS_NODES(parameters)));
    require_valid(site, outputs.count == results.count, "a jaxpr with an output for each result");
    for (int i = 0; i < outputs.count; i++)
        PUSH(ctx, typed, as_declared(ctx, outputs.at[i], results.at[i]));
    return close_trace(ctx, &trace, name, AS_NODES(parameters), AS_NODES(typed));
}

Nodes jax_call(const Site *site)
{
    return apply_jaxpr(site->reader, callee(site), site->operands);
}

Nodes jax_cond(const Site *site)
{
    Context *ctx = site->ctx;
    const JaxTerm *branches = parameter(site, "branches");
    NodeVector arms = {0};
    for (int i = 0; i < branches->items.count; i++) {
        const Jaxpr *branch = term_jaxpr(site, branches->items.at[i]);
        PUSH(ctx, arms, lambda_of(site, "branch", branch, nodes_from(site->operands, 1), site->results));
    }
    return results_of(ctx, graph_switch(ctx, site->operands.at[0], AS_NODES(arms)));
}

/* Takes from `operands` as many as a parameter says. */
static Nodes take_operands(const Site *site, Nodes *operands, const char *key)
{
    int64_t count = int_parameter(site, key);
    require_valid(site, count >= 0 && count <= operands->count, "an operand for each constant");
    Nodes taken = {operands->at, (int)count};
    *operands = nodes_from(*operands, taken.count);
    return taken;
}

/* Under vmap the condition has a value for each example. All go on until the last is done, and those done stay put. */
static const Node *batched_while(Context *ctx, const Node *test, const Node *step, Nodes carries)
{
    Trace trace = open_trace(ctx);
    Nodes state = renew_variables(ctx, carries);
    const Node *goes_on = graph_invoke(ctx, test, state);
    Ints examples = ints_range(ctx, 0, rank_of(goes_on));
    const Node *condition = close_trace(ctx, &trace, "test", state, NODES(graph_reduce(ctx, OP_OR, goes_on, examples)));

    trace = open_trace(ctx);
    state = renew_variables(ctx, carries);
    goes_on = graph_invoke(ctx, test, state);
    Nodes next = results_of(ctx, graph_invoke(ctx, step, state));
    NodeVector kept = {0};
    for (int i = 0; i < state.count; i++) {
        const Node *moves = graph_broadcast(ctx, goes_on, shape_of(state.at[i]), examples);
        PUSH(ctx, kept, select_where(ctx, moves, next.at[i], state.at[i]));
    }
    return graph_while(ctx, condition, close_trace(ctx, &trace, "step", state, AS_NODES(kept)), carries);
}

Nodes jax_while(const Site *site)
{
    Context *ctx = site->ctx;
    const Jaxpr *condition = term_jaxpr(site, parameter(site, "cond_jaxpr"));
    const Jaxpr *body = term_jaxpr(site, parameter(site, "body_jaxpr"));
    Nodes carries = site->operands;
    Nodes for_condition = take_operands(site, &carries, "cond_nconsts");
    Nodes for_body = take_operands(site, &carries, "body_nconsts");
    require_valid(site, carries.count == site->results.count, "a result for each carry");
    carries = as_inputs(site, carries, body, for_body.count);
    const Type *truth = tensor_type(ctx, DTYPE_BOOL, NO_NODES);
    const Node *test = lambda_of(site, "test", condition, for_condition, (Types){&truth, 1});
    const Node *step = lambda_of(site, "step", body, for_body, site->results);
    bool is_batched = result_types(test->type).at[0]->shape.count > 0;
    return results_of(ctx,
                      is_batched ? batched_while(ctx, test, step, carries) : graph_while(ctx, test, step, carries));
}

static const Atom *find_atom(const Atoms *atoms, const char *name)
{
    for (int i = 0; i < atoms->count; i++)
        if (string_equal(atoms->at[i].text, name))
            return &atoms->at[i];
    return NULL;
}

static int output_rank(const Jaxpr *jaxpr, int position)
{
    const Atom *output = &jaxpr->outputs.at[position];
    const Atom *definition = output->dtype ? output : find_atom(&jaxpr->inputs, output->text);
    for (int i = 0; i < jaxpr->equations.count && !definition; i++)
        definition = find_atom(&jaxpr->equations.at[i].results, output->text);
    if (!definition)
        definition = find_atom(&jaxpr->constants, output->text);
    return definition ? definition->sizes.count : 0;
}

/*
 * The operands are constants, carries and sequences. Releases differ in how they state the counts, but the types show
 * them: a sequence has one more axis than the body's input, and a stacked result one more than the body's output.
 */
Nodes jax_scan(const Site *site)
{
    Context *ctx = site->ctx;
    const Jaxpr *body = callee(site);
    Nodes operands = as_inputs(site, site->operands, body, 0);
    int first_sequence = 0, carries = 0;
    while (first_sequence < operands.count &&
           rank_of(operands.at[first_sequence]) == body->inputs.at[first_sequence].sizes.count)
        first_sequence++;
    while (carries < site->results.count && carries < body->outputs.count &&
           site->results.at[carries]->shape.count == output_rank(body, carries))
        carries++;
    require_valid(site, carries <= first_sequence, "an operand for each carry");
    Nodes constants = {operands.at, first_sequence - carries};
    Scan scan = {.carries = {operands.at + constants.count, carries},
                 .sequences = nodes_from(operands, first_sequence)};
    scan.length = size_parameter(site, "length");
    scan.body = lambda_of(site, "step", body, constants, site->results);
    scan.is_reversed = parameter_is(site, "reverse", "True");
    return results_of(ctx, graph_scan(ctx, scan));
}

Nodes jax_checkpoint(const Site *site)
{
    Context *ctx = site->ctx;
    const Node *function = lambda_of(site, "checkpoint", callee(site), NO_NODES, site->results);
    Nodes arguments = as_inputs(site, site->operands, callee(site), 0);
    if (!parameter_is(site, "differentiated", "True"))
        return results_of(ctx, make_named(ctx, OP_REMAT, "nothing", nodes_join(ctx, NODES(function), arguments)));
    /* This is JAX's own recomputation, which saves memory only while it stays apart from the first. */
    Function *apart = function_copy(ctx, function->function);
    function_set_property(ctx, apart, (Property){PROPERTY_KEEPS_CALLS, NULL, 1});
    return results_of(ctx, graph_invoke(ctx, make_lambda(ctx, apart, function->in), arguments));
}

const Node *jax_name(const Site *site)
{
    return make_named(site->ctx, OP_CHECKPOINT_NAME, parameter(site, "name")->word, site->operands);
}

/* Custom rules. The text omits them, so a function is differentiated by way of its body. */

static const Node *relu(Context *ctx, Nodes x)
{
    return clamp_between(ctx, x.at[0], graph_fill_like(ctx, x.at[0], 0), NULL);
}

static const Node *relu6(Context *ctx, Nodes x)
{
    return clamp_between(ctx, x.at[0], graph_fill_like(ctx, x.at[0], 0), graph_fill_like(ctx, x.at[0], 6));
}

static const Node *logaddexp(Context *ctx, Nodes x)
{
    return log_add_exp(ctx, x.at[0], x.at[1]);
}

/* One of JAX's own functions. A user's of the same name has another rule's name, or calls no `jit` of that name. */
typedef struct KnownRule {
    const char *name, *rule;
    int operand_count;
    const Node *(*build)(Context *ctx, Nodes operands); /* a body that has the rule's derivative; NULL if JAX's has */
} KnownRule;

static const KnownRule known_rules[] = {
    {"relu", NULL, 1, relu},
    {"relu6", NULL, 1, relu6},
    {"logaddexp", "_logaddexp_jvp", 2, logaddexp},
    {"_softmax", "_softmax_jvp", 1, NULL},
    {"_logsumexp_impl", "_logsumexp_impl_jvp", 1, NULL},
};

static bool only_calls(const Jaxpr *jaxpr, const char *name)
{
    const JaxTerm *called = jaxpr->equations.count == 1 ? find_term(&jaxpr->equations.at[0].parameters, "name") : NULL;
    return called && string_equal(called->word, name);
}

static const KnownRule *known_rule(const Site *site)
{
    for (int i = 0; i < COUNT_OF(known_rules); i++) {
        const KnownRule *known = &known_rules[i];
        if (!parameter_is(site, "name", known->name) || !has_parameter(site, "jvp") ||
            site->operands.count != known->operand_count)
            continue;
        if (known->rule ? parameter_is(site, "jvp", known->rule) : only_calls(callee(site), known->name))
            return known;
    }
    return NULL;
}

static void note_lost_rule(const Site *site)
{
    StringVector *names = &site->reader->lost_rules;
    const char *name = has_parameter(site, "name") ? parameter(site, "name")->word : site->equation->primitive;
    for (int i = 0; i < names->count; i++)
        if (string_equal(names->at[i], name))
            return;
    PUSH(site->ctx, *names, name);
}

Nodes jax_custom_call(const Site *site)
{
    const KnownRule *known = known_rule(site);
    if (!known)
        note_lost_rule(site);
    Nodes results = jax_call(site);
    if (!known || !known->build || results.count != 1 || !dtype_is_float(dtype_of(results.at[0])))
        return results;
    return nodes_copy(site->ctx, NODES(known->build(site->ctx, as_inputs(site, site->operands, callee(site), 0))));
}
