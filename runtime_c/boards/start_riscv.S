/* Start-up and probes for 32-bit RISC-V without an FPU, in machine mode. tenon appends its PROBE lines. */
    .option arch, +zicsr
    .option norelax /* so that every probe has the same instructions */

    .macro FUNCTION name
    .text
    .balign 4
    .global \name
    .type \name, @function
\name:
    .endm

    .section .vectors, "ax"
    .global tenon_rt_reset
tenon_rt_reset:
    la sp, tenon_rt_stack_top
    la tp, tenon_rt_thread_data /* picolibc keeps errno there */
    la t0, tenon_rt_exception
    csrw mtvec, t0
    call tenon_rt_board_main

    FUNCTION tenon_rt_exception
    csrr a0, mepc
    mv a1, sp
    la sp, tenon_rt_probe_stack_top
    call tenon_rt_board_fault

    FUNCTION tenon_rt_retired_instructions
    csrr a1, minstreth
    csrr a0, minstret
    csrr t0, minstreth
    bne a1, t0, tenon_rt_retired_instructions
    ret

/* At the top of the probes' stack: a0 to a7, ra and sp. */
    .equ SAVED, tenon_rt_probe_stack_top - 48

    .macro PROBE name, function, number
    FUNCTION \name
    mv t0, sp
    la sp, SAVED
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
    sw a\k, 4 * \k(sp)
    .endr
    sw ra, 32(sp)
    sw t0, 36(sp)
    mv a0, t0
    li a1, \number
    call tenon_rt_call_starts
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
    lw a\k, 4 * \k(sp)
    .endr
    lw sp, 36(sp)
    call \function
    la sp, SAVED
    sw a0, 0(sp)
    call tenon_rt_call_ended
    lw a0, 0(sp)
    lw ra, 32(sp)
    lw sp, 36(sp)
    ret
    .endm

    FUNCTION tenon_rt_return
    ret

    PROBE tenon_rt_probe_of_return, tenon_rt_return, 0
