/* Two models in one program. Threads run one of them, and it is closed under them. */
#include <pthread.h>
#include <stdatomic.h>

#include "probe.h"

int twice_open(void);
void twice_close(void);
int twice_run(const float *x, float *y, void *workspace);

enum { THREADS = 4, RUNS = 50, ROWS = 5 };

static atomic_int successes;

/* Every fifth run fails, with a message of its own. */
static void *run_many(void *argument)
{
    int32_t first = *(const int32_t *)argument;
    for (int32_t shift = first; shift < first + RUNS; shift++) {
        char message[64];
        snprintf(message, sizeof message, "the shift is %d", (int)-shift);
        if (shift % 5 == 0)
            expect_error(run_probe(1, -shift), message);
        else
            EXPECT(run_probe(ROWS, shift) == 0);
    }
    return NULL;
}

static void *run_until_closed(void *argument)
{
    while (run_probe(ROWS, *(const int32_t *)argument) == 0)
        successes++;
    expect_error(-1, "no device is open");
    return NULL;
}

static void on_threads(void *(*work)(void *), void (*meanwhile)(void))
{
    pthread_t threads[THREADS];
    int32_t shifts[THREADS];
    for (int i = 0; i < THREADS; i++) {
        shifts[i] = 1 + i * RUNS;
        EXPECT(pthread_create(&threads[i], NULL, work, &shifts[i]) == 0);
    }
    meanwhile();
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

static void run_other_model(void)
{
    _Alignas(64) char workspace[4096];
    const float x[2] = {1.5F, -4};
    float y[2] = {0};
    EXPECT(twice_open() == 0 && twice_run(x, y, workspace) == 0 && y[0] == 3 && y[1] == -8);
    twice_close();
}

static void close_midway(void)
{
    while (successes < RUNS)
        EXPECT(run_probe(ROWS, 0) == 0);
    model_close();
}

int main(void)
{
    EXPECT(model_open() == 0);
    on_threads(run_many, run_other_model);
    on_threads(run_until_closed, close_midway);
    return 0;
}
