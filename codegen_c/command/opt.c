#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "pipeline/pipeline.h"
#include "support/text.h"
#include "text/tn.h"

static const char *describe_passes(Context *ctx, const Options *options, bool json)
{
    PassList passes = all_passes(ctx, options);
    Text text = {ctx};
    for (int i = 0; i < passes.count; i++) {
        const Pass *pass = passes.at[i];
        if (json)
            text_printf(&text, "%s{\"name\": \"%s\", \"summary\": %s}", comma_before(i), pass->name,
                        json_string(ctx, pass->summary));
        else
            text_printf(&text, "%-28s %s\n", pass->name, pass->summary);
    }
    return json ? string_printf(ctx, "{\"passes\": [%s]}\n", text_string(&text)) : text_string(&text);
}

static const char *transform(Context *ctx, Arguments *arguments, bool json)
{
    const char *path = only_path(ctx, arguments);
    PassList passes = arguments->passes ? parse_pass_list(ctx, &arguments->options, arguments->passes) : (PassList){0};
    const Module *module = options_read_model(ctx, &arguments->options, path, "native");
    const char *text = print_module(ctx, run_passes(ctx, &arguments->options, module, passes));
    return json ? string_printf(ctx, "{\"module\": %s}\n", json_string(ctx, text)) : text;
}

static int opt(Context *ctx, Arguments *arguments)
{
    bool json = arguments->flags & FLAG_JSON;
    const char *text = arguments->flags & FLAG_LIST_PASSES ? describe_passes(ctx, &arguments->options, json)
                                                           : transform(ctx, arguments, json);
    write_or_print(ctx, arguments, text);
    return EXIT_DONE;
}

const Command opt_command = {
    .name = "opt",
    .usage = "FILE [--passes A,B] [-o FILE.tn]",
    .summary = "run passes, and print the IR",
    .details = "Reads a .tn file or a model, runs the passes, and prints the result as .tn text. The default target is "
               "native.",
    .flags = FLAG_OUTPUT | FLAG_PASSES | FLAG_LIST_PASSES,
    .run = opt,
};
