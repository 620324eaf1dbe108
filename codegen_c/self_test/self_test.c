#include "codegen_c/self_test/self_test.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen_c/emit/emit.h"
#include "codegen_c/generate.h"
#include "codegen_c/self_test/comparisons.h"
#include "codegen_c/self_test/known_answers.h"
#include "codegen_c/tolerance.h"
#include "lower/buffer_binding.h"
#include "support/number.h"

typedef struct Writer {
    Context *ctx;
    const Options *options;
    const char *name, *prefix; /* of symbols, and of macros */
    Interface interface;
    TensorSets expected;
    Scope scope; /* one for the whole file, so that nothing is shadowed */

    /* Names in C. */
    StringVector known;                       /* for each input */
    StringVector outputs, wanted, tolerances; /* for each output */
    StringVector sizes, arenas;
} Writer;

static const char *claim(Writer *writer, const char *prefix, const char *name, const char *fallback)
{
    Context *ctx = writer->ctx;
    return claim_name(ctx, &writer->scope, string_printf(ctx, "%s%s", prefix, clean_name(ctx, name, fallback)));
}

static void reserve_names(Writer *writer)
{
    static const char *const own[] = {
        "workspace", "prepare_workspace", "prepared", "state", "report", "unwanted", "call", "places", "got",
        "count",     "expected",          "tolerance"};
    static const char *const suffixes[] = {"run",   "prepare",   "prepared",        "reset",
                                           "state", "self_test", "self_test_report"};
    for (int i = 0; i < COUNT_OF(own); i++)
        claim_name(writer->ctx, &writer->scope, own[i]);
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        claim_name(writer->ctx, &writer->scope, string_printf(writer->ctx, "%s_%s", writer->name, suffixes[i]));
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        claim_name(writer->ctx, &writer->scope, comparison_name(writer->ctx, dtype));
}

static void choose_names(Writer *writer)
{
    Context *ctx = writer->ctx;
    const Function *entry = writer->interface.entry;
    reserve_names(writer);
    for (int k = 0; k < entry->outputs.count; k++) {
        PUSH(ctx, writer->outputs, claim(writer, "", entry->outputs.at[k]->name, "output"));
        PUSH(ctx, writer->wanted, claim(writer, "expected_", entry->outputs.at[k]->name, "output"));
        PUSH(ctx, writer->tolerances, claim(writer, "tolerance_of_", entry->outputs.at[k]->name, "output"));
    }
    for (int k = 0; k < entry->inputs.count; k++)
        PUSH(ctx, writer->known, claim(writer, "known_", entry->inputs.at[k]->name, "input"));
    Nodes sizes = implicit_sizes(ctx, entry);
    for (int i = 0; i < sizes.count; i++)
        PUSH(ctx, writer->sizes, claim(writer, "", sizes.at[i]->name, "size"));
    for (int i = 1; i < entry->scratch.count; i++)
        PUSH(ctx, writer->arenas, claim(writer, "", entry->scratch.at[i]->name, "arena"));
}

/* The data. With state, each array has a row for each call. */

/* The sign of a NaN depends on the machine that computed it, and C's names for what is not finite are floats. */
static const char *value_text(Context *ctx, const Tensor *tensor, int64_t position)
{
    double real = tensor_get_real(tensor, position);
    const char *text =
        literal_text(ctx, tensor->dtype, isnan(real) ? (Scalar){.real = NAN} : tensor_get(tensor, position));
    return tensor->dtype == DTYPE_F64 && !isfinite(real) ? string_printf(ctx, "(double)%s", text) : text;
}

/* A few values share the line of their braces. */
static void print_row(Text *out, const Tensor *tensor, int indent)
{
    enum { MOST_ON_ONE_LINE = 2 };
    bool is_short = tensor->count <= MOST_ON_ONE_LINE;
    int column = LINE_WIDTH;
    text_add(out, tensor->count > 0 ? "{" : "{0");
    for (int64_t position = 0; position < tensor->count; position++) {
        const char *value = value_text(out->ctx, tensor, position);
        int width = (int)strlen(value) + 2;
        if (is_short) {
            text_printf(out, "%s%s", position > 0 ? ", " : "", value);
            continue;
        }
        if (column + width > LINE_WIDTH) {
            column = indent + INDENT - 1;
            text_printf(out, "\n%*s", column, "");
        }
        text_printf(out, " %s,", value);
        column += width;
    }
    text_add(out, is_short ? "}" : string_printf(out->ctx, "\n%*s}", indent, ""));
}

