#include <inttypes.h>
#include <stdio.h>

#include "codegen_c/command/bench_board.h"
#include "codegen_c/command/command.h"
#include "codegen_c/command/costs.h"
#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/lower_model.h"
#include "ir/state.h"
#include "support/text.h"

enum { TIMING_MILLISECONDS = 1000 };

/* `layers` is NULL without --layers. */
static void bench_on_host(Context *ctx, const Arguments *arguments, const Module *lowered, TensorVector inputs,
                          const LayerTimes *layers)
{
    const Options *options = &arguments->options;
    TenonRtTiming timing = run_once(ctx, options, lowered, inputs, TIMING_MILLISECONDS).timing;
    Costs costs = model_costs(ctx, lowered);
    bool emulated = !host_can_run(options->target);

    if (arguments->flags & FLAG_JSON) {
        printf("{\"target\": \"%s\", \"emulated\": %s, %s\"median_seconds\": %s, \"fastest_seconds\": %s, \"calls\": "
               "%.0f, "
               "\"multiply_adds\": %" PRId64 ", \"workspace_bytes\": %" PRId64 ", \"weight_bytes\": %" PRId64 "}\n",
               kernel_target(options)->name, emulated ? "true" : "false",
               layers ? string_printf(ctx, "%s, ", json_layer_times(ctx, layers)) : "",
               json_real(ctx, timing.median_seconds), json_real(ctx, timing.fastest_seconds), timing.calls,
               costs.multiply_adds, costs.workspace_bytes, costs.weight_bytes);
        return;
    }
    printf("target:    %s%s\n", kernel_target(options)->name,
           emulated ? " (emulated, so the times are not a real chip's)" : "");
    printf("median:    %s over %.0f calls\n", duration_text(ctx, timing.median_seconds), timing.calls);
    printf("fastest:   %s\n", duration_text(ctx, timing.fastest_seconds));
    if (costs.multiply_adds > 0 && timing.median_seconds > 0)
        printf("rate:      %.1f GFLOP/s (%" PRId64 " multiply-adds)\n",
               2e-9 * (double)costs.multiply_adds / timing.median_seconds, costs.multiply_adds);
    printf("workspace: %" PRId64 " bytes\nweights:   %" PRId64 " bytes\n", costs.workspace_bytes, costs.weight_bytes);
    if (layers)
        print_layer_times(ctx, layers);
}

/* The whole is always measured without probes. */
static int bench(Context *ctx, Arguments *arguments)
{
    Options *options = &arguments->options;
    const Module *model = read_with_default_sizes(ctx, options, only_path(ctx, arguments));
    const Module *lowered = lower_model(ctx, options, model);
    TensorVector inputs = seeded_inputs(ctx, entry_without_state(ctx, model));
    bool is_board = options->target->is_microcontroller;
    const LayerTimes *layers = arguments->flags & FLAG_LAYERS
                                   ? time_layers(ctx, options, lowered, inputs, is_board ? 0 : TIMING_MILLISECONDS)
                                   : NULL;
    (is_board ? bench_on_board : bench_on_host)(ctx, arguments, lowered, inputs, layers);
    return EXIT_DONE;
}

const Command bench_command = {
    .name = "bench",
    .usage = "MODEL",
    .summary = "time a model; on a microcontroller, count its instructions, RAM and flash",
    .details =
        "Builds the model, warms it up, and times calls on seeded inputs for a second. The default target is native.\n"
        "For a microcontroller, it runs one call under QEMU, and gives instructions, stack, RAM and flash, in total\n"
        "and for each layer. Instructions are not cycles.\n"
        "With --layers, it gives each layer's time or instructions, share and multiply-adds, inside loops too.",
    .flags = FLAG_LAYERS,
    .run = bench,
};
