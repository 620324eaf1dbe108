#include "codegen_c/generate.h"

#include <string.h>

#include "codegen_c/banner.h"
#include "codegen_c/driver/runtime_sources.h"
#include "codegen_c/emit/binary_weights.h"
#include "codegen_c/emit/captures.h"
#include "codegen_c/emit/launch.h"
#include "codegen_c/emit/packed.h"
#include "codegen_c/emit/prepared.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/self_test/self_test.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "schedule/intrinsics.h"
#include "support/budget.h"

/* The code has no `hashes`, so that retraining leaves it as it was. */
static Text start_file(Emitter *emitter, const char *what, const char *hashes)
{
    Context *ctx = emitter->ctx;
    const Options *options = emitter->options;
    Text banner = {ctx};
    text_printf(&banner, "%s%s", banner_text(ctx, options, what), hashes);
    if (options->target->machine_flags && *options->target->machine_flags)
        text_printf(&banner, "\nBuild it with %s", options->target->machine_flags);
    if (options->threads > 1)
        text_add(&banner, "\nIts threads need -fopenmp.");
    Text file = {ctx};
    c_print_comment(&file, text_string(&banner), 0);
    return file;
}

static void print_macros(const Emitter *emitter, Text *out)
{
    text_add(out,
             "\n/* Layers stay separate functions. Without noipa, gcc 12 can think one has no effect, and drop it. */\n"
             "#if defined(__clang__)\n#define NOINLINE __attribute__((noinline))\n"
             "#elif defined(__GNUC__) && __GNUC__ >= 8\n#define NOINLINE __attribute__((noipa))\n"
             "#else\n#define NOINLINE\n#endif\n");
    if (emitter->uses_unroll)
        text_add(out, "\n/* A hint for speed only: unrolled tiles stay in registers. */\n"
                      "#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)\n"
                      "#define UNROLL _Pragma(\"GCC unroll 64\")\n#else\n#define UNROLL\n#endif\n");
    if (strstr(text_string(&emitter->helpers), "FENCE()"))
        text_add(
            out,
            "\n/* gcc 12 takes some of Helium's loads and stores to touch one element, and moves others past them. */\n"
            "#ifdef __clang__\n#define FENCE() ((void)0)\n"
            "#else\n#define FENCE() __asm__ volatile(\"\" ::: \"memory\")\n#endif\n");
    if (emitter->uses_parallel)
        text_printf(out,
                    "\n/* Built without OpenMP, these loops give the same results on one thread. */\n"
                    "#ifdef _OPENMP\n#define PARALLEL _Pragma(\"omp parallel for num_threads(%d) schedule(static)\")\n"
                    "#else\n#define PARALLEL\n#endif\n",
                    emitter->options->threads);
    if (is_team(emitter))
        text_printf(out,
                    "\n/*\n * Every thread of the team calls every layer, takes its part of each shared loop, and "
                    "waits only at a barrier.\n"
                    " * Built without OpenMP, one thread does it all, with the same results.\n */\n"
                    "#ifdef _OPENMP\n"
                    "#define TEAM _Pragma(\"omp parallel num_threads(%d)\")\n"
                    "#define SHARED _Pragma(\"omp for schedule(static) nowait\")\n"
                    "#define ONE_THREAD _Pragma(\"omp single nowait\")\n"
                    "#define BARRIER _Pragma(\"omp barrier\")\n"
                    "#else\n#define TEAM\n#define SHARED\n#define ONE_THREAD\n#define BARRIER\n#endif\n",
                    emitter->options->threads);
    if (emitter->uses_prefetch)
        text_add(out, "\n#ifdef __GNUC__\n#define PREFETCH(address) __builtin_prefetch(address)\n"
                      "#else\n#define PREFETCH(address) ((void)(address))\n#endif\n");
    if (emitter->needs_wide_int)
        text_add(
            out,
            "\n_Static_assert(sizeof(int) >= sizeof(int32_t), \"counters and arithmetic need an int of 32 bits\");\n");
    if (emitter->uses_aligned)
        text_add(out, "\n/* With AVX, gcc 12 can misplace a local array that asks for less, and then crash on it. */\n"
                      "#ifdef __AVX__\n#define ALIGNED _Alignas(32)\n#else\n#define ALIGNED\n#endif\n");
}

