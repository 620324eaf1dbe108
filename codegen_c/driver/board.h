/* The emulated boards that stand in for microcontrollers, and the tools that build for them. */
#ifndef TENON_CODEGEN_C_DRIVER_BOARD_H
#define TENON_CODEGEN_C_DRIVER_BOARD_H

#include "pipeline/target.h"

/* Every board has this much. The stack is part of the RAM. */
enum { BOARD_FLASH_BYTES = 4 << 20, BOARD_RAM_BYTES = 16 << 20, BOARD_STACK_BYTES = 128 << 10 };

/* Packages are Debian's. Flags and commands are separated by spaces. */
typedef struct Toolchain {
    const char *triplet; /* with a hyphen, it starts the name of each tool */
    const char *compiler_package, *binutils_package;
    const char *library, *library_package;
    const char *library_specs;     /* a file that the compiler finds if the C library is installed */
    const char *compile_flags;     /* to use that library */
    const char *semihosting_flags; /* to link it with the host's files */
    const char *start_up;          /* in runtime_c/boards */
    const char *emulator, *emulator_package;
} Toolchain;

typedef struct Board {
    const char *target;
    const char *machine; /* QEMU's name for it */
    const Toolchain *toolchain;
    const char *emulator_flags;
    const char *harness_flags; /* which choose its timer in runtime_c/boards/counter.h */
    uint32_t vectors, flash, ram;
} Board;

/* NULL unless the target is a microcontroller. */
const Board *board_of(const Target *target);

#endif
