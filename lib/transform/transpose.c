/*
 * A function is inlined on its arguments, and its linear operations are then visited from last to first. The others
 * are values like any, so only those that a cotangent needs stay in the graph.
 */
#include "transform/transpose.h"

#include "ir/build.h"
#include "support/text.h"
#include "transform/forward.h"
#include "transform/iteration.h"
#include "transform/rules.h"
#include "transform/signature.h"

typedef struct Transposer {
    const Program *program;
    Map *linear;    /* the values that depend on the tangents */
    Map cotangents; /* by value, within the open trace; none means zero */
    Map parts;      /* by tuple: an array with the cotangent of each part */
} Transposer;

static bool is_linear(const Transposer *transposer, const Node *value)
{
    return map_get(transposer->linear, value) != NULL;
}

static const Node *new_linear(Transposer *transposer, const Type *type)
{
    const Node *variable = make_var(transposer->program->ctx, NULL, type);
    map_put(transposer->program->ctx, transposer->linear, variable, variable);
    return variable;
}

static const Node *plus(Context *ctx, const Node *a, const Node *b)
{
    return a && b ? graph_binary(ctx, OP_ADD, a, b) : a ? a : b;
}

static void accumulate(Transposer *transposer, Nodes values, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    for (int i = 0; i < values.count; i++) {
        const Node *value = values.at[i];
        if (is_linear(transposer, value) && cotangents.at[i])
            map_put(ctx, &transposer->cotangents, value,
                    plus(ctx, map_get(&transposer->cotangents, value), cotangents.at[i]));
    }
}

static Nodes cotangents_or_zeros(const Transposer *transposer, Nodes values)
{
    Context *ctx = transposer->program->ctx;
    NodeVector cotangents = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(ctx, cotangents, or_zero(ctx, map_get(&transposer->cotangents, values.at[i]), values.at[i]->type));
    return AS_NODES(cotangents);
}

/* Adds the linear tensors among these values, and among what those that are functions capture. */
static void find_linear_tensors(const Transposer *transposer, Nodes values, NodeVector *found)
{
    for (int i = 0; i < values.count; i++) {
        if (!is_linear(transposer, values.at[i]))
            continue;
        if (!is_tensor(values.at[i]))
            find_linear_tensors(transposer, values.at[i]->in, found);
        else if (nodes_find(AS_NODES(*found), values.at[i]) < 0)
            PUSH(transposer->program->ctx, *found, values.at[i]);
    }
}

static Nodes linear_tensors(const Transposer *transposer, Nodes values)
{
    NodeVector found = {0};
    find_linear_tensors(transposer, values, &found);
    return AS_NODES(found);
}

static void transpose_closure(Transposer *transposer, Closure closure, Nodes arguments, Nodes cotangents);

static Closure require_closure(const Transposer *transposer, const Node *function)
{
    Closure closure;
    if (!known_closure(transposer->program->module, function, &closure))
        fail(transposer->program->ctx, TENON_UNSUPPORTED,
             "reverse mode cannot pass tangents to a function that is not known until run time");
    return closure;
}

static const char *backward_name(Context *ctx, Closure closure)
{
    return closure.function->name ? string_printf(ctx, "%s_backward", closure.function->name) : "backward";
}

/* A lambda without parameters that gives the cotangents which a call contributes to `targets`. */
static const Node *transposed_lambda(Transposer *outer, const Node *function, Nodes arguments, Nodes cotangents,
                                     Nodes targets)
{
    Context *ctx = outer->program->ctx;
    Closure closure = require_closure(outer, function);
    Transposer inner = {outer->program, outer->linear};
    Trace trace = open_trace(ctx);
    transpose_closure(&inner, closure, arguments, cotangents);
    return close_trace(ctx, &trace, backward_name(ctx, closure), NO_NODES, cotangents_or_zeros(&inner, targets));
}

