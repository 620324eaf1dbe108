/*
 * The memory of every board. tenon puts before this the regions FLASH and RAM, and the values of VECTORS and
 * STACK_BYTES. It reads the sizes that start with tenon_rt_ from a model that is linked alone.
 */
ENTRY(tenon_rt_reset)

SECTIONS
{
    .vectors VECTORS : { KEEP(*(.vectors)) }

    /* The vectors may lie at the start of the flash. */
    .text ORIGIN(FLASH) + 0x100 : {
        tenon_rt_flash_start = .;
        INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) */weights.o(*)
        tenon_rt_weights_end = .;
        */code.o(.text .text.* .rodata .rodata.* .srodata .srodata.*)
        tenon_rt_code_end = .;
        *(.text .text.* .rodata .rodata.* .srodata .srodata.* .ARM.extab*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The stack comes first, so that an overflow destroys nothing. */
    .stacks (NOLOAD) : {
        tenon_rt_stack_bottom = .;
        . += STACK_BYTES;
        tenon_rt_stack_top = .;
        . += 16K;
        tenon_rt_probe_stack_top = .;
    } > RAM
    .data : { *(.data .data.* .sdata .sdata.*) } > RAM
    .tdata : ALIGN(8) {
        tenon_rt_thread_data = .;
        *(.tdata .tdata.* .tbss .tbss.*)
    } > RAM
    .bss (NOLOAD) : { *(.sbss .sbss.* .bss .bss.* COMMON) } > RAM
    __heap_start = ALIGN(16);
    __heap_end = ORIGIN(RAM) + LENGTH(RAM);
    end = __heap_start;

    tenon_rt_weight_bytes = ABSOLUTE(tenon_rt_weights_end - tenon_rt_flash_start);
    tenon_rt_code_bytes = ABSOLUTE(tenon_rt_code_end - tenon_rt_weights_end);
    /* On a chip, the first values of variables are in flash too. */
    tenon_rt_flash_bytes = ABSOLUTE(SIZEOF(.text) + SIZEOF(.ARM.exidx) + SIZEOF(.data));
    tenon_rt_static_bytes = ABSOLUTE(SIZEOF(.data) + SIZEOF(.tdata) + SIZEOF(.bss));

    /DISCARD/ : { *(.eh_frame) }
}
