#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "support/text.h"

static int build(Context *ctx, Arguments *arguments)
{
    const char *path = only_path(ctx, arguments);
    const char *library = required_output(ctx, arguments, "FILE.so");
    Options *options = &arguments->options;
    const Module *model = options_read_model(ctx, options, path, "native");
    if (options->target->is_microcontroller && !string_equal(path_extension(ctx, library), ".a"))
        fail(ctx, TENON_BAD_USAGE,
             "the target %s has no shared libraries; ask for a static one with -o FILE.a, or for the sources with "
             "`tenon compile`",
             options->target->name);
    print_message("", driver_build_library(ctx, options, lower_model(ctx, options, model), library));

    if (arguments->flags & FLAG_JSON)
        printf("{\"name\": \"%s\", \"target\": \"%s\", \"files\": [%s]}\n", options->name, kernel_target(options)->name,
               json_string(ctx, library));
    else
        printf("wrote %s, which exports %s_run%s\n", printable(ctx, library), options->name,
               options->packed_api ? " and the packed function main" : "");
    return EXIT_DONE;
}

const Command build_command = {
    .name = "build",
    .usage = "MODEL -o FILE.so",
    .summary = "compile a model into a shared library",
    .details = "Compiles the model's C with $CC and $CFLAGS into a shared library that exports N_run. For its header,\n"
               "run \"tenon compile\" with the same options. The default target is native.\n"
               "For a microcontroller, it cross-compiles a static library: -o FILE.a.",
    .flags = FLAG_OUTPUT,
    .run = build,
};