static void print_data(const Writer *writer, Text *out, const char *name, TensorSets sets, int k, bool is_array)
{
    const Tensor *first = sets.at[0].at[k];
    bool has_rows = writer->interface.has_state;
    text_printf(out, "const %s %s%s", c_element_type(first->dtype), name, has_rows ? "[CALLS]" : "");
    if (is_array)
        text_printf(out, "[%" PRId64 "]", max_int(1, first->count));
    text_add(out, has_rows ? " = {" : " = ");
    for (int call = 0; call < sets.count; call++) {
        text_add(out, has_rows ? "\n    " : "");
        if (is_array)
            print_row(out, sets.at[call].at[k], has_rows ? INDENT : 0);
        else
            text_add(out, value_text(writer->ctx, sets.at[call].at[k], 0));
        text_add(out, has_rows ? "," : "");
    }
    text_add(out, has_rows ? "\n};\n" : ";\n");
}

static void print_heading(const Writer *writer, Text *out, const char *what, int k, const Node *parameter)
{
    Context *ctx = writer->ctx;
    const char *type =
        type_text(ctx, is_tensor(parameter) ? settled_type(ctx, &writer->interface, parameter) : parameter->type);
    text_add(out, "\n");
    c_print_comment(
        out,
        string_printf(ctx, "%s %d, %s: %s.", what, k, c_quote_name(ctx, parameter->name ? parameter->name : ""), type),
        0);
    text_add(out, "static ");
}

static void print_inputs(const Writer *writer, Text *out)
{
    const Function *entry = writer->interface.entry;
    for (int k = 0; k < entry->inputs.count; k++) {
        const Node *input = entry->inputs.at[k];
        print_heading(writer, out, "Input", k, input);
        int64_t alignment = is_tensor(input) ? buffer_binding(writer->ctx, entry, input).align : 0;
        if (alignment > element_bytes(input))
            text_printf(out, "_Alignas(%" PRId64 ") ", alignment);
        print_data(writer, out, writer->known.at[k], writer->interface.inputs, k, is_tensor(input));
    }
}

static void print_tolerances(const Writer *writer, Text *out, int k)
{
    Context *ctx = writer->ctx;
    DType dtype = writer->expected.at[0].at[k]->dtype;
    TensorSets tolerances = {0};
    for (int call = 0; call < writer->expected.count; call++) {
        Tensor *tolerance = tensor_new(ctx, tolerance_type(dtype), NO_INTS);
        double scale = tolerance_scale(writer->expected.at[call].at[k]);
        tensor_set(tolerance, 0, (Scalar){.real = relative_tolerance(dtype) * scale});
        PUSH(ctx, tolerances, (TensorVector){0});
        PUSH(ctx, LAST(tolerances), tolerance);
    }
    text_printf(out, "\n/* One part in %.0f of its largest finite magnitude. */\nstatic ",
                1 / relative_tolerance(dtype));
    print_data(writer, out, writer->tolerances.at[k], tolerances, 0, false);
}

static bool is_empty_output(const Writer *writer, int k)
{
    return writer->expected.at[0].at[k]->count == 0;
}

static void print_outputs(const Writer *writer, Text *out)
{
    Nodes outputs = writer->interface.entry->outputs;
    for (int k = 0; k < outputs.count; k++) {
        if (is_empty_output(writer, k))
            continue;
        print_heading(writer, out, "What the reference interpreter gives for output", k, outputs.at[k]);
        print_data(writer, out, writer->wanted.at[k], writer->expected, k, true);
        if (dtype_is_float(dtype_of(outputs.at[k])))
            print_tolerances(writer, out, k);
    }
}

static void print_comparisons(const Writer *writer, Text *out)
{
    bool is_used[DTYPE_COUNT] = {0}, meets_non_finite[DTYPE_COUNT] = {0};
    for (int call = 0; call < writer->expected.count; call++) {
        for (int k = 0; k < writer->outputs.count; k++) {
            const Tensor *output = writer->expected.at[call].at[k];
            is_used[output->dtype] |= output->count > 0;
            for (int64_t position = 0; position < output->count; position++)
                meets_non_finite[output->dtype] |= !isfinite(tensor_get_real(output, position));
        }
    }
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (is_used[dtype])
            print_comparison(out, writer->name, dtype, meets_non_finite[dtype]);
}

/* The function. */

static const char *of_this_call(const Writer *writer, const char *data)
{
    return writer->interface.has_state ? string_printf(writer->ctx, "%s[call]", data) : data;
}

static const CExpression *call_of(Context *ctx, const char *function, StringVector arguments)
{
    CExpressions atoms = {0};
    for (int i = 0; i < arguments.count; i++)
        PUSH(ctx, atoms, c_atom(ctx, arguments.at[i]));
    return c_call(ctx, function, atoms);
}

