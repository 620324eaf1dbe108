/* This machine's OpenCL devices. Only these functions load a driver. */
#ifndef TENON_PIPELINE_DEVICES_H
#define TENON_PIPELINE_DEVICES_H

#include "support/vector.h"

typedef struct FoundDevice {
    const char *name;
    bool is_cpu;
    int float_lanes; /* in a native vector */
} FoundDevice;

typedef struct FoundDevices {
    VECTOR(FoundDevice) list;
    int chosen; /* the one that generated code would open; -1 if there is none */
} FoundDevices;

/* Whether tenon was built with OpenCL. Without it, no device is ever found. */
bool can_find_devices(void);

/* `choice` is as for --device, or NULL. It fails if there are devices, but none is the one asked for. */
FoundDevices find_devices(Context *ctx, const char *choice);

#endif
