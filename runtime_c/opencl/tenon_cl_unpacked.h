/* The unpacked API: what N.h declares, and private stand-ins for the TVMFFI functions that N.c calls. */
#ifndef TENON_CL_UNPACKED_H
#define TENON_CL_UNPACKED_H

#include "tenon_cl_launch.h"

static int tcl_open_for_run(void)
{
    return TCL_FAIL("no device is open; call %s_open before %s_run", tcl_model.name, tcl_model.name);
}

/* The caller asks for the message, through N_device_error. */
static int tcl_raise(void)
{
    return -1;
}

int TENON_CL_NAME(open_device)(const char *choice)
{
    TCL_LOCK();
    int status = tcl_session != NULL && choice == NULL ? 0 : tcl_open_session(choice);
    TCL_UNLOCK();
    if (status == 0)
        tcl_error[0] = '\0';
    return status;
}

int TENON_CL_NAME(open)(void)
{
    return TENON_CL_NAME(open_device)(NULL);
}

void TENON_CL_NAME(close)(void)
{
    TCL_LOCK();
    if (tcl_session != NULL)
        tcl_leave_session(tcl_session);
    tcl_session = NULL;
    TCL_UNLOCK();
}

const char *TENON_CL_NAME(device_error)(void)
{
    return tcl_error;
}

int TENON_CL_NAME(device_name)(int index, char *name, size_t size)
{
    TenonClDevices devices;
    TCL_LOCK(); /* some drivers cannot start on two threads at once */
    int status = tcl_list_devices(&devices);
    TCL_UNLOCK();
    if (status != 0)
        return -1;
    if (index < 0 || index >= devices.count)
        return TCL_FAIL("there is no OpenCL device %d; there are %d", index, devices.count);
    snprintf(name, size, "%s", devices.at[index].name);
    return 0;
}

/* A handle is a row of the table, so it outlasts any opening and closing. */
int TVMFFIEnvModLookupFromImports(TVMFFIObjectHandle library_ctx, const char *name, TVMFFIObjectHandle *out)
{
    (void)library_ctx;
    for (size_t i = 0; i < tcl_model.kernel_count; i++) {
        if (strcmp(tcl_model.kernels[i].name, name) == 0) {
            *out = (TVMFFIObjectHandle)&tcl_model.kernels[i];
            return 0;
        }
    }
    return TCL_FAIL("%s_opencl.c has no kernel %s; generate it together with %s.c", tcl_model.name, name,
                    tcl_model.name);
}

int TVMFFIFunctionCall(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)result;
    return tcl_launch(function, args, num_args);
}

int TVMFFIHandleInitOnce(void **slot, int (*init)(void **out))
{
    TCL_LOCK();
    int status = *slot != NULL ? 0 : init(slot);
    TCL_UNLOCK();
    return status;
}

void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message)
{
    (void)kind;
    (void)TCL_FAIL("%s", message);
}

/* An error is only the thread's message, so there is never an object to take or to release. */
void TVMFFIErrorMoveFromRaised(TVMFFIObjectHandle *out)
{
    tcl_error[0] = '\0';
    *out = NULL;
}

int TVMFFIObjectDecRef(TVMFFIObjectHandle object)
{
    (void)object;
    return 0;
}

#endif
