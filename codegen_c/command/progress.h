/* A line on the terminal that says what is being done, and is gone before anything else is printed. */
#ifndef TENON_CODEGEN_C_COMMAND_PROGRESS_H
#define TENON_CODEGEN_C_COMMAND_PROGRESS_H

/* Replaces the line; NULL erases it. Does nothing unless standard error is a terminal. */
void show_progress(const char *text);

#endif
