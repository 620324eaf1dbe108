/* Running a linked image on its board, under QEMU. */
#ifndef TENON_CODEGEN_C_DRIVER_EMULATOR_H
#define TENON_CODEGEN_C_DRIVER_EMULATOR_H

#include "codegen_c/driver/firmware.h"
#include "runtime_c/boards/board.h"

typedef struct ProbedCalls {
    const TenonRtProbedCall *at;
    int count;
} ProbedCalls;

/* Fails on a fault, an overrun, a hang or a lack of memory. Any other outcome is the harness's. */
Outcome run_image(const Firmware *firmware, const char *image, int calls);

/* Those of the last run. */
ProbedCalls read_probed_calls(const Firmware *firmware);

#endif
