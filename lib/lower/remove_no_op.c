/* Removes empty loops and branches, declarations that nothing uses, and stores that nothing reads. */
#include "ir/rewrite.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"

static const Node *drop_unused_declarations(Context *ctx, const Node *sequence)
{
    Map used = {0};
    const Node **kept = NEW_ARRAY(ctx, const Node *, sequence->in.count);
    int first = sequence->in.count;
    for (int i = sequence->in.count - 1; i >= 0; i--) {
        const Node *statement = sequence->in.at[i];
        if (is_declaration(statement) && !map_get(&used, statement->in.at[0]))
            continue;
        kept[--first] = statement;
        Nodes variables = find_nodes(ctx, statement, OP_VAR);
        for (int j = 0; j < variables.count; j++)
            map_put(ctx, &used, variables.at[j], statement);
    }
    return first == 0 ? sequence : make_seq(ctx, (Nodes){kept + first, sequence->in.count - first});
}

static const Node *drop_store(Rewriter *rewriter, const Node *node)
{
    if (node->op == OP_STORE)
        return access_buffer(node) == rewriter->state ? make_nothing(rewriter->ctx) : node;
    return skip_expressions(rewriter, node);
}

/* The sequence without the stores to the first of its allocations that nothing else uses; or NULL. */
static const Node *drop_unread_stores(Context *ctx, const Node *sequence)
{
    for (int i = 0; i < sequence->in.count; i++) {
        if (sequence->in.at[i]->op != OP_ALLOCATE)
            continue;
        const Node *buffer = sequence->in.at[i]->in.at[0];
        const Node *scope = make_seq(ctx, nodes_from(sequence->in, i + 1));
        const Node *rest = rewrite(&(Rewriter){ctx, (void *)buffer, .before = drop_store}, scope);
        if (!contains(ctx, rest, buffer))
            return make_seq(ctx, nodes_join(ctx, (Nodes){sequence->in.at, i}, NODES(rest)));
    }
    return NULL;
}

static const Node *drop_if_idle(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op == OP_FOR) {
        Loop loop = loop_parts(node);
        bool never_runs =
            is_literal(loop.begin) && is_literal(loop.end) && loop.begin->value.integer >= loop.end->value.integer;
        bool is_skipped = pragma_number(ctx, loop, PRAGMA_SKIP_REGION, 0) != 0;
        return never_runs || is_skipped || is_nothing(without_pragma(ctx, loop, NULL).body) ? make_nothing(ctx) : node;
    }
    if ((node->op == OP_IF && is_nothing(node->in.at[1]) && is_nothing(node->in.at[2])) ||
        (node->op == OP_ASSERT && is_int(node->in.at[0], true)))
        return make_nothing(ctx);
    if (node->op != OP_SEQ)
        return node;
    const Node *used = drop_unused_declarations(ctx, node);
    const Node *read = used->op == OP_SEQ ? drop_unread_stores(ctx, used) : NULL;
    return read ? rewrite(rewriter, read) : used;
}

static const Function *remove_no_ops(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_kernel(&(Rewriter){ctx, .after = drop_if_idle}, kernel);
}

const Pass remove_no_op_pass = {"RemoveNoOp", "remove empty loops and branches, and unused declarations", FORM_LOOPS,
                                .on_function = remove_no_ops};
