/* Uses of the public API that end in generated files. */
#ifndef TENON_TESTS_LIBRARY_SCENARIOS_H
#define TENON_TESTS_LIBRARY_SCENARIOS_H

#include <stdbool.h>
#include <stdint.h>

#include "tenon/tenon.h"

enum { PATH_CAPACITY = 4096, MOST_OPTIONS = 3 };

typedef struct Scenario {
    const char *title;
    const char *model;                           /* a file in tests/library; or else */
    const TenonModule *(*build)(TenonContext *); /* NULL after a failure */
    const char *options[MOST_OPTIONS][2];        /* keys and values, up to a NULL key */
} Scenario;

/* Up to one that has no title. */
extern const Scenario scenarios[];

typedef struct Performance {
    const Scenario *scenario;
    TenonContext *context;
    const char *name, *folder;
    int options_set;
} Performance;

/* After a failure it may be called again, and then starts from the call that failed. */
TenonStatus perform(Performance *performance);

/* A hash of the names and contents of a folder's files. Anything else in it, such as a folder, changes it too. */
uint64_t folder_hash(const char *folder);

/* The folder is under $TMPDIR. */
void make_scratch_folder(char path[PATH_CAPACITY]);

void empty_folder(const char *folder);

/* Ends the test with a message unless `holds`. */
void expect(bool holds, const Performance *performance, const char *what);

#endif
