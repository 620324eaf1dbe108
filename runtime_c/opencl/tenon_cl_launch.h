/* Launching a kernel: its arguments, the device's limits, and its assertions. */
#ifndef TENON_CL_LAUNCH_H
#define TENON_CL_LAUNCH_H

#include "tenon_cl_run.h"

typedef struct TenonClLaunch {
    TenonClRun *run;
    const TenonClKernel *kernel;
    TenonClInstance *instance;
    cl_uint parameter_count, dimensions;
    uint64_t groups[TCL_DIMENSIONS], items[TCL_DIMENSIONS];
    uint64_t pool_bytes;
    bool is_empty;
} TenonClLaunch;

static int32_t tcl_argument_type(char letter)
{
    return letter == 'b' || letter == 'm'   ? kTVMFFIOpaquePtr
           : letter == 'f' || letter == 'd' ? kTVMFFIFloat
                                            : kTVMFFIInt;
}

static int tcl_check_arguments(const TenonClLaunch *launch, const TVMFFIAny *arguments, int32_t count)
{
    const TenonClKernel *kernel = launch->kernel;
    size_t expected = launch->parameter_count + strlen(kernel->axes) + kernel->has_pool;
    if ((size_t)count != expected)
        return TCL_FAIL("the kernel %s takes %zu arguments, but got %d", kernel->name, expected, (int)count);
    for (size_t i = 0; i < expected; i++)
        if (arguments[i].type_index !=
            (i < launch->parameter_count ? tcl_argument_type(kernel->parameters[i]) : kTVMFFIInt))
            return TCL_FAIL("argument %zu of the kernel %s has the wrong type", i, kernel->name);
    return 0;
}

static void tcl_read_extents(TenonClLaunch *launch, const TVMFFIAny *extents)
{
    for (const char *axis = launch->kernel->axes; *axis != '\0'; axis++, extents++) {
        bool counts_groups = *axis == 'X' || *axis == 'Y' || *axis == 'Z';
        cl_uint dimension = (cl_uint)(*axis - (counts_groups ? 'X' : 'x'));
        (counts_groups ? launch->groups : launch->items)[dimension] = extents->v_uint64;
        launch->is_empty |= extents->v_int64 <= 0;
        if (dimension >= launch->dimensions)
            launch->dimensions = dimension + 1;
    }
    /* OpenCL has no empty local memory. */
    if (launch->kernel->has_pool)
        launch->pool_bytes = extents->v_int64 > 0 ? extents->v_uint64 : 1;
}

static int tcl_create_instance(const TenonClLaunch *launch)
{
    const TenonClSession *session = launch->run->session;
    TenonClInstance *instance = launch->instance;
    cl_int status = CL_SUCCESS;
    instance->kernel = clCreateKernel(session->program, launch->kernel->name, &status);
    /* The local memory is asked for now, since later the answer would include the last launch's pool. */
    if (tcl_check(status, "clCreateKernel") != 0 ||
        TCL_CALL(clGetKernelWorkGroupInfo, instance->kernel, session->place.device.id, CL_KERNEL_WORK_GROUP_SIZE,
                 sizeof instance->group_size, &instance->group_size, NULL) != 0 ||
        TCL_CALL(clGetKernelWorkGroupInfo, instance->kernel, session->place.device.id, CL_KERNEL_LOCAL_MEM_SIZE,
                 sizeof instance->fixed_local_bytes, &instance->fixed_local_bytes, NULL) != 0)
        return -1;
    if (instance->group_size > session->place.limits.group_size)
        instance->group_size = session->place.limits.group_size;
    instance->arguments = tcl_allocate(launch->parameter_count + 2, sizeof *instance->arguments);
    return instance->arguments != NULL ? 0 : -1;
}

static int tcl_refuse(const TenonClLaunch *launch, uint64_t needed, const char *what, uint64_t allowed)
{
    return TCL_FAIL("the kernel %s needs %" PRIu64 " %s, but the device \"%s\" allows %" PRIu64
                    "; change its schedule, or choose another device",
                    launch->kernel->name, needed, what, launch->run->session->place.device.name, allowed);
}

/* Some drivers would end the process rather than refuse the launch. */
static int tcl_check_limits(const TenonClLaunch *launch)
{
    static const char *const sides[] = {"work-items along x of a work-group", "work-items along y of a work-group",
                                        "work-items along z of a work-group"};
    const TenonClLimits *limits = &launch->run->session->place.limits;
    uint64_t group_size = 1;
    for (cl_uint i = 0; i < launch->dimensions; i++) {
        if (launch->items[i] > limits->group_sides[i])
            return tcl_refuse(launch, launch->items[i], sides[i], limits->group_sides[i]);
        if (launch->groups[i] > limits->items / launch->items[i])
            return tcl_refuse(launch, launch->groups[i], "work-groups in a row", limits->items / launch->items[i]);
        group_size *= launch->items[i];
    }
    if (group_size > launch->instance->group_size)
        return tcl_refuse(launch, group_size, "work-items in a work-group", launch->instance->group_size);
    uint64_t local_bytes = launch->instance->fixed_local_bytes + launch->pool_bytes;
    if (local_bytes > limits->local_bytes)
        return tcl_refuse(launch, local_bytes, "bytes of local memory", limits->local_bytes);
    return 0;
}

