/* Counted objects. The strong references together hold one weak reference, which the last of them gives up. */
#include <string.h>

#include "core.h"

/* Lies just before each object that the runtime allocates. */
typedef union Preamble {
    void (*destroy)(void *object);
    uint64_t alignment;
} Preamble;

static void delete_object(void *object, int flags)
{
    Preamble *preamble = (Preamble *)object - 1;
    if ((flags & kTVMFFIObjectDeleterFlagBitMaskStrong) && preamble->destroy)
        preamble->destroy(object);
    if (flags & kTVMFFIObjectDeleterFlagBitMaskWeak)
        trt_free(preamble);
}

void *trt_object_new(int32_t type_index, size_t size, void (*destroy)(void *object))
{
    Preamble *preamble = trt_allocate(trt_size_add(sizeof *preamble, size));
    if (!preamble)
        return NULL;
    preamble->destroy = destroy;
    TVMFFIObject *object = memset(preamble + 1, 0, size);
    object->combined_ref_count = FIRST_COUNTS;
    object->type_index = type_index;
    object->deleter = delete_object;
    return object;
}

static uint64_t *counts_of(TVMFFIObjectHandle object)
{
    return &((TVMFFIObject *)object)->combined_ref_count;
}

static uint32_t strong_count(uint64_t counts)
{
    return (uint32_t)counts;
}

static void run_deleter(TVMFFIObject *object, int flags)
{
    if (object->deleter)
        object->deleter(object, flags);
}

void *trt_retain(void *object)
{
    if (object)
        COUNT_ADD(counts_of(object), ONE_STRONG);
    return object;
}

int TVMFFIObjectIncRef(TVMFFIObjectHandle object)
{
    trt_retain(object);
    return 0;
}

int TVMFFIObjectDecRef(TVMFFIObjectHandle object)
{
    if (!object)
        return 0;
    uint64_t before = COUNT_SUBTRACT(counts_of(object), ONE_STRONG);
    if (before == FIRST_COUNTS) {
        run_deleter(object, kTVMFFIObjectDeleterFlagBitMaskBoth);
    } else if (strong_count(before) == 1) {
        run_deleter(object, kTVMFFIObjectDeleterFlagBitMaskStrong);
        tenon_rt_weak_release(object);
    }
    return 0;
}

void tenon_rt_weak_retain(TVMFFIObjectHandle object)
{
    if (object)
        COUNT_ADD(counts_of(object), ONE_WEAK);
}

void tenon_rt_weak_release(TVMFFIObjectHandle object)
{
    if (object && COUNT_SUBTRACT(counts_of(object), ONE_WEAK) == ONE_WEAK)
        run_deleter(object, kTVMFFIObjectDeleterFlagBitMaskWeak);
}

TVMFFIObjectHandle tenon_rt_weak_lock(TVMFFIObjectHandle object)
{
    uint64_t counts = object ? COUNT_LOAD(counts_of(object)) : 0;
    while (strong_count(counts) > 0)
        if (COUNT_REPLACE(counts_of(object), &counts, counts + ONE_STRONG))
            return object;
    return NULL;
}

void *tenon_rt_cell(TVMFFIObjectHandle object)
{
    return (TVMFFIObject *)object + 1;
}

int trt_expect(TVMFFIObjectHandle object, int32_t type_index, const char *type_name)
{
    if (object && ((TVMFFIObject *)object)->type_index == type_index)
        return 0;
    return RAISE("TypeError", "expected ", type_name, ", but got ", object ? "another type of object" : "NULL");
}
