/* A device's limits, and buffers and images within them. */
#ifndef TENON_CL_MEMORY_H
#define TENON_CL_MEMORY_H

#include <inttypes.h>

#include "tenon_cl_devices.h"
#include "tenon_cl_tables.h"

enum { TCL_DIMENSIONS = 3 };

typedef struct TenonClLimits {
    size_t group_size, group_sides[TCL_DIMENSIONS];
    uint64_t items; /* along one dimension of a launch */
    cl_ulong local_bytes, buffer_bytes;
    size_t image_width, image_height;
} TenonClLimits;

struct TenonClBuffer {
    cl_mem memory;
    int64_t bytes;         /* of a buffer */
    int64_t width, height; /* of an image; both 0 for a buffer */
    uint64_t serial;       /* tells allocations apart, since a driver may give a released handle out again */
};

static int tcl_query_limits(cl_device_id id, TenonClLimits *limits)
{
    size_t sides[32] = {0}; /* a device may have more dimensions than three */
    cl_uint address_bits = 0;
    if (TCL_QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, limits->group_size) != 0 ||
        TCL_QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sides) != 0 ||
        TCL_QUERY(id, CL_DEVICE_ADDRESS_BITS, address_bits) != 0 ||
        TCL_QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, limits->local_bytes) != 0 ||
        TCL_QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, limits->buffer_bytes) != 0)
        return -1;
    if (tcl_model.needs_images && (TCL_QUERY(id, CL_DEVICE_IMAGE2D_MAX_WIDTH, limits->image_width) != 0 ||
                                   TCL_QUERY(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT, limits->image_height) != 0))
        return -1;
    memcpy(limits->group_sides, sides, sizeof limits->group_sides);
    limits->items = address_bits < 64 ? UINT32_MAX : SIZE_MAX;
    if (limits->buffer_bytes > SIZE_MAX)
        limits->buffer_bytes = SIZE_MAX;
    return 0;
}

/* An open device, as far as allocating needs it. */
typedef struct TenonClPlace {
    TenonClDevice device;
    TenonClLimits limits;
    cl_context context;
} TenonClPlace;

/* The driver keeps the memory until the commands that use it have finished. */
static void tcl_release_buffer(TenonClBuffer *buffer)
{
    if (buffer->memory != NULL)
        clReleaseMemObject(buffer->memory);
    *buffer = (TenonClBuffer){.memory = NULL};
}

/* OpenCL has no empty buffers, so one of those gets a byte. `values` may be NULL. */
static int tcl_create_buffer(const TenonClPlace *place, cl_mem_flags access, const void *values, int64_t bytes,
                             TenonClBuffer *buffer)
{
    if (bytes < 0 || (uint64_t)bytes > place->limits.buffer_bytes)
        return TCL_FAIL("%s needs a buffer of %" PRId64 " bytes, but the device \"%s\" allows %" PRIu64, tcl_model.name,
                        bytes, place->device.name, (uint64_t)place->limits.buffer_bytes);
    cl_int status = CL_SUCCESS;
    buffer->bytes = bytes;
    buffer->memory = clCreateBuffer(place->context, values != NULL ? access | CL_MEM_COPY_HOST_PTR : access,
                                    bytes > 0 ? (size_t)bytes : 1, (void *)values, &status);
    return tcl_check(status, "clCreateBuffer");
}

/* Both sides are positive. */
static int tcl_create_image(const TenonClPlace *place, int64_t width, int64_t height, TenonClBuffer *image)
{
    const TenonClLimits *limits = &place->limits;
    if ((uint64_t)width > limits->image_width || (uint64_t)height > limits->image_height)
        return TCL_FAIL("%s needs an image of %" PRId64 " by %" PRId64
                        " texels, but the device \"%s\" allows %zu by %zu",
                        tcl_model.name, width, height, place->device.name, limits->image_width, limits->image_height);
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = (size_t)width, .image_height = (size_t)height};
    cl_int status = CL_SUCCESS;
    image->width = width;
    image->height = height;
    image->memory = clCreateImage(place->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
    return tcl_check(status, "clCreateImage");
}

#endif
