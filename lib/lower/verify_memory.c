/* The host holds only handles to a device's memory, so every access to it must be inside a launch. */
#include "ir/rewrite.h"
#include "lower/device.h"
#include "pipeline/passes.h"

static const Node *check_on_host(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->type->kind == TYPE_STATEMENT && node->origin)
        ctx->origin = node->origin;
    if (node->op == OP_LOAD || node->op == OP_STORE)
        fail(
            ctx, TENON_INVALID_INPUT,
            "\"%s\" is in the device's memory, but is %s outside any loop that is bound to threads; bind a loop around "
            "it to blockIdx.x or threadIdx.x",
            access_buffer(node)->name ? access_buffer(node)->name : "a constant",
            node->op == OP_LOAD ? "read" : "written");
    return is_bound_loop(node) ? node : NULL;
}

static const Function *verify_memory(Context *ctx, const Options *options, const Function *kernel)
{
    if (is_for_device(ctx, options, kernel))
        rewrite(&(Rewriter){ctx, .before = check_on_host}, kernel->body);
    return kernel;
}

const Pass verify_memory_pass = {"VerifyMemory", "check that only launches touch a device's memory", FORM_LOOPS,
                                 .on_function = verify_memory};
