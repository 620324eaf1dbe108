/*
 * What generated host code uses to run kernels on an OpenCL device. It needs no OpenCL header.
 *
 * Each model has a runtime of its own. Define TENON_CL_NAME(name) first, to give its symbols the model's prefix; and
 * TENON_CL_PRIVATE_FFI if no loader will supply the TVMFFI functions, so that it supplies prefixed ones.
 */
#ifndef TENON_OPENCL_H
#define TENON_OPENCL_H

#ifdef TENON_CL_PRIVATE_FFI
#ifdef TENON_FFI_H
#error "include this before tenon_ffi.h, whose functions it renames"
#endif
#define TVMFFIEnvModLookupFromImports TENON_CL_NAME(cl_lookup)
#define TVMFFIFunctionCall TENON_CL_NAME(cl_launch)
#define TVMFFIHandleInitOnce TENON_CL_NAME(cl_init_once)
#define TVMFFIErrorSetRaisedFromCStr TENON_CL_NAME(cl_raise)
#define TVMFFIErrorMoveFromRaised TENON_CL_NAME(cl_take_error)
#define TVMFFIObjectDecRef TENON_CL_NAME(cl_release)
#endif

#include "tenon_ffi.h"

#define tenon_cl_begin TENON_CL_NAME(cl_begin)
#define tenon_cl_end TENON_CL_NAME(cl_end)
#define tenon_cl_buffer TENON_CL_NAME(cl_buffer)
#define tenon_cl_image TENON_CL_NAME(cl_image)
#define tenon_cl_weights TENON_CL_NAME(cl_weights)
#define tenon_cl_upload TENON_CL_NAME(cl_upload)
#define tenon_cl_download TENON_CL_NAME(cl_download)
#define tenon_cl_register TENON_CL_NAME(cl_register)

/* Memory on the device. Its first member is a cl_mem; never offset it. */
typedef struct TenonClBuffer TenonClBuffer;

/*
 * A run lies between these, on one thread, and has a queue, buffers and kernel objects that no other run is using.
 * Every function here that returns an int gives 0, or -1 with an error raised. The end waits for the queue, and gives
 * `status` unless that is 0 and something failed meanwhile. Call it only if the beginning succeeded.
 */
int tenon_cl_begin(void);
int tenon_cl_end(int status);

/*
 * The run's buffer or image of this number, which later runs use again. On failure they give NULL, and the next call
 * that is handed it fails with that reason. Images are numbered apart from buffers, and their texels are four floats.
 */
TenonClBuffer *tenon_cl_buffer(int number, int64_t bytes);
TenonClBuffer *tenon_cl_image(int number, int64_t width, int64_t height);

/* The device's copy of one of the model's arrays of weights. */
TenonClBuffer *tenon_cl_weights(const void *weights);

/* Both have finished with the host's memory when they return. */
int tenon_cl_upload(TenonClBuffer *to, const void *from, int64_t bytes);
int tenon_cl_download(void *to, TenonClBuffer *from, int64_t bytes);

/* In a system library: gives the module its launchers as an import. */
int tenon_cl_register(void);

static inline TVMFFIAny tenon_cl_pointer(TenonClBuffer *buffer)
{
    TVMFFIAny value = {.type_index = buffer != NULL ? kTVMFFIOpaquePtr : kTVMFFINone};
    value.v_ptr = buffer;
    return value;
}

static inline TVMFFIAny tenon_cl_integer(int64_t integer)
{
    return (TVMFFIAny){.type_index = kTVMFFIInt, .v_int64 = integer};
}

static inline TVMFFIAny tenon_cl_real(double real)
{
    return (TVMFFIAny){.type_index = kTVMFFIFloat, .v_float64 = real};
}

/*
 * Launches a kernel, which is NULL if its lookup failed. After its own arguments come the extent of each axis of the
 * launch, then the bytes of any dynamic local memory.
 */
static inline int tenon_cl_call(void *kernel, const TVMFFIAny *arguments, int count)
{
    TVMFFIAny result = {.type_index = kTVMFFINone};
    return kernel != NULL ? TVMFFIFunctionCall(kernel, (TVMFFIAny *)arguments, count, &result) : -1;
}

#endif
