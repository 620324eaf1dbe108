/* Start-up and probes for Cortex-M, in the instructions that every such core has. tenon appends its PROBE lines. */
    .syntax unified
    .thumb

    .macro FUNCTION name
    .text
    .balign 4
    .global \name
    .type \name, %function
\name:
    .endm

    .section .vectors, "a"
    .word tenon_rt_stack_top
    .word tenon_rt_reset
    .rept 14
    .word tenon_rt_exception
    .endr

    FUNCTION tenon_rt_reset
#ifdef __ARM_FP
    ldr r0, =0xe000ed88 /* CPACR: coprocessors 10 and 11 are the FPU and Helium */
    ldr r1, =0x00f00000
    str r1, [r0]
    dsb
    isb
#endif
#ifdef __ARM_FEATURE_MVE
    ldr r0, =0xe000ed14 /* CCR.LOB turns low-overhead loops on */
    ldr r1, [r0]
    orr r1, r1, #1 << 19
    str r1, [r0]
    isb
#endif
    bl tenon_rt_board_main

/* The core has pushed the address of the faulting instruction, unless the stack has overflowed. */
    FUNCTION tenon_rt_exception
    mov r1, sp
    ldr r2, =tenon_rt_stack_bottom
    cmp r1, r2
    blo 1f
    ldr r0, [r1, #24]
1:  ldr r2, =tenon_rt_probe_stack_top
    mov sp, r2
    bl tenon_rt_board_fault

/* At the top of the probes' stack: r1, r2, r3, r0, lr and sp. */
    .equ SAVED, tenon_rt_probe_stack_top - 24

    .macro PROBE name, function, number
    FUNCTION \name
    mov ip, r0
    ldr r0, =SAVED
    stmia r0!, {r1-r3}
    mov r1, ip
    mov r2, lr
    mov r3, sp
    stmia r0!, {r1-r3}
    subs r0, #24
    mov sp, r0
#ifdef __ARM_FP
    vpush {d0-d7}
#endif
    mov r0, r3
    ldr r1, =\number
    bl tenon_rt_call_starts
#ifdef __ARM_FP
    vpop {d0-d7}
#endif
    ldr r0, [sp, #20]
    mov ip, r0
    pop {r1-r3}
    pop {r0}
    mov sp, ip
    bl \function
    ldr r1, =SAVED
    mov sp, r1
    str r0, [sp, #12]
    bl tenon_rt_call_ended
    ldr r0, [sp, #12]
    ldr r1, [sp, #16]
    ldr r2, [sp, #20]
    mov sp, r2
    bx r1
    .ltorg
    .endm

    FUNCTION tenon_rt_return
    bx lr

    PROBE tenon_rt_probe_of_return, tenon_rt_return, 0
