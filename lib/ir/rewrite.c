#include "ir/rewrite.h"

#include "ir/arith.h"
#include "ir/block.h"

static const Node *apply_hooks(Rewriter *rewriter, const Node *node)
{
    const Node *result = rewriter->before ? rewriter->before(rewriter, node) : NULL;
    if (result)
        return result;
    result = rewrite_operands(rewriter, node);
    rewriter->original = node;
    return rewriter->after ? rewriter->after(rewriter, result) : result;
}

const Node *rewrite(Rewriter *rewriter, const Node *node)
{
    const Node *result = map_get(&rewriter->done, node);
    if (result || is_graph_value(node))
        return result ? result : node;
    result = apply_hooks(rewriter, node);
    if (node->in.count > 0)
        map_put(rewriter->ctx, &rewriter->done, node, result);
    return result;
}

Nodes rewrite_all(Rewriter *rewriter, Nodes nodes)
{
    const Node **rewritten = NEW_ARRAY(rewriter->ctx, const Node *, nodes.count);
    for (int i = 0; i < nodes.count; i++)
        rewritten[i] = rewrite(rewriter, nodes.at[i]);
    return (Nodes){rewritten, nodes.count};
}

/* The list itself if none of it changes. */
static Nodes rewrite_list(Rewriter *rewriter, Nodes list)
{
    const Node **changed = NULL;
    for (int i = 0; i < list.count; i++) {
        const Node *item = rewrite(rewriter, list.at[i]);
        if (item != list.at[i] && !changed)
            changed = arena_copy(rewriter->ctx, list.at, (size_t)list.count, sizeof(const Node *));
        if (changed)
            changed[i] = item;
    }
    return changed ? (Nodes){changed, list.count} : list;
}

const Node *rewrite_operands(Rewriter *rewriter, const Node *node)
{
    Nodes operands = rewrite_list(rewriter, node->in);
    if (operands.at == node->in.at)
        return node;
    return statement_with(rewriter->ctx, node, operands);
}

const Function *rewrite_kernel(Rewriter *rewriter, const Function *function)
{
    Function changed = *function;
    changed.inputs = rewrite_list(rewriter, function->inputs);
    changed.outputs = rewrite_list(rewriter, function->outputs);
    changed.scratch = rewrite_list(rewriter, function->scratch);
    changed.body = rewrite(rewriter, function->body);
    bool is_same = changed.inputs.at == function->inputs.at && changed.outputs.at == function->outputs.at &&
                   changed.scratch.at == function->scratch.at && changed.body == function->body;
    return is_same ? function : function_copy(rewriter->ctx, &changed);
}

const Node *skip_expressions(Rewriter *rewriter, const Node *node)
{
    (void)rewriter;
    return node->type->kind == TYPE_STATEMENT ? NULL : node;
}

typedef struct Dropper {
    bool (*is_dropped)(const Node *statement);
} Dropper;

static const Node *drop_statement(Rewriter *rewriter, const Node *node)
{
    const Dropper *dropper = rewriter->state;
    return dropper->is_dropped(node) ? make_nothing(rewriter->ctx) : node;
}

const Node *without_statements(Context *ctx, const Node *statement, bool (*is_dropped)(const Node *statement))
{
    return rewrite(&(Rewriter){ctx, &(Dropper){is_dropped}, skip_expressions, drop_statement}, statement);
}

const Function *rewrite_graph(Rewriter *rewriter, const Function *function)
{
    Context *ctx = rewriter->ctx;
    const Origin *origin = ctx->origin;
    Nodes order = graph_nodes(ctx, function);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (map_get(&rewriter->done, node))
            continue;
        ctx->origin = node->origin;
        map_put(ctx, &rewriter->done, node, node_name(apply_hooks(rewriter, node), node->name));
    }
    ctx->origin = origin;

    Function *changed = function_copy(ctx, function);
    changed->results = rewrite_list(rewriter, function->results);
    changed->effects = rewrite_list(rewriter, function->effects);
    return changed;
}

static const Node *rewrite_replacing(Rewriter *rewriter, const Node *node, Nodes from, Nodes to)
{
    for (int i = 0; i < from.count; i++)
        map_put(rewriter->ctx, &rewriter->done, from.at[i], to.at[i]);
    return rewrite(rewriter, node);
}

/* A variable like the old one, whose sizes have been rewritten. */
static const Node *rewritten_variable(Rewriter *rewriter, const Node *old)
{
    Type type = *old->type;
    for (int axis = 0; axis < type.shape.count; axis++) {
        const Node *size = rewrite(rewriter, type.shape.at[axis]);
        if (size != type.shape.at[axis])
            type.shape = nodes_replace(rewriter->ctx, type.shape, axis, simplify_index(rewriter->ctx, NULL, size));
    }
    return make_var(rewriter->ctx, old->name, type_make(rewriter->ctx, type));
}

