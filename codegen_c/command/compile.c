#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"

static int compile(Context *ctx, Arguments *arguments)
{
    const char *path = only_path(ctx, arguments);
    const char *folder = required_output(ctx, arguments, "DIR");
    Options *options = &arguments->options;
    const Module *model = options_read_model(ctx, options, path, "c");
    FileSet files = generate_c(ctx, options, lower_model(ctx, options, model));
    write_files(ctx, folder, &files);

    if (arguments->flags & FLAG_JSON) {
        printf("{\"name\": \"%s\", \"target\": \"%s\", \"machine_flags\": \"%s\", \"files\": [", options->name,
               kernel_target(options)->name, options->target->machine_flags);
        for (int i = 0; i < files.count; i++)
            printf("%s%s", comma_before(i), json_string(ctx, path_join(ctx, folder, files.at[i].name)));
        printf("]}\n");
    } else {
        for (int i = 0; i < files.count; i++)
            printf("wrote %s\n", printable(ctx, path_join(ctx, folder, files.at[i].name)));
    }
    return EXIT_DONE;
}

const Command compile_command = {
    .name = "compile",
    .usage = "MODEL -o DIR",
    .summary = "write a model's C sources",
    .details =
        "Writes N.h, N.c and N_weights.c into DIR, which is created if need be. The header says how to call the\n"
        "model. The default target is c, which any C11 compiler builds; --target native is much faster.",
    .flags = FLAG_OUTPUT,
    .run = compile,
};