/* `bits` stands for the value, so that the driver is told only of changes. */
static int tcl_set(const TenonClLaunch *launch, cl_uint position, uint64_t bits, size_t size, const void *value)
{
    TenonClArgument *last = &launch->instance->arguments[position];
    if (last->is_set && last->bits == bits)
        return 0;
    *last = (TenonClArgument){true, bits};
    return TCL_CALL(clSetKernelArg, launch->instance->kernel, position, size, value);
}

static int tcl_set_buffer(const TenonClLaunch *launch, cl_uint position, const TenonClBuffer *buffer, bool is_image)
{
    if (buffer == NULL || (buffer->width > 0) != is_image)
        return TCL_FAIL("argument %u must be %s", (unsigned)position, is_image ? "an image" : "a buffer");
    return tcl_set(launch, position, buffer->serial, sizeof buffer->memory, &buffer->memory);
}

static int tcl_set_parameter(const TenonClLaunch *launch, cl_uint position, const TVMFFIAny *value)
{
    char letter = launch->kernel->parameters[position];
    switch (letter) {
    case 'i':
        return tcl_set(launch, position, value->v_uint64, sizeof(cl_uint), &(cl_uint){(cl_uint)value->v_uint64});
    case 'f':
        return tcl_set(launch, position, value->v_uint64, sizeof(cl_float), &(cl_float){(cl_float)value->v_float64});
    case 'l':
    case 'd':
        return tcl_set(launch, position, value->v_uint64, sizeof(cl_ulong), &value->v_uint64);
    default:
        return tcl_set_buffer(launch, position, value->v_ptr, letter == 'm');
    }
}

/* It starts as zeros, and stays so: a run in which an assertion failed is not used again. */
static int tcl_set_failure_record(const TenonClLaunch *launch, cl_uint position)
{
    static const cl_uint zeros[3];
    TenonClRun *run = launch->run;
    if (run->failure_record.memory == NULL &&
        tcl_create_buffer(&run->session->place, CL_MEM_READ_WRITE, zeros, sizeof zeros, &run->failure_record) != 0)
        return -1;
    return tcl_set_buffer(launch, position, &run->failure_record, false);
}

static int tcl_enqueue(const TenonClLaunch *launch, const TVMFFIAny *arguments)
{
    cl_uint position = 0;
    for (; position < launch->parameter_count; position++)
        if (tcl_set_parameter(launch, position, &arguments[position]) != 0)
            return -1;
    if (launch->kernel->has_pool &&
        tcl_set(launch, position++, launch->pool_bytes, (size_t)launch->pool_bytes, NULL) != 0)
        return -1;
    if (launch->kernel->assertion_count > 0 && tcl_set_failure_record(launch, position) != 0)
        return -1;
    size_t global[TCL_DIMENSIONS], local[TCL_DIMENSIONS];
    for (int i = 0; i < TCL_DIMENSIONS; i++) {
        local[i] = (size_t)launch->items[i];
        global[i] = (size_t)launch->groups[i] * local[i];
    }
    launch->run->is_queue_busy = true;
    return TCL_CALL(clEnqueueNDRangeKernel, launch->run->queue, launch->instance->kernel, launch->dimensions, NULL,
                    global, local, 0, NULL, NULL);
}

/* The record holds the position of the assertion that failed, from 1, then the two halves of its index. */
static int tcl_check_assertions(const TenonClLaunch *launch)
{
    cl_uint record[3] = {0};
    if (tcl_read(launch->run, record, &launch->run->failure_record, sizeof record) != 0)
        return -1;
    if (record[0] == 0)
        return 0;
    if (record[0] > (cl_uint)launch->kernel->assertion_count)
        return TCL_FAIL("the kernel %s damaged its failure record", launch->kernel->name);
    const TenonClAssertion *assertion = &launch->kernel->assertions[record[0] - 1];
    const TVMFFIAny index = {.v_uint64 = (uint64_t)record[2] << 32 | record[1]};
    return assertion->has_index ? TCL_FAIL("%s %" PRId64, assertion->text, index.v_int64)
                                : TCL_FAIL("%s", assertion->text);
}

static int tcl_name_kernel(const TenonClLaunch *launch)
{
    tcl_explain(" (launching %s)", launch->kernel->name);
    return -1;
}

static int tcl_try_launch(TenonClLaunch *launch, const TVMFFIAny *arguments, int32_t count)
{
    if (tcl_check_arguments(launch, arguments, count) != 0)
        return -1;
    tcl_read_extents(launch, arguments + launch->parameter_count);
    if (launch->is_empty)
        return 0;
    if (launch->instance->kernel == NULL && tcl_create_instance(launch) != 0)
        return tcl_name_kernel(launch);
    if (tcl_check_limits(launch) != 0)
        return -1;
    if (tcl_enqueue(launch, arguments) != 0)
        return tcl_name_kernel(launch);
    return launch->kernel->assertion_count > 0 ? tcl_check_assertions(launch) : 0;
}

static int tcl_launch(const TenonClKernel *kernel, const TVMFFIAny *arguments, int32_t count)
{
    TenonClRun *run = tcl_run;
    if (run == NULL) {
        (void)TCL_FAIL("the kernel %s can be launched only by %s_run", kernel->name, tcl_model.name);
        return tcl_raise();
    }
    TenonClLaunch launch = {.run = run,
                            .kernel = kernel,
                            .instance = &run->instances[kernel - tcl_model.kernels],
                            .parameter_count = (cl_uint)strlen(kernel->parameters),
                            .dimensions = 1,
                            .groups = {1, 1, 1},
                            .items = {1, 1, 1}};
    return tcl_conclude(run, run->has_failed ? -1 : tcl_try_launch(&launch, arguments, count));
}

#endif
