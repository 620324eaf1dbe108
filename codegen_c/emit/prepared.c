#include "codegen_c/emit/prepared.h"

#include <inttypes.h>

#include "codegen_c/generate.h"
#include "support/number.h"

Nodes prepared_members(const Emitter *emitter)
{
    if (emitter->is_preparing)
        return emitter->entry->outputs;
    const Preparation *preparation = emitter->module->preparation;
    Nodes inputs = emitter->entry->inputs;
    return preparation ? nodes_from(inputs, inputs.count - module_entry(preparation->module)->outputs.count) : NO_NODES;
}

Nodes given_inputs(const Emitter *emitter)
{
    Nodes inputs = emitter->entry->inputs;
    return (Nodes){inputs.at, inputs.count - (emitter->is_preparing ? 0 : prepared_members(emitter).count)};
}

/* Both functions must find the same names, so they are those of the outputs of N_prepare. */
static StringVector member_names(const Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const Function *prepare =
        emitter->is_preparing ? emitter->entry : module_entry(emitter->module->preparation->module);
    Scope scope = {0};
    StringVector names = {0};
    for (int i = 0; i < prepare->outputs.count; i++)
        PUSH(ctx, names, claim_name(ctx, &scope, clean_name(ctx, prepare->outputs.at[i]->name, "values")));
    return names;
}

void declare_prepared(Emitter *emitter, CExpressions *parameters, CStatements *body)
{
    Context *ctx = emitter->ctx;
    Nodes members = prepared_members(emitter);
    if (members.count == 0)
        return;
    const char *qualifier = emitter->is_preparing ? "" : "const ";
    const char *state = claim_name(ctx, emitter->scope, "prepared");
    PUSH(ctx, *parameters,
         c_atom(ctx, string_printf(ctx, "%s%s_prepared *%s", qualifier, emitter->options->name, state)));
    StringVector names = member_names(emitter);
    for (int i = 0; i < members.count; i++) {
        const Node *member = members.at[i];
        if (!emitter->is_preparing)
            map_put(ctx, &emitter->read_only, member, member);
        const char *pointer = string_printf(ctx, "%s%s *const %s", qualifier, c_element_type(dtype_of(member)),
                                            declare_variable(emitter, member, "values"));
        const char *place = string_printf(ctx, "%s->%s", state, names.at[i]);
        c_declare(ctx, body, pointer, c_atom(ctx, place));
    }
}

void print_prepared_type(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    const char *name = emitter->options->name, *prefix = string_upper(ctx, name);
    int alignment = emitter->options->target->alignment;
    Nodes members = prepared_members(emitter);
    StringVector names = member_names(emitter);
    Text fields = {ctx};
    int64_t bytes = 0;
    for (int i = 0; i < members.count; i++) {
        int64_t count = max_int(1, type_elements(ctx, members.at[i]->type));
        text_printf(&fields, "    %s_PREPARED_ALIGNED %s %s[%" PRId64 "];\n", prefix,
                    c_element_type(dtype_of(members.at[i])), names.at[i], count);
        bytes += round_up(count * element_bytes(members.at[i]), alignment);
    }
    text_printf(out, "#define %s_PREPARED_BYTES %" PRId64 "\n", prefix, bytes);
    for (int is_c = 0; is_c < 2; is_c++)
        text_printf(out, "%s\n#define %s_PREPARED_ALIGNED %s(%d)\n", is_c ? "#else" : "#ifdef __cplusplus", prefix,
                    is_c ? "_Alignas" : "alignas", alignment);
    text_add(out, "#endif\n\n/* The staged inputs, folded and packed. It holds no pointers, so it may be copied. */\n");
    text_printf(out, "typedef struct %s_prepared {\n%s} %s_prepared;\n\n", name, text_string(&fields), name);
}
