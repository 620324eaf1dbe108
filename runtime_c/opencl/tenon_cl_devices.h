/* Listing and choosing devices. The compiler uses this too, so that it describes the device that a model will open. */
#ifndef TENON_CL_DEVICES_H
#define TENON_CL_DEVICES_H

#include <ctype.h>
#include <stdbool.h>

#include "tenon_cl_error.h"

enum { TCL_MAX_DEVICES = 32, TCL_NAME_BYTES = 256, TCL_PLATFORM_NOT_FOUND = -1001 };

typedef struct TenonClDevice {
    cl_platform_id platform;
    cl_device_id id;
    cl_device_type type;
    char name[TCL_NAME_BYTES];
} TenonClDevice;

typedef struct TenonClDevices {
    TenonClDevice at[TCL_MAX_DEVICES];
    int count;
} TenonClDevices;

#define TCL_QUERY(device, what, variable) TCL_CALL(clGetDeviceInfo, device, what, sizeof(variable), &(variable), NULL)

/* A long text is cut short. */
static inline int tcl_query_text(cl_device_id device, cl_device_info what, char text[TCL_NAME_BYTES])
{
    size_t size = 0;
    if (TCL_CALL(clGetDeviceInfo, device, what, 0, NULL, &size) != 0)
        return -1;
    char *whole = tcl_allocate(size + 1, 1);
    int status = whole != NULL ? TCL_CALL(clGetDeviceInfo, device, what, size, whole, NULL) : -1;
    snprintf(text, TCL_NAME_BYTES, "%s", status == 0 ? whole : "");
    free(whole);
    return status;
}

static inline int tcl_add_devices(TenonClDevices *devices, cl_platform_id platform)
{
    cl_device_id ids[TCL_MAX_DEVICES];
    cl_uint count = 0;
    cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, TCL_MAX_DEVICES, ids, &count);
    if (status != CL_SUCCESS)
        return status == CL_DEVICE_NOT_FOUND ? 0 : tcl_check(status, "clGetDeviceIDs");
    for (cl_uint i = 0; i < count && devices->count < TCL_MAX_DEVICES; i++) {
        TenonClDevice *device = &devices->at[devices->count++];
        device->platform = platform;
        device->id = ids[i];
        if (TCL_QUERY(ids[i], CL_DEVICE_TYPE, device->type) != 0 ||
            tcl_query_text(ids[i], CL_DEVICE_NAME, device->name) != 0)
            return -1;
    }
    return 0;
}

/* Those of every platform, in the loader's order. Having none is no failure. */
static inline int tcl_list_devices(TenonClDevices *devices)
{
    cl_platform_id platforms[TCL_MAX_DEVICES];
    cl_uint count = 0;
    devices->count = 0;
    cl_int status = clGetPlatformIDs(TCL_MAX_DEVICES, platforms, &count);
    if (status != CL_SUCCESS)
        return status == TCL_PLATFORM_NOT_FOUND ? 0 : tcl_check(status, "clGetPlatformIDs");
    for (cl_uint i = 0; i < count && i < TCL_MAX_DEVICES; i++)
        if (tcl_add_devices(devices, platforms[i]) != 0)
            return -1;
    return 0;
}

static inline bool tcl_name_contains(const char *name, const char *part)
{
    for (; *name != '\0'; name++) {
        size_t i = 0;
        while (part[i] != '\0' && tolower((unsigned char)name[i]) == tolower((unsigned char)part[i]))
            i++;
        if (part[i] == '\0')
            return true;
    }
    return false;
}

static inline bool tcl_is_chosen(const TenonClDevices *devices, int index, const char *choice)
{
    if (*choice == '\0')
        return (devices->at[index].type & CL_DEVICE_TYPE_GPU) != 0;
    if (choice[strspn(choice, "0123456789")] == '\0')
        return strtol(choice, NULL, 10) == index;
    return tcl_name_contains(devices->at[index].name, choice);
}

/*
 * The index of the chosen device, or -1. A choice is an index or part of a name, in either case. With NULL it is that
 * of TENON_OPENCL_DEVICE; failing that, the first GPU; failing that, the first device.
 */
static inline int tcl_choose_device(const TenonClDevices *devices, const char *choice)
{
    if (devices->count == 0)
        return TCL_FAIL("there is no OpenCL device; install a driver for yours, or PoCL to use the CPU");
    if (choice == NULL)
        choice = getenv("TENON_OPENCL_DEVICE");
    if (choice == NULL)
        choice = "";
    for (int i = 0; i < devices->count; i++)
        if (tcl_is_chosen(devices, i, choice))
            return i;
    if (*choice == '\0')
        return 0;
    (void)TCL_FAIL("no OpenCL device matches \"%.200s\"; give an index or part of a name:", choice);
    for (int i = 0; i < devices->count; i++)
        tcl_explain("\n  %d: %s", i, devices->at[i].name);
    return -1;
}

#endif
