/* What the runtime's files share. Firmware links them directly, so internal names have a prefix too: trt_. */
#ifndef TENON_RUNTIME_CORE_H
#define TENON_RUNTIME_CORE_H

#include "include/tenon/rt.h"
#include "platform.h"

/* Expands to two arguments: an array of the strings, and their count. */
#define PARTS(...) (const char *[]){__VA_ARGS__}, (int32_t)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

/* Raises an error whose message is the strings joined, and gives -1. */
#define RAISE(kind, ...) (TVMFFIErrorSetRaisedFromCStrParts(kind, PARTS(__VA_ARGS__)), -1)

/* Needs no memory. */
void trt_raise_out_of_memory(void);

/* Memory, not cleared. Only trt_try_allocate gives NULL without raising. */
void *trt_try_allocate(size_t size);
void *trt_allocate(size_t size);
void trt_free(void *block);

/* Stops at SIZE_MAX, which no allocation grants. */
size_t trt_size_add(size_t a, size_t b);

/* Of tensors and workspaces. */
enum { DATA_ALIGNMENT = 64 };

/* The first aligned address from `address` on. */
char *trt_align(void *address);

/* An object begins with one count of each kind. A static one keeps them for ever, and so needs no deleter. */
#define ONE_STRONG UINT64_C(1)
#define ONE_WEAK (UINT64_C(1) << 32)
#define FIRST_COUNTS (ONE_STRONG + ONE_WEAK)
#define STATIC_OBJECT(type) .combined_ref_count = FIRST_COUNTS, .type_index = (type)

/* An object of `size` bytes, zero after its header. `destroy`, unless NULL, releases its contents. NULL on failure. */
void *trt_object_new(int32_t type_index, size_t size, void (*destroy)(void *object));

/* Adds a strong reference, and returns the object. */
void *trt_retain(void *object);

/* Raises unless `object` is of this type, whose name goes in the message. */
int trt_expect(TVMFFIObjectHandle object, int32_t type_index, const char *type_name);

TVMFFIByteArray trt_text(const char *text);

/* Copies `bytes` and a NUL to `storage`, and returns the copy. */
TVMFFIByteArray trt_copy_text(char *storage, TVMFFIByteArray bytes);

/* The parts that are not NULL, joined in memory for trt_free. NULL on failure. */
char *trt_join(const char **parts, int32_t count);

/* A Function around a module's packed function. */
int trt_function_from_symbol(void *address, TVMFFIObjectHandle *out);

/* The ffi.* function with this name, or NULL. Borrowed. */
TVMFFIObjectHandle trt_builtin(TVMFFIByteArray name);

/* TVMFFIHandleInitOnce, with an argument for the initialiser. */
int trt_init_once(void **slot, int (*init)(void *argument, void **out), void *argument);

#endif
