/* With tir.disable_assert, removes every assertion: the user's and the compiler's own. */
#include "ir/rewrite.h"
#include "pipeline/passes.h"

static bool is_assertion(const Node *statement)
{
    return statement->op == OP_ASSERT;
}

static const Function *skip_assertions(Context *ctx, const Options *options, const Function *kernel)
{
    /* The limit of a recursion depends on the data, which no caller can be expected to check. */
    if (!config_value(options, CONFIG_DISABLE_ASSERT) || is_recursive_kernel(kernel))
        return kernel;
    kernel = with_body(ctx, kernel, without_statements(ctx, kernel->body, is_assertion));
    /* What was computed only to be asserted goes too. */
    return remove_no_op_pass.on_function(ctx, options, kernel);
}

const Pass skip_assert_pass = {"SkipAssert", "remove assertions, if tir.disable_assert is set", FORM_LOOPS,
                               .on_function = skip_assertions};
