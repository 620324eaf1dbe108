/* From reset to main, and the ways out. The emulator has loaded every section in its place, and zeroed the rest. */
#include "board.h"

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv);
void initialise_monitor_handles(void); /* newlib's */

extern char tenon_rt_folder[]; /* which tenon defines beside the probes */

void tenon_rt_board_exit(int status)
{
    fflush(stderr);
    _exit(status);
}

void tenon_rt_board_main(void)
{
#ifndef __PICOLIBC__
    initialise_monitor_handles();
#endif
    char program[] = "harness";
    char *arguments[] = {program, tenon_rt_folder, NULL};
    tenon_rt_guard_stack();
    tenon_rt_start_probes(tenon_rt_folder);
    int status = main(2, arguments);
    tenon_rt_stop_probes();
    tenon_rt_board_exit(status);
}

void tenon_rt_board_fault(uintptr_t address, uintptr_t stack_pointer)
{
    if (stack_pointer < (uintptr_t)tenon_rt_stack_bottom)
        tenon_rt_board_exit(TENON_RT_STACK_OVERFLOW);
    fprintf(stderr, "\n%lx", (unsigned long)address);
    tenon_rt_board_exit(TENON_RT_FAULT);
}
