/* Cross-compiling generated code for a board, linking it with the harness, and running that under QEMU. */
#ifndef TENON_CODEGEN_C_DRIVER_FIRMWARE_H
#define TENON_CODEGEN_C_DRIVER_FIRMWARE_H

#include "codegen_c/driver/board.h"
#include "codegen_c/driver/workshop.h"
#include "pipeline/options.h"
#include "runtime_c/boards/board.h"
#include "support/map.h"
#include "support/text.h"

/* A compiled model. Its files lie in a folder of their own in the workshop. */
typedef struct Firmware {
    Context *ctx;
    const Workshop *workshop;
    const Options *options;
    const Board *board;
    StringVector compiler; /* the command, with its flags */
    Text *messages;        /* gets whatever the tools print without failing */
} Firmware;

typedef enum Probed { PROBE_NOTHING, PROBE_ENTRY, PROBE_LAYERS } Probed;

typedef struct ProbedCalls {
    const TenonRtProbedCall *at;
    int count;
} ProbedCalls;

typedef struct Symbol {
    uint32_t value, size; /* the size includes any specialised copies that gcc has made of a function */
    bool is_only_copies;
} Symbol;

/* `compiler` has the machine flags. */
Firmware compile_firmware(Context *ctx, const Workshop *workshop, const Options *options, StringVector compiler,
                          const FileSet *sources, Text *messages);

/* The path of a static library of the model. */
const char *archive_firmware(const Firmware *firmware);

/* A Symbol by name, for the model linked with the library routines that it calls, and nothing else. */
Map link_model_alone(const Firmware *firmware);

/* Needed before an image is linked. `harness` has main.c, as on the host. */
void compile_harness(const Firmware *firmware, FileSet harness);

/*
 * The path of an image. Under PROBE_LAYERS, the entry's calls of `layers`, which are names in C, go to probes that
 * are numbered by position. Nothing else in the model's machine code differs between images.
 */
const char *link_image(const Firmware *firmware, Probed probed, StringVector layers);

/* Fails on a fault, an overrun, a hang or a lack of memory. Any other outcome is the harness's. */
Outcome run_image(const Firmware *firmware, const char *image, int calls);

/* Those of the last run. */
ProbedCalls read_probed_calls(const Firmware *firmware);

#endif
