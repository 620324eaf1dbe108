#include "codegen_c/driver/harness_main.h"

#include <inttypes.h>

#include "codegen_c/generate.h"
#include "codegen_c/self_test/self_test.h"
#include "ir/type.h"
#include "lower/simplify.h"
#include "support/text.h"

static StringVector size_texts(Context *ctx, const Interface *interface, Nodes variables)
{
    Nodes sizes = shape_in_caller(ctx, &interface->sizes, variables);
    StringVector texts = {0};
    for (int i = 0; i < sizes.count; i++)
        PUSH(ctx, texts, string_printf(ctx, "%" PRId64, fixed_size(ctx, sizes.at[i])));
    return texts;
}

static TensorTexts tensor_texts(Context *ctx, const Function *entry)
{
    Nodes tensors = nodes_join(ctx, entry->inputs, entry->outputs);
    TensorTexts texts = {0};
    for (int k = 0; k < tensors.count; k++)
        PUSH(ctx, texts,
             is_tensor(tensors.at[k])
                 ? string_printf(ctx, "tensors[%d]", k)
                 : string_printf(ctx, "*(const %s *)tensors[%d]", c_element_type(dtype_of(tensors.at[k])), k));
    return texts;
}

/* Each is followed by a comma. */
static void add_arguments(Text *text, StringVector arguments)
{
    for (int i = 0; i < arguments.count; i++)
        text_printf(text, "%s, ", arguments.at[i]);
}

static void add_workspace_and_arenas(Text *text, const Function *entry)
{
    text_add(text, "workspace");
    for (int k = 1; k < entry->scratch.count; k++)
        text_printf(text, ", arena_%d", k);
}

static void add_preparation(Text *text, const char *name, const Interface *interface)
{
    text_printf(text, "static %s_prepared prepared;\nstatic %s_prepare_workspace prepare_workspace;\n\n", name, name);
    text_printf(text, "static int prepare(void *const *tensors)\n{\n    return %s_prepare(", name);
    add_arguments(text, staged_arguments(text->ctx, interface, tensor_texts(text->ctx, interface->entry)));
    text_add(text, "&prepared, &prepare_workspace);\n}\n\n");
}

static void add_state(Text *text, const char *name, bool in_turn)
{
    text_printf(text, "static %s_state *state;\n\nstatic int prepare(void *const *tensors)\n{\n", name);
    text_add(text, in_turn ? "    if (state)\n        return 0;\n" : "    tenon_rt_deallocate(state);\n");
    text_printf(text, "    state = tenon_rt_allocate(sizeof *state, _Alignof(%s_state));\n", name);
    text_printf(text,
                "    if (!state)\n        return -1;\n    %s_reset(state);\n    (void)tensors;\n    return 0;\n}\n\n",
                name);
}

static void add_run(Text *text, const Options *options, const Interface *interface, bool is_watched)
{
    Context *ctx = text->ctx;
    const Function *entry = interface->entry;
    text_printf(text, "static int run(void *const *tensors, void *workspace)\n{\n    int status = %s_run(",
                options->name);
    add_arguments(text, run_arguments(ctx, interface, tensor_texts(ctx, entry), "&prepared",
                                      size_texts(ctx, interface, implicit_sizes(ctx, entry))));
    text_add(text, interface->has_state ? "state, " : "");
    add_workspace_and_arenas(text, entry);
    text_add(text, is_watched ? ");\n    if (status == 0)\n        tenon_rt_call_ends();\n" : ");\n");
    if (config_value(options, CONFIG_BOUND_CHECKS))
        text_printf(text, "    if (status == 2)\n        fprintf(stderr, \"%%s\\n\", %s_error(workspace));\n",
                    options->name);
    if (interface->uses_device)
        text_printf(text, "    if (status == -1)\n        fprintf(stderr, \"%%s\\n\", %s_device_error());\n",
                    options->name);
    text_add(text, "    return status;\n}\n\n");
}

/* The memory that it lends has exact sizes, as that of a run does. */
static void add_self_test(Text *text, const Options *options, const Interface *interface)
{
    Context *ctx = text->ctx;
    const Function *entry = interface->entry;
    const char *name = options->name, *macro = string_upper(ctx, name);
    int outputs = options->io_in_workspace ? 0 : entry->outputs.count;
    text_printf(text, "static int self_test(void)\n{\n    %s_self_test_report report;\n", name);
    text_printf(text, "    void *workspace = tenon_rt_allocate(%s, %s_WORKSPACE_ALIGN);\n",
                self_test_workspace_bytes(ctx, options, entry), macro);
    if (interface->has_state)
        text_printf(text, "    static %s_state own_state;\n", name);
    for (int k = 0; k < outputs; k++)
        text_printf(text, "    void *output_%d = tenon_rt_allocate(%s * %d, %s_WORKSPACE_ALIGN);\n", k,
                    self_test_output_elements(ctx, options, entry->outputs.at[k], k),
                    dtype_bytes(dtype_of(entry->outputs.at[k])), macro);
    text_printf(text, "    int result = %s_self_test(%s", name,
                interface->is_staged ? "&prepared, &prepare_workspace, " : "");
    for (int k = 0; k < outputs; k++)
        text_printf(text, "output_%d, ", k);
    text_add(text, interface->has_state ? "&own_state, " : "");
    add_workspace_and_arenas(text, entry);
    text_printf(text,
                ", &report);\n"
                "    if (result == %s_SELF_TEST_DIFFERS)\n"
                "        fprintf(stderr, \"in call %%d, output %%d differs at position %%lu\", report.call, "
                "report.output, (unsigned long)report.position);\n"
                "    if (result == %s_SELF_TEST_CALL_FAILED)\n"
                "        fprintf(stderr, \"call %%d returned %%d\", report.call, report.status);\n",
                macro, macro);
    for (int k = 0; k < outputs; k++)
        text_printf(text, "    tenon_rt_deallocate(output_%d);\n", k);
    text_add(text,
             "    tenon_rt_deallocate(workspace);\n    return result == 0 ? 0 : TENON_RT_SELF_TEST_FAILED;\n}\n\n");
}

