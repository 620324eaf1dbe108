/* N_run: the memory map, and a call of each layer in turn. */
#include <inttypes.h>

#include "codegen_c/emit/prepared.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/emit/tensor_names.h"
#include "codegen_c/generate.h"
#include "lower/simplify.h"

static bool is_placement(const Emitter *emitter, const Node *statement)
{
    return statement->op == OP_VIEW && nodes_find(emitter->entry->scratch, statement->in.at[1]) >= 0;
}

/* One pointer to the start of the workspace for each element type, so that no tensor needs a cast. */
static void declare_bases(Emitter *emitter, Nodes statements, const char *bases[DTYPE_COUNT], CStatements *into)
{
    Context *ctx = emitter->ctx;
    for (int i = 0; i < statements.count; i++) {
        if (!is_placement(emitter, statements.at[i]) || statements.at[i]->in.at[1] != emitter->entry->scratch.at[0] ||
            bases[dtype_of(statements.at[i]->in.at[0])])
            continue;
        DType dtype = dtype_of(statements.at[i]->in.at[0]);
        bases[dtype] = claim_name(ctx, emitter->scope, string_printf(ctx, "%s_space", dtype_name(dtype)));
        c_append(ctx, into,
                 (CStatement){C_SIMPLE, .expression = declare_constant_pointer(ctx, dtype, bases[dtype],
                                                                               c_atom(ctx, "workspace"))});
    }
}

static CStatement place_tensor(Emitter *emitter, Nodes statements, const char *const bases[DTYPE_COUNT])
{
    Context *ctx = emitter->ctx;
    const Node *view = statements.at[0];
    const Node *buffer = view->in.at[0];
    DType dtype = dtype_of(buffer);
    const Node *offset = view->in.at[2];
    const char *name = declare_tensor(emitter, statements);

    const CExpression *start =
        view->in.at[1] == emitter->entry->scratch.at[0]
            ? c_atom(ctx, bases[dtype])
            : c_cast(ctx, string_printf(ctx, "%s *", c_element_type(dtype)), emit_pointer(emitter, view->in.at[1]));
    const Node *elements = index_op(ctx, OP_FLOOR_DIV, offset, make_index(ctx, dtype_bytes(dtype)));
    start = address_within(emitter, start, elements);
    const char *remark = dimensions_text(ctx, buffer);
    if (is_literal(offset) && shape_is_fixed(shape_of(buffer)))
        remark = string_printf(ctx, "%s, bytes %" PRId64 " up to %" PRId64, remark, offset->value.integer,
                               offset->value.integer + type_bytes(ctx, buffer->type));
    return (CStatement){C_SIMPLE, remark, declare_constant_pointer(ctx, dtype, name, start)};
}

static void emit_layer_calls(Emitter *emitter, Nodes statements, const char *const bases[DTYPE_COUNT],
                             CStatements *into)
{
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        bool is_introduced = i > 0 && (is_declaration(statements.at[i - 1]) || statements.at[i - 1]->op == OP_NOTE);
        if (into->count > 0 && statement->op != OP_BARRIER && !is_introduced)
            c_append(emitter->ctx, into, (CStatement){C_BLANK_LINE});
        if (is_placement(emitter, statement))
            c_append(emitter->ctx, into, place_tensor(emitter, nodes_from(statements, i), bases));
        else
            emit_statement(emitter, statement, into);
    }
}

/* The inputs, any prepared state, the sizes and the outputs. */
static CExpressions declare_entry_parameters(Emitter *emitter, CStatements *body)
{
    Context *ctx = emitter->ctx;
    const Function *entry = emitter->entry;
    Nodes given = given_inputs(emitter);
    Nodes others = nodes_from(entry_parameters(ctx, entry), given.count + prepared_members(emitter).count);
    CExpressions parameters = declare_parameters(emitter, entry, given, "");
    CExpressions later = declare_parameters(emitter, entry, others, "");
    declare_prepared(emitter, &parameters, body);
    for (int i = 0; i < later.count; i++)
        PUSH(ctx, parameters, later.at[i]);
    return parameters;
}

CFunction emit_entry(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const Function *function = emitter->entry;
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    declare_variable(emitter, function->scratch.at[0], "workspace");
    const CExpression *state = has_state(emitter) ? declare_state(emitter) : NULL;
    CFunction entry = {0};
    CExpressions parameters = declare_entry_parameters(emitter, &entry.body);
    emitter->facts = kernel_facts(ctx, function);
    if (state)
        PUSH(ctx, parameters, state);
    PUSH(ctx, parameters, c_atom(ctx, "void *workspace"));
    for (int i = 1; i < function->scratch.count; i++)
        PUSH(ctx, parameters,
             c_atom(ctx, string_printf(ctx, "void *%s", declare_variable(emitter, function->scratch.at[i], "arena"))));
    emitter->message = leaves_messages(emitter->options) ? "workspace" : NULL;
    const char *verb = emitter->is_preparing ? "prepare" : "run";
    entry.signature = c_call(ctx, string_printf(ctx, "int %s_%s", emitter->options->name, verb), parameters);

    const char *bases[DTYPE_COUNT] = {0};
    int declarations = entry.body.count;
    const CExpression *bad_sizes = emit_bad_sizes(emitter);
    if (bad_sizes)
        c_append(ctx, &entry.body, fail_on(emitter, bad_sizes, "a size is out of range"));
    Nodes statements = statements_of(ctx, function->body);
    declare_bases(emitter, statements, bases, &entry.body);
    int checks = 0;
    while (checks < statements.count && statements.at[checks]->op == OP_ASSERT)
        emit_statement(emitter, statements.at[checks++], &entry.body);
    CStatement team = {C_BLOCK, "TEAM"};
    emit_layer_calls(emitter, nodes_from(statements, checks), bases, is_team(emitter) ? &team.body : &entry.body);
    if (is_team(emitter))
        c_append(ctx, &entry.body, team);
    c_append(ctx, &entry.body, (CStatement){C_RETURN, .expression = c_integer(ctx, 0)});
    mark_unused(emitter, function_parameters(ctx, function), &entry.body, declarations);
    emitter->scope = NULL;
    return entry;
}
