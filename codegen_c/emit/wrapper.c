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
#include "text/syntax.h"

const CExpression *dl_dtype(Context *ctx, const char *cast, DType dtype)
{
    const char *code = dtype == DTYPE_BOOL        ? "kDLBool"
                       : dtype == DTYPE_BF16      ? "kDLBfloat"
                       : dtype == DTYPE_F8E4M3    ? "kDLFloat8_e4m3fn"
                       : dtype_is_float(dtype)    ? "kDLFloat"
                       : dtype_is_unsigned(dtype) ? "kDLUInt"
                                                  : "kDLInt";
    const CExpression *bits =
        dtype == DTYPE_INDEX ? c_atom(ctx, "8 * sizeof(ptrdiff_t)") : c_integer(ctx, 8LL * dtype_bytes(dtype));
    return c_braces(ctx, cast, C_LIST(ctx, c_atom(ctx, code), bits, c_integer(ctx, 1)));
}

const CExpression *pack_scalar(Emitter *emitter, const CExpression *slot, DType dtype, const CExpression *scalar)
{
    Context *ctx = emitter->ctx;
    if (dtype_is_small_float(dtype))
        scalar = c_call(ctx, use_helper(emitter, "decode", scalar_type(ctx, dtype)), C_LIST(ctx, scalar));
    if (dtype_is_float(dtype))
        return c_call(ctx, "tenon_set_float", C_LIST(ctx, slot, scalar));
    const CExpression *kind = c_atom(ctx, dtype == DTYPE_BOOL ? "kTVMFFIBool" : "kTVMFFIInt");
    return c_call(ctx, "tenon_set_integer",
                  C_LIST(ctx, slot, kind, dtype == DTYPE_U64 ? c_cast(ctx, "int64_t", scalar) : scalar));
}

const CExpression *unpack_scalar(Emitter *emitter, const char *value, DType dtype)
{
    Context *ctx = emitter->ctx;
    const CExpression *wide =
        c_atom(ctx, string_printf(ctx, dtype_is_float(dtype) ? "tenon_to_float(&%s)" : "%s.v_int64", value));
    if (dtype == DTYPE_BOOL)
        return c_binary(ctx, wide, "!=", c_integer(ctx, 0));
    if (dtype_is_small_float(dtype))
        return c_call(ctx, use_helper(emitter, "encode", scalar_type(ctx, dtype)),
                      C_LIST(ctx, c_cast(ctx, "float", wide)));
    return dtype == DTYPE_F64 || dtype == DTYPE_I64 ? wide : c_cast(ctx, c_element_type(dtype), wide);
}

void print_library_context(Emitter *emitter, Text *out)
{
    text_printf(out,
                "\n/* Set by whatever loads this module, and needed to find the functions that it imports. */\n"
                "#ifdef %s_SYSTEM_LIB\n"
                "static void *library_context;\n"
                "#define " LIBRARY_CONTEXT " library_context\n"
                "#else\n"
                "TVM_FFI_DLL_EXPORT void *__tvm_ffi__library_ctx = NULL;\n"
                "#define " LIBRARY_CONTEXT " __tvm_ffi__library_ctx\n"
                "#endif\n",
                string_upper(emitter->ctx, emitter->options->name));
}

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

/* "main", and the name in the source if that differs, so that another module can import it. */
static StringVector exported_names(Emitter *emitter)
{
    const Property *own = function_property(emitter->entry, PROPERTY_EXPORTED_NAME);
    StringVector names = {0};
    bool has_own = own && own->text && is_identifier(own->text) && !string_equal(own->text, "main") &&
                   own->text[0] != '_' && !(has_state(emitter) && string_equal(own->text, "reset"));
    if (!has_own || function_property(emitter->entry, PROPERTY_IS_ENTRY_FUNC))
        PUSH(emitter->ctx, names, "main");
    if (has_own)
        PUSH(emitter->ctx, names, own->text);
    return names;
}

static const CExpression *register_symbol(Context *ctx, const char *symbol, const char *address)
{
    return c_call(ctx, "TVMFFIEnvModRegisterSystemLibSymbol", C_LIST(ctx, c_string(ctx, symbol), c_atom(ctx, address)));
}

static void register_function(Emitter *emitter, const char *name, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const CExpression *call =
        register_symbol(ctx, string_printf(ctx, "__tvm_ffi_%s_%s", emitter->options->name, name), "address");
    c_append(ctx, into, pass_failure_on(emitter, c_binary(ctx, call, "!=", c_integer(ctx, 0))));
}

