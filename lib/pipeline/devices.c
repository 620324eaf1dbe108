#include "pipeline/devices.h"

#include <config.h> /* configure's, not the one in this folder */

#ifdef HAVE_OPENCL
#include <signal.h>

#include "runtime_c/opencl/tenon_cl_devices.h"
#include "support/text.h"

bool can_find_devices(void)
{
    return true;
}

/* A driver may start threads, and they inherit the mask. One that took an interrupt would defeat deferring it. */
static int list_quietly(TenonClDevices *devices)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int status = tcl_list_devices(devices);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

static _Noreturn void fail_to_ask(Context *ctx)
{
    fail(ctx, TENON_TOOL_FAILED, "an OpenCL driver failed: %s; a target such as opencl-gpu needs none", tcl_error);
}

FoundDevices find_devices(Context *ctx, const char *choice)
{
    TenonClDevices devices;
    if (list_quietly(&devices) != 0)
        fail_to_ask(ctx);
    FoundDevices found = {.chosen = tcl_choose_device(&devices, choice)};
    if (found.chosen < 0 && devices.count > 0)
        fail(ctx, TENON_BAD_USAGE, "%s", tcl_error);
    for (int i = 0; i < devices.count; i++) {
        const TenonClDevice *device = &devices.at[i];
        cl_uint lanes = 0;
        if (TCL_QUERY(device->id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, lanes) != 0)
            fail_to_ask(ctx);
        /* A simulator claims every type, and stands in for a GPU. */
        bool is_cpu = (device->type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
        PUSH(ctx, found.list, (FoundDevice){string_copy(ctx, device->name, strlen(device->name)), is_cpu, (int)lanes});
    }
    return found;
}
#else
bool can_find_devices(void)
{
    return false;
}

FoundDevices find_devices(Context *ctx, const char *choice)
{
    (void)ctx, (void)choice;
    return (FoundDevices){.chosen = -1};
}
#endif
