/* Replaces each opaque block by its body, under its predicate. FlattenBuffer starts with this too. */
#include "lower/blocks.h"
#include "pipeline/passes.h"

static const Node *remove_block(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const char *missing = node->op == OP_INIT                                        ? lower_init_block_pass.name
                          : node->op == OP_MATCH                                     ? lower_match_buffer_pass.name
                          : node->op == OP_BLOCK && node->in.count > BLOCK_FIRST_VAR ? convert_blocks_pass.name
                                                                                     : NULL;
    if (missing)
        fail(ctx, TENON_BAD_USAGE, "this %s cannot be removed yet; run %s first", op_text(node->op), missing);
    if (is_promise(node))
        return make_nothing(ctx);
    return node->op == OP_BLOCK ? make_if(ctx, node->in.at[0], node->in.at[1]) : node;
}

const Node *remove_blocks(Context *ctx, const Node *statement)
{
    return rewrite(&(Rewriter){ctx, NULL, skip_expressions, remove_block}, statement);
}

static const Function *lower_opaque_blocks(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return with_body(ctx, kernel, remove_blocks(ctx, kernel->body));
}

const Pass lower_opaque_block_pass = {"LowerOpaqueBlock", "replace each block by its body, under its predicate",
                                      FORM_LOOPS, .on_function = lower_opaque_blocks};
