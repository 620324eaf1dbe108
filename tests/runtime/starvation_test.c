/*
 * Refuses each allocation in turn. The step that meets the refusal must raise MemoryError and work when repeated, and
 * in the end as many blocks must be live as when nothing was refused. Tables last for ever, so each run is a process.
 */
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"
#include "support.h"

#define STEP(call)                                                       \
    while ((call) != 0) {                                                \
        EXPECT(strcmp(last_error(), "MemoryError: out of memory") == 0); \
        EXPECT(heap.refuse_until > 0);                                   \
        heap.refuse_until = 0;                                           \
    }

/* For a call that fails in any case. */
static int raises(int status, const char *expected)
{
    TVMFFIObjectHandle error;
    TVMFFIErrorMoveFromRaised(&error);
    EXPECT(status == -1 && error);
    bool as_expected = strcmp(((TVMFFIErrorCell *)tenon_rt_cell(error))->kind.data, expected) == 0;
    TVMFFIErrorSetRaised(as_expected ? NULL : error);
    TVMFFIObjectDecRef(error);
    return as_expected ? 0 : -1;
}

static void use_modules(void)
{
    static int seven = 7;
    static void *context;
    TVMFFIObjectHandle caller, bundle, system, forward;
    TVMFFIAny result, names[] = {tenon_rt_string("answer"), tenon_rt_string("seven"), tenon_rt_string("absent")};
    STEP(tenon_rt_register("seven", give_self, &seven));
    STEP(raises(tenon_rt_register("seven", give_self, &seven), "RuntimeError"));
    STEP(tenon_rt_register("ffi.Module.load_from_bytes.path", load_fixture, NULL));
    STEP(TVMFFIEnvModRegisterContextSymbol("__fixture_context", &seven));
    STEP(TVMFFIEnvModRegisterSystemLibSymbol("p___tvm_ffi__library_ctx", &context));
    STEP(tenon_rt_system_library("p_", &system));
    STEP(tenon_rt_load(fixture("caller"), &caller));
    STEP(tenon_rt_load(fixture("bundle"), &bundle));
    STEP(tenon_rt_import(caller, system));
    STEP(tenon_rt_import(system, bundle));
    STEP(tenon_rt_get_function(caller, "forward", &forward));
    STEP(tenon_rt_call(forward, &names[0], 1, &result));
    EXPECT(context && result.v_int64 == 42);
    STEP(tenon_rt_call(forward, &names[1], 1, &result));
    EXPECT(result.v_int64 == 7);
    STEP(raises(tenon_rt_call(forward, &names[2], 1, &result), "RuntimeError"));
    TVMFFIObjectDecRef(forward);
}

static void use_values(void)
{
    int live_before = heap.live;
    TVMFFIAny text = tenon_rt_string("a long string");
    TVMFFIObjectHandle first, second, third;
    DLManagedTensor *plain;
    DLManagedTensorVersioned *versioned;
    void *workspace;
    STEP(TVMFFIAnyViewToOwnedAny(&text, &text));
    STEP(tenon_rt_tensor_new((DLDataType){kDLInt, 8, 1}, 1, (int64_t[]){5}, &first));
    STEP(TVMFFITensorToDLPack(first, &plain));
    STEP(TVMFFITensorFromDLPack(plain, 0, false, &second));
    STEP(TVMFFITensorToDLPackVersioned(second, &versioned));
    STEP(TVMFFITensorFromDLPackVersioned(versioned, 0, false, &third));
    STEP(!(workspace = TVMBackendAllocWorkspace(kDLCPU, 0, 10, 0, 0)));
    TVMBackendFreeWorkspace(kDLCPU, 0, workspace);
    tenon_rt_trim_workspaces();
    tenon_rt_release(&text);
    TVMFFIObjectDecRef(first);
    TVMFFIObjectDecRef(second);
    TVMFFIObjectDecRef(third);
    EXPECT(heap.live == live_before);
}

/* The heap at the end of a run. */
static Heap run(int refuse_from, int refuse_until)
{
    int channel[2], status;
    ck_assert_int_eq(pipe(channel), 0);
    pid_t child = fork();
    if (child == 0) {
        heap = (Heap){.refuse_from = refuse_from, .refuse_until = refuse_until};
        EXPECT(use_counting_heap() == 0);
        use_modules();
        use_values();
        _exit(write(channel[1], &heap, sizeof heap) != sizeof heap);
    }
    Heap after;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    ck_assert_msg(status == 0, "the run that refuses request %d failed", refuse_from);
    ck_assert_int_eq(read(channel[0], &after, sizeof after), sizeof after);
    close(channel[0]);
    close(channel[1]);
    return after;
}

TEST(every_allocation_may_fail)
{
    Heap fed = run(0, 0);
    ck_assert_int_gt(fed.requests, 50);
    for (int request = 0; request < fed.requests; request++) {
        ck_assert_int_eq(run(request, request + 1).live, fed.live);
        ck_assert_int_eq(run(request, INT_MAX).live, fed.live);
    }
}