#define WORDS(...) ((StringVector){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})

static void return_if(const Writer *writer, CStatements *into, const CExpression *condition, const char *result)
{
    Context *ctx = writer->ctx;
    CStatement branch = {C_IF, .expression = condition};
    const char *macro = string_printf(ctx, "%s_SELF_TEST_%s", writer->prefix, result);
    c_append(ctx, &branch.body, (CStatement){C_RETURN, .expression = c_atom(ctx, macro)});
    c_append(ctx, into, branch);
}

static void call_model(const Writer *writer, CStatements *into, const char *verb, StringVector arguments)
{
    Context *ctx = writer->ctx;
    const CExpression *status = c_atom(ctx, "report->status");
    c_do(ctx, into,
         c_binary(ctx, status, "=", call_of(ctx, string_printf(ctx, "%s_%s", writer->name, verb), arguments)));
    return_if(writer, into, c_binary(ctx, status, "!=", c_integer(ctx, 0)), "CALL_FAILED");
}

static void place_in_workspace(const Writer *writer, CStatements *into, const char *name, DType dtype, const char *role,
                               int k)
{
    Context *ctx = writer->ctx;
    c_declare(ctx, into, string_printf(ctx, "%s *const %s", c_element_type(dtype), name),
              c_atom(ctx, string_printf(ctx, "(void *)&places[%s_%s_%d_OFFSET]", writer->prefix, role, k)));
}

/* Gives what the call passes for each input and output. */
static TensorTexts declare_tensors(Writer *writer, CStatements *into)
{
    Context *ctx = writer->ctx;
    const Function *entry = writer->interface.entry;
    bool is_in_workspace = writer->options->io_in_workspace;
    TensorTexts tensors = {0};
    if (is_in_workspace)
        c_declare(ctx, into, "unsigned char *const places", c_atom(ctx, "workspace"));
    for (int k = 0; k < entry->inputs.count; k++) {
        const Node *input = entry->inputs.at[k];
        PUSH(ctx, tensors,
             is_in_workspace ? claim(writer, "", input->name, "input") : of_this_call(writer, writer->known.at[k]));
        if (is_in_workspace)
            place_in_workspace(writer, into, LAST(tensors), dtype_of(input), "INPUT", k);
    }
    for (int k = 0; k < entry->outputs.count; k++) {
        PUSH(ctx, tensors, writer->outputs.at[k]);
        if (is_in_workspace)
            place_in_workspace(writer, into, LAST(tensors), dtype_of(entry->outputs.at[k]), "OUTPUT", k);
    }
    Ints sizes = fixed_shape(ctx, shape_in_caller(ctx, &writer->interface.sizes, implicit_sizes(ctx, entry)));
    for (int i = 0; i < sizes.count; i++)
        c_declare(ctx, into, string_printf(ctx, "const ptrdiff_t %s", writer->sizes.at[i]),
                  c_integer(ctx, sizes.at[i]));
    return tensors;
}

static void fill_tensors(const Writer *writer, CStatements *into, TensorTexts tensors)
{
    Context *ctx = writer->ctx;
    c_append(ctx, into, (CStatement){C_COMMENT, "What an earlier call left must not pass for a result."});
    for (int k = 0; k < writer->outputs.count; k++) {
        const char *size = string_printf(ctx, "sizeof %s", of_this_call(writer, writer->wanted.at[k]));
        if (!is_empty_output(writer, k))
            c_do(ctx, into, call_of(ctx, "memset", WORDS(writer->outputs.at[k], "UINT8_MAX", size)));
    }
    for (int k = 0; k < writer->known.count && writer->options->io_in_workspace; k++) {
        const char *known = of_this_call(writer, writer->known.at[k]);
        const char *size =
            writer->interface.inputs.at[0].at[k]->count > 0 ? string_printf(ctx, "sizeof %s", known) : "0";
        c_do(ctx, into, call_of(ctx, "memcpy", WORDS(tensors.at[k], known, size)));
    }
}

static void compare_output(const Writer *writer, CStatements *into, int k)
{
    Context *ctx = writer->ctx;
    const Node *output = writer->interface.entry->outputs.at[k];
    StringVector arguments = {0};
    PUSH(ctx, arguments, writer->outputs.at[k]);
    PUSH(ctx, arguments, of_this_call(writer, writer->wanted.at[k]));
    PUSH(ctx, arguments, self_test_output_elements(ctx, writer->options, output, k));
    if (dtype_is_float(dtype_of(output)))
        PUSH(ctx, arguments, of_this_call(writer, writer->tolerances.at[k]));
    PUSH(ctx, arguments, "report");
    const char *differs = comparison_name(ctx, dtype_of(output));
    if (writer->outputs.count > 1)
        c_do(ctx, into, c_binary(ctx, c_atom(ctx, "report->output"), "=", c_integer(ctx, k)));
    return_if(writer, into, call_of(ctx, differs, arguments), "DIFFERS");
}

