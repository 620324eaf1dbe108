/* How branches, loops and `remat` are split into a known operation and an unknown one. */
#include "transform/iteration.h"
#include "transform/masks.h"
#include "transform/splitter.h"

/* A function that has been separated in a region of its own. */
typedef struct Body {
    Region region;
    Nodes parameters, results;
    const char *name;
} Body;

static const char *function_name(const Node *function)
{
    return function->op == OP_LAMBDA ? function->function->name : function->text;
}

static Body separate_body(Splitter *splitter, const Node *function, Nodes like, const bool *is_input_unknown)
{
    Body body = {open_region(splitter->ctx), .name = function_name(function)};
    body.parameters = renew_variables(splitter->ctx, like);
    mark_unknown(splitter, body.parameters, is_input_unknown);
    body.results = separate_call(splitter, &body.region, function, body.parameters);
    return body;
}

/* A carry that is unknown after one step is unknown in all. Adds those to `is_input_unknown`. */
static Body separate_loop_body(Splitter *splitter, const Node *function, Nodes like, bool *is_input_unknown,
                               int carries)
{
    Body body = separate_body(splitter, function, like, is_input_unknown);
    while (mask_include(is_input_unknown, unknown_mask(splitter, body.results), carries))
        body = separate_body(splitter, function, like, is_input_unknown);
    return body;
}

/* Inside a `remat` whose policy saves nothing of a body, that is left to compute the whole operation again. */
static Nodes body_residuals(const Splitter *splitter, const Body *body, Nodes results)
{
    Nodes chosen = splitter->policy ? find_residuals(splitter, &body->region, results, splitter->policy) : NO_NODES;
    for (int i = 0; i < chosen.count; i++)
        if (chosen.at[i]->op != OP_VAR)
            return chosen;
    return find_residuals(splitter, &body->region, results, NULL);
}

/* `outer` is the result of a branch or a loop that holds the value `inner` of its body. */
static void pass_on_saving(Splitter *splitter, const Node *inner, const Node *outer)
{
    if (splitter->policy && inner->op != OP_VAR && is_saved_by(splitter, splitter->policy, inner))
        map_put(splitter->ctx, &splitter->saved, outer, splitter->policy);
}

/* Branches. */

/* The arms share results of one type for their residuals. Gives the place of each, and adds zeros for new places. */
static Ints assign_slots(Context *ctx, NodeVector *zeros, Nodes residuals)
{
    IntVector slots = {0};
    for (int i = 0; i < residuals.count; i++) {
        const Node *residual = residuals.at[i];
        if (!is_tensor(residual))
            fail(ctx, TENON_UNSUPPORTED,
                 "an impure call in a branch gives a function that a later stage needs; "
                 "make that call outside the branch");
        int slot = 0;
        while (slot < zeros->count && (zeros->at[slot]->type != residual->type || ints_find(AS_INTS(slots), slot) >= 0))
            slot++;
        if (slot == zeros->count)
            PUSH(ctx, *zeros, graph_fill_like(ctx, residual, 0));
        PUSH(ctx, slots, slot);
    }
    return AS_INTS(slots);
}

typedef struct Arm {
    Body body;
    Nodes staged_results, residuals;
    Ints slots;
} Arm;

static const Node *known_arm(Context *ctx, const Arm *arm, const bool *is_staged, Nodes zeros)
{
    for (int i = 0; i < arm->residuals.count; i++)
        zeros = nodes_replace(ctx, zeros, (int)arm->slots.at[i], arm->residuals.at[i]);
    Nodes results = nodes_join(ctx, nodes_where(ctx, arm->body.results, is_staged, false), zeros);
    return close_half(ctx, &arm->body.region, arm->body.name,
                      (Half){.effects = AS_NODES(arm->body.region.known_effects), .results = results});
}

static const Node *unknown_arm(Splitter *splitter, const Arm *arm, Nodes stored)
{
    Half half = {.from = arm->residuals, .to = nodes_pick(splitter->ctx, stored, arm->slots)};
    half.effects = AS_NODES(arm->body.region.unknown_effects);
    half.results = arm->staged_results;
    for (int i = 0; i < half.from.count; i++)
        pass_on_saving(splitter, half.from.at[i], half.to.at[i]);
    return close_half(splitter->ctx, &arm->body.region, arm->body.name, half);
}