static const Node *follow_sizes(Rewriter *rewriter, const Node *node)
{
    if (!is_declaration(node) || map_get(&rewriter->done, node->in.at[0]))
        return NULL;
    const Node *renewed = rewritten_variable(rewriter, node->in.at[0]);
    if (renewed->type != node->in.at[0]->type)
        map_put(rewriter->ctx, &rewriter->done, node->in.at[0], renewed);
    return NULL;
}

const Node *substitute(Context *ctx, const Node *node, Nodes from, Nodes to)
{
    return rewrite_replacing(&(Rewriter){ctx, .before = follow_sizes}, node, from, to);
}

static const Node *renew_binder(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Nodes bound = node->op == OP_BLOCK ? block_variables(ctx, node) : NO_NODES;
    for (int i = 0; i < bound.count; i++)
        map_put(ctx, &rewriter->done, bound.at[i], make_index_var(ctx, bound.at[i]->name));
    if (node->op != OP_FOR && !is_declaration(node))
        return NULL;
    map_put(ctx, &rewriter->done, node->in.at[0], rewritten_variable(rewriter, node->in.at[0]));
    return NULL;
}

const Node *clone_statement(Context *ctx, const Node *statement)
{
    return clone_substituting(ctx, statement, NO_NODES, NO_NODES);
}

const Node *clone_substituting(Context *ctx, const Node *statement, Nodes from, Nodes to)
{
    return rewrite_replacing(&(Rewriter){ctx, .before = renew_binder}, statement, from, to);
}

Nodes calls_in(Context *ctx, const Function *function)
{
    if (function->form & FORM_EXTERN)
        return NO_NODES;
    return function->form == FORM_GRAPH ? nodes_having_op(ctx, graph_nodes(ctx, function), OP_CALL)
                                        : find_nodes(ctx, function->body, OP_INVOKE);
}

Map set_of_nodes(Context *ctx, Nodes list)
{
    Map set = {0};
    for (int i = 0; i < list.count; i++)
        map_put(ctx, &set, list.at[i], list.at[i]);
    return set;
}

Map count_uses(Context *ctx, const Function *graph)
{
    Map uses = {0};
    Nodes order = graph_nodes(ctx, graph);
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count; j++)
            ++*map_counter(ctx, &uses, order.at[i]->in.at[j]);
    for (int i = 0; i < graph->results.count; i++)
        ++*map_counter(ctx, &uses, graph->results.at[i]);
    return uses;
}

static void add_callee_names(Context *ctx, const Function *function, Map *seen, StringVector *names)
{
    map_put(ctx, seen, function, function);
    Nodes nodes = function->form == FORM_GRAPH ? graph_nodes(ctx, function) : calls_in(ctx, function);
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.at[i];
        if (node->op == OP_CALL || node->op == OP_INVOKE || node->op == OP_MAKE_CLOSURE)
            PUSH(ctx, *names, node->text);
        if (node->op == OP_LAMBDA && !map_get(seen, node->function))
            add_callee_names(ctx, node->function, seen, names);
    }
}

StringVector callee_names(Context *ctx, const Function *function)
{
    StringVector names = {0};
    add_callee_names(ctx, function, &(Map){0}, &names);
    Schedule schedule = function->schedule;
    for (int i = 0; i < schedule.count; i++)
        for (int k = 1; k < schedule.at[i].names.count && schedule.at[i].kind == STEP_TENSORIZE; k++)
            PUSH(ctx, names, schedule.at[i].names.at[k]);
    return names;
}

const Node *first_equal(Context *ctx, Map *seen, const Node *node)
{
    if (op_has(node->op, TRAIT_FUNCTIONAL | TRAIT_NAMED | TRAIT_LEAF))
        return node;
    IntVector key = {0};
    PUSH(ctx, key, node->op);
    PUSH(ctx, key, (int64_t)(intptr_t)node->type);
    PUSH(ctx, key, node->in.count);
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, key, node->in.at[i]->id);
    for (int i = 0; i < op_attribute_count(node->op); i++)
        for (int j = -1; j < node->attributes[i].count; j++)
            PUSH(ctx, key, j < 0 ? node->attributes[i].count : node->attributes[i].at[j]);
    size_t bytes = (size_t)key.count * sizeof *key.at;
    if (!map_get_bytes(seen, key.at, bytes))
        map_put_bytes(ctx, seen, key.at, bytes, node);
    return map_get_bytes(seen, key.at, bytes);
}