/* What N_run takes after its outputs. N_self_test takes the same. */
static void add_lent_memory(const Writer *writer, StringVector *list, bool declares)
{
    Context *ctx = writer->ctx;
    if (writer->interface.has_state)
        PUSH(ctx, *list, declares ? string_printf(ctx, "%s_state *state", writer->name) : "state");
    PUSH(ctx, *list, declares ? "void *workspace" : "workspace");
    for (int i = 0; i < writer->arenas.count; i++)
        PUSH(ctx, *list, string_printf(ctx, declares ? "void *%s" : "%s", writer->arenas.at[i]));
}

static void check_one_call(const Writer *writer, CStatements *into, TensorTexts tensors)
{
    StringVector arguments = run_arguments(writer->ctx, &writer->interface, tensors, "prepared", writer->sizes);
    add_lent_memory(writer, &arguments, false);
    fill_tensors(writer, into, tensors);
    call_model(writer, into, "run", arguments);
    for (int k = 0; k < writer->outputs.count; k++)
        if (!is_empty_output(writer, k))
            compare_output(writer, into, k);
}

static void check_calls_in_turn(const Writer *writer, CStatements *into, TensorTexts tensors)
{
    Context *ctx = writer->ctx;
    CStatement loop = {C_FOR, .start = c_atom(ctx, "int call = 0"), .expression = c_atom(ctx, "call < CALLS"),
                       .step = c_atom(ctx, "call++")};
    c_do(ctx, &loop.body, c_atom(ctx, "report->call = call"));
    c_append(ctx, &loop.body, (CStatement){C_BLANK_LINE});
    check_one_call(writer, &loop.body, tensors);
    c_do(ctx, into, call_of(ctx, string_printf(ctx, "%s_reset", writer->name), WORDS("state")));
    c_append(ctx, into, loop);
}

static CStatements function_body(Writer *writer)
{
    Context *ctx = writer->ctx;
    CStatements body = {0};
    CStatement if_unwanted = {C_IF, .expression = c_atom(ctx, "report == NULL")};
    c_do(ctx, &if_unwanted.body, c_atom(ctx, "report = &unwanted"));
    c_declare(ctx, &body, string_printf(ctx, "%s_self_test_report unwanted", writer->name), NULL);
    c_append(ctx, &body, if_unwanted);
    c_do(ctx, &body, c_atom(ctx, string_printf(ctx, "*report = (%s_self_test_report){0}", writer->name)));
    c_append(ctx, &body, (CStatement){C_BLANK_LINE});

    TensorTexts tensors = declare_tensors(writer, &body);
    if (writer->interface.is_staged) {
        StringVector arguments = staged_arguments(ctx, &writer->interface, tensors);
        PUSH(ctx, arguments, "prepared");
        PUSH(ctx, arguments, "prepare_workspace");
        call_model(writer, &body, "prepare", arguments);
    }
    if (LAST(body)->kind != C_BLANK_LINE)
        c_append(ctx, &body, (CStatement){C_BLANK_LINE});
    (writer->interface.has_state ? check_calls_in_turn : check_one_call)(writer, &body, tensors);
    c_append(ctx, &body, (CStatement){C_RETURN, .expression = c_integer(ctx, 0)});
    return body;
}

static const CExpression *signature(const Writer *writer)
{
    Context *ctx = writer->ctx;
    Nodes outputs = writer->interface.entry->outputs;
    StringVector parameters = {0};
    if (writer->interface.is_staged) {
        PUSH(ctx, parameters, string_printf(ctx, "%s_prepared *prepared", writer->name));
        PUSH(ctx, parameters, "void *prepare_workspace");
    }
    for (int k = 0; k < outputs.count && !writer->options->io_in_workspace; k++)
        PUSH(ctx, parameters,
             string_printf(ctx, "%s *%s", c_element_type(dtype_of(outputs.at[k])), writer->outputs.at[k]));
    add_lent_memory(writer, &parameters, true);
    PUSH(ctx, parameters, string_printf(ctx, "%s_self_test_report *report", writer->name));
    return call_of(ctx, string_printf(ctx, "int %s_self_test", writer->name), parameters);
}

