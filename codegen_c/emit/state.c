#include "codegen_c/emit/state.h"

#include <inttypes.h>

#include "codegen_c/generate.h"
#include "ir/graph_build.h"
#include "ir/state.h"
#include "lower/plan.h"
#include "support/number.h"

static const Function *wrapper_for_bytes(Context *ctx, const Function *wrapper, const Function *entry, int64_t bytes)
{
    Function *changed = function_copy(ctx, wrapper);
    const Type *type = tensor_type(ctx, DTYPE_U8, NODES(make_index(ctx, bytes)));
    changed->inputs = entry->inputs;
    changed->outputs = nodes_join(ctx, entry->outputs, NODES(make_var(ctx, STATE_PARAMETER, type)));
    return changed;
}

void separate_state(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const Module *whole = emitter->module;
    if (whole->states.count == 0)
        return;
    Module *module = arena_copy(ctx, whole, 1, sizeof *whole);
    const Function *entry = entry_without_state(ctx, whole);
    module->functions = module_with_entry(ctx, whole, entry)->functions;
    if (packed_wrapper(whole))
        LAST(module->functions) = wrapper_for_bytes(ctx, packed_wrapper(whole), entry, state_bytes(ctx, whole));
    emitter->state_tensors = state_outputs(whole);
    emitter->module = module;
    emitter->entry = entry;
    claim_name(ctx, &emitter->file_scope, string_printf(ctx, "%s_state", emitter->options->name));
    claim_name(ctx, &emitter->file_scope, string_printf(ctx, "%s_reset", emitter->options->name));
}

static StringVector member_names(const Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    Scope scope = {0};
    StringVector names = {0};
    for (int i = 0; i < emitter->module->states.count; i++) {
        const char *name = emitter->module->states.at[i].variable->name;
        PUSH(ctx, names, claim_name(ctx, &scope, clean_name(ctx, name, "values")));
    }
    return names;
}

static const CExpression *state_declarator(const Emitter *emitter)
{
    return c_atom(emitter->ctx, string_printf(emitter->ctx, "%s_state *" STATE_PARAMETER, emitter->options->name));
}

const CExpression *declare_state(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    claim_name(ctx, emitter->scope, STATE_PARAMETER);
    StringVector names = member_names(emitter);
    for (int i = 0; i < names.count; i++)
        map_put(ctx, &emitter->names, emitter->state_tensors.at[i],
                string_printf(ctx, STATE_PARAMETER "->%s", names.at[i]));
    return state_declarator(emitter);
}

static const CExpression *reset_signature(const Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    return c_call(ctx, string_printf(ctx, "void %s_reset", emitter->options->name),
                  C_LIST(ctx, state_declarator(emitter)));
}

void print_state_interface(Emitter *emitter, Text *header)
{
    Context *ctx = emitter->ctx;
    const char *name = emitter->options->name;
    text_printf(header, "#define %s_STATE_BYTES %" PRId64 "\n\n", string_upper(ctx, name),
                state_bytes(ctx, emitter->module));
    text_add(header, "/* What the model remembers between calls. It holds no pointers, so it may be copied. */\n");
    text_printf(header, "typedef struct %s_state {\n", name);
    StringVector names = member_names(emitter);
    for (int i = 0; i < names.count; i++) {
        const Node *state = emitter->state_tensors.at[i];
        text_printf(header, "    %s %s[%" PRId64 "];", c_element_type(dtype_of(state)), names.at[i],
                    max_int(1, type_elements(ctx, state->type)));
        text_add(header, rank_of(state) > 1 ? string_printf(ctx, " /* %s */\n", dimensions_text(ctx, state)) : "\n");
    }
    text_printf(header, "} %s_state;\n\n", name);
    text_add(header, "/* Starts a new stream. A state needs this before its first use. */\n");
    c_print_statement(header, &(CStatement){C_SIMPLE, .expression = reset_signature(emitter)}, 0);
    text_add(header, "\n");
}

/* From as many values, or from one for all. */
static CStatement fill_member(Context *ctx, const CExpression *member, int64_t count, const CExpression *values,
                              bool is_uniform)
{
    const CExpression *i = c_atom(ctx, "i");
    CStatement loop = {C_FOR, .start = c_atom(ctx, "ptrdiff_t i = 0"), .step = c_atom(ctx, "i++"),
                       .expression = c_binary(ctx, i, "<", c_integer(ctx, count))};
    const CExpression *value = c_subscript(ctx, values, is_uniform ? c_integer(ctx, 0) : i);
    c_do(ctx, &loop.body, c_binary(ctx, c_subscript(ctx, member, i), "=", value));
    return loop;
}

void print_reset_function(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    CFunction reset = {NULL, reset_signature(emitter)};
    StringVector names = member_names(emitter);
    for (int i = 0; i < names.count; i++) {
        State state = emitter->module->states.at[i];
        const Node *constant = graph_constant(ctx, state.reset, string_printf(ctx, "%s_at_reset", names.at[i]));
        const CExpression *values = c_atom(ctx, use_weights(emitter, constant));
        const CExpression *member = c_atom(ctx, string_printf(ctx, STATE_PARAMETER "->%s", names.at[i]));
        int64_t count = type_elements(ctx, state.variable->type);
        c_append(ctx, &reset.body, fill_member(ctx, member, count, values, rank_of(constant) == 0));
    }
    text_add(out, "\n");
    c_print_function(out, &reset);
}
