/*
 * Building generated code with the system's compiler, and running it.
 *
 * The compiler is $CC (default cc) with -O2, the target's machine flags and $CFLAGS. If $CC does not build for the
 * target's architecture, the target's cross compiler stands in, without $CFLAGS. Nothing is left on disk.
 */
#ifndef TENON_CODEGEN_C_DRIVER_DRIVER_H
#define TENON_CODEGEN_C_DRIVER_DRIVER_H

#include "codegen_c/driver/footprint.h"
#include "codegen_c/driver/harness_main.h"
#include "runtime_c/harness/host.h"

typedef struct RunResult {
    TensorSets outputs;
    TenonRtTiming timing;
    Footprint footprint;  /* on a board, in place of the timing */
    const char *messages; /* whatever the compiler and the program printed without failing */
} RunResult;

/*
 * Builds a lowered module once and runs it on each set of inputs, under the target's emulator if the host cannot.
 * The sets have the same shapes, which settle any symbolic sizes. Each starts from reset state.
 * Unless `milliseconds` is 0, it then spends that long timing the first set; or on a board, counts its instructions.
 */
RunResult driver_run(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs, int milliseconds);

/* Likewise, for any task. If that has a watch, the model gets probes, and the watch gets their sites and events. */
RunResult driver_perform(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs,
                         HarnessTask task);

/* Runs one set on the target's board, and gives the whole footprint. */
RunResult driver_measure(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs);

/*
 * Builds a lowered module into the library at `path`, and returns whatever the compiler printed. It is a static one
 * for a microcontroller, and otherwise a shared one.
 */
const char *driver_build_library(Context *ctx, const Options *options, const Module *lowered, const char *path);

#endif
