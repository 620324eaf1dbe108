/* Two contexts on two threads, writing into one folder, give the files that they give one after the other. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/library/scenarios.h"

enum { THREADS = 2, LONGEST_NAME = 32 };

typedef struct Worker {
    const char *prefix, *folder;
    pthread_t thread;
} Worker;

static void *work(void *argument)
{
    const Worker *worker = argument;
    for (const Scenario *scenario = scenarios; scenario->title; scenario++) {
        char name[LONGEST_NAME];
        snprintf(name, sizeof name, "%s_%s", worker->prefix, scenario->title);
        Performance p = {scenario, tenon_context_new(), name, worker->folder};
        expect(p.context && perform(&p) == TENON_OK, &p, "success");
        expect(tenon_compile(p.context, name, worker->folder) == TENON_INVALID_INPUT, &p, "a missing file");
        expect(strstr(tenon_error(p.context), name), &p, "this context's own error");
        tenon_context_free(p.context);
    }
    return NULL;
}

int main(void)
{
    char folder[PATH_CAPACITY];
    make_scratch_folder(folder);
    Worker workers[THREADS] = {{"left", folder}, {"right", folder}};
    const Performance whole = {&(Scenario){"threads"}};

    /* The threads go first, so that anything that is set up on first use is raced for. */
    for (int i = 0; i < THREADS; i++)
        expect(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, &whole, "a thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    uint64_t together = folder_hash(folder);

    empty_folder(folder);
    for (int i = 0; i < THREADS; i++)
        work(&workers[i]);
    expect(folder_hash(folder) == together, &whole, "the same files");
    empty_folder(folder);
    return rmdir(folder) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
