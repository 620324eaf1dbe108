/* N_opencl.c, which describes the kernels and weights to the runtime in runtime_c/opencl, and its part of N.h. */
#include <string.h>

#include "codegen_c/driver/runtime_sources.h"
#include "codegen_c/emit/device.h"
#include "codegen_c/generate.h"

/* A literal for each line, so that it reads like N.cl; or for each piece of one that would not fit. */
static int print_source(Text *out, const char *source)
{
    enum { LONGEST_PIECE = 110 };
    int count = 0;
    text_printf(out, "static const char *const tcl_lines[] = {\n");
    for (const char *c = source; *c; count++) {
        text_add(out, "    \"");
        size_t end = out->length + LONGEST_PIECE;
        for (const char *start = c; *c && out->length < end && (c == start || c[-1] != '\n'); c++) {
            if (*c == '\n')
                text_add(out, "\\n");
            else if (*c < ' ' || *c > '~')
                text_printf(out, "\\%03o", (unsigned)(uint8_t)*c);
            else
                text_printf(out, "%s%c",
                            *c == '"' || *c == '\\' || (*c == '?' && c > start && c[-1] == '?') ? "\\" : "", *c);
        }
        text_add(out, "\",\n");
    }
    text_add(out, "};\n");
    return count;
}

static void print_table(Context *ctx, Text *out, const char *declarator, CExpressions rows)
{
    text_printf(out, "\nstatic const %s[] = {\n", declarator);
    for (int i = 0; i < rows.count; i++) {
        Text row = {ctx};
        c_print_statement(&row, &(CStatement){C_SIMPLE, .expression = rows.at[i]}, INDENT);
        text_append(out, row.bytes, row.length - strlen(";\n"));
        text_add(out, ",\n");
    }
    text_add(out, "};\n");
}

static const CExpression *truth(Context *ctx, bool value)
{
    return c_atom(ctx, value ? "true" : "false");
}

static const char *parameter_letter(Context *ctx, const DeviceKernel *kernel, const Node *parameter)
{
    DType dtype = dtype_of(parameter);
    if (is_tensor(parameter))
        return is_image_parameter(ctx, kernel->function, parameter) ? "m" : "b";
    if (dtype_is_float(dtype) && !dtype_is_small_float(dtype)) /* those travel as their bits */
        return dtype == DTYPE_F64 ? "d" : "f";
    return dtype_bytes(dtype) > 4 ? "l" : "i";
}

static const char *print_assertions(Context *ctx, Text *out, Nodes assertions, int row)
{
    enum { LONGEST_TEXT = 1000 };
    CExpressions rows = {0};
    for (int i = 0; i < assertions.count; i++) {
        const Node *assertion = assertions.at[i];
        const char *text = string_printf(ctx, "%.*s", LONGEST_TEXT, assertion->text);
        PUSH(ctx, rows, c_braces(ctx, "", C_LIST(ctx, c_string(ctx, text), truth(ctx, assertion->in.count > 1))));
    }
    const char *name = string_printf(ctx, "tcl_assertions_%d", row);
    print_table(ctx, out, string_printf(ctx, "TenonClAssertion %s", name), rows);
    return name;
}

static const CExpression *kernel_row(Context *ctx, const DeviceKernel *kernel, const char *assertions)
{
    Text parameters = {ctx}, axes = {ctx};
    for (int i = 0; i < kernel->arguments.count; i++)
        text_add(&parameters, parameter_letter(ctx, kernel, kernel->arguments.at[i]));
    for (int i = 0; i < kernel->launch.axes.count; i++) {
        LoopKind kind = kernel->launch.axes.at[i].kind;
        text_append(&axes, (is_group_kind(kind) ? "XYZ" : "xyz") + bound_dimension(kind), 1);
    }
    return c_braces(ctx, "",
                    C_LIST(ctx, c_string(ctx, kernel->function->name), c_string(ctx, text_string(&parameters)),
                           c_string(ctx, text_string(&axes)), truth(ctx, kernel->pool != NULL),
                           c_integer(ctx, kernel->assertions.count), c_atom(ctx, assertions)));
}