static void add_file(Context *ctx, FileSet *files, const Options *options, const char *suffix, const Text *text)
{
    Bytes contents = {(const uint8_t *)text_string(text), text->length};
    PUSH(ctx, *files, (OutputFile){string_printf(ctx, "%s%s", options->name, suffix), contents});
}

/* Copies one of the runtime's headers, and includes it. */
static void use_runtime_header(Context *ctx, const Options *options, FileSet *files, const char *name, Text *includes)
{
    FileSet all = runtime_sources(ctx);
    const char *copy = string_printf(ctx, "tenon_%s", name);
    if (string_equal(path_stem(ctx, copy), options->name))
        fail(ctx, TENON_BAD_USAGE, "the runtime needs the file %s; choose another --name", copy);
    for (int i = 0; i < all.count; i++)
        if (string_equal(all.at[i].name, name))
            PUSH(ctx, *files, (OutputFile){copy, all.at[i].contents});
    text_printf(includes, "#include \"%s\"\n", copy);
}

static void reserve_names(Emitter *emitter)
{
    static const char *const suffixes[] = {"run", "workspace", "workspace_bytes", "register", "error"};
    static const char *const staged_suffixes[] = {"prepare", "prepared", "prepare_workspace"};
    static const char *const self_test_suffixes[] = {"self_test", "self_test_report"};
    Context *ctx = emitter->ctx;
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        claim_name(ctx, &emitter->file_scope, string_printf(ctx, "%s_%s", emitter->options->name, suffixes[i]));
    for (int i = 0; i < COUNT_OF(staged_suffixes) && emitter->module->preparation; i++)
        claim_name(ctx, &emitter->file_scope, string_printf(ctx, "%s_%s", emitter->options->name, staged_suffixes[i]));
    for (int i = 0; i < COUNT_OF(self_test_suffixes) && emitter->options->self_test; i++)
        claim_name(ctx, &emitter->file_scope,
                   string_printf(ctx, "%s_%s", emitter->options->name, self_test_suffixes[i]));
    if (has_device_kernels(emitter->module)) {
        reserve_device_names(emitter);
        claim_name(ctx, &emitter->file_scope, DEVICE_ENTRY);
    }
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        if (function->form == FORM_C)
            claim_name(ctx, &emitter->file_scope, function->symbol);
        if (is_device_kernel(function))
            claim_lookup_names(emitter, function->name);
    }
}

/* The functions of a recursion lie together. Prints those from `first` on, after their prototypes; gives how many. */
static int print_recursion(Emitter *emitter, int first, Text *out)
{
    Context *ctx = emitter->ctx;
    const Function *const *functions = emitter->module->functions.at + first;
    Text definitions = {ctx};
    int count = 0;
    text_add(
        out,
        "\n/* These call each other. Each takes its scratch from the start of a stack, and lends on the rest. */\n");
    for (; first + count < emitter->module->functions.count && is_recursive_kernel(functions[count]); count++) {
        CFunction layer = emit_layer(emitter, functions[count]);
        c_print_statement(out, &(CStatement){C_SIMPLE, .expression = layer.signature}, 0);
        text_add(&definitions, "\n");
        c_print_function(&definitions, &layer);
    }
    text_add(out, text_string(&definitions));
    return count;
}

static void print_callees(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    const Origin *origin = ctx->origin;
    print_lookups(emitter, out);
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        ctx->origin = function->origin;
        if (function->form == FORM_C) {
            text_add(out, "\n");
            c_print_statement(out, &(CStatement){C_SIMPLE, "defined elsewhere", emit_prototype(emitter, function)}, 0);
        } else if (is_device_kernel(function)) {
            text_printf(out, "\nKERNEL(%s)\n", function->name);
        } else if (is_recursive_kernel(function)) {
            i += print_recursion(emitter, i, out) - 1;
        } else if (is_layer(emitter, function)) {
            CFunction layer = emit_layer(emitter, function);
            print_closure_type(emitter, map_get_name(&emitter->functions, function->name), out);
            text_add(out, "\n");
            c_print_function(out, &layer);
        }
    }
    ctx->origin = origin;
}

