/*
 * What SplitHostDevice leaves behind.
 *
 * A device kernel is a function whose body is one launch (ir/threads.h), with extents in terms of its scalar inputs.
 * Invoking it launches it. Its callers are device layers: host functions, bound to a device target, whose tensors are
 * all in the device's memory, so that they can only hand them on.
 */
#ifndef TENON_LOWER_DEVICE_H
#define TENON_LOWER_DEVICE_H

#include "ir/threads.h"
#include "pipeline/options.h"

#define PROPERTY_IS_DEVICE_KERNEL "is_device_kernel"

/* Of a kernel for a device that was written as loops, and so may read its outputs or leave parts of them alone. */
#define PROPERTY_MAY_READ_OUTPUTS "may_read_outputs"

/* Of a C function that is given buffers on the device. */
#define PROPERTY_TAKES_DEVICE_MEMORY "takes_device_memory"

/* Of a function that BridgeDevices adds. */
#define PROPERTY_IS_BRIDGE "is_bridge"

/* `pragma image(parameter)`, in a device kernel's body: that [height, width, 4] parameter is an image. */
#define PRAGMA_IMAGE "image"

bool is_device_kernel(const Function *function);
bool has_device_kernels(const Module *module);

/* Whether a function is bound to a device target; or, before BindTarget, will be. */
bool is_for_device(Context *ctx, const Options *options, const Function *function);

/* Whether a statement stores to a buffer, directly or through any view that `scope` declares. */
bool is_stored_to(Context *ctx, const Node *scope, const Node *statement, const Node *buffer);

/* How a device kernel is called. Its OpenCL function takes the arguments, then any pool, then any failure record. */
typedef struct DeviceKernel {
    const Function *function;
    Launch launch;
    Nodes arguments;  /* its parameters: the tensors first, then the scalars */
    const Node *pool; /* the one buffer in shared.dyn, or NULL */
    Nodes assertions; /* the one that fails leaves its position here, from 1, and its index in the failure record */
} DeviceKernel;

DeviceKernel device_kernel_parts(Context *ctx, const Function *kernel);
bool is_image_parameter(Context *ctx, const Function *kernel, const Node *parameter);

#endif
