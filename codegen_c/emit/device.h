/* The device side of generated code: N.cl, the tables in N_opencl.c, and the launches in N.c. */
#ifndef TENON_CODEGEN_C_EMIT_DEVICE_H
#define TENON_CODEGEN_C_EMIT_DEVICE_H

#include "codegen_c/emit/emit.h"
#include "lower/device.h"
#include "support/file.h"

/*
 * Each device kernel is an OpenCL function of the same name. Integers of up to 32 bits reach it as an int or a uint,
 * wider ones and sizes as a long or a ulong. Its failure record is three ints: the position, set by atomic_cmpxchg from
 * 0, then the low and the high half of the index.
 */
typedef struct DeviceProgram {
    const char *source;
    bool needs_double, needs_images;
} DeviceProgram;

/* opencl_program.c. `file` holds the banner. */
DeviceProgram emit_device_program(Context *ctx, const Options *options, const Module *module, Text file);

/* opencl_module.c. `uploaded` are the weights that kernels read. */
void print_device_module(Emitter *emitter, DeviceProgram program, Nodes uploaded, Text *out);
void describe_device_api(Emitter *emitter, Text *header);

/* Claims the symbols that N_opencl.c defines; call it before naming the weights. */
void reserve_device_names(Emitter *emitter);

/* Adds tenon_opencl.h and the headers that N_opencl.c includes, but not tenon_ffi.h. */
void add_device_runtime(Context *ctx, const Options *options, FileSet *files);

#endif