Nodes separate_switch(Splitter *splitter, Region *region, const Node *node)
{
    Context *ctx = splitter->ctx;
    const Node *index = node->in.at[0];
    if (is_unknown(splitter, index))
        return place(splitter, region, node, true);
    int count = node->in.count - 1, outputs = result_types(node->in.at[1]->type).count;
    Arm *arms = NEW_ARRAY(ctx, Arm, count);
    bool *is_staged = mask_filled(ctx, outputs, false);
    for (int i = 0; i < count; i++) {
        arms[i].body = separate_body(splitter, node->in.at[i + 1], NO_NODES, NULL);
        mask_include(is_staged, unknown_mask(splitter, arms[i].body.results), outputs);
    }
    NodeVector zeros = {0}, known_arms = {0}, unknown_arms = {0};
    for (int i = 0; i < count; i++) {
        arms[i].staged_results = nodes_where(ctx, arms[i].body.results, is_staged, true);
        arms[i].residuals = body_residuals(splitter, &arms[i].body, arms[i].staged_results);
        arms[i].slots = assign_slots(ctx, &zeros, arms[i].residuals);
    }
    for (int i = 0; i < count; i++)
        PUSH(ctx, known_arms, known_arm(ctx, &arms[i], is_staged, AS_NODES(zeros)));
    Nodes known = place(splitter, region, graph_switch(ctx, index, AS_NODES(known_arms)), false);
    for (int i = 0; i < count; i++)
        PUSH(ctx, unknown_arms, unknown_arm(splitter, &arms[i], nodes_from(known, known.count - zeros.count)));
    Nodes unknown = place(splitter, region, graph_switch(ctx, index, AS_NODES(unknown_arms)), true);
    return nodes_merge(ctx, is_staged, outputs, known, unknown);
}

/* Loops. */

static const Node *known_function(Context *ctx, const Body *body, const bool *is_input_unknown, Half half)
{
    half.parameters = nodes_where(ctx, body->parameters, is_input_unknown, false);
    half.effects = AS_NODES(body->region.known_effects);
    return close_half(ctx, &body->region, body->name, half);
}

/* The number of steps is not known beforehand, so nothing can be stacked: the staged loop does all the work again. */
Nodes separate_while(Splitter *splitter, Region *region, const Node *node)
{
    Context *ctx = splitter->ctx;
    Nodes carries = nodes_from(node->in, 2);
    bool *is_staged = unknown_mask(splitter, carries);
    Body body = separate_loop_body(splitter, node->in.at[1], carries, is_staged, carries.count);
    Body test = separate_body(splitter, node->in.at[0], carries, is_staged);
    if (body.region.known_effects.count + test.region.known_effects.count > 0)
        fail(ctx, TENON_UNSUPPORTED,
             "reverse mode cannot go through a while_loop with effects, since the number of "
             "steps to store is not known beforehand; use scan");
    Nodes staged = place(splitter, region, node, true);
    if (is_unknown(splitter, test.results.at[0]))
        return staged;
    const Node *condition = known_function(ctx, &test, is_staged, (Half){.results = test.results});
    const Node *step =
        known_function(ctx, &body, is_staged, (Half){.results = nodes_where(ctx, body.results, is_staged, false)});
    const Node *known = graph_while(ctx, condition, step, nodes_where(ctx, carries, is_staged, false));
    return nodes_merge(ctx, is_staged, carries.count, place(splitter, region, known, false),
                       nodes_where(ctx, staged, is_staged, true));
}

typedef struct SplitLoop {
    Iteration whole;
    Body body;
    bool *is_input_unknown, *is_output_unknown;
    Nodes invariants, hoisted; /* the residuals that are the same at each step, and their values outside */
    Nodes varying;             /* the other residuals */
} SplitLoop;

/* Whether it is harmless to compute it before a loop that may have no steps. */
static bool may_run_early(const Splitter *splitter, const Node *length, const Node *value)
{
    if (value->op == OP_VAR || is_impure_call(splitter->program->module, value))
        return false;
    bool may_fail =
        value->op == OP_GATHER || value->op == OP_SCATTER_ADD || value->op == OP_CALL || op_has(value->op, TRAIT_CALLS);
    return !may_fail || (is_literal(length) && !is_int(length, 0));
}

