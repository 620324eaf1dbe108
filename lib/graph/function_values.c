#include "graph/function_values.h"

#include "ir/arith.h"
#include "ir/rewrite.h"

Choice choice_of(FunctionValues *values, const Node *function)
{
    const Choice *choice = map_get(&values->choices, function);
    return choice ? *choice : (Choice){NULL, nodes_copy(values->ctx, NODES(function))};
}

const Node *make_choice(FunctionValues *values, const Type *type, Choice choice)
{
    Context *ctx = values->ctx;
    if (choice.closures.count == 1)
        return choice.closures.at[0];
    const Node *variable = make_var(ctx, NULL, type);
    map_put(ctx, &values->choices, variable, arena_copy(ctx, &choice, 1, sizeof choice));
    return variable;
}

static const Node *make_tag(Context *ctx, int position)
{
    return graph_scalar(ctx, DTYPE_I32, position);
}

/* NULL for a choice. */
static const Function *code_of(const FunctionValues *values, const Node *function)
{
    Closure closure;
    return known_closure(values->module, function, &closure) ? closure.function : NULL;
}

static const Node *scalar_with_sizes(Context *ctx, const CallSizes *sizes, const Node *scalar)
{
    const Node *replaced = substitute(ctx, scalar, AS_NODES(sizes->vars), AS_NODES(sizes->values));
    return replaced != scalar && dtype_of(scalar) == DTYPE_INDEX ? simplify_index(ctx, NULL, replaced) : replaced;
}

static const Type *type_with_sizes(Context *ctx, const CallSizes *sizes, const Node *value)
{
    return substitute_sizes(ctx, value->type, AS_NODES(sizes->vars), AS_NODES(sizes->values));
}

/* Neither is a function. */
static bool same_data(Context *ctx, const Node *a, const CallSizes *sizes, const Node *b)
{
    if (is_tensor(a) || is_tensor(b))
        return type_equal(ctx, type_with_sizes(ctx, sizes, a), b->type);
    a = scalar_with_sizes(ctx, sizes, a);
    return a == b || (dtype_of(a) == DTYPE_INDEX && dtype_of(b) == DTYPE_INDEX && index_equal(ctx, a, b));
}

/* Whether two closures differ only in the tensors and functions that they capture. */
static bool are_alike(FunctionValues *values, const Node *a, const Node *b)
{
    bool same = code_of(values, a) == code_of(values, b) && a->in.count == b->in.count;
    for (int i = 0; same && i < a->in.count; i++)
        same = is_closure(a->in.at[i]) || same_data(values->ctx, a->in.at[i], &(CallSizes){0}, b->in.at[i]);
    return same;
}

/*
 * The position among `closures` of the counterpart of others[position], or -1. Two closures of a choice can become
 * alike when their sizes are settled; then the first goes with the first, and so on.
 */
static int find_closure(FunctionValues *values, Nodes closures, Nodes others, int position)
{
    int earlier = 0;
    for (int i = 0; i < position; i++)
        earlier += are_alike(values, others.at[i], others.at[position]);
    for (int i = 0; i < closures.count; i++)
        if (are_alike(values, closures.at[i], others.at[position]) && earlier-- == 0)
            return i;
    return -1;
}

const Node *join_patterns(FunctionValues *values, const Node *a, const Node *b)
{
    Context *ctx = values->ctx;
    if (!is_closure(a) || a == b)
        return a;
    Nodes closures = choice_of(values, a).closures, others = choice_of(values, b).closures;
    for (int i = 0; i < others.count; i++) {
        int position = find_closure(values, closures, others, i);
        if (position < 0) {
            closures = nodes_join(ctx, closures, NODES(others.at[i]));
            continue;
        }
        const Node *closure = closures.at[position];
        NodeVector captured = {0};
        for (int j = 0; j < closure->in.count; j++)
            PUSH(ctx, captured, join_patterns(values, closure->in.at[j], others.at[i]->in.at[j]));
        closures = nodes_replace(ctx, closures, position, node_with(ctx, closure, AS_NODES(captured)));
    }
    return make_choice(values, a->type, (Choice){make_tag(ctx, 0), closures});
}

static Nodes parts_of(FunctionValues *values, const Node *value)
{
    if (!is_closure(value))
        return NO_NODES;
    return code_of(values, value) ? value->in : choice_of(values, value).closures;
}

static void add_outline(FunctionValues *values, Nodes list, NodeVector *outline)
{
    for (int i = 0; i < list.count; i++) {
        PUSH(values->ctx, *outline, list.at[i]);
        add_outline(values, parts_of(values, list.at[i]), outline);
    }
}