/* This and the next print nothing for an empty table, which ISO C does not have. They return the number of rows. */
static int print_kernels(Context *ctx, Text *out, const Module *module)
{
    CExpressions rows = {0};
    for (int i = 0; i < module->functions.count; i++) {
        if (!is_device_kernel(module->functions.at[i]))
            continue;
        DeviceKernel kernel = device_kernel_parts(ctx, module->functions.at[i]);
        const char *assertions =
            kernel.assertions.count > 0 ? print_assertions(ctx, out, kernel.assertions, rows.count) : "NULL";
        const CExpression *row = kernel_row(ctx, &kernel, assertions);
        PUSH(ctx, rows, row);
    }
    if (rows.count > 0)
        print_table(ctx, out, "TenonClKernel tcl_kernels", rows);
    return rows.count;
}

static int print_uploaded(Emitter *emitter, Text *out, Nodes uploaded)
{
    Context *ctx = emitter->ctx;
    Map listed = {0};
    CExpressions rows = {0};
    for (int i = 0; i < uploaded.count; i++) {
        const char *symbol = use_weights(emitter, uploaded.at[i]);
        if (map_get_name(&listed, symbol))
            continue;
        map_put_name(ctx, &listed, symbol, symbol);
        const CExpression *bytes = c_atom(ctx, string_printf(ctx, "sizeof %s", symbol));
        PUSH(ctx, rows, c_braces(ctx, "", C_LIST(ctx, c_atom(ctx, symbol), bytes)));
    }
    if (rows.count > 0) {
        print_weight_declarations(emitter, out);
        print_table(ctx, out, "TenonClWeights tcl_weights", rows);
    }
    return rows.count;
}

static void print_launchers(Text *out, int count)
{
    text_add(out, "\n");
    for (int i = 0; i < count; i++)
        text_printf(out, "TENON_CL_LAUNCHER(%d)\n", i);
    text_add(out, "\nstatic TVMFFISafeCallType tcl_launcher(size_t row)\n{\n"
                  "    static const TVMFFISafeCallType launchers[] = {\n");
    for (int i = 0; i < count; i++)
        text_printf(out, "        tcl_launcher_%d,\n", i);
    text_printf(out, "%s    };\n    return launchers[row];\n}\n", count > 0 ? "" : "        NULL,\n");
}

void print_device_module(Emitter *emitter, DeviceProgram program, Nodes uploaded, Text *out)
{
    Context *ctx = emitter->ctx;
    const char *name = emitter->options->name;
    bool is_packed = emitter->options->packed_api;
    text_printf(out, "#include \"%s.h\"\n\n#define TENON_CL_NAME(name) %s_##name\n", name, name);
    if (is_packed)
        text_printf(out, "#ifdef %s_SYSTEM_LIB\n#define TENON_CL_SYSTEM_LIB\n#endif\n", string_upper(ctx, name));
    else
        text_add(out, "#define TENON_CL_PRIVATE_FFI\n");
    text_printf(out, "#include \"tenon_cl_tables.h\"\n\n/* A copy of %s.cl. This is the one that runs. */\n", name);
    int lines = print_source(out, program.source);
    int kernels = print_kernels(ctx, out, emitter->module);
    int weights = print_uploaded(emitter, out, uploaded);
    text_printf(out,
                "\nstatic const TenonClModel tcl_model = {\n    .name = \"%s\",\n"
                "    .lines = tcl_lines,\n    .line_count = %d,\n",
                name, lines);
    if (kernels > 0)
        text_printf(out, "    .kernels = tcl_kernels,\n    .kernel_count = %d,\n", kernels);
    if (weights > 0)
        text_printf(out, "    .weights = tcl_weights,\n    .weight_count = %d,\n", weights);
    text_printf(out, "%s%s};\n", program.needs_double ? "    .needs_double = true,\n" : "",
                program.needs_images ? "    .needs_images = true,\n" : "");
    text_printf(out, "\n#include \"tenon_cl_%s.h\"\n", is_packed ? "packed" : "unpacked");
    if (is_packed)
        print_launchers(out, kernels);
}

