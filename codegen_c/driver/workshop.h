/* A temporary folder, and the outside programs that work in it. */
#ifndef TENON_CODEGEN_C_DRIVER_WORKSHOP_H
#define TENON_CODEGEN_C_DRIVER_WORKSHOP_H

#include "support/vector.h"

typedef struct Workshop Workshop;

typedef struct Outcome {
    int exit_status;    /* -1 if the program did not start, or a signal ended it */
    const char *ending; /* in words: "exited with status 1" */
    const char *output; /* standard output and standard error together */
    bool started, timed_out;
} Outcome;

/* Runs `work` with a new folder, which is removed whether the work returns, fails or is interrupted. */
void with_workshop(Context *ctx, void (*work)(Context *ctx, const Workshop *workshop, void *argument), void *argument);

const char *workshop_folder(const Workshop *workshop);

/* Runs the program that the first word names, with no shell, and waits for it. */
Outcome workshop_run(Context *ctx, const Workshop *workshop, StringVector words);

/* Likewise, but ends it once it has run for this long, unless that is 0. */
Outcome workshop_run_within(Context *ctx, const Workshop *workshop, StringVector words, int seconds);

/* Adds the words of `text`, which may be NULL. They are separated by blanks, and there is no quoting. */
void add_words(Context *ctx, StringVector *words, const char *text);

#endif
