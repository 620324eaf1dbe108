/*
 * Looks each packed function up once, at the start of the function that calls it. So a loop does not repeat the
 * lookup, and a missing callee is reported before anything has been written.
 */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

static bool is_lookup(const Node *statement)
{
    return statement->op == OP_LOOKUP;
}

static const Function *combine_lookups(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    Nodes lookups = find_nodes(ctx, kernel->body, OP_LOOKUP);
    if (lookups.count == 0)
        return kernel;
    Map seen = {0};
    NodeVector statements = {0};
    for (int i = 0; i < lookups.count; i++) {
        if (!map_get_name(&seen, lookups.at[i]->text))
            PUSH(ctx, statements, lookups.at[i]);
        map_put_name(ctx, &seen, lookups.at[i]->text, kernel);
    }
    PUSH(ctx, statements, without_statements(ctx, kernel->body, is_lookup));
    return with_body(ctx, kernel, make_seq(ctx, AS_NODES(statements)));
}

const Pass combine_context_call_pass = {"CombineContextCall", "look each packed function up once for each call",
                                        FORM_LOOPS, .on_function = combine_lookups};
