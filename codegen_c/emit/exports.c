/* How a packed module makes itself known: to a dynamic loader, as a system library, and in its header. */
#include "codegen_c/emit/device.h"
#include "codegen_c/emit/packed.h"
#include "codegen_c/emit/state.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "text/syntax.h"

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

const CExpression *packed_signature(Context *ctx, const char *head)
{
    return c_call(ctx, head,
                  C_LIST(ctx, c_atom(ctx, "void *self"), c_atom(ctx, "const TVMFFIAny *args"),
                         c_atom(ctx, "int32_t num_args"), c_atom(ctx, "TVMFFIAny *result")));
}

void print_exports(Emitter *emitter, Text *out)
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
