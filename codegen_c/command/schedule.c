#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "pipeline/passes.h"
#include "schedule/layer_schedule.h"
#include "support/text.h"

static LayerSchedules schedules_of_model(Context *ctx, Options *options, const char *path)
{
    PassList passes = configured_passes(ctx, options);
    passes.count = position_of_pass(ctx, passes, &auto_schedule_pass, "tenon schedule");
    const Module *model = options_read_model(ctx, options, path, "native");
    return choose_schedules(ctx, options, run_passes(ctx, options, model, passes));
}

static int schedule(Context *ctx, Arguments *arguments)
{
    LayerSchedules layers = schedules_of_model(ctx, &arguments->options, only_path(ctx, arguments));
    const LayerSchedule *only = arguments->layer ? require_layer(ctx, &layers, arguments->layer) : NULL;
    Text file = {ctx};
    text_printf(&file, "# Schedules for --target %s. Edit them, and pass this file to --schedule.\n",
                kernel_target(&arguments->options)->name);
    for (int i = 0; i < layers.count; i++)
        if (!only || only == &layers.at[i])
            text_printf(&file, "\n%s", print_layer_schedule(ctx, &layers.at[i]));
    const char *text = text_string(&file);
    if (arguments->flags & FLAG_JSON)
        text = string_printf(ctx, "{\"schedules\": %s}\n", json_string(ctx, text));
    write_or_print(ctx, arguments, text);
    return EXIT_DONE;
}

const Command schedule_command = {
    .name = "schedule",
    .usage = "MODEL [--layer NAME] [-o FILE]",
    .summary = "print the schedule of each layer, to edit and pass back",
    .details = "Prints each layer's kernel as a comment, then the steps and weight layouts chosen for it. Any command\n"
               "takes the edited text as --schedule FILE. The default target is native.",
    .flags = FLAG_OUTPUT | FLAG_LAYER,
    .run = schedule,
};
