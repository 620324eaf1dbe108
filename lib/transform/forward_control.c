/* Forward mode through control flow: each body gains a parameter and a result for every tangent that is not zero. */
#include "ir/build.h"
#include "support/text.h"
#include "transform/forward.h"
#include "transform/iteration.h"
#include "transform/rules.h"

/* A function that is being walked in a trace of its own. */
typedef struct Body {
    Trace trace;
    NodeVector *outer_effects;
    NodeVector parameters;
    Nodes results;
    const char *name;
} Body;

static void open_body(Walk *walk, Body *body, const Node *function)
{
    Closure closure;
    *body = (Body){open_trace(walk->program->ctx), walk->effects};
    body->name = known_closure(walk->program->module, function, &closure) ? closure.function->name : NULL;
    walk->effects = &body->trace.effects;
}

static void walk_body(Walk *walk, Body *body, const Node *function, Nodes arguments)
{
    body->results = walk_call(walk, function, arguments);
    walk->effects = body->outer_effects;
}

static const Node *close_body(Walk *walk, const Body *body, Nodes results)
{
    return close_trace(walk->program->ctx, &body->trace, body->name, AS_NODES(body->parameters), results);
}

/* Marks the values that have a tangent. Tells whether any was not marked before. */
static bool mark_varying(const Walk *walk, Nodes values, bool *varies)
{
    bool has_grown = false;
    for (int i = 0; i < values.count; i++) {
        bool has_tangent = is_tensor(values.at[i]) && tangent_of(walk, values.at[i]);
        has_grown |= has_tangent && !varies[i];
        varies[i] |= has_tangent;
    }
    return has_grown;
}

static bool *which_vary(const Walk *walk, Nodes values)
{
    bool *varies = NEW_ARRAY(walk->program->ctx, bool, values.count);
    mark_varying(walk, values, varies);
    return varies;
}

/* The values, then the tangents of those that are marked. */
static Nodes paired(Walk *walk, Nodes values, const bool *varies)
{
    Context *ctx = walk->program->ctx;
    NodeVector tangents = {0};
    for (int i = 0; i < values.count; i++)
        if (varies[i])
            PUSH(ctx, tangents, or_zero(ctx, tangent_of(walk, values.at[i]), values.at[i]->type));
    return nodes_join(ctx, values, AS_NODES(tangents));
}

/* The reverse, for the first `count` values of a list, which moves on past them and their tangents. */
static Nodes take_pairs(Walk *walk, Nodes *list, int count, const bool *varies)
{
    Nodes values = {list->at, count};
    int next = count;
    for (int i = 0; i < count; i++)
        if (varies[i])
            set_tangent(walk, values.at[i], list->at[next++]);
    *list = nodes_from(*list, next);
    return values;
}

/* Parameters for `function` from its `first` on, and for their tangents. Gives the former. */
static Nodes add_parameters(Walk *walk, Body *body, const Node *function, int first, Types types, const bool *varies)
{
    Context *ctx = walk->program->ctx;
    Closure closure;
    bool has_names = known_closure(walk->program->module, function, &closure);
    NodeVector added = {0};
    for (int i = 0; i < types.count; i++)
        PUSH(ctx, added, make_var(ctx, has_names ? closure.function->inputs.at[first + i]->name : NULL, types.at[i]));
    for (int i = 0; i < types.count; i++)
        if (varies[i])
            PUSH(ctx, added,
                 make_var(ctx, string_printf(ctx, "d_%s", added.at[i]->name ? added.at[i]->name : "value"),
                          types.at[i]));
    for (int i = 0; i < added.count; i++)
        PUSH(ctx, body->parameters, added.at[i]);
    return take_pairs(walk, &AS_NODES(added), types.count, varies);
}

/* Each arm has been walked. All must give the same tangents, so those that one lacks are zeros. */
static Nodes join_arms(Walk *walk, const Node *index, const Body *arms, int arm_count)
{
    Context *ctx = walk->program->ctx;
    int count = arms[0].results.count;
    bool *varies = NEW_ARRAY(ctx, bool, count);
    for (int i = 0; i < arm_count; i++)
        mark_varying(walk, arms[i].results, varies);
    NodeVector lambdas = {0};
    for (int i = 0; i < arm_count; i++)
        PUSH(ctx, lambdas, close_body(walk, &arms[i], paired(walk, arms[i].results, varies)));
    Nodes all = keep_operation(walk, graph_switch(ctx, index, AS_NODES(lambdas)));
    return take_pairs(walk, &all, count, varies);
}

Nodes walk_switch(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    Nodes functions = nodes_from(node->in, 1);
    Body *arms = NEW_ARRAY(ctx, Body, functions.count);
    for (int i = 0; i < functions.count; i++) {
        open_body(walk, &arms[i], functions.at[i]);
        walk_body(walk, &arms[i], functions.at[i], NO_NODES);
    }
    Nodes results = join_arms(walk, node->in.at[0], arms, functions.count);
    for (int k = 0; k < results.count; k++) {
        if (results.at[k]->type->kind != TYPE_FUNCTION)
            continue;
        for (int i = 0; i < functions.count; i++)
            set_tangent(walk, results.at[k], tangent_of(walk, arms[i].results.at[k]) ? results.at[k] : NULL);
        if (walk->purpose == WALK_TO_DIFFERENTIATE && !is_impure_call(walk->program->module, node))
            map_put(ctx, &walk->choices, results.at[k], arena_copy(ctx, &(Choice){node, k}, 1, sizeof(Choice)));
    }
    return results;
}

