/* Threads released together on each part of the runtime that they share. It runs in the folder of the fixtures. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include <tenon/rt.h>

#include "expect.h"
#include "fixtures/fixtures.h"

enum { THREADS = 32, ROUNDS = 20 };

static pthread_barrier_t barrier;
static atomic_int live_functions, initialisations;

/* What the threads share in one round. */
static struct Round {
    void *context, *outer_slot, *inner_slot;
    TVMFFIObjectHandle found[THREADS], modules[THREADS], shared;
    atomic_int registrations;
} rounds[ROUNDS];

static void wait_for_all(void)
{
    pthread_barrier_wait(&barrier);
}

static void forget_function(UNUSED void *self)
{
    live_functions--;
}

static PACKED(nothing)
{
    return 0;
}

static TVMFFIObjectHandle new_function(void)
{
    TVMFFIObjectHandle function;
    EXPECT(TVMFFIFunctionCreate(NULL, nothing, forget_function, &function) == 0);
    live_functions++;
    return function;
}

static bool took_error(const char *fragment)
{
    char message[256];
    return strstr(tenon_rt_take_error(message, sizeof message), fragment);
}

static void replace_and_call_a_global(void)
{
    const TVMFFIByteArray name = {"contended", 9};
    TVMFFIObjectHandle function = new_function();
    EXPECT(TVMFFIFunctionSetGlobal(&name, function, true) == 0);
    TVMFFIObjectDecRef(function);
    EXPECT(TVMFFIFunctionGetGlobal(&name, &function) == 0 && tenon_rt_call(function, NULL, 0, NULL) == 0);
    TVMFFIObjectDecRef(function);
}

static void load_and_import(void)
{
    TVMFFIObjectHandle caller, provider, forward;
    TVMFFIAny name = tenon_rt_string("answer"), result;
    EXPECT(tenon_rt_load("./libcaller.so", &caller) == 0 && tenon_rt_load("./libprovider.so", &provider) == 0);
    EXPECT(tenon_rt_import(caller, provider) == 0 && tenon_rt_get_function(caller, "forward", &forward) == 0);
    EXPECT(tenon_rt_call(forward, &name, 1, &result) == 0 && result.v_int64 == 42);
    TVMFFIObjectDecRef(forward);
}

static void look_up(struct Round *round, int thread)
{
    char name[16], symbol[64];
    snprintf(name, sizeof name, "round%d", (int)(round - rounds));
    snprintf(symbol, sizeof symbol, "%s__tvm_ffi__library_ctx", name);
    EXPECT(TVMFFIEnvModRegisterSystemLibSymbol(symbol, &round->context) == 0);
    EXPECT(tenon_rt_system_library(name, &round->modules[thread]) == 0);
    EXPECT(TVMFFIEnvModLookupFromImports(round->context, name, &round->found[thread]) == -1);
    wait_for_all();
    EXPECT(took_error(name));
    round->registrations += tenon_rt_register(name, nothing, NULL) == 0;
    EXPECT(TVMFFIEnvModLookupFromImports(round->context, name, &round->found[thread]) == 0);
    wait_for_all();
    EXPECT(round->registrations == 1);
    EXPECT(round->modules[thread] == round->modules[0] && round->found[thread] == round->found[0]);
}

static _Thread_local struct Round *current_round;

/* Every other attempt fails. The counter is plain, since initialisers run one at a time. */
static int init_inner(void **out)
{
    static int attempts;
    *out = &attempts;
    initialisations++;
    return attempts++ % 2 == 0 ? -1 : 0;
}

static int init_outer(void **out)
{
    *out = current_round;
    return TVMFFIHandleInitOnce(&current_round->inner_slot, init_inner);
}

static void initialise(struct Round *round)
{
    current_round = round;
    if (TVMFFIHandleInitOnce(&round->outer_slot, init_outer) != 0)
        EXPECT(TVMFFIHandleInitOnce(&round->outer_slot, init_outer) == 0);
    EXPECT(round->outer_slot == round && *(int *)round->inner_slot == 2 * (round - rounds + 1));
}

static void use_a_workspace(int thread)
{
    size_t size = 100 * (size_t)(thread + 1);
    char *workspace = TVMBackendAllocWorkspace(kDLCPU, 0, size, 0, 0);
    EXPECT(workspace);
    memset(workspace, thread, size);
    EXPECT(TVMBackendFreeWorkspace(kDLCPU, 0, workspace) == 0);
    if (thread == 0)
        tenon_rt_trim_workspaces();
}

/* The last strong reference goes while the others lock their weak ones. */
static void race_with_death(struct Round *round, int thread)
{
    tenon_rt_weak_retain(round->shared);
    wait_for_all();
    if (thread == 0)
        TVMFFIObjectDecRef(round->shared);
    TVMFFIObjectDecRef(tenon_rt_weak_lock(round->shared));
    tenon_rt_weak_release(round->shared);
}

static void *run_thread(void *argument)
{
    int thread = *(int *)argument;
    for (struct Round *round = rounds; round < rounds + ROUNDS; round++) {
        wait_for_all();
        load_and_import();
        replace_and_call_a_global();
        look_up(round, thread);
        initialise(round);
        use_a_workspace(thread);
        race_with_death(round, thread);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    EXPECT(pthread_barrier_init(&barrier, NULL, THREADS) == 0);
    for (int i = 0; i < ROUNDS; i++)
        rounds[i].shared = new_function();
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        EXPECT(pthread_create(&threads[i], NULL, run_thread, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
    EXPECT(live_functions == 1 && initialisations == 2 * ROUNDS);
    return 0;
}
