/*
 * Usage: first_call MODULE STARTS MOST_LOOKUPS
 * Releases many threads together on the first call of twice.tn. Each start is a new process, so its slot is empty.
 * The module is built to call counted_lookup in place of the runtime's lookup.
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

enum { THREADS = 32 };

static TVMFFIObjectHandle twice;
static pthread_barrier_t barrier;

/* Counted in relaxed order, so that counting orders nothing that the guard should. */
static atomic_int lookups, successes, errors;

static void count(atomic_int *counter)
{
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

int counted_lookup(TVMFFIObjectHandle context, const char *name, TVMFFIObjectHandle *out);

/* A slow first lookup lets the other threads arrive during it, however few cores there are. */
int counted_lookup(TVMFFIObjectHandle context, const char *name, TVMFFIObjectHandle *out)
{
    if (atomic_fetch_add_explicit(&lookups, 1, memory_order_relaxed) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    return TVMFFIEnvModLookupFromImports(context, name, out);
}

static int double_one(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)self;
    (void)result;
    EXPECT(num_args == 2);
    *(float *)tensor_in(&args[1])->data = 2 * *(const float *)tensor_in(&args[0])->data;
    return 0;
}

static void *call_twice(void *unused)
{
    float x = 21, y = 0;
    char error[256];
    pthread_barrier_wait(&barrier);
    int status = tenon_rt_call(twice, ARGUMENTS(tenon_rt_tensor(FLOATS(&x, 1)), tenon_rt_tensor(FLOATS(&y, 1))), NULL);
    tenon_rt_take_error(error, sizeof error);
    if (status == 0 && y == 42 && *error == '\0')
        count(&successes);
    if (status == -1 && y == 0 && strstr(error, "RuntimeError") && strstr(error, "demo.double"))
        count(&errors);
    return unused;
}

static void release_threads(void)
{
    pthread_t threads[THREADS];
    lookups = successes = errors = 0;
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, call_twice, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

static void start(bool callee_exists, long most_lookups)
{
    EXPECT(pthread_barrier_init(&barrier, NULL, THREADS) == 0);
    if (!callee_exists) {
        release_threads();
        EXPECT(errors == THREADS);
    }
    EXPECT(tenon_rt_register("demo.double", double_one, NULL) == 0);
    release_threads();
    EXPECT(successes == THREADS && lookups >= 1 && lookups <= (callee_exists ? most_lookups : THREADS));

    /* From now on the slot answers. */
    EXPECT(pthread_barrier_destroy(&barrier) == 0 && pthread_barrier_init(&barrier, NULL, 1) == 0);
    lookups = 0;
    call_twice(NULL);
    EXPECT(successes == THREADS + 1 && lookups == 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    twice = load_main(argv[1]);
    for (long i = 0; i < 2 * strtol(argv[2], NULL, 10); i++) {
        pid_t child = fork();
        if (child == 0) {
            start(i % 2 == 0, strtol(argv[3], NULL, 10));
            _exit(0);
        }
        int status = 0;
        EXPECT(child > 0 && waitpid(child, &status, 0) == child);
        if (status != 0)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
    return 0;
}
