/* The calling thread's last failure. Here and in the other headers, an int result is 0, or -1 with this set. */
#ifndef TENON_CL_ERROR_H
#define TENON_CL_ERROR_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __GNUC__
#define TCL_PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#else
#define TCL_PRINTF_LIKE
#endif

/* Not allocated, so that running out of memory can be reported. */
static _Thread_local char tcl_error[4096];

/* Adds to the message as much as fits. */
TCL_PRINTF_LIKE static inline void tcl_explain(const char *format, ...)
{
    size_t length = strlen(tcl_error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(tcl_error + length, sizeof tcl_error - length, format, arguments);
    va_end(arguments);
}

#define TCL_FAIL(...) (tcl_error[0] = '\0', tcl_explain(__VA_ARGS__), -1)

/* The statuses that a correct program can meet. */
static inline const char *tcl_status_text(cl_int status)
{
    switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
        return ": the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
        return ": the device has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return ": the device is out of memory";
    case CL_OUT_OF_RESOURCES:
        return ": the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
        return ": the host is out of memory";
    case CL_IMAGE_FORMAT_NOT_SUPPORTED:
        return ": the device lacks this format of image";
    case CL_BUILD_PROGRAM_FAILURE:
        return ": the kernels did not build";
    case CL_INVALID_WORK_GROUP_SIZE:
        return ": the device refuses this size of work-group";
    default:
        return "";
    }
}

static inline int tcl_check(cl_int status, const char *function)
{
    if (status == CL_SUCCESS)
        return 0;
    return TCL_FAIL("%s failed with status %d%s", function, (int)status, tcl_status_text(status));
}

#define TCL_CALL(function, ...) tcl_check(function(__VA_ARGS__), #function)

/* Zeroed memory; or NULL, with the failure set. */
static inline void *tcl_allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL)
        (void)TCL_FAIL("the host is out of memory");
    return memory;
}

#endif