static void transpose_switch(Transposer *transposer, const Node *node, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    Nodes targets = linear_tensors(transposer, node->in);
    NodeVector arms = {0};
    for (int i = 1; i < node->in.count; i++)
        PUSH(ctx, arms, transposed_lambda(transposer, node->in.at[i], NO_NODES, cotangents, targets));
    accumulate(transposer, targets, results_of(ctx, graph_switch(ctx, node->in.at[0], AS_NODES(arms))));
}

static void transpose_invoke(Transposer *transposer, const Node *node, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    Nodes arguments = call_arguments(node);
    if (!keeps_calls(transposer->program, node->in.at[0])) {
        transpose_closure(transposer, require_closure(transposer, node->in.at[0]), arguments, cotangents);
        return;
    }
    Nodes targets = linear_tensors(transposer, node->in);
    const Node *lambda = transposed_lambda(transposer, node->in.at[0], arguments, cotangents, targets);
    accumulate(transposer, targets, results_of(ctx, graph_invoke(ctx, as_kept_lambda(ctx, lambda), NO_NODES)));
}

/*
 * A scan or a map, backwards. It carries the cotangents of the carries, then a running sum for each tangent that the
 * body captures. It steps through the sequences that are values, and the cotangents of the stacked results.
 */
typedef struct Backward {
    Iteration loop;
    Nodes targets; /* what each of its results is the cotangent of */
} Backward;

typedef struct BackwardBuilder {
    NodeVector parameters, carries, sequences, targets;
    IntVector in_axes, out_axes;
    NodeVector arguments, seeds; /* for the old body's parameters, and the cotangents of its results */
    NodeVector wanted;           /* the values in the body whose cotangents the new one gives */
} BackwardBuilder;

static const Node *add_carry(Context *ctx, BackwardBuilder *builder, const Node *target, const Node *initial)
{
    PUSH(ctx, builder->targets, target);
    PUSH(ctx, builder->carries, initial);
    PUSH(ctx, builder->parameters, make_var(ctx, target->name, target->type));
    return LAST(builder->parameters);
}

static const Node *add_sequence(Context *ctx, BackwardBuilder *builder, const Node *sequence, int64_t axis)
{
    PUSH(ctx, builder->sequences, sequence);
    PUSH(ctx, builder->in_axes, axis);
    PUSH(ctx, builder->parameters, make_var(ctx, sequence->name, step_type(ctx, sequence->type, (int)axis)));
    return LAST(builder->parameters);
}

static void reverse_carries(Transposer *inner, BackwardBuilder *builder, Iteration loop, Nodes cotangents)
{
    Context *ctx = inner->program->ctx;
    for (int i = 0; i < loop.carries.count; i++) {
        const Node *carry = loop.carries.at[i];
        PUSH(ctx, builder->seeds, add_carry(ctx, builder, carry, or_zero(ctx, cotangents.at[i], carry->type)));
        PUSH(ctx, builder->arguments, new_linear(inner, carry->type));
        PUSH(ctx, builder->wanted, LAST(builder->arguments));
    }
    Nodes captured = linear_tensors(inner, NODES(loop.body));
    for (int i = 0; i < captured.count; i++) {
        map_put(ctx, &inner->cotangents, captured.at[i],
                add_carry(ctx, builder, captured.at[i], or_zero(ctx, NULL, captured.at[i]->type)));
        PUSH(ctx, builder->wanted, captured.at[i]);
    }
}

static void reverse_sequences(Transposer *inner, BackwardBuilder *builder, Iteration loop, Nodes cotangents)
{
    Context *ctx = inner->program->ctx;
    for (int i = 0; i < loop.sequences.count; i++) {
        const Node *sequence = loop.sequences.at[i];
        if (!is_linear(inner, sequence)) {
            PUSH(ctx, builder->arguments, add_sequence(ctx, builder, sequence, loop.in_axes.at[i]));
            continue;
        }
        PUSH(ctx, builder->arguments, new_linear(inner, step_type(ctx, sequence->type, (int)loop.in_axes.at[i])));
        PUSH(ctx, builder->wanted, LAST(builder->arguments));
        PUSH(ctx, builder->targets, sequence);
        PUSH(ctx, builder->out_axes, loop.in_axes.at[i]);
    }
    for (int i = 0; i < loop.out_axes.count; i++) {
        const Node *cotangent = cotangents.at[loop.carries.count + i];
        PUSH(ctx, builder->seeds, cotangent ? add_sequence(ctx, builder, cotangent, loop.out_axes.at[i]) : NULL);
    }
}

