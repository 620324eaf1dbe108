/* A pool of scratch memory, so that a function called again and again stops allocating. */
#include "core.h"

/* Lies just before its workspace. */
typedef struct Block {
    void *allocation;
    size_t capacity;
    struct Block *larger;
    bool in_use;
} Block;

/* The blocks that are not in use, smallest first. LOCK_WORKSPACES guards them. */
static Block *idle;

static Block **first_that_holds(size_t size)
{
    Block **place = &idle;
    while (*place && (*place)->capacity < size)
        place = &(*place)->larger;
    return place;
}

/* The smallest idle block that holds `size`. If none does, one that is too small, which the new one will replace. */
static Block *take_idle(size_t size)
{
    trt_lock(LOCK_WORKSPACES);
    Block **place = first_that_holds(size);
    if (!*place)
        place = &idle;
    Block *block = *place;
    if (block) {
        *place = block->larger;
        block->in_use = true;
    }
    trt_unlock(LOCK_WORKSPACES);
    return block;
}

void tenon_rt_trim_workspaces(void)
{
    for (Block *block = take_idle(0); block; block = take_idle(0))
        trt_free(block->allocation);
}

static Block *new_block(size_t size)
{
    size_t total = trt_size_add(size, sizeof(Block) + DATA_ALIGNMENT);
    char *allocation = trt_try_allocate(total);
    if (!allocation) {
        tenon_rt_trim_workspaces();
        allocation = trt_allocate(total);
    }
    if (!allocation)
        return NULL;
    Block *block = (Block *)trt_align(allocation + sizeof *block) - 1;
    *block = (Block){.allocation = allocation, .capacity = size, .in_use = true};
    return block;
}

static int check_device(int device_type)
{
    return device_type == kDLCPU ? 0 : RAISE("ValueError", "this runtime has workspaces only on the CPU");
}

void *TVMBackendAllocWorkspace(int device_type, int device_id, uint64_t bytes, int code_hint, int bits_hint)
{
    (void)device_id, (void)code_hint, (void)bits_hint;
    if (check_device(device_type) != 0)
        return NULL;
    size_t size = bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
    Block *block = take_idle(size);
    if (block && block->capacity < size) {
        trt_free(block->allocation);
        block = NULL;
    }
    if (!block)
        block = new_block(size);
    return block ? block + 1 : NULL;
}

int TVMBackendFreeWorkspace(int device_type, int device_id, void *workspace)
{
    (void)device_id;
    if (!workspace)
        return 0;
    if (check_device(device_type) != 0)
        return -1;
    Block *block = (Block *)workspace - 1;
    trt_lock(LOCK_WORKSPACES);
    bool was_in_use = block->in_use;
    if (was_in_use) {
        Block **place = first_that_holds(block->capacity);
        block->in_use = false;
        block->larger = *place;
        *place = block;
    }
    trt_unlock(LOCK_WORKSPACES);
    return was_in_use ? 0 : RAISE("ValueError", "the workspace was freed twice");
}
