#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"

static void print_json(Context *ctx, FoundDevices devices)
{
    printf("{\"devices\": [");
    for (int i = 0; i < devices.list.count; i++)
        printf("%s{\"index\": %d, \"name\": %s, \"target\": \"%s\"}", comma_before(i), i,
               json_string(ctx, devices.list.at[i].name), target_of_device(&devices.list.at[i])->name);
    printf("], \"chosen\": %d}\n", devices.chosen);
}

static int list_devices(Context *ctx, Arguments *arguments)
{
    if (arguments->paths.count > 0)
        fail(ctx, TENON_BAD_USAGE, "devices takes no file, but got \"%s\"", arguments->paths.at[0]);
    if (!can_find_devices())
        fail(ctx, TENON_TOOL_FAILED,
             "this tenon was built without OpenCL; install its headers and loader (on Debian, ocl-icd-opencl-dev), "
             "and run configure again");
    FoundDevices devices = find_devices(ctx, arguments->options.device_choice);
    if (devices.list.count == 0)
        fail(ctx, TENON_TOOL_FAILED, "there is no OpenCL device; install a driver, such as PoCL (pocl-opencl-icd)");
    if (arguments->flags & FLAG_JSON) {
        print_json(ctx, devices);
        return EXIT_DONE;
    }
    for (int i = 0; i < devices.list.count; i++)
        printf("%c %d  %-13s  %s\n", i == devices.chosen ? '*' : ' ', i, target_of_device(&devices.list.at[i])->name,
               printable(ctx, devices.list.at[i].name));
    return EXIT_DONE;
}

const Command devices_command = {
    .name = "devices",
    .usage = "[--device CHOICE]",
    .summary = "list this machine's OpenCL devices",
    .details = "Prints each device's index, the target that `opencl` stands for on it, and its name. A star marks the\n"
               "chosen one: that of --device or TENON_OPENCL_DEVICE, or else the first GPU, or else the first.",
    .run = list_devices,
};