static void hoist_invariants(const Splitter *splitter, SplitLoop *loop, Nodes residuals)
{
    Context *ctx = splitter->ctx;
    const Body *body = &loop->body;
    bool *is_passed_on = mask_filled(ctx, body->parameters.count, false);
    for (int i = 0; i < loop->whole.carries.count; i++)
        is_passed_on[i] = body->results.at[i] == body->parameters.at[i];
    Nodes unchanged = nodes_where(ctx, body->parameters, is_passed_on, true);

    Map varying = {0};
    Nodes order = graph_order_since(ctx, residuals, body->region.first_id);
    for (int i = 0; i < order.count; i++) {
        const Node *value = order.at[i];
        bool varies = !may_run_early(splitter, loop->whole.length, value) && nodes_find(unchanged, value) < 0;
        for (int j = 0; j < value->in.count; j++)
            varies |= map_get(&varying, value->in.at[j]) != NULL;
        if (varies)
            map_put(ctx, &varying, value, value);
    }
    bool *varies = mask_filled(ctx, residuals.count, false);
    for (int i = 0; i < residuals.count; i++)
        varies[i] = map_get(&varying, residuals.at[i]) != NULL;
    loop->varying = nodes_where(ctx, residuals, varies, true);
    loop->invariants = nodes_where(ctx, residuals, varies, false);
    loop->hoisted = copy_region(ctx, &body->region, unchanged,
                                nodes_where(ctx, loop->whole.carries, is_passed_on, true), loop->invariants);
}

static Ints ints_append(Context *ctx, Ints list, int64_t value)
{
    int64_t *items = NEW_ARRAY(ctx, int64_t, list.count + 1);
    for (int i = 0; i <= list.count; i++)
        items[i] = i < list.count ? list.at[i] : value;
    return (Ints){items, list.count + 1};
}

/* Gives the results of the known loop, and adds a sequence to `staged` for each residual that varies. */
static Nodes run_known_loop(Splitter *splitter, Region *region, const SplitLoop *loop, Iteration *staged)
{
    Context *ctx = splitter->ctx;
    Iteration known = iteration_where(ctx, loop->whole, loop->is_input_unknown, loop->is_output_unknown, false);
    int carries = known.carries.count;
    Nodes steps = nodes_from(nodes_where(ctx, loop->body.parameters, loop->is_input_unknown, false), carries);
    Half half = {.from = loop->invariants, .to = loop->hoisted};
    half.results = nodes_where(ctx, loop->body.results, loop->is_output_unknown, false);
    for (int i = 0; i < loop->varying.count; i++) {
        const Node *residual = loop->varying.at[i];
        if (nodes_find(steps, residual) < 0 && nodes_find(nodes_from(half.results, carries), residual) < 0) {
            half.results = nodes_join(ctx, half.results, NODES(residual));
            known.out_axes = ints_append(ctx, known.out_axes, 0);
        }
    }
    known.body = known_function(ctx, &loop->body, loop->is_input_unknown, half);
    Nodes results = place(splitter, region, make_iteration(ctx, known), false);

    for (int i = 0; i < loop->varying.count; i++) {
        int step = nodes_find(steps, loop->varying.at[i]);
        int stacked = nodes_find(nodes_from(half.results, carries), loop->varying.at[i]);
        const Node *sequence = step >= 0 ? known.sequences.at[step] : results.at[carries + stacked];
        pass_on_saving(splitter, loop->varying.at[i], sequence);
        staged->sequences = nodes_join(ctx, staged->sequences, NODES(sequence));
        staged->in_axes =
            ints_append(ctx, staged->in_axes, step >= 0 ? known.in_axes.at[step] : known.out_axes.at[stacked]);
    }
    return results;
}

Nodes separate_iteration(Splitter *splitter, Region *region, const Node *node)
{
    Context *ctx = splitter->ctx;
    SplitLoop loop = {iteration_parts(ctx, node)};
    int carries = loop.whole.carries.count;
    loop.is_input_unknown = unknown_mask(splitter, nodes_join(ctx, loop.whole.carries, loop.whole.sequences));
    loop.body = separate_loop_body(splitter, loop.whole.body, iteration_parameters(ctx, loop.whole),
                                   loop.is_input_unknown, carries);
    loop.is_output_unknown = unknown_mask(splitter, loop.body.results);
    mask_include(loop.is_output_unknown, loop.is_input_unknown, carries);

    Half half = {.effects = AS_NODES(loop.body.region.unknown_effects)};
    half.results = nodes_where(ctx, loop.body.results, loop.is_output_unknown, true);
    hoist_invariants(splitter, &loop, body_residuals(splitter, &loop.body, half.results));
    Iteration staged = iteration_where(ctx, loop.whole, loop.is_input_unknown, loop.is_output_unknown, true);
    Nodes known = run_known_loop(splitter, region, &loop, &staged);

    half.parameters =
        nodes_join(ctx, nodes_where(ctx, loop.body.parameters, loop.is_input_unknown, true), loop.varying);
    half.from = loop.invariants;
    half.to = loop.hoisted;
    staged.body = close_half(ctx, &loop.body.region, loop.body.name, half);
    Nodes unknown = place(splitter, region, make_iteration(ctx, staged), true);
    return nodes_merge(ctx, loop.is_output_unknown, loop.body.results.count, known, unknown);
}