static void print_registration(Emitter *emitter, StringVector names, Text *out)
{
    Context *ctx = emitter->ctx;
    const char *prefix = emitter->options->name;
    CFunction function = {NULL,
                          c_call(ctx, string_printf(ctx, "int %s_register", prefix), C_LIST(ctx, c_atom(ctx, "void")))};
    if (has_device_kernels(emitter->module))
        c_append(ctx, &function.body, pass_failure_on(emitter, c_atom(ctx, "tenon_cl_register() != 0")));
    c_append(ctx, &function.body, (CStatement){C_COMMENT, "ISO C has no cast from a function pointer to void *."});
    c_declare(ctx, &function.body, "const TVMFFISafeCallType function", c_atom(ctx, "run_packed"));
    c_declare(ctx, &function.body, "void *address", c_atom(ctx, "NULL"));
    c_do(ctx, &function.body, c_atom(ctx, "memcpy(&address, &function, sizeof address)"));
    for (int i = 0; i < names.count; i++)
        register_function(emitter, names.at[i], &function.body);
    if (has_state(emitter)) {
        c_declare(ctx, &function.body, "const TVMFFISafeCallType reset", c_atom(ctx, "reset_packed"));
        c_do(ctx, &function.body, c_atom(ctx, "memcpy(&address, &reset, sizeof address)"));
        register_function(emitter, "reset", &function.body);
    }
    const char *context = string_printf(ctx, "%s___tvm_ffi__library_ctx", prefix);
    c_append(ctx, &function.body,
             (CStatement){C_RETURN, .expression = register_symbol(ctx, context, "&library_context")});
    c_print_function(out, &function);
}

static const CExpression *packed_signature(Context *ctx, const char *head)
{
    return c_call(ctx, head,
                  C_LIST(ctx, c_atom(ctx, "void *self"), c_atom(ctx, "const TVMFFIAny *args"),
                         c_atom(ctx, "int32_t num_args"), c_atom(ctx, "TVMFFIAny *result")));
}

static void print_exports(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    StringVector names = exported_names(emitter);
    text_printf(out, "\n#ifdef %s_SYSTEM_LIB\n", string_upper(ctx, emitter->options->name));
    print_registration(emitter, names, out);
    text_add(out, "#else\n");
    for (int i = 0; i < names.count + has_state(emitter); i++) {
        const char *name = i < names.count ? names.at[i] : "reset";
        CFunction export = {NULL,
                            packed_signature(ctx, string_printf(ctx, "TVM_FFI_DLL_EXPORT int __tvm_ffi_%s", name))};
        const char *call =
            string_printf(ctx, "%s_packed(self, args, num_args, result)", i < names.count ? "run" : name);
        c_append(ctx, &export.body, (CStatement){C_RETURN, .expression = c_atom(ctx, call)});
        text_add(out, i > 0 ? "\n" : "");
        c_print_function(out, &export);
    }
    text_add(out, "#endif\n");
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

void describe_packed_api(Emitter *emitter, Text *header)
{
    Context *ctx = emitter->ctx;
    const char *name = emitter->options->name;
    const char *prefix = string_upper(ctx, name);
    StringVector names = exported_names(emitter);
    Text manual = {ctx};
    text_printf(
        &manual,
        "The same is exported as the packed function \"%s\"%s. Its arguments are the inputs, then the outputs%s; "
        "it checks them, takes sizes from their shapes, and provides the workspace.\n\n",
        names.at[0], names.count > 1 ? string_printf(ctx, ", also named \"%s\"", names.at[1]) : "",
        emitter->entry->returns_scalar ? " but the last, which is its result"
        : has_state(emitter)           ? ", then the state"
                                       : "");
    if (has_state(emitter))
        text_printf(&manual,
                    "The state is a uint8 tensor of %s_STATE_BYTES elements, aligned as a %s_state is. The packed "
                    "function \"reset\" takes it alone.\n\n",
                    prefix, name);
    text_printf(&manual,
                "Where there is no dynamic loader, define %s_SYSTEM_LIB when compiling. Call this once, then open the "
                "system library with the prefix \"%s_\". Returns 0 on success.",
                prefix, name);
    text_add(header, "\n");
    c_print_comment(header, text_string(&manual), 0);
    text_printf(header, "int %s_register(void);\n", name);
}
