/*
 * With tir.UnrollLoop.explicit_unroll, writes out the iterations of each unrolled loop. By default the loop stays,
 * which reads better, and the C compiler is asked to unroll it.
 */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

enum { MAX_UNROLLED_ITERATIONS = 1024 };

static const Node *unroll_loop(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Options *options = rewriter->state;
    if (node->op != OP_FOR || loop_parts(node).kind != LOOP_UNROLLED)
        return node;
    Loop loop = loop_parts(node);
    if (!is_literal(loop.begin) || !is_literal(loop.end) ||
        (double)loop.end->value.integer - (double)loop.begin->value.integer > MAX_UNROLLED_ITERATIONS)
        fail(ctx, TENON_INVALID_INPUT, "loop \"%s\" can only be unrolled if it has a fixed length of at most %d",
             loop.var->name, MAX_UNROLLED_ITERATIONS);
    if (!config_value(options, CONFIG_EXPLICIT_UNROLL))
        return node;
    NodeVector copies = {0};
    for (int64_t i = loop.begin->value.integer; i < loop.end->value.integer; i++)
        PUSH(ctx, copies, substitute(ctx, clone_statement(ctx, loop.body), NODES(loop.var), NODES(make_index(ctx, i))));
    return make_seq(ctx, AS_NODES(copies));
}

static const Function *unroll_loops(Context *ctx, const Options *options, const Function *kernel)
{
    return rewrite_kernel(&(Rewriter){ctx, (void *)options, .after = unroll_loop}, kernel);
}

const Pass unroll_pass = {"UnrollLoop", "write out unrolled loops, if tir.UnrollLoop.explicit_unroll is set",
                          FORM_LOOPS, .on_function = unroll_loops};
