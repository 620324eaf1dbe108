/* The packed function that wraps the entry: it checks the arguments, binds the sizes and provides a workspace. */
#include "codegen_c/emit/packed.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/generate.h"
#include "ir/state.h"
#include "lower/buffer_binding.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "support/number.h"

/* The parameters that arrive as arguments: all but a scalar result, and the offsets and strides that tensors bring. */
static Nodes packed_parameters(const Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    Nodes inputs = {function->inputs.at, function->inputs.count - layout_scalars(ctx, emitter->entry).count};
    Nodes parameters = nodes_join(ctx, inputs, function->outputs);
    parameters.count -= function->returns_scalar;
    return parameters;
}

static const CExpression *binding_table(Emitter *emitter, Nodes parameters)
{
    Context *ctx = emitter->ctx;
    CExpressions rows = {0};
    for (int i = 0; i < parameters.count; i++) {
        BufferBinding binding = buffer_binding(ctx, emitter->entry, parameters.at[i]);
        PUSH(ctx, rows,
             c_braces(ctx, "",
                      C_LIST(ctx, c_integer(ctx, binding.align), c_integer(ctx, binding.offset_factor),
                             c_atom(ctx, binding.strided ? "true" : "false"),
                             c_atom(ctx, binding.broadcast ? "true" : "false"))));
    }
    return c_braces(ctx, "", rows);
}

static void check_arguments(Emitter *emitter, const Function *wrapper, const char *name, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes parameters = packed_parameters(emitter, wrapper);
    CExpressions rows = {0};
    for (int i = 0; i < parameters.count; i++) {
        const Node *parameter = parameters.at[i];
        bool is_apart = nodes_find(wrapper->inputs, parameter) < 0 && config_value(emitter->options, CONFIG_NOALIAS);
        const CExpression *rank =
            is_tensor(parameter) ? c_integer(ctx, rank_of(parameter)) : c_atom(ctx, "TENON_SCALAR");
        PUSH(ctx, rows,
             c_braces(ctx, "",
                      C_LIST(ctx, c_string(ctx, parameter->name ? parameter->name : ""),
                             dl_dtype(ctx, "", dtype_of(parameter)), rank, c_atom(ctx, is_apart ? "true" : "false"))));
    }
    if (rows.count > 0)
        c_declare(ctx, into, "static const TenonParameter parameters[]", c_braces(ctx, "", rows));
    if (config_value(emitter->options, CONFIG_DISABLE_ASSERT)) {
        c_do(ctx, into, c_atom(ctx, "(void)num_args"));
        c_declare(ctx, into, "TenonCall call",
                  c_braces(ctx, "",
                           C_LIST(ctx, c_string(ctx, name), c_atom(ctx, rows.count > 0 ? "parameters" : "NULL"),
                                  c_atom(ctx, "args"), c_atom(ctx, "false"), c_atom(ctx, "NULL"))));
        return;
    }
    CExpressions arguments = C_LIST(ctx, c_string(ctx, name), c_atom(ctx, rows.count > 0 ? "parameters" : "NULL"),
                                    c_integer(ctx, rows.count), c_atom(ctx, "args"), c_atom(ctx, "num_args"));
    bool is_bound = has_bindings(ctx, emitter->entry);
    if (is_bound) {
        const char *table = claim_name(ctx, emitter->scope, "bindings");
        c_declare(ctx, into, string_printf(ctx, "static const TenonBinding %s[]", table),
                  binding_table(emitter, parameters));
        PUSH(ctx, arguments, c_atom(ctx, table));
    }
    c_declare(ctx, into, "TenonCall call",
              c_call(ctx, is_bound ? "tenon_begin_bound_call" : "tenon_begin_call", arguments));
}

/* A size comes from the scalar that it is or, failing that, the first axis that it is and that cannot be broadcast. */
static void bind_size(Emitter *emitter, Nodes parameters, const Node *size, CStatements *into)
{
    Context *ctx = emitter->ctx;
    int position = nodes_find(parameters, size);
    int axis = -1;
    for (int turn = 0; position < 0; turn++) {
        int i = turn % parameters.count;
        axis = nodes_find(shape_of(parameters.at[i]), size);
        bool waits = turn < parameters.count && buffer_binding(ctx, emitter->entry, parameters.at[i]).broadcast;
        position = axis >= 0 && !waits ? i : -1;
    }
    const char *limit = string_printf(ctx, "%s_MAX_SIZE", string_upper(ctx, emitter->options->name));
    c_declare(ctx, into, string_printf(ctx, "const ptrdiff_t %s", declare_variable(emitter, size, "size")),
              c_call(ctx, "tenon_size",
                     C_LIST(ctx, c_atom(ctx, "&call"), c_integer(ctx, position),
                            axis < 0 ? c_atom(ctx, "TENON_SCALAR") : c_integer(ctx, axis), c_atom(ctx, limit))));
}