static const char *definitions(Writer *writer)
{
    Text out = {writer->ctx};
    text_printf(&out, "#include \"%s.h\"\n\n#include <math.h>\n#include <stdbool.h>\n#include <string.h>\n",
                writer->name);
    if (writer->interface.has_state)
        text_printf(&out, "\n/* Successive calls, from reset state. */\n#define CALLS %d\n", writer->expected.count);
    print_inputs(writer, &out);
    print_outputs(writer, &out);
    print_comparisons(writer, &out);
    text_add(&out, "\n");
    c_print_function(&out, &(CFunction){NULL, signature(writer), function_body(writer)});
    return text_string(&out);
}

/* The header. */

const char *self_test_output_elements(Context *ctx, const Options *options, const Node *output, int position)
{
    return string_printf(ctx, "%s%s_OUTPUT_%d_ELEMENTS", string_upper(ctx, options->name),
                         shape_is_fixed(shape_of(output)) ? "" : "_SELF_TEST", position);
}

const char *self_test_workspace_bytes(Context *ctx, const Options *options, const Function *entry)
{
    return string_printf(ctx, "%s%s_WORKSPACE_BYTES", string_upper(ctx, options->name),
                         shape_is_fixed(shape_of(entry->scratch.at[0])) ? "" : "_SELF_TEST");
}

static void print_size_macros(const Writer *writer, Text *out)
{
    Context *ctx = writer->ctx;
    const Function *entry = writer->interface.entry;
    Text macros = {ctx};
    for (int k = 0; k < entry->outputs.count; k++)
        if (!shape_is_fixed(shape_of(entry->outputs.at[k])))
            text_printf(&macros, "#define %s %" PRId64 "\n",
                        self_test_output_elements(ctx, writer->options, entry->outputs.at[k], k),
                        writer->expected.at[0].at[k]->count);
    if (!shape_is_fixed(shape_of(entry->scratch.at[0])))
        text_printf(&macros, "#define %s %" PRId64 "\n", self_test_workspace_bytes(ctx, writer->options, entry),
                    max_int(1, type_bytes(ctx, settled_type(ctx, &writer->interface, entry->scratch.at[0]))));
    if (macros.length > 0)
        text_printf(out, "\n/* What the self-test needs, at the sizes of its inputs. */\n%s", text_string(&macros));
}

static const char *manual(const Writer *writer)
{
    const char *name = writer->name;
    Text text = {writer->ctx};
    text_printf(&text,
                "Runs the model on inputs that %s_self_test.c holds, and compares its outputs with those of tenon's "
                "reference interpreter. Returns 0 if they agree, or else one of the values above.\n\n"
                "It has no memory of its own. Lend it what %s_run%s would take; all of that is overwritten%s. "
                "The report may be NULL.",
                name, name, writer->interface.is_staged ? string_printf(writer->ctx, " and %s_prepare", name) : "",
                writer->interface.has_state   ? ", so reset the state afterwards"
                : writer->interface.is_staged ? ", so prepare again afterwards"
                                              : "");
    return text_string(&text);
}

static const char *declarations(const Writer *writer)
{
    Text out = {writer->ctx};
    print_size_macros(writer, &out);
    text_printf(&out,
                "\n#define %s_SELF_TEST_DIFFERS 1\n#define %s_SELF_TEST_CALL_FAILED 2\n"
                "\n/* Where the self-test failed. Calls, outputs and positions count from 0. */\n"
                "typedef struct %s_self_test_report {\n"
                "    int call;             /* only a model with state is called more than once */\n"
                "    int status;           /* what a call that failed returned */\n"
                "    int output;           /* the first that differs */\n"
                "    size_t position;      /* of its first element that does, in row-major order */\n"
                "    const void *got;      /* that element */\n"
                "    const void *expected; /* what it should be, in the same type */\n"
                "} %s_self_test_report;\n\n",
                writer->prefix, writer->prefix, writer->name, writer->name);
    c_print_comment(&out, manual(writer), 0);
    c_print_statement(&out, &(CStatement){C_SIMPLE, .expression = signature(writer)}, 0);
    return text_string(&out);
}

SelfTest write_self_test(Context *ctx, const Options *options, const Module *lowered)
{
    KnownAnswers answers = find_known_answers(ctx, options);
    Writer writer = {ctx,
                     options,
                     options->name,
                     string_upper(ctx, options->name),
                     interface_for(ctx, lowered, answers.inputs),
                     answers.outputs};
    choose_names(&writer);
    SelfTest test = {declarations(&writer)};
    test.definitions = definitions(&writer);
    return test;
}
