/* Cross-compiling generated code for a board, and linking it with the harness. */
#ifndef TENON_CODEGEN_C_DRIVER_FIRMWARE_H
#define TENON_CODEGEN_C_DRIVER_FIRMWARE_H

#include "codegen_c/driver/board.h"
#include "codegen_c/driver/workshop.h"
#include "pipeline/options.h"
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

/* Runs one of the binary utilities on some paths, and gives what it printed. */
const char *run_utility(const Firmware *firmware, const char *name_and_flags, StringVector paths);

/* Fails, naming Debian's package, unless the tool started. */
void check_started(const Firmware *firmware, Outcome outcome, const char *tool, const char *package);

_Noreturn void fail_too_big(const Firmware *firmware, const char *memory, int bytes);

#endif
