/* The global functions. */
#include "table.h"

static Table globals;

int TVMFFIFunctionGetGlobal(const TVMFFIByteArray *name, TVMFFIObjectHandle *out)
{
    /* The reference is added under the lock, before another thread can replace the function. */
    trt_lock(LOCK_TABLES);
    const Entry *entry = trt_table_find(&globals, *name);
    *out = trt_retain(entry && entry->value ? entry->value : trt_builtin(*name));
    trt_unlock(LOCK_TABLES);
    return 0;
}

int TVMFFIFunctionSetGlobal(const TVMFFIByteArray *name, TVMFFIObjectHandle function, int allow_override)
{
    if (trt_expect(function, kTVMFFIFunction, "a Function") != 0)
        return -1;
    TVMFFIObjectHandle replaced = NULL;
    trt_lock(LOCK_TABLES);
    Entry *entry = trt_table_add(&globals, *name);
    int status = entry ? 0 : -1;
    if (entry && !allow_override && (entry->value || trt_builtin(*name))) {
        status = RAISE("RuntimeError", "the global function ", entry->name, " is already registered");
    } else if (entry) {
        replaced = entry->value;
        entry->value = trt_retain(function);
    }
    trt_unlock(LOCK_TABLES);
    TVMFFIObjectDecRef(replaced); /* its deleter may call the runtime */
    return status;
}

int tenon_rt_register(const char *name, TVMFFISafeCallType call, void *self)
{
    if (!name)
        return RAISE("ValueError", "a global function needs a name, but got NULL");
    TVMFFIByteArray name_text = trt_text(name);
    TVMFFIObjectHandle function;
    if (TVMFFIFunctionCreate(self, call, NULL, &function) != 0)
        return -1;
    int status = TVMFFIFunctionSetGlobal(&name_text, function, false);
    TVMFFIObjectDecRef(function);
    return status;
}