static Backward reverse_steps(Transposer *outer, Iteration loop, Nodes cotangents)
{
    Context *ctx = outer->program->ctx;
    Transposer inner = {outer->program, outer->linear};
    BackwardBuilder builder = {0};
    Trace trace = open_trace(ctx);
    reverse_carries(&inner, &builder, loop, cotangents);
    reverse_sequences(&inner, &builder, loop, cotangents);
    Closure closure = require_closure(outer, loop.body);
    transpose_closure(&inner, closure, AS_NODES(builder.arguments), AS_NODES(builder.seeds));

    loop.body = close_trace(ctx, &trace, backward_name(ctx, closure), AS_NODES(builder.parameters),
                            cotangents_or_zeros(&inner, AS_NODES(builder.wanted)));
    loop.carries = AS_NODES(builder.carries);
    loop.sequences = AS_NODES(builder.sequences);
    loop.in_axes = AS_INTS(builder.in_axes);
    loop.out_axes = AS_INTS(builder.out_axes);
    loop.is_reversed = loop.op == OP_SCAN && !loop.is_reversed;
    return (Backward){loop, AS_NODES(builder.targets)};
}

static const Node *move_axis(Context *ctx, const Node *tensor, int64_t from, int64_t to)
{
    Ints others = other_axes(ctx, INTS(from), rank_of(tensor));
    IntVector order = {0};
    for (int axis = 0, next = 0; axis < rank_of(tensor); axis++)
        PUSH(ctx, order, axis == to ? from : others.at[next++]);
    return graph_transpose(ctx, tensor, AS_INTS(order));
}

static Nodes run_as_scan(Context *ctx, Iteration loop)
{
    Nodes sequences = loop.sequences;
    for (int i = 0; i < sequences.count; i++)
        sequences = nodes_replace(ctx, sequences, i, move_axis(ctx, sequences.at[i], loop.in_axes.at[i], 0));
    Nodes results =
        results_of(ctx, graph_scan(ctx, (Scan){loop.length, loop.body, loop.carries, sequences, loop.is_reversed}));
    for (int i = loop.carries.count; i < results.count; i++)
        results =
            nodes_replace(ctx, results, i, move_axis(ctx, results.at[i], 0, loop.out_axes.at[i - loop.carries.count]));
    return results;
}

/* A map with running sums becomes a scan, which needs one copy of each in place of one for each position. */
static void transpose_iteration(Transposer *transposer, const Node *node, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    Backward backward = reverse_steps(transposer, iteration_parts(ctx, node), cotangents);
    bool stays_map = node->op == OP_MAP && backward.loop.carries.count == 0;
    accumulate(transposer, backward.targets,
               stays_map ? results_of(ctx, make_iteration(ctx, backward.loop)) : run_as_scan(ctx, backward.loop));
}

static void transpose_pullback(Transposer *transposer, const Node *node, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    const Node *backward = node->in.at[0];
    int residual_count = backward->type->parameter_count - cotangents.count;
    Nodes arguments = nodes_copy(ctx, (Nodes){node->in.at + 1, residual_count});
    for (int i = 0; i < cotangents.count; i++)
        arguments = nodes_join(ctx, arguments,
                               NODES(or_zero(ctx, cotangents.at[i], backward->type->parts.at[residual_count + i])));
    if (backward->type->is_impure)
        fail(ctx, TENON_UNSUPPORTED, "the backward rule of a custom_vjp must be pure");
    accumulate(transposer, nodes_from(node->in, 1 + residual_count),
               results_of(ctx, graph_invoke(ctx, backward, arguments)));
}

