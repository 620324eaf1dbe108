/* Calling packed functions: the cached lookup of each, and the arguments of each call. */
#include "codegen_c/emit/packed.h"
#include "codegen_c/generate.h"
#include "ir/rewrite.h"

/* `$S` is the stem of this callee's names, and `$C` the library's context. */
static const char search_template[] = "static int $S_search(void **function)\n"
                                      "{\n"
                                      "    return tenon_is_loaded($C) ?\n"
                                      "        TVMFFIEnvModLookupFromImports($C, $S_name, function) : -1;\n"
                                      "}\n";

static const char atomic_template[] =
    "static _Atomic(void *) $S_slot;\n"
    "static once_flag $S_once = ONCE_FLAG_INIT;\n"
    "\n"
    "/* Runs on one thread only, so a failure is left for each caller to find out for itself. */\n"
    "static void $S_initialize(void)\n"
    "{\n"
    "    void *function = NULL;\n"
    "    if ($S_search(&function) == 0) {\n"
    "        atomic_store_explicit(&$S_slot, function, memory_order_release);\n"
    "    } else {\n"
    "        tenon_clear_error();\n"
    "    }\n"
    "}\n"
    "\n"
    "/* NULL, with an error raised on this thread, if there is no such function yet. */\n"
    "static void *$S_find(void)\n"
    "{\n"
    "    void *function = atomic_load_explicit(&$S_slot, memory_order_acquire);\n"
    "    if (function != NULL) {\n"
    "        return function;\n"
    "    }\n"
    "    call_once(&$S_once, $S_initialize);\n"
    "    function = atomic_load_explicit(&$S_slot, memory_order_acquire);\n"
    "    if (function != NULL) {\n"
    "        return function;\n"
    "    }\n"
    "    /* It may have been registered since. Every thread gets the same handle, so a plain store will do. */\n"
    "    if ($S_search(&function) != 0) {\n"
    "        return NULL;\n"
    "    }\n"
    "    atomic_store_explicit(&$S_slot, function, memory_order_release);\n"
    "    return function;\n"
    "}\n";

static const char plain_template[] = "static void *$S_find(void)\n"
                                     "{\n"
                                     "    static void *slot;\n"
                                     "    return TVMFFIHandleInitOnce(&slot, $S_search) == 0 ? slot : NULL;\n"
                                     "}\n";

static void print_template(Text *out, const char *template, const char *stem, const char *line_end)
{
    for (const char *c = template; *c; c++) {
        if (*c == '$')
            text_add(out, *++c == 'S' ? stem : LIBRARY_CONTEXT);
        else if (*c == '\n' && c[1] != '\0')
            text_add(out, line_end);
        else
            text_append(out, c, 1);
    }
}

/* The same lookup as a macro, since a model has many kernels. */
void print_kernel_lookup_macro(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    if (!emitter->options->packed_api)
        text_add(out, "\n/* The private runtime knows only this model's kernels, so any address will do. */\n"
                      "static char library_context;\n#define " LIBRARY_CONTEXT " &library_context\n");
    text_add(out, "\n/* Defines a function that finds the kernel of this name on first use, and remembers it. */\n");
    for (int is_plain = 0; is_plain < 2; is_plain++) {
        text_printf(out, "%s\n#define KERNEL(name) \\\n    ", is_plain ? "#else" : "#if TENON_ATOMICS");
        const char *template = string_printf(ctx, "static const char $S_name[] = #name;\n%s%s", search_template,
                                             is_plain ? plain_template : atomic_template);
        print_template(out, template, "name##", " \\\n    ");
    }
    text_add(out, "#endif\n");
}

bool claim_lookup_names(Emitter *emitter, const char *stem)
{
    static const char *const suffixes[] = {"name", "search", "slot", "once", "initialize", "find"};
    bool were_free = true;
    for (int i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name = string_printf(emitter->ctx, "%s_%s", stem, suffixes[i]);
        were_free &= string_equal(claim_name(emitter->ctx, &emitter->file_scope, name), name);
    }
    return were_free;
}

static const char *claim_stem(Emitter *emitter, const char *callee)
{
    Context *ctx = emitter->ctx;
    for (;;) {
        const char *stem = claim_name(ctx, &emitter->file_scope, clean_name(ctx, callee, "callee"));
        if (claim_lookup_names(emitter, stem))
            return stem;
    }
}

static void print_lookup(Emitter *emitter, const char *callee, Text *out)
{
    Context *ctx = emitter->ctx;
    const char *stem = claim_stem(emitter, callee);
    map_put_name(ctx, &emitter->lookup_stems, callee, stem);
    text_add(out, "\n");
    c_print_comment(
        out,
        string_printf(ctx, "The packed function %s, found among the module's imports or the globals on first use.",
                      c_quote_name(ctx, callee)),
        0);
    const CExpression *name =
        c_binary(ctx, c_atom(ctx, string_printf(ctx, "static const char %s_name[]", stem)), "=", c_string(ctx, callee));
    c_print_statement(out, &(CStatement){C_SIMPLE, .expression = name}, 0);
    text_add(out, "\n");
    print_template(out,
                   string_printf(ctx, "%s\n#if TENON_ATOMICS\n%s#else\n%s#endif\n", search_template, atomic_template,
                                 plain_template),
                   stem, "\n");
}

