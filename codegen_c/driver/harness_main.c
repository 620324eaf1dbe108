#include "codegen_c/driver/harness_main.h"

#include <inttypes.h>

#include "codegen_c/generate.h"
#include "ir/type.h"
#include "lower/simplify.h"
#include "support/text.h"

const Type *settled_type(Context *ctx, const CallSizes *sizes, const Node *parameter)
{
    return tensor_type(ctx, dtype_of(parameter), shape_in_caller(ctx, sizes, shape_of(parameter)));
}

static const char *sizes_text(Context *ctx, const CallSizes *sizes, Nodes variables)
{
    return ints_join(ctx, fixed_shape(ctx, shape_in_caller(ctx, sizes, variables)), ", ");
}

static void add_preparation(Text *text, const char *name, const Function *entry, const bool *is_staged)
{
    text_printf(text, "static %s_prepared prepared;\n\nstatic int prepare(void *const *tensors)\n{\n", name);
    text_printf(text, "    static %s_prepare_workspace workspace;\n    return %s_prepare(", name, name);
    for (int k = 0; k < entry->inputs.count; k++)
        if (is_staged[k])
            text_printf(text, "tensors[%d], ", k);
    text_add(text, "&prepared, &workspace);\n}\n\n");
}

static void add_state(Text *text, const char *name, StateUse use)
{
    text_printf(text, "static %s_state *state;\n\nstatic int prepare(void *const *tensors)\n{\n", name);
    text_add(text, use == STATE_CARRIED ? "    if (state)\n        return 0;\n" : "    tenon_rt_deallocate(state);\n");
    text_printf(text, "    state = tenon_rt_allocate(sizeof *state, _Alignof(%s_state));\n", name);
    text_printf(text,
                "    if (!state)\n        return -1;\n    %s_reset(state);\n    (void)tensors;\n    return 0;\n}\n\n",
                name);
}

static void add_arguments(Text *text, const Function *entry, const bool *is_staged, const CallSizes *sizes)
{
    Context *ctx = text->ctx;
    for (int k = 0; k < entry->inputs.count; k++) {
        if (!is_tensor(entry->inputs.at[k]))
            text_printf(text, "*(const %s *)", c_element_type(dtype_of(entry->inputs.at[k])));
        if (!is_staged || !is_staged[k])
            text_printf(text, "tensors[%d], ", k);
    }
    text_add(text, is_staged ? "&prepared, " : "");
    if (implicit_sizes(ctx, entry).count > 0)
        text_printf(text, "%s, ", sizes_text(ctx, sizes, implicit_sizes(ctx, entry)));
    for (int k = 0; k < entry->outputs.count; k++)
        text_printf(text, "tensors[%d], ", entry->inputs.count + k);
}

static void add_tensors(Text *text, const Options *options, const CallSizes *sizes, Nodes tensors, const char *role)
{
    for (int k = 0; k < tensors.count; k++) {
        text_printf(text, "    {%" PRId64 ", ", type_bytes(text->ctx, settled_type(text->ctx, sizes, tensors.at[k])));
        if (options->io_in_workspace)
            text_printf(text, "%s_%s_%d_OFFSET", string_upper(text->ctx, options->name), role, k);
        else
            text_add(text, "0");
        text_printf(text, ", %d},\n", (int)dtype_bytes(dtype_of(tensors.at[k])));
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

const char *harness_main(Context *ctx, const Options *options, const Function *entry, const bool *is_staged,
                         StateUse state, bool uses_device, const CallSizes *sizes, int set_count, int milliseconds)
{
    const char *macro = string_upper(ctx, options->name);
    Text text = {ctx};
    text_printf(&text, "#include \"../%s.h\"\n#include \"harness.h\"\n#include \"host.h\"\n\n#include <stdio.h>\n\n",
                options->name);

    for (int k = 1; k < entry->scratch.count; k++)
        text_printf(&text, "static _Alignas(%s_WORKSPACE_ALIGN) unsigned char arena_%d[%s_ARENA_%s_BYTES];\n\n", macro,
                    k, macro, string_upper(ctx, entry->scratch.at[k]->name));
    if (is_staged)
        add_preparation(&text, options->name, entry, is_staged);
    if (state != STATE_NONE)
        add_state(&text, options->name, state);
    text_printf(&text, "static int run(void *const *tensors, void *workspace)\n{\n    int status = %s_run(",
                options->name);
    add_arguments(&text, entry, is_staged, sizes);
    text_add(&text, state != STATE_NONE ? "state, workspace" : "workspace");
    for (int k = 1; k < entry->scratch.count; k++)
        text_printf(&text, ", arena_%d", k);
    text_add(&text, ");\n");
    if (config_value(options, CONFIG_BOUND_CHECKS))
        text_printf(&text, "    if (status == 2)\n        fprintf(stderr, \"%%s\\n\", %s_error(workspace));\n",
                    options->name);
    if (uses_device)
        text_printf(&text, "    if (status == -1)\n        fprintf(stderr, \"%%s\\n\", %s_device_error());\n",
                    options->name);
    text_add(&text, "    return status;\n}\n\n");

    text_add(&text, "static const TenonRtHarnessTensor layout[] = {\n");
    add_tensors(&text, options, sizes, entry->inputs, "INPUT");
    add_tensors(&text, options, sizes, entry->outputs, "OUTPUT");
    text_add(&text, "    {0, 0, 0}\n};\n\n");

    Nodes symbols = size_variables(ctx, entry);
    const char *bytes =
        symbols.count > 0 ? string_printf(ctx, "%s_workspace_bytes(%s)", options->name, sizes_text(ctx, sizes, symbols))
                          : string_printf(ctx, "%s_WORKSPACE_BYTES", macro);
    text_printf(&text,
                "int main(int argc, char **argv)\n"
                "{\n"
                "    const TenonRtHarness harness = {\n"
                "        .run = run, .prepare = %s, .tensors = layout, .input_count = %d, .output_count = %d,\n"
                "        .workspace_bytes = %s, .workspace_alignment = %s_WORKSPACE_ALIGN,\n"
                "        .io_in_workspace = %d, .set_count = %d, .milliseconds = %d\n"
                "    };\n",
                is_staged || state != STATE_NONE ? "prepare" : "NULL", entry->inputs.count, entry->outputs.count, bytes,
                macro, options->io_in_workspace, set_count, milliseconds);
    if (uses_device)
        text_printf(&text,
                    "    if (%s_open_device(%s) != 0) {\n        fprintf(stderr, \"%%s\\n\", %s_device_error());\n"
                    "        return TENON_RT_HARNESS_FAILED;\n    }\n",
                    options->name, choice_text(ctx, options->device_choice), options->name);
    text_add(&text,
             "    int status = argc == 2 ? tenon_rt_harness_main(&harness, argv[1]) : TENON_RT_HARNESS_FAILED;\n");
    if (uses_device)
        text_printf(&text, "    %s_close();\n", options->name);
    text_add(&text, "    return status;\n}\n");
    return text_string(&text);
}
