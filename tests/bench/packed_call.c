/* Calls relay.tn, linked in as a system library. This keeps to the ABI, so that it links with either runtime. */
#include <string.h>

#include <tenon/ffi.h>

int relay_register(void);
int open_relay(void);
int64_t call_relay(int64_t calls);

static TVMFFIObjectHandle relay;

static int next(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)self;
    (void)num_args;
    result->type_index = kTVMFFIInt;
    result->v_int64 = args[0].v_int64 + 1;
    return 0;
}

/* None if the call fails. */
static TVMFFIAny call_global(const char *name, TVMFFIAny *args, int32_t num_args)
{
    TVMFFIObjectHandle function = NULL;
    TVMFFIAny result = {0};
    if (TVMFFIFunctionGetGlobal(&(TVMFFIByteArray){name, strlen(name)}, &function) == 0 && function)
        TVMFFIFunctionCall(function, args, num_args, &result);
    TVMFFIObjectDecRef(function);
    return result;
}

int open_relay(void)
{
    static const char name[] = "bench.next";
    TVMFFIObjectHandle callee = NULL;
    if (relay_register() != 0 || TVMFFIFunctionCreate(NULL, next, NULL, &callee) != 0 ||
        TVMFFIFunctionSetGlobal(&(TVMFFIByteArray){name, sizeof name - 1}, callee, 0) != 0)
        return -1;
    TVMFFIAny prefix = {.type_index = kTVMFFIRawStr, .v_c_str = "relay_"};
    TVMFFIAny args[] = {call_global("ffi.SystemLib", &prefix, 1),
                        {.type_index = kTVMFFIRawStr, .v_c_str = "main"},
                        {.type_index = kTVMFFIBool}};
    relay = call_global("ffi.ModuleGetFunction", args, 3).v_obj;
    return relay ? 0 : -1;
}

/* Gives `calls` if each call added one. */
int64_t call_relay(int64_t calls)
{
    TVMFFIAny argument = {.type_index = kTVMFFIInt};
    for (int64_t i = 0; i < calls; i++) {
        TVMFFIAny result = {0};
        if (TVMFFIFunctionCall(relay, &argument, 1, &result) != 0)
            return -1;
        argument.v_int64 = result.v_int64;
    }
    return argument.v_int64;
}
