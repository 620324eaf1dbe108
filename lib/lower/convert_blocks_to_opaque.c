/* Replaces the variables of each block by their values, in its regions and its buffers' sizes too. */
#include "lower/blocks.h"
#include "pipeline/passes.h"

const Node *hold_index(Context *ctx, const char *name, const Node *index, NodeVector *lets)
{
    if (!reads_memory(ctx, index))
        return index;
    const Node *var = make_index_var(ctx, name);
    PUSH(ctx, *lets, make_binary(ctx, OP_LET, var, index));
    return var;
}

static const Node *make_opaque(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op == OP_INIT)
        fail(ctx, TENON_BAD_USAGE, "ConvertBlocksToOpaque needs blocks without init; run LowerInitBlock before it");
    if (node->op != OP_BLOCK || node->in.count == BLOCK_FIRST_VAR)
        return node;
    Block block = block_parts(ctx, node);
    NodeVector statements = {0};
    NodeVector values = {0};
    for (int i = 0; i < block.vars.count; i++)
        PUSH(ctx, values, hold_index(ctx, block.vars.at[i].var->name, block.vars.at[i].value, &statements));
    PUSH(ctx, statements, clone_substituting(ctx, block.body, block_variables(ctx, node), AS_NODES(values)));
    return make_block(ctx, &(Block){block.predicate, make_seq(ctx, AS_NODES(statements))});
}

const Node *make_blocks_opaque(Context *ctx, const Node *statement)
{
    return rewrite(&(Rewriter){ctx, NULL, skip_expressions, make_opaque}, statement);
}

static const Function *convert_blocks(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return with_body(ctx, kernel, make_blocks_opaque(ctx, kernel->body));
}

const Pass convert_blocks_pass = {"ConvertBlocksToOpaque", "replace the variables of blocks by their values",
                                  FORM_LOOPS, .on_function = convert_blocks};
