/* What the programs that call generated modules share. */
#ifndef TENON_TESTS_PACKED_SUPPORT_H
#define TENON_TESTS_PACKED_SUPPORT_H

#include <string.h>

#include <tenon/rt.h>

#include "../runtime/expect.h"

/* A compact tensor of floats, whose sizes follow its data. It lasts until the end of the block. */
#define FLOATS(data, ...)                                                       \
    (&(DLTensor){(data),                                                        \
                 {kDLCPU, 0},                                                   \
                 (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), \
                 {kDLFloat, 32, 1},                                             \
                 (int64_t[]){__VA_ARGS__},                                      \
                 NULL,                                                          \
                 0})

/* Expands to a call's arguments and their count. */
#define ARGUMENTS(...) (TVMFFIAny[]){__VA_ARGS__}, (int32_t)(sizeof((TVMFFIAny[]){__VA_ARGS__}) / sizeof(TVMFFIAny))

static inline const DLTensor *tensor_in(const TVMFFIAny *value)
{
    EXPECT(value->type_index == kTVMFFIDLTensorPtr || value->type_index == kTVMFFITensor);
    return value->type_index == kTVMFFITensor ? (const DLTensor *)(value->v_obj + 1) : value->v_ptr;
}

/* Releases `module`, which its function keeps alive. */
static inline TVMFFIObjectHandle take_main(TVMFFIObjectHandle module)
{
    TVMFFIObjectHandle function = NULL;
    EXPECT(tenon_rt_get_function(module, "main", &function) == 0);
    TVMFFIObjectDecRef(module);
    return function;
}

static inline TVMFFIObjectHandle load_main(const char *path)
{
    TVMFFIObjectHandle module = NULL;
    EXPECT(tenon_rt_load(path, &module) == 0);
    return take_main(module);
}

#endif
