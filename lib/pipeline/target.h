/* Targets: what schedules know about a machine, and how to build and run code for it. */
#ifndef TENON_PIPELINE_TARGET_H
#define TENON_PIPELINE_TARGET_H

#include "pipeline/devices.h"

/* The family of intrinsics that helpers may use. */
typedef enum Instructions {
    INSTRUCTIONS_NONE,
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512,
    INSTRUCTIONS_NEON,
    INSTRUCTIONS_ARM_DSP,
    INSTRUCTIONS_HELIUM
} Instructions;

/* Taken to be the same on every target. */
enum { CACHE_LINE_BYTES = 64 };

/* What schedules assume of an OpenCL device. The runtime checks each launch against the real one. */
typedef struct Device {
    bool is_gpu; /* otherwise a work-group is one CPU thread, and local memory is no faster than any other */
    int max_group_size;
    int64_t local_bytes;
    int64_t max_image_size; /* in texels, each way; 0 where buffers serve better than images */
} Device;

typedef struct Target {
    const char *name;
    const char *description;
    const Device *device; /* NULL for a CPU that runs C */

    bool is_microcontroller; /* it has no operating system, and little memory */
    bool has_vector_types;   /* false for ISO C, where the system compiler is left to find the vectors */
    bool lacks_long_product; /* no instruction gives all 64 bits of one */
    Instructions instructions;
    int vector_bytes;
    int vector_registers;
    int float_registers;   /* of a microcontroller with an FPU and no vectors; otherwise 0 */
    int busy_accumulators; /* independent sums that it takes to keep the multiply-add units busy */
    int64_t l1_bytes, l2_bytes;
    int alignment; /* of the workspace, the buffers in it and the weights */

    const char *architecture;        /* as it starts a GNU triplet; NULL if any machine will do */
    bool (*host_has_features)(void); /* asked on a host of that architecture; NULL if they all do */
    const char *machine_flags;       /* for the C compiler, separated by spaces */
    const char *cross_compiler;      /* for a host of another architecture; or NULL */
    const char *emulator;            /* the command and its arguments, for a host that cannot run the code; or NULL */
} Target;

/*
 * "native" gives the best description that this machine can run, and "opencl" the one that fits the chosen device. An
 * unknown name fails, listing the known ones.
 */
const Target *target_find(Context *ctx, const char *name);

/* Sets the device that "opencl" asks from now on. `choice` is as for --device, or NULL. */
void choose_device(Context *ctx, const char *choice, const Target *description); /* which, unless NULL, overrides it */

const Target *target_of_device(const FoundDevice *device);

bool host_has_architecture(const Target *target);
bool host_can_run(const Target *target);

#endif