static void check_shapes(Emitter *emitter, const Function *wrapper, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes parameters = packed_parameters(emitter, wrapper);
    Nodes sizes = size_variables(ctx, wrapper);
    for (int i = 0; i < sizes.count; i++)
        bind_size(emitter, parameters, sizes.at[i], into);
    for (int i = 0; i < parameters.count; i++) {
        if (rank_of(parameters.at[i]) == 0 || config_value(emitter->options, CONFIG_DISABLE_ASSERT))
            continue;
        const CExpression *shape = c_braces(ctx, "(const int64_t[])", emit_sizes(emitter, shape_of(parameters.at[i])));
        c_do(ctx, into, c_call(ctx, "tenon_check_shape", C_LIST(ctx, c_atom(ctx, "&call"), c_integer(ctx, i), shape)));
    }
    if (has_state(emitter) && state_alignment(emitter->module) > 1 &&
        !config_value(emitter->options, CONFIG_DISABLE_ASSERT))
        c_do(ctx, into,
             c_call(ctx, "tenon_check_alignment",
                    C_LIST(ctx, c_atom(ctx, "&call"), c_integer(ctx, parameters.count - 1),
                           c_integer(ctx, state_alignment(emitter->module)))));
    c_append(ctx, into, pass_failure_on(emitter, c_atom(ctx, "call.has_failed")));
    c_append(ctx, into, (CStatement){C_BLANK_LINE});
}

static void unpack_layouts(Emitter *emitter, Nodes parameters, CStatements *into)
{
    Context *ctx = emitter->ctx;
    LayoutScalars scalars = layout_scalars(ctx, emitter->entry);
    for (int i = 0; i < scalars.count; i++) {
        LayoutScalar scalar = scalars.at[i];
        CExpressions arguments =
            C_LIST(ctx, c_atom(ctx, "&call"), c_integer(ctx, nodes_find(parameters, scalar.tensor)));
        if (scalar.axis != LAYOUT_OFFSET)
            PUSH(ctx, arguments, c_integer(ctx, scalar.axis));
        c_declare(ctx, into, string_printf(ctx, "const ptrdiff_t %s", declare_variable(emitter, scalar.var, "stride")),
                  c_call(ctx, scalar.axis == LAYOUT_OFFSET ? "tenon_offset" : "tenon_stride", arguments));
    }
}

static void unpack_arguments(Emitter *emitter, const Function *wrapper, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes parameters = packed_parameters(emitter, wrapper);
    Nodes sizes = size_variables(ctx, wrapper);
    for (int i = 0; i < parameters.count; i++) {
        const Node *parameter = parameters.at[i];
        if (nodes_find(sizes, parameter) >= 0)
            continue;
        const char *type = has_state(emitter) && i == parameters.count - 1
                               ? string_printf(ctx, "%s_state", emitter->options->name)
                               : emit_type(emitter, parameter->type);
        const char *declarator =
            string_printf(ctx, "%s%s %s%s", nodes_find(wrapper->inputs, parameter) >= 0 ? "const " : "", type,
                          is_tensor(parameter) ? "*" : "", declare_variable(emitter, parameter, "argument"));
        c_declare(ctx, into, declarator,
                  is_tensor(parameter)
                      ? c_call(ctx, "tenon_data", C_LIST(ctx, c_atom(ctx, "&call"), c_integer(ctx, i)))
                      : unpack_scalar(emitter, string_printf(ctx, "args[%d]", i), dtype_of(parameter)));
    }
    unpack_layouts(emitter, parameters, into);
    if (!wrapper->returns_scalar)
        return;
    const Node *result = LAST(wrapper->outputs);
    const char *name = declare_variable(emitter, result, "value");
    c_declare(ctx, into, string_printf(ctx, "%s %s[1]", c_element_type(dtype_of(result)), name), c_atom(ctx, "{0}"));
}

/* Where a scratch buffer of the entry starts in the wrapper's block: the arenas come first, and the workspace last. */
static int64_t scratch_offset(const Emitter *emitter, int position)
{
    Nodes scratch = emitter->entry->scratch;
    int64_t offset = 0;
    for (int i = 1; i < (position > 0 ? position : scratch.count); i++)
        offset += round_up(type_bytes(emitter->ctx, scratch.at[i]->type), emitter->options->target->alignment);
    return offset;
}

