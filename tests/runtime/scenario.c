/*
 * One program for either runtime: it uses nothing but the ABI, and expects the same of both.
 * Its argument is the folder of the fixtures.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "fixtures/fixtures.h"

#define ARGS(...) (TVMFFIAny[]){__VA_ARGS__}, (int32_t)(sizeof((TVMFFIAny[]){__VA_ARGS__}) / sizeof(TVMFFIAny))
#define INT(n) ((TVMFFIAny){.type_index = kTVMFFIInt, .v_int64 = (n)})
#define BOOL(b) ((TVMFFIAny){.type_index = kTVMFFIBool, .v_int64 = (b)})
#define TEXT(s) ((TVMFFIAny){.type_index = kTVMFFIRawStr, .v_c_str = (s)})
#define CELL(type, object) ((type *)((TVMFFIObject *)(object) + 1))

static const char *folder;

static TVMFFIObjectHandle global(const char *name)
{
    TVMFFIObjectHandle function;
    EXPECT(TVMFFIFunctionGetGlobal(&(TVMFFIByteArray){name, strlen(name)}, &function) == 0);
    return function;
}

static TVMFFIAny call(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t count)
{
    TVMFFIAny result = {0};
    EXPECT(function && TVMFFIFunctionCall(function, args, count, &result) == 0);
    return result;
}

/* A NULL kind matches any. */
static bool raised(const char *kind, const char *fragment)
{
    TVMFFIObjectHandle error;
    TVMFFIErrorMoveFromRaised(&error);
    bool matches = error && (!kind || strcmp(CELL(TVMFFIErrorCell, error)->kind.data, kind) == 0) &&
                   strstr(CELL(TVMFFIErrorCell, error)->message.data, fragment);
    TVMFFIObjectDecRef(error);
    return matches;
}

static bool fails(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t count, const char *kind, const char *fragment)
{
    TVMFFIAny result = {0};
    return TVMFFIFunctionCall(function, args, count, &result) == -1 && raised(kind, fragment);
}

static TVMFFIAny load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/lib%s.so", folder, name);
    return call(global("ffi.ModuleLoadFromFile"), ARGS(TEXT(path)));
}

static TVMFFIObjectHandle function_of(TVMFFIAny module, const char *name, bool query_imports)
{
    return call(global("ffi.ModuleGetFunction"), ARGS(module, TEXT(name), BOOL(query_imports))).v_ptr;
}

static int define(const char *name, TVMFFISafeCallType body, int allow_override)
{
    TVMFFIObjectHandle function;
    EXPECT(TVMFFIFunctionCreate(NULL, body, NULL, &function) == 0);
    int status = TVMFFIFunctionSetGlobal(&(TVMFFIByteArray){name, strlen(name)}, function, allow_override);
    TVMFFIObjectDecRef(function);
    return status;
}

static PACKED(one)
{
    return give_int(result, 1);
}

static PACKED(two)
{
    return give_int(result, 2);
}

static void check_calls(TVMFFIAny caller)
{
    TVMFFIObjectHandle add = function_of(caller, "add", false);
    EXPECT(caller.type_index == kTVMFFIModule);
    EXPECT(call(add, ARGS(INT(2), INT(3))).v_int64 == 5);
    EXPECT(fails(add, ARGS(INT(2)), "TypeError", "add takes two integers"));
    EXPECT(call(function_of(caller, "has_self", false), NULL, 0).v_int64 == 0);
    EXPECT(call(function_of(caller, "read_context", false), NULL, 0).v_int64 == 7);
    EXPECT(!function_of(caller, "absent", true) && !global("absent"));
    EXPECT(fails(global("ffi.ModuleLoadFromFile"), ARGS(TEXT("./absent.so")), NULL, "absent.so"));
    EXPECT(fails(global("ffi.ModuleGetFunction"), ARGS(INT(1)), "TypeError", "ffi.ModuleGetFunction"));
}

