/* Turns the init part of a block into a branch, taken when every reduce variable is at the start of its range. */
#include "lower/blocks.h"
#include "pipeline/passes.h"

static const Node *lower_init(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_BLOCK)
        return node;
    Block block = block_parts(ctx, node);
    NodeVector at_start = {0};
    for (int i = 0; i < block.vars.count; i++)
        if (block.vars.at[i].reduces)
            PUSH(ctx, at_start, make_binary(ctx, OP_EQ, block.vars.at[i].var, block.vars.at[i].begin));
    Nodes statements = statements_of(ctx, block.body);
    for (int i = 0; i < statements.count; i++)
        if (statements.at[i]->op == OP_INIT)
            statements = nodes_replace(ctx, statements, i,
                                       make_if(ctx, make_all(ctx, AS_NODES(at_start)), statements.at[i]->in.at[0]));
    return node_with_operand(ctx, node, 1, make_seq(ctx, statements));
}

const Node *lower_inits(Context *ctx, const Node *statement)
{
    return rewrite(&(Rewriter){ctx, NULL, skip_expressions, lower_init}, statement);
}

static const Function *lower_init_blocks(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return with_body(ctx, kernel, lower_inits(ctx, kernel->body));
}

const Pass lower_init_block_pass = {"LowerInitBlock", "run the init part of each block under a condition", FORM_LOOPS,
                                    .on_function = lower_init_blocks};