static void add_tensors(Text *text, const Options *options, const Interface *interface, Nodes tensors, const char *role)
{
    Context *ctx = text->ctx;
    for (int k = 0; k < tensors.count; k++) {
        text_printf(text, "    {%" PRId64 ", ", type_bytes(ctx, settled_type(ctx, interface, tensors.at[k])));
        if (options->io_in_workspace)
            text_printf(text, "%s_%s_%d_OFFSET", string_upper(ctx, options->name), role, k);
        else
            text_add(text, "0");
        text_printf(text, ", %d},\n", dtype_bytes(dtype_of(tensors.at[k])));
    }
}

/* What --device gave, as a C expression. It may be any bytes. */
static const char *choice_text(Context *ctx, const char *choice)
{
    if (!choice)
        return "NULL";
    Text bytes = {ctx};
    for (const char *c = choice; *c; c++)
        text_printf(&bytes, "\\%03o", (unsigned)(uint8_t)*c);
    return string_printf(ctx, "\"%s\"", text_string(&bytes));
}

static const char *workspace_bytes_text(Context *ctx, const char *name, const Interface *interface)
{
    Nodes sizes = shape_in_caller(ctx, &interface->sizes, size_variables(ctx, interface->entry));
    if (sizes.count == 0)
        return string_printf(ctx, "%s_WORKSPACE_BYTES", string_upper(ctx, name));
    return string_printf(ctx, "%s_workspace_bytes(%s)", name, ints_join(ctx, fixed_shape(ctx, sizes), ", "));
}

static void add_main(Text *text, const Options *options, const Interface *interface, HarnessTask task)
{
    Context *ctx = text->ctx;
    const char *name = options->name;
    text_printf(text,
                "int main(int argc, char **argv)\n"
                "{\n"
                "    const TenonRtHarness harness = {\n"
                "        .run = run, .prepare = %s, .tensors = layout, .input_count = %d, .output_count = %d,\n"
                "        .workspace_bytes = %s, .workspace_alignment = %s_WORKSPACE_ALIGN,\n"
                "        .io_in_workspace = %d, .set_count = %d, .milliseconds = %d\n"
                "    };\n"
                "    if (argc != 2%s)\n        return TENON_RT_HARNESS_FAILED;\n",
                interface->is_staged || interface->has_state ? "prepare" : "NULL", interface->entry->inputs.count,
                interface->entry->outputs.count, workspace_bytes_text(ctx, name, interface), string_upper(ctx, name),
                options->io_in_workspace, interface->inputs.count, task.milliseconds,
                task.watch ? " || !tenon_rt_start_watching(argv[1])" : "");
    if (interface->uses_device)
        text_printf(text,
                    "    if (%s_open_device(%s) != 0) {\n        fprintf(stderr, \"%%s\\n\", %s_device_error());\n"
                    "        return TENON_RT_HARNESS_FAILED;\n    }\n",
                    name, choice_text(ctx, options->device_choice), name);
    text_add(text, "    int status = tenon_rt_harness_main(&harness, argv[1]);\n");
    if (options->self_test)
        text_add(text, "    if (status == 0)\n        status = self_test();\n");
    if (interface->uses_device)
        text_printf(text, "    %s_close();\n", name);
    text_add(text, "    return status;\n}\n");
}

const char *harness_main(Context *ctx, const Options *options, const Interface *interface, HarnessTask task)
{
    const Function *entry = interface->entry;
    const char *macro = string_upper(ctx, options->name);
    Text text = {ctx};
    text_printf(&text, "#include \"../%s.h\"\n#include \"harness.h\"\n#include \"host.h\"\n\n#include <stdio.h>\n\n",
                options->name);
    if (task.watch)
        text_add(&text, probe_definitions(ctx, options, task.watch, interface->uses_device));
    for (int k = 1; k < entry->scratch.count; k++)
        text_printf(&text, "static _Alignas(%s_WORKSPACE_ALIGN) unsigned char arena_%d[%s_ARENA_%s_BYTES];\n\n", macro,
                    k, macro, string_upper(ctx, entry->scratch.at[k]->name));
    if (interface->is_staged)
        add_preparation(&text, options->name, interface);
    if (interface->has_state)
        add_state(&text, options->name, task.in_turn);
    add_run(&text, options, interface, task.watch != NULL);
    if (options->self_test)
        add_self_test(&text, options, interface);

    text_add(&text, "static const TenonRtHarnessTensor layout[] = {\n");
    add_tensors(&text, options, interface, entry->inputs, "INPUT");
    add_tensors(&text, options, interface, entry->outputs, "OUTPUT");
    text_add(&text, "    {0, 0, 0}\n};\n\n");
    add_main(&text, options, interface, task);
    return text_string(&text);
}