void print_lookups(Emitter *emitter, Text *out)
{
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        Nodes lookups = function->body ? find_nodes(emitter->ctx, function->body, OP_LOOKUP) : NO_NODES;
        for (int j = 0; j < lookups.count; j++) {
            emitter->ctx->origin = lookups.at[j]->origin;
            if (!emitter->options->packed_api)
                fail(emitter->ctx, TENON_UNSUPPORTED,
                     "calling the packed function \"%s\" needs a runtime; use `tenon build --api packed`, and load the "
                     "result as a module",
                     lookups.at[j]->text);
            if (!map_get_name(&emitter->lookup_stems, lookups.at[j]->text))
                print_lookup(emitter, lookups.at[j]->text, out);
        }
    }
}

void emit_lookup(Emitter *emitter, const Node *lookup, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const char *stem = map_get_name(&emitter->lookup_stems, lookup->text);
    const char *handle = claim_name(ctx, emitter->scope, string_printf(ctx, "%s_function", stem));
    map_put_name(ctx, &emitter->handles, lookup->text, handle);
    c_declare(ctx, into, string_printf(ctx, "void *const %s", handle),
              c_call(ctx, string_printf(ctx, "%s_find", stem), (CExpressions){0}));
    c_append(ctx, into, pass_failure_on(emitter, c_binary(ctx, c_atom(ctx, handle), "==", c_atom(ctx, "NULL"))));
}

/* The names of one call's stack. Each call has its own, in a block, so nested and concurrent calls share nothing. */
typedef struct Stack {
    const char *arguments, *result;
    CStatements *statements;
} Stack;

static void push_tensor(Emitter *emitter, const Stack *stack, const CExpression *slot, const Node *buffer)
{
    Context *ctx = emitter->ctx;
    const char *name = clean_name(ctx, buffer->name, "argument");
    const char *sizes = claim_name(ctx, emitter->scope, string_printf(ctx, "%s_sizes", name));
    const char *tensor = claim_name(ctx, emitter->scope, string_printf(ctx, "%s_tensor", name));
    int rank = rank_of(buffer);
    c_declare(ctx, stack->statements, string_printf(ctx, "int64_t %s[%d]", sizes, rank > 0 ? 2 * rank : 1),
              c_braces(ctx, "", rank > 0 ? emit_sizes(emitter, shape_of(buffer)) : C_LIST(ctx, c_integer(ctx, 0))));
    c_declare(ctx, stack->statements, string_printf(ctx, "DLTensor %s", tensor), NULL);
    const CExpression *data = emit_pointer(emitter, buffer);
    c_do(ctx, stack->statements,
         c_call(ctx, "tenon_set_tensor",
                C_LIST(ctx, slot, c_prefix(ctx, "&", c_atom(ctx, tensor)), data,
                       dl_dtype(ctx, "(DLDataType)", dtype_of(buffer)), c_integer(ctx, rank), c_atom(ctx, sizes))));
}

static CExpressions call_arguments(Emitter *emitter, const Node *call, const Stack *stack, int count)
{
    Context *ctx = emitter->ctx;
    const char *handle = map_get_name(&emitter->handles, call->text);
    if (!handle)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" is called before it is looked up", call->text);
    const char *stem = map_get_name(&emitter->lookup_stems, call->text);
    const CExpression *wanted = node_int(call, ATTR_RETURNS)
                                    ? c_prefix(ctx, "&", dl_dtype(ctx, "(DLDataType)", dtype_of(LAST(call->in))))
                                    : c_atom(ctx, "NULL");
    return C_LIST(ctx, c_atom(ctx, handle), c_atom(ctx, string_printf(ctx, "%s_name", stem)),
                  c_atom(ctx, count > 0 ? stack->arguments : "NULL"), c_integer(ctx, count), wanted,
                  c_prefix(ctx, "&", c_atom(ctx, stack->result)));
}

CStatement emit_packed_call(Emitter *emitter, const Node *call)
{
    Context *ctx = emitter->ctx;
    Scope *outer = emitter->scope;
    Scope inner = {.outer = outer};
    emitter->scope = &inner;
    CStatement block = {C_BLOCK};
    Stack stack = {claim_name(ctx, &inner, "arguments"), NULL, &block.body};
    stack.result = claim_name(ctx, &inner, "returned");
    int count = call->in.count - (int)node_int(call, ATTR_RETURNS);
    if (count > 0)
        c_declare(ctx, &block.body, string_printf(ctx, "TVMFFIAny %s[%d]", stack.arguments, count), NULL);
    for (int i = 0; i < count; i++) {
        const Node *argument = call->in.at[i];
        const CExpression *slot = c_prefix(ctx, "&", c_subscript(ctx, c_atom(ctx, stack.arguments), c_integer(ctx, i)));
        if (is_tensor(argument))
            push_tensor(emitter, &stack, slot, argument);
        else
            c_do(ctx, &block.body, pack_scalar(emitter, slot, dtype_of(argument), emit_value(emitter, argument)));
    }
    c_declare(ctx, &block.body, string_printf(ctx, "TVMFFIAny %s", stack.result), NULL);
    const CExpression *status = c_call(ctx, "tenon_call", call_arguments(emitter, call, &stack, count));
    c_append(ctx, &block.body, pass_failure_on(emitter, c_binary(ctx, status, "!=", c_integer(ctx, 0))));
    if (count < call->in.count)
        c_do(ctx, &block.body,
             c_binary(ctx, emit_only_element(emitter, LAST(call->in)), "=",
                      unpack_scalar(emitter, stack.result, dtype_of(LAST(call->in)))));
    emitter->scope = outer;
    return block;
}
