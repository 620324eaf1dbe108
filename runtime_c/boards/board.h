/*
 * The harness on an emulated board, where it has no operating system and reaches the host's files by semihosting.
 * This is what it shares with the tenon command, and what its start-up code and its C know of each other.
 */
#ifndef TENON_RUNTIME_BOARD_H
#define TENON_RUNTIME_BOARD_H

#include <stdint.h>

/* Exit statuses, besides the harness's own. After a fault, the last line printed is its address in hexadecimal. */
enum { TENON_RT_FAULT = 11, TENON_RT_STACK_OVERFLOW, TENON_RT_OVERRUN, TENON_RT_OUT_OF_MEMORY };

/* On each side of an allocation, and at the bottom of the stack. */
enum { TENON_RT_GUARD_BYTES = 256 };

/* In the folder of the tensors: one TenonRtProbedCall after another, in the order of the calls. */
#define TENON_RT_CALLS_FILE "%s/calls"

/* A probe stands in for a function: it calls that with the same arguments and stack pointer, and measures the call. */
typedef struct TenonRtProbedCall {
    uint64_t instructions; /* from the function's first to its return */
    uint32_t stack_bytes;  /* down to the deepest word that it wrote */
    uint32_t probe;
} TenonRtProbedCall;

/* What the start-up code calls. The last two run on a stack of their own. */
_Noreturn void tenon_rt_board_main(void);
_Noreturn void tenon_rt_board_fault(uintptr_t address, uintptr_t stack_pointer);
void tenon_rt_call_starts(uint32_t *stack_pointer, uint32_t probe);
void tenon_rt_call_ended(void);

/* The probe of a function that is one instruction long. */
void tenon_rt_probe_of_return(void);

/* From the linker script. */
extern uint32_t tenon_rt_stack_bottom[];

/* probes.c */
void tenon_rt_start_probes(const char *folder);
void tenon_rt_stop_probes(void);

/* Also there, for harness/watch.h: the instructions since the last start, and a fixed number more. */
void tenon_rt_start_stopwatch(void);
int64_t tenon_rt_read_stopwatch(void);

/* memory.c, which checks every guard whenever memory is released. */
void tenon_rt_guard_stack(void);

_Noreturn void tenon_rt_board_exit(int status);

#endif
