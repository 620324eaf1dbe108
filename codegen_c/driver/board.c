#include "codegen_c/driver/board.h"

#include "support/text.h"

static const Toolchain arm = {
    .triplet = "arm-none-eabi",
    .compiler_package = "gcc-arm-none-eabi",
    .binutils_package = "binutils-arm-none-eabi",
    .library = "newlib",
    .library_package = "libnewlib-arm-none-eabi",
    .library_specs = "rdimon.specs",
    .semihosting_flags = "--specs=rdimon.specs",
    .start_up = "start_arm.S",
    .emulator = "qemu-system-arm",
    .emulator_package = "qemu-system-arm",
};

static const Toolchain riscv = {
    .triplet = "riscv64-unknown-elf",
    .compiler_package = "gcc-riscv64-unknown-elf",
    .binutils_package = "binutils-riscv64-unknown-elf",
    .library = "picolibc",
    .library_package = "picolibc-riscv64-unknown-elf",
    .library_specs = "picolibc.specs",
    .compile_flags = "--specs=picolibc.specs",
    .semihosting_flags = "--oslib=semihost",
    .start_up = "start_riscv.S",
    .emulator = "qemu-system-riscv32",
    .emulator_package = "qemu-system-misc",
};

/* An instruction takes 2^shift ns of emulated time, as runtime_c/boards/counter.h expects. */
#define ARM_COUNTING "-icount shift=7,align=off,sleep=off"

static const Board boards[] = {
    {
        /* A real one has 16 KB of RAM. The core is a true Cortex-M0, which faults on an unaligned access. */
        .target = "cortex-m0",
        .machine = "microbit",
        .toolchain = &arm,
        .emulator_flags = "-global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x1000000 " ARM_COUNTING,
        .harness_flags = "-DTENON_RT_NRF51",
        .ram = 0x20000000,
    },
    {
        .target = "cortex-m4",
        .machine = "mps2-an386",
        .toolchain = &arm,
        .emulator_flags = ARM_COUNTING,
        .ram = 0x21000000,
    },
    {
        /* Its tightly coupled memories are small, so these are the serial flash and the DRAM. */
        .target = "cortex-m55",
        .machine = "mps3-an547",
        .toolchain = &arm,
        .emulator_flags = ARM_COUNTING,
        .harness_flags = "-DTENON_RT_MPS3",
        .flash = 0x28000000,
        .ram = 0x60000000,
    },
    {
        .target = "rv32",
        .machine = "virt",
        .toolchain = &riscv,
        .emulator_flags = "-cpu rv32,f=false,d=false -bios none -icount shift=0,align=off,sleep=off",
        .vectors = 0x80000000,
        .flash = 0x80000000,
        .ram = 0x81000000,
    },
};

const Board *board_of(const Target *target)
{
    for (int i = 0; i < COUNT_OF(boards); i++)
        if (string_equal(boards[i].target, target->name))
            return &boards[i];
    return NULL;
}
