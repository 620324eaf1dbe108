/* Sizes that the caller gives at run time: their limit, and the workspace that they need. */
#include "codegen_c/emit/emit.h"
#include "ir/bounds.h"
#include "ir/call.h"
#include "lower/simplify.h"
#include "support/number.h"

Nodes entry_parameters(Context *ctx, const Function *entry)
{
    return nodes_join(ctx, nodes_join(ctx, entry->inputs, implicit_sizes(ctx, entry)), entry->outputs);
}

CExpressions emit_sizes(Emitter *emitter, Nodes sizes)
{
    CExpressions emitted = {0};
    for (int i = 0; i < sizes.count; i++)
        PUSH(emitter->ctx, emitted, emit_value(emitter, lower_divisions(emitter->ctx, emitter->facts, sizes.at[i])));
    return emitted;
}

/* Whether every buffer of the entry has fewer than 2^bits bytes while no size is above `most`. */
static bool buffers_fit(Context *ctx, const Function *entry, int64_t most, int bits)
{
    const Facts *facts = NULL;
    Nodes sizes = size_variables(ctx, entry);
    for (int i = 0; i < sizes.count; i++)
        facts =
            assume_range(ctx, facts, sizes.at[i], (Range){0, min_int(most, size_bounds(ctx, entry, sizes.at[i]).most)});
    Nodes buffers = function_parameters(ctx, entry);
    for (int i = 0; i < buffers.count; i++) {
        const Node *bytes =
            index_affine(ctx, shape_product(ctx, shape_of(buffers.at[i])), dtype_bytes(dtype_of(buffers.at[i])), 0);
        if (range_of(ctx, facts, bytes).high >> bits != 0)
            return false;
    }
    return true;
}

int64_t largest_safe_size(Context *ctx, const Function *entry, int pointer_bits)
{
    /* Two bits to spare cover the sign, and positions that lie a little outside a buffer. */
    int64_t most = MAX_TENSOR_ELEMENTS;
    while (most > 1 && (most >> (pointer_bits - 3) > 0 || !buffers_fit(ctx, entry, most, pointer_bits - 3)))
        most /= 2;
    return most;
}

static const CExpression *either(Context *ctx, const CExpression *first_if_any, const CExpression *second)
{
    return first_if_any ? c_binary(ctx, first_if_any, "||", second) : second;
}

const CExpression *emit_bad_sizes(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const CExpression *limit =
        c_atom(ctx, string_printf(ctx, "%s_MAX_SIZE", string_upper(ctx, emitter->options->name)));
    int64_t safe_anywhere = largest_safe_size(ctx, emitter->entry, 32);
    Nodes sizes = size_variables(ctx, emitter->entry);
    const CExpression *is_bad = NULL;
    for (int i = 0; i < sizes.count; i++) {
        const CExpression *size = emit_value(emitter, sizes.at[i]);
        SizeBounds bounds = size_bounds(ctx, emitter->entry, sizes.at[i]);
        is_bad = either(ctx, is_bad, c_binary(ctx, size, "<", c_integer(ctx, bounds.least)));
        if (bounds.most < MAX_TENSOR_ELEMENTS)
            is_bad = either(ctx, is_bad, c_binary(ctx, size, ">", c_integer(ctx, bounds.most)));
        if (bounds.most > safe_anywhere)
            is_bad = either(ctx, is_bad, c_binary(ctx, size, ">", limit));
        if (bounds.multiple > 1) {
            const CExpression *remainder = c_binary(ctx, size, "%", c_integer(ctx, bounds.multiple));
            is_bad = either(ctx, is_bad, c_binary(ctx, remainder, "!=", c_integer(ctx, 0)));
        }
    }
    return is_bad;
}

CFunction emit_workspace_function(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    Nodes sizes = size_variables(ctx, emitter->entry);
    CExpressions parameters = {0};
    for (int i = 0; i < sizes.count; i++)
        PUSH(ctx, parameters,
             c_atom(ctx, string_printf(ctx, "ptrdiff_t %s", declare_variable(emitter, sizes.at[i], "size"))));

    CFunction function = {
        NULL, c_call(ctx, string_printf(ctx, "size_t %s_workspace_bytes", emitter->options->name), parameters)};
    CStatement refusal = {C_IF, .expression = emit_bad_sizes(emitter)};
    c_append(ctx, &refusal.body, (CStatement){C_RETURN, .expression = c_integer(ctx, 0)});
    c_append(ctx, &function.body, refusal);
    Nodes shape = shape_of(emitter->entry->scratch.at[0]);
    const CExpression *bytes = emit_sizes(emitter, shape).at[0];
    c_append(ctx, &function.body,
             (CStatement){C_RETURN, .expression = shape_is_fixed(shape) ? bytes : c_cast(ctx, "size_t", bytes)});
    emitter->scope = NULL;
    return function;
}
