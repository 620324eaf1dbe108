/* Function objects, and calling them. */
#include <string.h>

#include "core.h"

typedef struct Function {
    TVMFFIObject header;
    TVMFFIFunctionCell cell;
    TVMFFISafeCallType call;
    void *self;
    void (*release_self)(void *self);
} Function;

/* The cell is read in place, so that this compiles to one jump. */
int TVMFFIFunctionCall(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    return ((TVMFFIFunctionCell *)((TVMFFIObject *)function + 1))->safe_call(function, args, num_args, result);
}

int tenon_rt_call(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    TVMFFIAny value = tenon_rt_object(NULL);
    int status = trt_expect(function, kTVMFFIFunction, "a Function");
    if (status == 0)
        status = TVMFFIFunctionCall(function, args, num_args, &value);
    if (status != 0 || !result)
        tenon_rt_release(&value);
    if (result)
        *result = value;
    return status;
}

static int call_closure(void *object, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    const Function *function = object;
    return function->call(function->self, args, num_args, result);
}

static int call_symbol(void *object, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    if (result->type_index < kTVMFFIStaticObjectBegin)
        return ((const Function *)object)->call(NULL, args, num_args, result);
    TVMFFIErrorSetRaisedFromCStr("ValueError", "the result holds an object; clear it before the call");
    return -1;
}

static void destroy_function(void *object)
{
    const Function *function = object;
    if (function->release_self)
        function->release_self(function->self);
}

int TVMFFIFunctionCreate(void *self, TVMFFISafeCallType safe_call, void (*deleter)(void *self), TVMFFIObjectHandle *out)
{
    if (!safe_call)
        return RAISE("ValueError", "a Function needs code to call, but got NULL");
    Function *function = trt_object_new(kTVMFFIFunction, sizeof *function, destroy_function);
    if (!function)
        return -1;
    function->cell.safe_call = call_closure;
    function->call = safe_call;
    function->self = self;
    function->release_self = deleter;
    *out = function;
    return 0;
}

int trt_function_from_symbol(void *address, TVMFFIObjectHandle *out)
{
    /* ISO C has no cast between the two kinds of pointer. */
    TVMFFISafeCallType call;
    _Static_assert(sizeof call == sizeof address, "a symbol's address must be able to hold a function's");
    memcpy(&call, &address, sizeof call);
    if (TVMFFIFunctionCreate(NULL, call, NULL, out) != 0)
        return -1;
    ((Function *)*out)->cell.safe_call = call_symbol;
    return 0;
}