static void check_lookups(TVMFFIAny caller)
{
    TVMFFIObjectHandle forward = function_of(caller, "forward", false);
    EXPECT(fails(forward, ARGS(TEXT("add")), "RuntimeError", "add"));
    EXPECT(fails(forward, ARGS(TEXT("late")), "RuntimeError", "late"));
    EXPECT(define("late", one, false) == 0 && call(forward, ARGS(TEXT("late"))).v_int64 == 1);
    EXPECT(define("late", two, false) == -1 && raised("RuntimeError", "late"));
    EXPECT(define("late", two, true) == 0 && call(global("late"), NULL, 0).v_int64 == 2);
    EXPECT(call(forward, ARGS(TEXT("late"))).v_int64 == 1);

    TVMFFIAny provider = load("provider");
    EXPECT(define("answer", one, false) == 0);
    call(global("ffi.ModuleImportModule"), ARGS(caller, provider));
    EXPECT(call(forward, ARGS(TEXT("answer"))).v_int64 == 42);
    EXPECT(!function_of(caller, "answer", false) && function_of(caller, "answer", true));
    EXPECT(fails(global("ffi.ModuleImportModule"), ARGS(provider, caller), "RuntimeError", ""));
}

static PACKED(load_provider)
{
    const TVMFFIByteArray *payload = CELL(TVMFFIByteArray, args[0].v_obj);
    EXPECT(args[0].type_index == kTVMFFIBytes && payload->size == 8 && memcmp(payload->data, "provider", 8) == 0);
    *result = load("provider");
    return 0;
}

static void check_bundle(void)
{
    EXPECT(define("ffi.Module.load_from_bytes.path", load_provider, false) == 0);
    EXPECT(call(function_of(load("bundle"), "answer", true), NULL, 0).v_int64 == 42);
}

static void check_system_library(void)
{
    static void *context;
    EXPECT(TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi_net_main", address_of(one)) == 0);
    EXPECT(TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi_plain", address_of(two)) == 0);
    EXPECT(TVMFFIEnvModRegisterSystemLibSymbol("net___tvm_ffi__library_ctx", &context) == 0);
    TVMFFIAny net = call(global("ffi.SystemLib"), ARGS(TEXT("net_")));
    EXPECT(context && call(global("ffi.SystemLib"), ARGS(TEXT("net_"))).v_obj == net.v_obj);
    EXPECT(call(function_of(net, "main", false), NULL, 0).v_int64 == 1);
    EXPECT(call(function_of(net, "plain", false), NULL, 0).v_int64 == 2);
    EXPECT(!function_of(call(global("ffi.SystemLib"), NULL, 0), "main", false));
}

static void count_return(DLManagedTensor *loan)
{
    ++*(int *)loan->manager_ctx;
}

static void check_values(void)
{
    TVMFFIAny text;
    EXPECT(TVMFFIStringFromByteArray(&(TVMFFIByteArray){"1234567", 7}, &text) == 0);
    EXPECT(text.type_index == kTVMFFISmallStr && text.small_str_len == 7 && strcmp(text.v_bytes, "1234567") == 0);
    EXPECT(TVMFFIAnyViewToOwnedAny(&TEXT("12345678"), &text) == 0 && text.type_index == kTVMFFIStr);
    EXPECT(text.v_obj->combined_ref_count == 0x100000001 && CELL(TVMFFIByteArray, text.v_obj)->size == 8);

    _Alignas(8) float data[6];
    int returns = 0;
    DLManagedTensor loan = {
        {data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, (int64_t[]){2, 3}, NULL, 0}, &returns, count_return};
    DLManagedTensorVersioned *again;
    TVMFFIObjectHandle tensor;
    EXPECT(TVMFFITensorFromDLPack(&loan, 8, true, &tensor) == 0 && CELL(DLTensor, tensor)->strides[0] == 3);
    EXPECT(TVMFFITensorToDLPackVersioned(tensor, &again) == 0 && again->version.major == 1);
    TVMFFIObjectDecRef(tensor);
    EXPECT(returns == 0 && again->dl_tensor.data == data);
    again->deleter(again);
    EXPECT(returns == 1);
    loan.dl_tensor.byte_offset = 4;
    EXPECT(TVMFFITensorFromDLPack(&loan, 8, true, &tensor) == -1 && raised("RuntimeError", "align") && returns == 1);
}

int main(int argc, char **argv)
{
    static int context_value = 7;
    EXPECT(argc == 2 && TVMFFIEnvModRegisterContextSymbol("__fixture_context", &context_value) == 0);
    folder = argv[1];
    TVMFFIAny caller = load("caller");
    check_calls(caller);
    check_lookups(caller);
    check_bundle();
    check_system_library();
    check_values();
    return 0;
}