/* Calls that stay calls. */

/* A lambda without parameters, and then as operands the tensors that it captured, which it now takes instead. */
static Nodes with_arguments(Context *ctx, const Node *lambda, bool keeps_calls)
{
    Function *function = function_copy(ctx, lambda->function);
    if (keeps_calls)
        function_set_property(ctx, function, (Property){PROPERTY_KEEPS_CALLS, .number = 1});
    int count = 0;
    while (count < lambda->in.count && is_tensor(lambda->in.at[count]))
        count++;
    return nodes_join(ctx, NODES(make_lambda(ctx, function, nodes_from(lambda->in, count))),
                      (Nodes){lambda->in.at, count});
}

static Nodes place_kept_call(Splitter *splitter, Region *region, const Body *body, Half half, bool is_staged)
{
    Context *ctx = splitter->ctx;
    Nodes operands = with_arguments(ctx, close_half(ctx, &body->region, body->name, half), true);
    return place(splitter, region, graph_invoke(ctx, operands.at[0], nodes_from(operands, 1)), is_staged);
}

/* Separates a call under a policy, which may be NULL, and gives its unknown half. */
static Half separate_under(Splitter *splitter, const RematPolicy *policy, Body *body, const Node *function,
                           Nodes arguments)
{
    Context *ctx = splitter->ctx;
    const RematPolicy *outer = splitter->policy;
    *body = (Body){open_region(ctx), .name = function_name(function)};
    splitter->policy = policy;
    body->results = separate_call(splitter, &body->region, function, arguments);
    splitter->policy = outer;
    Half half = {.effects = AS_NODES(body->region.unknown_effects)};
    half.results = nodes_where(ctx, body->results, unknown_mask(splitter, body->results), true);
    half.from = half.to = find_residuals(splitter, &body->region, half.results, policy);
    return half;
}

static Nodes with_staged_results(const Splitter *splitter, const Body *body, Nodes known, Nodes staged)
{
    return nodes_merge(splitter->ctx, unknown_mask(splitter, body->results), body->results.count, known, staged);
}

static Nodes known_results(const Splitter *splitter, const Body *body)
{
    return nodes_where(splitter->ctx, body->results, unknown_mask(splitter, body->results), false);
}

/* The known work stays where it was separated, in the region around it. */
Nodes separate_remat(Splitter *splitter, Region *region, const Node *node)
{
    Context *ctx = splitter->ctx;
    bool is_linearized = splitter->purpose == SPLIT_TO_LINEARIZE;
    const RematPolicy *policy = is_linearized ? find_remat_policy(ctx, splitter->program->options, node->text) : NULL;
    Body body;
    Half half = separate_under(splitter, policy, &body, node->in.at[0], nodes_from(node->in, 1));
    for (int i = 0; i < body.region.known_effects.count; i++)
        PUSH(ctx, region->known_effects, body.region.known_effects.at[i]);
    Nodes staged;
    if (is_linearized) {
        staged = place_kept_call(splitter, region, &body, half, true);
    } else {
        Nodes operands = with_arguments(ctx, close_half(ctx, &body.region, body.name, half), false);
        staged = place(splitter, region, node_with(ctx, node, operands), true);
    }
    return with_staged_results(splitter, &body, known_results(splitter, &body), staged);
}

Nodes separate_kept_call(Splitter *splitter, Region *region, const Node *function, Nodes arguments)
{
    Context *ctx = splitter->ctx;
    Body body;
    Half half = separate_under(splitter, find_remat_policy(ctx, splitter->program->options, "nothing"), &body, function,
                               arguments);
    Half early = {.effects = AS_NODES(body.region.known_effects)};
    early.results = nodes_join(ctx, known_results(splitter, &body), half.from);
    Nodes known = place_kept_call(splitter, region, &body, early, false);
    half.to = nodes_from(known, known.count - half.from.count);
    return with_staged_results(splitter, &body, known, place_kept_call(splitter, region, &body, half, true));
}
