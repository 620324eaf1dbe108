#include "codegen_c/driver/harness_main.h"

#include <inttypes.h>

#include "ir/type.h"
#include "support/text.h"

static void add_tensors(Text *text, const Options *options, Nodes tensors, const char *role)
{
    for (int k = 0; k < tensors.count; k++) {
        text_printf(text, "    {%" PRId64 ", ", type_bytes(text->ctx, tensors.at[k]->type));
        if (options->io_in_workspace)
            text_printf(text, "%s_%s_%d_OFFSET},\n", string_upper(text->ctx, options->name), role, k);
        else
            text_add(text, "0},\n");
    }
}

const char *harness_main(Context *ctx, const Options *options, const Function *entry, int set_count, int milliseconds)
{
    const char *macro = string_upper(ctx, options->name);
    Text text = {ctx};
    text_printf(&text, "#include \"../%s.h\"\n#include \"harness.h\"\n\n", options->name);

    text_printf(&text, "static int run(void *const *tensors, void *workspace)\n{\n    return %s_run(", options->name);
    for (int k = 0; k < entry->inputs.count + entry->outputs.count; k++)
        text_printf(&text, "tensors[%d], ", k);
    text_add(&text, "workspace);\n}\n\n");

    text_add(&text, "static const TenonRtHarnessTensor layout[] = {\n");
    add_tensors(&text, options, entry->inputs, "INPUT");
    add_tensors(&text, options, entry->outputs, "OUTPUT");
    text_add(&text, "    {0, 0}\n};\n\n");

    text_printf(&text,
                "static const TenonRtHarness harness = {\n"
                "    .run = run, .tensors = layout, .input_count = %d, .output_count = %d,\n"
                "    .workspace_bytes = %s_WORKSPACE_BYTES, .workspace_alignment = %s_WORKSPACE_ALIGN,\n"
                "    .io_in_workspace = %d, .set_count = %d, .milliseconds = %d\n"
                "};\n\n",
                entry->inputs.count, entry->outputs.count, macro, macro, options->io_in_workspace, set_count,
                milliseconds);
    text_add(&text, "int main(int argc, char **argv)\n"
                    "{\n"
                    "    return argc == 2 ? tenon_rt_harness_main(&harness, argv[1]) : TENON_RT_HARNESS_FAILED;\n"
                    "}\n");
    return text_string(&text);
}
