#include "codegen_c/emit/captures.h"

#include "lower/plan.h"

/* The position of the first captured input, with their number in `count`. */
static int find_captures(const Function *function, int *count)
{
    const Property *first = function_property(function, PROPERTY_FIRST_CAPTURE);
    const Property *end = function_property(function, PROPERTY_CAPTURES_END);
    bool has_struct = first && end && first->number >= 0 && first->number < end->number &&
                      end->number <= function->inputs.count && !is_recursive_kernel(function);
    *count = has_struct ? (int)(end->number - first->number) : 0;
    return has_struct ? (int)first->number : 0;
}

static CExpressions with_one_for(Context *ctx, CExpressions list, int first, int count, const CExpression *one)
{
    CExpressions shorter = {0};
    for (int i = 0; i < list.count; i++)
        if (i <= first || i >= first + count)
            PUSH(ctx, shorter, i == first ? one : list.at[i]);
    return shorter;
}

static const char *member_declarator(Emitter *emitter, const Node *input, const char *qualifier)
{
    const char *type = emit_type(emitter, input->type);
    const char *name = map_get(&emitter->names, input);
    return is_tensor(input) ? string_printf(emitter->ctx, "const %s *%s%s", type, qualifier, name)
                            : string_printf(emitter->ctx, "%s%s %s", qualifier, type, name);
}

void name_closure(Emitter *emitter, Callee *callee)
{
    Context *ctx = emitter->ctx;
    int count = 0;
    find_captures(callee->function, &count);
    if (count > 0)
        callee->closure =
            claim_name(ctx, &emitter->file_scope,
                       string_printf(ctx, "%s_closure", clean_name(ctx, callee->function->name, "unnamed")));
}

CExpressions gather_captured_parameters(Emitter *emitter, const Callee *callee, CExpressions parameters,
                                        CStatements *body)
{
    Context *ctx = emitter->ctx;
    int count = 0;
    int first = find_captures(callee->function, &count);
    if (count == 0)
        return parameters;
    const char *name = claim_name(ctx, emitter->scope, "captured");
    for (int i = first; i < first + count; i++) {
        const Node *input = callee->function->inputs.at[i];
        const char *member = string_printf(ctx, "%s.%s", name, (const char *)map_get(&emitter->names, input));
        c_declare(ctx, body, member_declarator(emitter, input, "const "), c_atom(ctx, member));
    }
    return with_one_for(ctx, parameters, first, count, c_atom(ctx, string_printf(ctx, "%s %s", callee->closure, name)));
}

void print_closure_type(Emitter *emitter, const Callee *callee, Text *out)
{
    int count = 0;
    int first = find_captures(callee->function, &count);
    if (count == 0)
        return;
    text_printf(out, "\n/* What %s captures. */\ntypedef struct {\n", callee->name);
    for (int i = first; i < first + count; i++)
        text_printf(out, "    %s;\n", member_declarator(emitter, callee->function->inputs.at[i], ""));
    text_printf(out, "} %s;\n", callee->closure);
}

CExpressions gather_captured_arguments(Context *ctx, const Callee *callee, CExpressions arguments)
{
    int count = 0;
    int first = find_captures(callee->function, &count);
    if (count == 0)
        return arguments;
    const CExpression *closure =
        c_braces(ctx, string_printf(ctx, "(%s)", callee->closure), c_list(ctx, arguments.at + first, count));
    return with_one_for(ctx, arguments, first, count, closure);
}
