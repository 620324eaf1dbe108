#include "codegen_c/command/progress.h"

#include <stdio.h>
#include <unistd.h>

/* Spaces erase the line, since they work on any terminal. */
void show_progress(const char *text)
{
    static int shown_length;
    if (shown_length > 0)
        fprintf(stderr, "\r%*s\r", shown_length, "");
    shown_length = text && isatty(STDERR_FILENO) ? fprintf(stderr, "tenon: %s...", text) : 0;
}
