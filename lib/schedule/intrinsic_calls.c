#include "schedule/intrinsic_calls.h"

#include <string.h>

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/text.h"

#define MARK "call "

const Node *mark_intrinsic_call(Context *ctx, const Function *tile, Nodes corners)
{
    return make_named(ctx, OP_PRAGMA, string_printf(ctx, MARK "%s", tile->name), corners);
}

static bool is_mark(const Node *node)
{
    return node->op == OP_PRAGMA && string_starts_with(node->text, MARK);
}

/* The buffer that starts at an element, after the statement that declares it if it is only a part. */
static const Node *part_from(Context *ctx, const Node *element, const Node *parameter, NodeVector *statements)
{
    const Node *buffer = access_buffer(element);
    if (shape_product(ctx, shape_of(buffer)) == shape_product(ctx, shape_of(parameter)))
        return buffer;
    const Node *offset = row_major_position(ctx, shape_of(buffer), access_indices(element));
    const Node *part = make_var(ctx, string_printf(ctx, "%s_part", buffer->name), parameter->type);
    PUSH(ctx, *statements, make_op(ctx, OP_VIEW, NODES(part, buffer, offset)));
    return part;
}

static const Node *make_call(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op == OP_SEQ)
        return make_seq(ctx, node->in);
    if (!is_mark(node))
        return node;
    const Function *tile = module_find(rewriter->state, node->text + strlen(MARK));
    Nodes parameters = function_parameters(ctx, tile);
    NodeVector statements = {0}, arguments = {0};
    for (int i = 0; i < parameters.count; i++) {
        const Node *part = part_from(ctx, node->in.at[2 * i], parameters.at[i], &statements);
        PUSH(ctx, arguments, part);
    }
    PUSH(ctx, statements, make_named(ctx, OP_INVOKE, tile->name, AS_NODES(arguments)));
    return make_seq(ctx, AS_NODES(statements));
}

const Function *make_intrinsic_calls(Context *ctx, const Module *module, const Function *kernel)
{
    Nodes pragmas = find_nodes(ctx, kernel->body, OP_PRAGMA);
    for (int i = 0; i < pragmas.count; i++)
        if (is_mark(pragmas.at[i]))
            return rewrite_kernel(&(Rewriter){ctx, (void *)module, .after = make_call},
                                  compact_buffers_pass.on_function(ctx, NULL, kernel));
    return kernel;
}