/* In both texts, `$` stands for the model's name. */
static void print_manual(Emitter *emitter, Text *header, const char *manual, const char *declarations)
{
    Context *ctx = emitter->ctx;
    Text texts[] = {{ctx}, {ctx}};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        StringVector pieces = string_split(ctx, i == 0 ? manual : declarations, '$');
        for (int j = 0; j < pieces.count; j++)
            text_printf(&texts[i], "%s%s", j > 0 ? emitter->options->name : "", pieces.at[j]);
    }
    text_add(header, "\n");
    c_print_comment(header, text_string(&texts[0]), 0);
    text_add(header, text_string(&texts[1]));
}

#define CHOICE_MANUAL                                                                                                 \
    "The environment variable TENON_OPENCL_DEVICE chooses the device, by its index or part of its name; the default " \
    "is the first GPU, or else the first device. If TENON_OPENCL_CACHE names a folder, built kernels are kept there."

void describe_device_api(Emitter *emitter, Text *header)
{
    if (emitter->options->packed_api) {
        print_manual(emitter, header,
                     "The first call opens an OpenCL device, builds the kernels and uploads the weights. Tensors stay "
                     "in the host's memory. Link with -lOpenCL, and a shared library also with -Wl,-z,nodelete, since "
                     "the packed runtime keeps addresses inside it.\n\n" CHOICE_MANUAL,
                     "");
        return;
    }
    print_manual(emitter, header,
                 "Opens an OpenCL device, builds the kernels and uploads the weights; call it before $_run, and link "
                 "with -lOpenCL. Returns 0, or -1. If a device is open already, it does nothing.\n\n" CHOICE_MANUAL,
                 "int $_open(void);\n");
    print_manual(emitter, header,
                 "Likewise, but `choice` takes the place of TENON_OPENCL_DEVICE. It fails if another device is open.",
                 "int $_open_device(const char *choice);\n");
    print_manual(emitter, header,
                 "Releases the device and all memory, once the calls of $_run that have begun have returned.",
                 "void $_close(void);\n");
    print_manual(emitter, header,
                 "Copies the name of the device with this index, from 0. Returns 0, or -1 past the last.",
                 "int $_device_name(int index, char *name, size_t size);\n");
    print_manual(emitter, header,
                 "Why $_run or one of the functions above last returned -1 on this thread. The text lasts until the "
                 "thread calls one of them again.",
                 "const char *$_device_error(void);\n");
}

void reserve_device_names(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    StringVector suffixes = string_split(ctx,
                                         "open open_device close device_name device_error cl_begin cl_end cl_buffer "
                                         "cl_image cl_weights cl_upload cl_download cl_register cl_lookup cl_launch "
                                         "cl_init_once cl_raise cl_take_error cl_release",
                                         ' ');
    for (int i = 0; i < suffixes.count; i++)
        claim_name(ctx, &emitter->file_scope, string_printf(ctx, "%s_%s", emitter->options->name, suffixes.at[i]));
}

void add_device_runtime(Context *ctx, const Options *options, FileSet *files)
{
    const char *prefix = string_lower(ctx, string_printf(ctx, "%s_", options->name));
    if (string_starts_with(prefix, "tcl_") || string_starts_with(prefix, "tenon_cl_") ||
        string_equal(prefix, "tenon_opencl_"))
        fail(ctx, TENON_BAD_USAGE, "the OpenCL runtime has names of its own that start with %s; choose another --name",
             options->name);
    const char *other_api = options->packed_api ? "tenon_cl_unpacked.h" : "tenon_cl_packed.h";
    FileSet all = runtime_sources(ctx);
    for (int i = 0; i < all.count; i++) {
        if (string_equal(all.at[i].name, "opencl.h"))
            PUSH(ctx, *files, (OutputFile){"tenon_opencl.h", all.at[i].contents});
        else if (string_starts_with(all.at[i].name, "tenon_cl_") && !string_equal(all.at[i].name, other_api))
            PUSH(ctx, *files, all.at[i]);
    }
}