static void transpose_primitive(Transposer *transposer, const Node *node, const Node *cotangent)
{
    Context *ctx = transposer->program->ctx;
    bool *linear = NEW_ARRAY(ctx, bool, node->in.count);
    for (int i = 0; i < node->in.count; i++)
        linear[i] = is_linear(transposer, node->in.at[i]);
    bool passes_on = node->op == OP_STOP_GRADIENT || node->op == OP_CHECKPOINT_NAME;
    for (int i = 0; i < node->in.count; i++)
        if (linear[i])
            accumulate(transposer, NODES(node->in.at[i]),
                       NODES(passes_on ? cotangent : transpose_rule(ctx, node, linear, i, cotangent)));
}

static void transpose_get(Transposer *transposer, const Node *get, const Node *cotangent)
{
    Context *ctx = transposer->program->ctx;
    const Node *tuple = get->in.at[0];
    if (!map_get(&transposer->parts, tuple))
        map_put(ctx, &transposer->parts, tuple, NEW_ARRAY(ctx, const Node *, tuple->type->parts.count));
    const Node **part = (const Node **)map_get(&transposer->parts, tuple) + node_int(get, ATTR_INDEX);
    *part = plus(ctx, *part, cotangent);
}

static void transpose_operation(Transposer *transposer, const Node *node, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    switch (node->op) {
    case OP_GET:
        transpose_get(transposer, node, cotangents.at[0]);
        break;
    case OP_CALL:
        transpose_closure(transposer, (Closure){module_find(transposer->program->module, node->text)}, node->in,
                          cotangents);
        break;
    case OP_INVOKE_CLOSURE:
    case OP_INVOKE_PURE_CLOSURE:
    case OP_REMAT:
    case OP_CUSTOM_JVP:
    case OP_CUSTOM_VJP:
        transpose_invoke(transposer, node, cotangents);
        break;
    case OP_SWITCH:
        transpose_switch(transposer, node, cotangents);
        break;
    case OP_SCAN:
    case OP_MAP:
        transpose_iteration(transposer, node, cotangents);
        break;
    case OP_PULLBACK:
        transpose_pullback(transposer, node, cotangents);
        break;
    case OP_WHILE_LOOP:
        fail(ctx, TENON_UNSUPPORTED,
             "reverse mode cannot go through a while loop: it must save values from every iteration, and their number "
             "has no bound; use scan, jvp or a custom_vjp");
    default:
        transpose_primitive(transposer, node, cotangents.at[0]);
    }
}

static void transpose_closure(Transposer *transposer, Closure closure, Nodes arguments, Nodes cotangents)
{
    Context *ctx = transposer->program->ctx;
    const Origin *origin = ctx->origin;
    if (!can_inline(transposer->program, closure.function))
        fail(ctx, TENON_UNSUPPORTED,
             "a custom_jvp rule passes tangents to a kernel or a recursive function, which "
             "cannot be run backwards; use custom_vjp");
    Trace made = open_trace(ctx);
    Nodes results = inline_closure(ctx, closure, arguments, &made.effects);
    if (made.effects.count > 0)
        fail(ctx, TENON_UNSUPPORTED, "an impure call depends on a tangent, so it cannot be run backwards");
    Nodes order = graph_order_since(ctx, results, made.first_id);
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count; j++)
            if (is_linear(transposer, order.at[i]->in.at[j]))
                map_put(ctx, transposer->linear, order.at[i], order.at[i]);
    accumulate(transposer, results, cotangents);
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.at[i];
        const Node *single = map_get(&transposer->cotangents, node);
        const Node *const *parts = map_get(&transposer->parts, node);
        ctx->origin = node->origin ? node->origin : origin;
        if (single || parts)
            transpose_operation(transposer, node, parts ? (Nodes){parts, node->type->parts.count} : NODES(single));
    }
    ctx->origin = origin;
}

Nodes transpose_graph(const Program *program, const Function *graph, Nodes arguments, Nodes linear, Nodes cotangents)
{
    Transposer transposer = {program, &(Map){0}};
    for (int i = 0; i < linear.count; i++)
        map_put(program->ctx, transposer.linear, linear.at[i], linear.at[i]);
    transpose_closure(&transposer, (Closure){graph}, arguments, cotangents);
    return cotangents_or_zeros(&transposer, linear);
}
