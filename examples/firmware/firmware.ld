/* A small chip. Both of QEMU's boards have memory at these addresses. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 128K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K
}

ENTRY(reset)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* On a chip with external flash or tightly coupled RAM, these two could name regions of their own. */
    .model_weights : { *(.model_weights) } > FLASH
    .model_workspace (NOLOAD) : { *(.model_workspace) } > RAM

    .stack (NOLOAD) : ALIGN(8) {
        . += 4K;
        stack_top = .;
    } > RAM
    .data : {
        data_start = .;
        *(.data .data.*)
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* COMMON)
        bss_end = .;
    } > RAM
}
