/* The allocator behind everything that the runtime makes. */
#include "core.h"

#if TENON_RT_MALLOC
#include <stdlib.h>

static void *allocate_with_malloc(void *context, size_t size)
{
    (void)context;
    return malloc(size);
}

static void release_with_free(void *context, void *block)
{
    (void)context;
    free(block);
}

static TenonRtAllocator current = {allocate_with_malloc, release_with_free, NULL};
#else
static TenonRtAllocator current;
#endif

/* Set by the first allocation, after which a block could reach the wrong allocator. */
static void *in_use;

int tenon_rt_set_allocator(const TenonRtAllocator *allocator)
{
    if (!allocator || !allocator->allocate || !allocator->release)
        return RAISE("ValueError", "an allocator needs both of its functions");
    if (SLOT_LOAD(&in_use))
        return RAISE("RuntimeError", "the runtime has allocated already; set the allocator first");
    current = *allocator;
    return 0;
}

void *trt_try_allocate(size_t size)
{
    if (size > PTRDIFF_MAX || !current.allocate)
        return NULL;
    if (!SLOT_LOAD(&in_use))
        SLOT_STORE(&in_use, &current);
    return current.allocate(current.context, size);
}

void *trt_allocate(size_t size)
{
    void *block = trt_try_allocate(size);
    if (!block)
        trt_raise_out_of_memory();
    return block;
}

void trt_free(void *block)
{
    if (block)
        current.release(current.context, block);
}

size_t trt_size_add(size_t a, size_t b)
{
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

char *trt_align(void *address)
{
    return (char *)address + (DATA_ALIGNMENT - (uintptr_t)address % DATA_ALIGNMENT) % DATA_ALIGNMENT;
}