Nodes outline_of(FunctionValues *values, Nodes list)
{
    NodeVector outline = {0};
    add_outline(values, list, &outline);
    return AS_NODES(outline);
}

bool same_outline(FunctionValues *values, Nodes first, const CallSizes *sizes, Nodes second)
{
    bool same = first.count == second.count;
    for (int i = 0; same && i < first.count; i++) {
        const Node *a = first.at[i], *b = second.at[i];
        if (is_closure(a) || is_closure(b))
            same = a->type->kind == b->type->kind && code_of(values, a) == code_of(values, b) &&
                   parts_of(values, a).count == parts_of(values, b).count;
        else
            same = same_data(values->ctx, a, sizes, b);
    }
    return same;
}

/* The position among `closures` of the one that is chosen. */
static const Node *renumbered_tag(FunctionValues *values, Choice choice, Nodes closures)
{
    Context *ctx = values->ctx;
    const Node *tag = choice.closures.count > 1 ? choice.tag : make_tag(ctx, 0);
    for (int i = 0; i < choice.closures.count; i++) {
        int position = find_closure(values, closures, choice.closures, i);
        if (choice.closures.count == 1)
            return make_tag(ctx, position);
        if (position != i)
            tag = make_op(ctx, OP_SELECT,
                          NODES(make_binary(ctx, OP_EQ, choice.tag, make_tag(ctx, i)), make_tag(ctx, position), tag));
    }
    return tag;
}

/* `value` may be NULL. */
static void add_leaves(FunctionValues *values, const Node *pattern, const Node *value, NodeVector *leaves)
{
    Context *ctx = values->ctx;
    if (is_tensor(pattern))
        PUSH(ctx, *leaves, value);
    if (!is_closure(pattern))
        return;
    Nodes closures = choice_of(values, pattern).closures;
    Choice given = value ? choice_of(values, value) : (Choice){0};
    if (closures.count > 1)
        PUSH(ctx, *leaves, value ? renumbered_tag(values, given, closures) : NULL);
    for (int i = 0; i < closures.count; i++) {
        int position = find_closure(values, given.closures, closures, i);
        for (int j = 0; j < closures.at[i]->in.count; j++)
            add_leaves(values, closures.at[i]->in.at[j], position < 0 ? NULL : given.closures.at[position]->in.at[j],
                       leaves);
    }
}

Nodes flat_leaves(FunctionValues *values, Nodes patterns, Nodes list)
{
    NodeVector leaves = {0};
    for (int i = 0; i < patterns.count; i++)
        add_leaves(values, patterns.at[i], list.at[i], &leaves);
    return AS_NODES(leaves);
}

Nodes fill_leaves(Context *ctx, Nodes leaves, Nodes like)
{
    NodeVector filled = {0};
    for (int i = 0; i < leaves.count; i++)
        PUSH(ctx, filled, leaves.at[i] ? leaves.at[i] : graph_fill_like(ctx, like.at[i], 0));
    return AS_NODES(filled);
}

static const Node *take_leaf(Nodes *leaves)
{
    const Node *first = leaves->at[0];
    *leaves = nodes_from(*leaves, 1);
    return first;
}

static const Node *value_from_leaves(FunctionValues *values, const Node *pattern, const CallSizes *sizes, Nodes *leaves)
{
    Context *ctx = values->ctx;
    if (!is_closure(pattern))
        return is_tensor(pattern) ? take_leaf(leaves) : scalar_with_sizes(ctx, sizes, pattern);
    const Function *code = code_of(values, pattern);
    Nodes parts = parts_of(values, pattern);
    const Node *tag = !code && parts.count > 1 ? take_leaf(leaves) : NULL;
    NodeVector made = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(ctx, made, value_from_leaves(values, parts.at[i], sizes, leaves));
    if (!code)
        return make_choice(values, type_with_sizes(ctx, sizes, pattern), (Choice){tag, AS_NODES(made)});
    const Node *closure = (pattern->op == OP_LAMBDA ? make_lambda : make_closure)(ctx, code, AS_NODES(made));
    return node_name(closure, pattern->name);
}

Nodes values_from_leaves(FunctionValues *values, Nodes patterns, const CallSizes *sizes, Nodes leaves)
{
    NodeVector made = {0};
    for (int i = 0; i < patterns.count; i++)
        PUSH(values->ctx, made, value_from_leaves(values, patterns.at[i], sizes, &leaves));
    return AS_NODES(made);
}