/* Returns the address of the block for the workspace and the arenas. */
static const CExpression *provide_workspace(Emitter *emitter, const Node *declaration, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const char *name = emitter->options->name;
    if (declaration->op == OP_ALLOCATE) {
        c_declare(ctx, into, string_printf(ctx, "%s_workspace workspace", name), NULL);
        return c_atom(ctx, "&workspace");
    }
    const CExpression *alignment = c_atom(ctx, string_printf(ctx, "%s_WORKSPACE_ALIGN", string_upper(ctx, name)));
    const CExpression *bytes = shape_is_fixed(shape_of(declaration->in.at[0]))
                                   ? c_atom(ctx, string_printf(ctx, "%s_WORKSPACE_BYTES", string_upper(ctx, name)))
                                   : c_call(ctx, string_printf(ctx, "%s_workspace_bytes", name),
                                            emit_sizes(emitter, size_variables(ctx, emitter->entry)));
    if (scratch_offset(emitter, 0) > 0)
        bytes = c_binary(ctx, bytes, "+", c_integer(ctx, scratch_offset(emitter, 0)));
    c_declare(ctx, into, "void *const workspace",
              c_call(ctx, "TENON_WORKSPACE_ALLOC", C_LIST(ctx, c_binary(ctx, bytes, "+", alignment))));
    CStatement refusal = {C_IF, .expression = c_atom(ctx, "workspace == NULL")};
    c_append(ctx, &refusal.body,
             (CStatement){C_RETURN, .expression = c_atom(
                                        ctx, "tenon_raise(\"MemoryError\", \"main: no memory for the workspace\")")});
    c_append(ctx, into, refusal);
    return c_call(ctx, "tenon_align", C_LIST(ctx, c_atom(ctx, "workspace"), alignment));
}

/* Nothing returns between getting the workspace and giving it back. */
static void call_entry(Emitter *emitter, const Function *wrapper, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const Node *declaration = statements_of(ctx, wrapper->body).at[0];
    const CExpression *workspace = provide_workspace(emitter, declaration, into);
    Nodes passed = entry_parameters(ctx, emitter->entry);
    if (has_state(emitter))
        passed = nodes_join(ctx, passed, NODES(LAST(wrapper->outputs)));
    CExpressions arguments = {0};
    for (int i = 0; i < passed.count; i++)
        PUSH(ctx, arguments, c_atom(ctx, map_get(&emitter->names, passed.at[i])));
    for (int i = 0; i < emitter->entry->scratch.count; i++) {
        int64_t offset = scratch_offset(emitter, i);
        PUSH(ctx, arguments,
             offset == 0 ? workspace : c_binary(ctx, c_cast(ctx, "char *", workspace), "+", c_integer(ctx, offset)));
    }
    c_declare(ctx, into, "const int status",
              c_call(ctx, string_printf(ctx, "%s_run", emitter->options->name), arguments));
    if (declaration->op == OP_ACQUIRE)
        c_do(ctx, into, c_atom(ctx, "TENON_WORKSPACE_FREE(workspace)"));

    if (wrapper->returns_scalar) {
        const Node *result = LAST(wrapper->outputs);
        CStatement success = {C_IF, .expression = c_atom(ctx, "status == 0")};
        c_do(ctx, &success.body,
             pack_scalar(emitter, c_atom(ctx, "result"), dtype_of(result), emit_only_element(emitter, result)));
        c_append(ctx, into, success);
    }
    c_append(ctx, into, (CStatement){C_RETURN, .expression = c_atom(ctx, "status")});
}

/* N_VERB for a packed caller, up to where it has its arguments. `scope` is left open. */
static CFunction start_wrapper(Emitter *emitter, Scope *scope, const Function *wrapper, const char *verb,
                               const char *exported_name)
{
    static const char *const own_names[] = {"self",       "args", "num_args",  "result",
                                            "parameters", "call", "workspace", "status"};
    Context *ctx = emitter->ctx;
    *scope = (Scope){.outer = &emitter->file_scope};
    emitter->scope = scope;
    for (int i = 0; i < COUNT_OF(own_names); i++)
        claim_name(ctx, scope, own_names[i]);

    CFunction function = {string_printf(ctx, "%s_%s, for a packed caller.", emitter->options->name, verb),
                          packed_signature(ctx, string_printf(ctx, "static int %s_packed", verb))};
    c_do(ctx, &function.body, c_atom(ctx, "(void)self"));
    if (!wrapper->returns_scalar)
        c_do(ctx, &function.body, c_atom(ctx, "(void)result"));
    check_arguments(emitter, wrapper, exported_name, &function.body);
    check_shapes(emitter, wrapper, &function.body);
    unpack_arguments(emitter, wrapper, &function.body);
    return function;
}

static void print_reset_wrapper(Emitter *emitter, const Node *state, Text *out)
{
    Context *ctx = emitter->ctx;
    Scope scope;
    CFunction function = start_wrapper(emitter, &scope, &(Function){.outputs = NODES(state)}, "reset", "reset");
    c_do(
        ctx, &function.body,
        c_call(ctx, string_printf(ctx, "%s_reset", emitter->options->name), C_LIST(ctx, emit_pointer(emitter, state))));
    c_append(ctx, &function.body, (CStatement){C_RETURN, .expression = c_integer(ctx, 0)});
    emitter->scope = NULL;
    text_add(out, "\n");
    c_print_function(out, &function);
}

void print_wrapper(Emitter *emitter, const Function *wrapper, Text *out)
{
    Scope scope;
    CFunction function = start_wrapper(emitter, &scope, wrapper, "run", "main");
    call_entry(emitter, wrapper, &function.body);
    emitter->scope = NULL;
    text_add(out, "\n");
    c_print_function(out, &function);
    if (has_state(emitter))
        print_reset_wrapper(emitter, LAST(wrapper->outputs), out);
    print_exports(emitter, out);
}
