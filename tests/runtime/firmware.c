/* What firmware does: its own allocator, two registered modules, an import, a global, calls and an error. */
#include <string.h>

#include <tenon/rt.h>

#include "fixtures/fixtures.h"

static void *allocate(UNUSED void *context, size_t size)
{
    static uint64_t heap[1024];
    static size_t used;
    size_t words = (size + 7) / 8;
    if (words > sizeof heap / 8 - used)
        return NULL;
    used += words;
    return &heap[used - words];
}

static void release(UNUSED void *context, UNUSED void *block)
{
}

static bool forwards(TVMFFIObjectHandle forward, const char *name, int64_t expected)
{
    TVMFFIAny args[3], result;
    args[0] = tenon_rt_string(name);
    args[1] = tenon_rt_int(2);
    args[2] = tenon_rt_int(3);
    return tenon_rt_call(forward, args, 3, &result) == 0 && result.v_int64 == expected;
}

static bool error_has(const char *fragment)
{
    char message[128];
    return strstr(tenon_rt_take_error(message, sizeof message), fragment);
}

int main(void)
{
    TVMFFIObjectHandle caller, provider, forward;
    bool works = tenon_rt_set_allocator(&(TenonRtAllocator){allocate, release, NULL}) == 0 &&
                 TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi__library_ctx", &__tvm_ffi__library_ctx) == 0 &&
                 TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi_forward", address_of(__tvm_ffi_forward)) == 0 &&
                 TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi_p_answer", address_of(__tvm_ffi_answer)) == 0 &&
                 tenon_rt_system_library("", &caller) == 0 && tenon_rt_system_library("p_", &provider) == 0 &&
                 tenon_rt_import(caller, provider) == 0 && tenon_rt_get_function(caller, "forward", &forward) == 0 &&
                 forwards(forward, "answer", 42) && !forwards(forward, "sum", 5) && error_has("function sum") &&
                 tenon_rt_register("sum", __tvm_ffi_add, NULL) == 0 && forwards(forward, "sum", 5) &&
                 tenon_rt_load("a.so", &caller) == -1 && error_has("no loader") &&
                 TVMBackendFreeWorkspace(kDLCPU, 0, TVMBackendAllocWorkspace(kDLCPU, 0, 100, 0, 0)) == 0;
    return works ? 0 : 1;
}