static void take_module(Emitter *emitter, const Module *module, bool is_preparing)
{
    emitter->module = module;
    emitter->entry = module_entry(module);
    emitter->is_preparing = is_preparing;
}

/* N_prepare and its layers. Gives its part of the header. */
static const char *print_preparation(Emitter *emitter, Text *out)
{
    const Module *model = emitter->module;
    Map functions = emitter->functions;
    take_module(emitter, model->preparation->module, true);
    emitter->functions = (Map){0};
    find_callees(emitter);
    print_callees(emitter, out);
    CFunction prepare = emit_entry(emitter);
    const char *declarations = describe_preparation(emitter, &prepare);
    text_add(out, "\n");
    c_print_function(out, &prepare);
    take_module(emitter, model, false);
    emitter->functions = functions;
    return declarations;
}

static void print_entry(Emitter *emitter, Text *out, Text *header)
{
    Context *ctx = emitter->ctx;
    const char *preparation = emitter->module->preparation ? print_preparation(emitter, out) : "";
    bool has_sizes = size_variables(ctx, emitter->entry).count > 0;
    emitter->facts = size_facts(ctx, emitter->entry);
    CFunction workspace = has_sizes ? emit_workspace_function(emitter) : (CFunction){0};
    CFunction entry = emit_entry(emitter);
    print_header(emitter, &entry, has_sizes ? &workspace : NULL, preparation, header);
    if (has_state(emitter))
        print_reset_function(emitter, out);
    if (has_sizes) {
        text_add(out, "\n");
        c_print_function(out, &workspace);
    }
    if (has_device_kernels(emitter->module)) {
        CFunction wrapper = wrap_device_entry(emitter, &entry);
        text_add(out, "\n");
        c_print_function(out, &entry);
        entry = wrapper;
    }
    text_add(out, "\n");
    c_print_function(out, &entry);
    if (packed_wrapper(emitter->module))
        print_wrapper(emitter, packed_wrapper(emitter->module), out);
}

static const char *intrinsics_include(const Target *target)
{
    return target->instructions == INSTRUCTIONS_HELIUM ? "#include <arm_mve.h>\n"
           : target->instructions == INSTRUCTIONS_NEON ? "#include <arm_neon.h>\n"
                                                       : "#include <immintrin.h>\n";
}

/* `support` gets the runtime's headers that they name. */
static void print_includes(const Emitter *emitter, FileSet *support, Text *code)
{
    Context *ctx = emitter->ctx;
    const Options *options = emitter->options;
    bool has_device = has_device_kernels(emitter->module);
    text_printf(code, "#include \"%s.h\"\n\n%s#include <math.h>\n#include <string.h>\n%s", options->name,
                emitter->uses_intrinsics ? intrinsics_include(options->target) : "",
                options->packed_api || has_device || emitter->uses_tiles ? "\n" : "");
    if (emitter->uses_tiles)
        use_runtime_header(ctx, options, support, intrinsics_header(options->target), code);
    if (emitter->lookup_stems.entries)
        text_printf(
            code,
            "#if defined(%s_SYSTEM_LIB) && !defined(TENON_TENSOR_POINTERS)\n#define TENON_TENSOR_POINTERS 1\n#endif\n",
            string_upper(ctx, options->name));
    if (has_device) {
        text_printf(code, "#define TENON_CL_NAME(name) %s_##name\n%s#include \"tenon_opencl.h\"\n", options->name,
                    options->packed_api ? "" : "#define TENON_CL_PRIVATE_FFI\n");
        add_device_runtime(ctx, options, support);
    }
    if (options->packed_api || has_device)
        use_runtime_header(ctx, options, support, "ffi.h", code);
    if (options->packed_api)
        use_runtime_header(ctx, options, support, "packed.h", code);
    if (emitter->lookup_stems.entries || has_device)
        use_runtime_header(ctx, options, support, "lookup.h", code);
}

