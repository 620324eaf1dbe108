#include "lower/variation.h"

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "support/text.h"

const char *tag_text(Tags tags)
{
    int kind = LOOP_BLOCK_X;
    while (!(tags & tag_of((LoopKind)kind)))
        kind++;
    return loop_kind_text((LoopKind)kind);
}

Variable *variable_of(Variation *variation, const Node *var)
{
    Variable *variable = map_get(&variation->variables, var);
    if (!variable) {
        variable = NEW(variation->ctx, Variable);
        map_put(variation->ctx, &variation->variables, var, variable);
    }
    return variable;
}

const Node *storage_behind(Variation *variation, const Node *buffer)
{
    const Node *declaration = variable_of(variation, buffer)->declaration;
    return declaration && declaration->op == OP_VIEW ? storage_behind(variation, declaration->in.at[1]) : buffer;
}

Tags sharing_tags(Variation *variation, const Node *buffer)
{
    const Variable *storage = variable_of(variation, storage_behind(variation, buffer));
    const char *scope = storage->declaration ? storage->declaration->text : NULL;
    if (is_group_scope(scope))
        return string_equal(scope, SCOPE_WARP) ? ITEM_X_TAG : ITEM_TAGS;
    return storage->is_inside ? 0 : ALL_TAGS;
}

Tags varies_with(Variation *variation, const Node *expression)
{
    Nodes variables = find_nodes(variation->ctx, expression, OP_VAR);
    Tags tags = 0;
    for (int i = 0; i < variables.count; i++)
        tags |= variable_of(variation, variables.at[i])->varies |
                variable_of(variation, storage_behind(variation, variables.at[i]))->varies;
    return tags;
}

static Tags any_varies_with(Variation *variation, Nodes expressions)
{
    Tags tags = 0;
    for (int i = 0; i < expressions.count; i++)
        tags |= varies_with(variation, expressions.at[i]);
    return tags;
}

Tags control_varies_with(Variation *variation, const Node *branch_or_loop)
{
    Nodes in = branch_or_loop->in;
    return any_varies_with(variation, branch_or_loop->op == OP_IF ? NODES(in.at[0]) : NODES(in.at[1], in.at[2]));
}

bool reads_written_memory(Variation *variation, const Node *expression)
{
    Nodes variables = find_nodes(variation->ctx, expression, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (variable_of(variation, storage_behind(variation, variables.at[i]))->is_written)
            return true;
    return false;
}

const Node *hold_value(Variation *variation, const char *name, const Node *value, int depth, NodeVector *lets)
{
    Context *ctx = variation->ctx;
    const Node *var = make_var(ctx, name, value->type);
    PUSH(ctx, *lets, make_binary(ctx, OP_LET, var, value));
    *variable_of(variation, var) = (Variable){LAST(*lets), true, depth, varies_with(variation, value)};
    return var;
}

/* Those who share a buffer all see the same contents, whoever wrote them. True if this is news. */
static bool note_write(Variation *variation, const Node *buffer, Tags tags)
{
    Variable *storage = variable_of(variation, storage_behind(variation, buffer));
    Tags before = storage->varies;
    storage->is_written = true;
    storage->varies |= tags & ~sharing_tags(variation, buffer);
    return storage->varies != before;
}

static void note_declaration(Variation *variation, const Node *declaration, int depth)
{
    Variable *variable = variable_of(variation, declaration->in.at[0]);
    variable->declaration = declaration;
    variable->is_inside = true;
    variable->depth = declaration->op == OP_ALLOCATE ? 0 : depth;
    variable->varies |= any_varies_with(variation, nodes_from(declaration->in, 1));
}

/* True if some buffer's contents turned out to vary more, which the loads before its store have not been told. */
static bool spread(Variation *variation, const Node *statement, Tags control, int depth)
{
    Nodes in = statement->in;
    bool grew = false;
    if (statement->op == OP_BLOCK || statement->op == OP_MATCH)
        fail(variation->ctx, TENON_BAD_USAGE, "%s needs plain loops; run LowerOpaqueBlock before it",
             variation->ctx->pass);
    if (is_declaration(statement))
        note_declaration(variation, statement, depth);
    if (statement->op == OP_FOR)
        *variable_of(variation, in.at[0]) = (Variable){NULL, true, ++depth, varies_with(variation, in.at[1])};
    if (statement->op == OP_FOR || statement->op == OP_IF)
        control |= control_varies_with(variation, statement);
    bool is_call = statement->op == OP_INVOKE || statement->op == OP_CALL_PACKED;
    for (int i = 0; i < in.count; i++) {
        if (in.at[i]->type->kind == TYPE_STATEMENT)
            grew |= spread(variation, in.at[i], control, depth);
        else if (is_tensor(in.at[i]) && (is_call || statement->op == OP_STORE))
            grew |= note_write(variation, in.at[i], control | any_varies_with(variation, in));
    }
    return grew;
}

Variation *find_variation(Context *ctx, const Function *kernel, Launch launch)
{
    Variation *variation = NEW(ctx, Variation);
    *variation = (Variation){ctx, launch};
    Nodes parts = subnodes(ctx, kernel->body);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_VIEW || parts.at[i]->op == OP_ALLOCATE)
            variable_of(variation, parts.at[i]->in.at[0])->declaration = parts.at[i];
    for (int i = 0; i < launch.axes.count; i++) {
        Loop axis = launch.axes.at[i];
        Tags tag = is_int(index_op(ctx, OP_SUB, axis.end, axis.begin), 1) ? 0 : tag_of(axis.kind);
        *variable_of(variation, axis.var) = (Variable){.is_inside = true, .varies = tag};
        variation->tags |= tag;
    }
    for (bool grew = true; grew;)
        grew = spread(variation, launch.body, 0, 0);
    return variation;
}

static const Node *expand_variable(Rewriter *rewriter, const Node *node)
{
    if (node->op != OP_VAR)
        return NULL;
    Variation *variation = rewriter->state;
    for (int i = 0; i < variation->launch.axes.count; i++) {
        Loop axis = variation->launch.axes.at[i];
        if (axis.var == node && !(tag_of(axis.kind) & variation->tags))
            return axis.begin;
    }
    const Node *let = variable_of(variation, node)->declaration;
    return let ? rewrite(rewriter, let->in.at[1]) : node;
}

const Node *expand_lets(Variation *variation, const Node *expression)
{
    return rewrite(&(Rewriter){variation->ctx, variation, .before = expand_variable}, expression);
}

bool is_known_to_host(Variation *variation, const Node *expression)
{
    Nodes parts = subnodes(variation->ctx, expression);
    for (int i = 0; i < parts.count; i++)
        if (is_tensor(parts.at[i]) || (parts.at[i]->op == OP_VAR && variable_of(variation, parts.at[i])->is_inside))
            return false;
    return true;
}

Slot slot_among(Context *ctx, const Launch *launch, Tags tags)
{
    Slot slot = {make_index(ctx, 0), make_index(ctx, 1)};
    for (int i = 0; i < launch->axes.count; i++) {
        Loop axis = launch->axes.at[i];
        if (!(tag_of(axis.kind) & tags) || is_int(axis.end, 1))
            continue;
        slot.position = index_op(ctx, OP_ADD, make_binary(ctx, OP_MUL, slot.position, axis.end), axis.var);
        slot.count = index_op(ctx, OP_MUL, slot.count, axis.end);
    }
    return slot;
}
