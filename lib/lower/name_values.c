/* Names each value that a store uses more than once, so that it is written and computed once. */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

/* Indices are cheap, and read best in full. The arms of a lazy choice must not be evaluated early. */
static void count_eager_uses(Context *ctx, Map *uses, const Node *value)
{
    if (is_tensor(value) || value->in.count == 0 || dtype_of(value) == DTYPE_INDEX)
        return;
    if (value->op != OP_SPLAT && ++*map_counter(ctx, uses, value) > 1)
        return;
    for (int i = 0; i < (value->op == OP_COND ? 1 : value->in.count); i++)
        count_eager_uses(ctx, uses, value->in.at[i]);
}

typedef struct Namer {
    Map uses;
    NodeVector statements;
} Namer;

static const Node *name_if_shared(Rewriter *rewriter, const Node *value)
{
    Context *ctx = rewriter->ctx;
    Namer *namer = rewriter->state;
    const int *uses = map_get(&namer->uses, rewriter->original);
    if (!uses || *uses < 2)
        return value;
    const Node *var = make_var(ctx, dtype_of(value) == DTYPE_BOOL ? "holds" : "value", value->type);
    PUSH(ctx, namer->statements, make_binary(ctx, OP_LET, var, value));
    return var;
}

static const Node *name_in_store(Context *ctx, const Node *store)
{
    Namer namer = {0};
    count_eager_uses(ctx, &namer.uses, stored_value(store));
    const Node *named = rewrite(&(Rewriter){ctx, &namer, .after = name_if_shared}, store);
    PUSH(ctx, namer.statements, named);
    return make_seq(ctx, AS_NODES(namer.statements));
}

/* Copies of a loop's body may share a store. Each needs variables of its own, so no result is remembered. */
static const Node *name_in_statement(Context *ctx, const Node *node)
{
    if (node->op == OP_STORE)
        return name_in_store(ctx, node);
    if (node->type->kind != TYPE_STATEMENT)
        return node;
    NodeVector parts = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, parts, name_in_statement(ctx, node->in.at[i]));
    return node->op == OP_SEQ ? make_seq(ctx, AS_NODES(parts)) : node_with(ctx, node, AS_NODES(parts));
}

static const Function *name_values(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    Function *named = function_copy(ctx, kernel);
    named->body = name_in_statement(ctx, kernel->body);
    return named;
}

const Pass name_values_pass = {"CommonSubexprElim", "name the values that a store uses more than once", FORM_LOOPS,
                               .on_function = name_values};
