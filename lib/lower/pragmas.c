#include "lower/pragmas.h"

#include "support/text.h"

static bool is_loop_pragma(const Node *statement)
{
    return statement->op == OP_PRAGMA && (statement->in.count == 0 || !is_tensor(statement->in.at[0]));
}

int64_t pragma_number(Context *ctx, Loop loop, const char *key, int64_t otherwise)
{
    const Node *pragma = find_pragma(ctx, loop.body, key);
    if (!pragma || pragma->in.count == 0)
        return pragma ? 1 : otherwise;
    const Node *number = pragma->in.at[0];
    if (pragma->in.count > 1 || !is_literal(number) || dtype_is_float(dtype_of(number)) || number->value.integer < 0) {
        ctx->origin = pragma->origin;
        fail(ctx, TENON_INVALID_INPUT, "the pragma %s takes one whole number, 0 or more", key);
    }
    return number->value.integer;
}

bool has_pragmas(Context *ctx, Loop loop)
{
    return without_pragma(ctx, loop, NULL).body != loop.body;
}

Loop with_pragma(Context *ctx, Loop loop, const char *key)
{
    if (!find_pragma(ctx, loop.body, key))
        loop.body = make_seq(ctx, NODES(make_named(ctx, OP_PRAGMA, key, NO_NODES), loop.body));
    return loop;
}

Loop without_pragma(Context *ctx, Loop loop, const char *key)
{
    Nodes statements = statements_of(ctx, loop.body);
    NodeVector kept = {0};
    for (int i = 0; i < statements.count; i++)
        if (!is_loop_pragma(statements.at[i]) || (key && !string_equal(statements.at[i]->text, key)))
            PUSH(ctx, kept, statements.at[i]);
    if (kept.count < statements.count)
        loop.body = make_seq(ctx, AS_NODES(kept));
    return loop;
}