Nodes walk_chosen_call(Walk *walk, const Choice *choice, Nodes arguments)
{
    Nodes functions = nodes_from(choice->choosing->in, 1);
    Body *arms = NEW_ARRAY(walk->program->ctx, Body, functions.count);
    for (int i = 0; i < functions.count; i++) {
        open_body(walk, &arms[i], functions.at[i]);
        walk_body(walk, &arms[i], walk_call(walk, functions.at[i], NO_NODES).at[choice->position], arguments);
    }
    return join_arms(walk, choice->choosing->in.at[0], arms, functions.count);
}

/* What a loop's body is given. A carry has a tangent if it starts with one, or if any iteration gives it one. */
typedef struct BodyInputs {
    Nodes carries;
    bool *carry_varies;
    Types steps;
    const bool *step_varies;
} BodyInputs;

static void walk_loop_body(Walk *walk, Body *body, const Node *function, BodyInputs inputs)
{
    Context *ctx = walk->program->ctx;
    Nodes carries = inputs.carries;
    do {
        open_body(walk, body, function);
        Nodes arguments = add_parameters(walk, body, function, 0, types_of(ctx, carries), inputs.carry_varies);
        Nodes steps = add_parameters(walk, body, function, carries.count, inputs.steps, inputs.step_varies);
        walk_body(walk, body, function, nodes_join(ctx, arguments, steps));
    } while (mark_varying(walk, (Nodes){body->results.at, carries.count}, inputs.carry_varies));
}

Nodes walk_while(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    Nodes carries = nodes_from(node->in, 2);
    bool *varies = which_vary(walk, carries);
    Body step, test;
    walk_loop_body(walk, &step, node->in.at[1], (BodyInputs){carries, varies});
    const Node *body = close_body(walk, &step, paired(walk, step.results, varies));
    open_body(walk, &test, node->in.at[0]);
    walk_body(walk, &test, node->in.at[0],
              add_parameters(walk, &test, node->in.at[0], 0, types_of(ctx, carries), varies));
    const Node *condition = close_body(walk, &test, test.results);
    Nodes all = keep_operation(walk, graph_while(ctx, condition, body, paired(walk, carries, varies)));
    return take_pairs(walk, &all, carries.count, varies);
}

static Ints paired_axes(Context *ctx, Ints axes, const bool *varies)
{
    IntVector all = {0};
    for (int i = 0; i < 2 * axes.count; i++)
        if (i < axes.count || varies[i - axes.count])
            PUSH(ctx, all, axes.at[i % axes.count]);
    return AS_INTS(all);
}

Nodes walk_iteration(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    Iteration loop = iteration_parts(ctx, node);
    int carry_count = loop.carries.count;
    BodyInputs inputs = {loop.carries, which_vary(walk, loop.carries), step_types(ctx, loop),
                         which_vary(walk, loop.sequences)};
    Body body;
    walk_loop_body(walk, &body, loop.body, inputs);

    Nodes stacked = nodes_from(body.results, carry_count);
    const bool *stack_varies = which_vary(walk, stacked);
    Nodes next_carries = paired(walk, (Nodes){body.results.at, carry_count}, inputs.carry_varies);
    loop.body = close_body(walk, &body, nodes_join(ctx, next_carries, paired(walk, stacked, stack_varies)));
    loop.carries = paired(walk, loop.carries, inputs.carry_varies);
    loop.sequences = paired(walk, loop.sequences, inputs.step_varies);
    loop.in_axes = paired_axes(ctx, loop.in_axes, inputs.step_varies);
    loop.out_axes = paired_axes(ctx, loop.out_axes, stack_varies);

    Nodes all = keep_operation(walk, make_iteration(ctx, loop));
    Nodes carries = take_pairs(walk, &all, carry_count, inputs.carry_varies);
    return nodes_join(ctx, carries, take_pairs(walk, &all, stacked.count, stack_varies));
}

Nodes walk_enclosed_call(Walk *walk, const Node *node)
{
    Context *ctx = walk->program->ctx;
    Body body;
    open_body(walk, &body, node->in.at[0]);
    walk_body(walk, &body, node->in.at[0], nodes_from(node->in, 1));
    const bool *varies = which_vary(walk, body.results);
    const Node *lambda = close_body(walk, &body, paired(walk, body.results, varies));
    const Node *call = node->op == OP_REMAT ? make_named(ctx, OP_REMAT, node->text, NODES(lambda))
                                            : graph_invoke(ctx, as_kept_lambda(ctx, lambda), NO_NODES);
    Nodes all = keep_operation(walk, call);
    return take_pairs(walk, &all, body.results.count, varies);
}
