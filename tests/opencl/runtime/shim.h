/*
 * Included ahead of model_opencl.c, this comes between the runtime and both OpenCL and the heap. It counts what is
 * held, can fail any one call, and can hide a feature of the device. failures.c defines the functions.
 */
#ifndef TENON_TESTS_OPENCL_SHIM_H
#define TENON_TESTS_OPENCL_SHIM_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdlib.h>

bool shim_fails(const char *function, cl_int *status); /* `status` may be NULL */
void *shim_hold(void *object);
void *shim_drop(void *object);
cl_int shim_device_info(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *size_out);

#ifndef SHIM_DEFINITIONS
#define ACQUIRE(function, status, ...) (shim_fails(#function, status) ? NULL : shim_hold((function)(__VA_ARGS__)))
#define PERFORM(function, ...) (shim_fails(#function, NULL) ? CL_OUT_OF_RESOURCES : (function)(__VA_ARGS__))

#define malloc(size) ACQUIRE(malloc, NULL, size)
#define calloc(count, size) ACQUIRE(calloc, NULL, count, size)
#define clCreateBuffer(a, b, c, d, status) ACQUIRE(clCreateBuffer, status, a, b, c, d, status)
#define clCreateCommandQueue(a, b, c, status) ACQUIRE(clCreateCommandQueue, status, a, b, c, status)
#define clCreateContext(a, b, c, d, e, status) ACQUIRE(clCreateContext, status, a, b, c, d, e, status)
#define clCreateImage(a, b, c, d, e, status) ACQUIRE(clCreateImage, status, a, b, c, d, e, status)
#define clCreateKernel(a, b, status) ACQUIRE(clCreateKernel, status, a, b, status)
#define clCreateProgramWithBinary(a, b, c, d, e, f, status) \
    ACQUIRE(clCreateProgramWithBinary, status, a, b, c, d, e, f, status)
#define clCreateProgramWithSource(a, b, c, d, status) ACQUIRE(clCreateProgramWithSource, status, a, b, c, d, status)

#define free(memory) free(shim_drop(memory))
#define clReleaseCommandQueue(object) clReleaseCommandQueue(shim_drop(object))
#define clReleaseContext(object) clReleaseContext(shim_drop(object))
#define clReleaseKernel(object) clReleaseKernel(shim_drop(object))
#define clReleaseMemObject(object) clReleaseMemObject(shim_drop(object))
#define clReleaseProgram(object) clReleaseProgram(shim_drop(object))

#define clGetDeviceInfo(...) PERFORM(shim_device_info, __VA_ARGS__)
#define clBuildProgram(...) PERFORM(clBuildProgram, __VA_ARGS__)
#define clEnqueueNDRangeKernel(...) PERFORM(clEnqueueNDRangeKernel, __VA_ARGS__)
#define clEnqueueReadBuffer(...) PERFORM(clEnqueueReadBuffer, __VA_ARGS__)
#define clEnqueueWriteBuffer(...) PERFORM(clEnqueueWriteBuffer, __VA_ARGS__)
#define clFinish(...) PERFORM(clFinish, __VA_ARGS__)
#define clGetDeviceIDs(...) PERFORM(clGetDeviceIDs, __VA_ARGS__)
#define clGetKernelWorkGroupInfo(...) PERFORM(clGetKernelWorkGroupInfo, __VA_ARGS__)
#define clGetPlatformIDs(...) PERFORM(clGetPlatformIDs, __VA_ARGS__)
#define clGetProgramBuildInfo(...) PERFORM(clGetProgramBuildInfo, __VA_ARGS__)
#define clGetProgramInfo(...) PERFORM(clGetProgramInfo, __VA_ARGS__)
#define clSetKernelArg(...) PERFORM(clSetKernelArg, __VA_ARGS__)
#endif

#endif
