/* The public functions through which a user's pass looks at nodes and rewrites them. */
#include <limits.h>

#include "ir/rewrite.h"
#include "pipeline/user_pass.h"

static bool has_value(const Node *node)
{
    return node && node->type->kind != TYPE_STATEMENT;
}

const char *tenon_node_op(const TenonNode *node)
{
    return node ? op_text(node->op) : NULL;
}

const char *tenon_node_dtype(const TenonNode *node)
{
    return has_value(node) ? dtype_name(dtype_of(node)) : NULL;
}

int tenon_node_lanes(const TenonNode *node)
{
    return has_value(node) ? node->type->lanes : 0;
}

const char *tenon_node_name(const TenonNode *node)
{
    if (!node)
        return NULL;
    return node->text ? node->text : node->name;
}

size_t tenon_node_operand_count(const TenonNode *node)
{
    return node ? (size_t)node->in.count : 0;
}

const TenonNode *tenon_node_operand(const TenonNode *node, size_t position)
{
    return node && position < (size_t)node->in.count ? node->in.at[position] : NULL;
}

int tenon_node_integer(const TenonNode *node, int64_t *value)
{
    bool is_integer = node && is_literal(node) && !dtype_is_float(dtype_of(node));
    if (is_integer && value)
        *value = node->value.integer;
    return is_integer;
}

int tenon_node_real(const TenonNode *node, double *value)
{
    bool is_real = node && is_literal(node) && dtype_is_float(dtype_of(node));
    if (is_real && value)
        *value = node->value.real;
    return is_real;
}

typedef struct Change {
    const Node *node;
    UserPass user;
    Nodes operands;
    const Node *result;
} Change;

static const Node *ask_user(Rewriter *rewriter, const Node *node)
{
    return call_user(rewriter->ctx, rewriter->state, node);
}

static void rewrite_for_user(Context *ctx, void *argument)
{
    Change *change = argument;
    require_handle(ctx, change->node, "a node");
    if (!change->user.function)
        fail(ctx, TENON_BAD_USAGE, "tenon_node_rewrite needs a function");
    change->result = rewrite(&(Rewriter){ctx, &change->user, .after = ask_user}, change->node);
}

const TenonNode *tenon_node_rewrite(TenonContext *context, const TenonNode *node, TenonRewrite function, void *data)
{
    Change change = {node, {function, data}};
    protect(context, rewrite_for_user, &change);
    return change.result;
}

static void rebuild(Context *ctx, void *argument)
{
    Change *change = argument;
    require_handle(ctx, change->node, "a node");
    if (change->operands.count < 0 || (change->operands.count > 0 && !change->operands.at))
        fail(ctx, TENON_BAD_USAGE, "tenon_node_rebuild needs a list of operands, and its length");
    int wanted = op_info(change->node->op)->operand_count;
    if (wanted != ANY_OPERAND_COUNT && change->operands.count != wanted)
        fail(ctx, TENON_BAD_USAGE, "%s takes %d operands, but is given %d", op_text(change->node->op), wanted,
             change->operands.count);
    for (int i = 0; i < change->operands.count; i++)
        require_handle(ctx, change->operands.at[i], "an operand");
    change->result = node_with(ctx, change->node, change->operands);
}

const TenonNode *tenon_node_rebuild(TenonContext *context, const TenonNode *node, TenonList operands)
{
    Change change = {node, .operands = {operands.at, operands.count < INT_MAX ? (int)operands.count : -1}};
    protect(context, rebuild, &change);
    return change.result;
}

static void refuse(Context *ctx, void *argument)
{
    const char *const *message = (const char *const *)argument;
    fail(ctx, TENON_INVALID_INPUT, "%s%s%s", ctx->pass ? ctx->pass : "", ctx->pass ? ": " : "",
         *message ? *message : "the input is refused");
}

const TenonNode *tenon_fail(TenonContext *context, const char *message)
{
    protect(context, refuse, (void *)&message);
    return NULL;
}