static void add_device_files(Emitter *emitter, FileSet *files)
{
    Context *ctx = emitter->ctx;
    Text start = {ctx};
    c_print_comment(&start, banner_text(ctx, emitter->options, "The kernels"), 0);
    DeviceProgram program = emit_device_program(ctx, emitter->options, emitter->module, start);
    Text source = {ctx};
    text_add(&source, program.source);
    add_file(ctx, files, emitter->options, ".cl", &source);
    Text tables = start_file(emitter, "The OpenCL runtime", "");
    print_device_module(emitter, program, AS_NODES(emitter->uploaded), &tables);
    add_file(ctx, files, emitter->options, "_opencl.c", &tables);
}

static Emitter start_emitter(Context *ctx, const Options *options, const Module *lowered)
{
    Emitter emitter = {ctx, options, lowered, module_entry(lowered), .helpers = {ctx}};
    separate_state(&emitter);
    reserve_names(&emitter);
    name_weights(&emitter);
    if (lowered->preparation) {
        take_module(&emitter, lowered->preparation->module, true);
        name_weights(&emitter);
        take_module(&emitter, lowered, false);
    }
    find_callees(&emitter);
    return emitter;
}

Map c_function_names(Context *ctx, const Options *options, const Module *lowered)
{
    Emitter emitter = start_emitter(ctx, options, lowered);
    Map names = {0};
    for (int i = 0; i < lowered->functions.count; i++) {
        const Callee *callee = map_get_name(&emitter.functions, lowered->functions.at[i]->name);
        map_put_name(ctx, &names, callee->function->name, callee->name);
    }
    return names;
}

FileSet generate_c(Context *ctx, const Options *options, const Module *lowered)
{
    /* Interpreting the whole model is asked for, so no budget limits it. */
    SelfTest test = options->self_test ? write_self_test(ctx, options, lowered) : (SelfTest){0};
    Budget budget;
    open_budget(ctx, &budget, "writing the C");
    Emitter emitter = start_emitter(ctx, options, lowered);
    const char *hashes = banner_hashes(ctx, options);
    emitter.self_test = test.declarations;

    /* The functions come first, since they decide which helpers and headers the file needs. */
    Text header = start_file(&emitter, "The interface", hashes);
    Text functions = {ctx};
    print_callees(&emitter, &functions);
    print_entry(&emitter, &functions, &header);

    FileSet support = {0};
    Text code = start_file(&emitter, "The code", "");
    print_includes(&emitter, &support, &code);
    print_macros(&emitter, &code);
    if (options->packed_api)
        print_library_context(&emitter, &code);
    if (has_device_kernels(lowered))
        print_launch_macros(&emitter, &code);
    print_weight_declarations(&emitter, &code);
    text_printf(&code, "%s%s", text_string(&emitter.helpers), text_string(&functions));

    Text weights = start_file(&emitter, "The weights", hashes);
    text_printf(&weights, "#include \"%s.h\"\n\n#include <math.h>\n", options->name);
    print_weight_definitions(&emitter, &weights);

    FileSet files = {0};
    add_file(ctx, &files, options, ".h", &header);
    add_file(ctx, &files, options, ".c", &code);
    add_file(ctx, &files, options, "_weights.c", &weights);
    if (has_binary_weights(&emitter))
        PUSH(ctx, files, binary_weights_file(&emitter));
    if (options->self_test) {
        Text file = start_file(&emitter, "The self-test", hashes);
        text_add(&file, test.definitions);
        add_file(ctx, &files, options, "_self_test.c", &file);
    }
    if (has_device_kernels(lowered))
        add_device_files(&emitter, &files);
    for (int i = 0; i < support.count; i++)
        PUSH(ctx, files, (OutputFile){support.at[i].name, support.at[i].contents, .is_shared = true});
    close_budget(ctx);
    return files;
}
