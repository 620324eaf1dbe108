/*
 * What libtenon_rt adds to the packed-function ABI. Status, errors and ownership are as in ffi.h, and every function
 * may be called from any thread unless its comment says otherwise.
 */
#ifndef TENON_RT_H
#define TENON_RT_H

#include <stdbool.h>

#include "ffi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Stands in for malloc and free. It is as thread-safe as the program needs, and never calls the runtime. */
typedef struct TenonRtAllocator {
    void *(*allocate)(void *context, size_t size); /* aligned as by malloc; NULL on failure */
    void (*release)(void *context, void *block);
    void *context;
} TenonRtAllocator;

/* Copies `allocator`. Call it before anything else, on one thread: it fails once the runtime has allocated. */
int tenon_rt_set_allocator(const TenonRtAllocator *allocator);

/* Values to pass as arguments. They borrow what they point to. */
TVMFFIAny tenon_rt_int(int64_t value);
TVMFFIAny tenon_rt_bool(bool value);
TVMFFIAny tenon_rt_float(double value);
TVMFFIAny tenon_rt_string(const char *text);
TVMFFIAny tenon_rt_tensor(DLTensor *tensor);
TVMFFIAny tenon_rt_object(TVMFFIObjectHandle object); /* None for NULL */

/* The content of any form of string or bytes, which may lie inside *value. Its data is NULL for other values. */
TVMFFIByteArray tenon_rt_content(const TVMFFIAny *value);

/* Releases an owned value, and leaves None. */
void tenon_rt_release(TVMFFIAny *value);

/* The cell of an object: the DLTensor of a Tensor, for one. */
void *tenon_rt_cell(TVMFFIObjectHandle object);

/* A weak reference keeps only an object's storage. Locking it gives a strong one, or NULL if the object has died. */
void tenon_rt_weak_retain(TVMFFIObjectHandle object);
void tenon_rt_weak_release(TVMFFIObjectHandle object);
TVMFFIObjectHandle tenon_rt_weak_lock(TVMFFIObjectHandle object);

/* A compact Tensor of zeros on the CPU, aligned to 64 bytes. */
int tenon_rt_tensor_new(DLDataType dtype, int32_t ndim, const int64_t *shape, TVMFFIObjectHandle *out);

/* A shared library, named as for dlopen. The same library always gives the same Module, and is never unloaded. */
int tenon_rt_load(const char *path, TVMFFIObjectHandle *out);

/* The Module made of the symbols that TVMFFIEnvModRegisterSystemLibSymbol got under `prefix`, which may be "". */
int tenon_rt_system_library(const char *prefix, TVMFFIObjectHandle *out);

/* Lets `module` call the functions of `dependency`. A cycle is an error. */
int tenon_rt_import(TVMFFIObjectHandle module, TVMFFIObjectHandle dependency);

/* A function that the module itself exports. Its absence is an error. */
int tenon_rt_get_function(TVMFFIObjectHandle module, const char *name, TVMFFIObjectHandle *out);

/* Registers a global function, which gets `self` as its first parameter. A name that is taken is an error. */
int tenon_rt_register(const char *name, TVMFFISafeCallType call, void *self);

/* Clears *result and calls the function. With a NULL `result`, what the function gives is released. */
int tenon_rt_call(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t num_args, TVMFFIAny *result);

/* Empties this thread's error slot into `buffer`, as "Kind: message" cut to fit, or "". Returns `buffer`. */
char *tenon_rt_take_error(char *buffer, size_t size);

/* Gives the workspaces that are not in use back to the allocator. */
void tenon_rt_trim_workspaces(void);

#ifdef __cplusplus
}
#endif

#endif
