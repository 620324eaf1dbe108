/* Allocations between guard bytes, which stand in for a sanitizer. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/host.h"
#include "board.h"

enum { GUARD_BYTES = TENON_RT_GUARD_BYTES, GUARD = 0xa5 };

/* It is kept apart from the memory that it describes, which an overrun may have changed. */
typedef struct Allocation {
    unsigned char *block, *start;
    size_t size;
    struct Allocation *next;
} Allocation;

static Allocation *allocations;

#if defined(__NEWLIB__) && !defined(__PICOLIBC__)
extern char __heap_start[], __heap_end[];

/* newlib's own expects the stack to lie above the heap. */
void *_sbrk(ptrdiff_t bytes)
{
    static char *end = __heap_start;
    if (bytes > __heap_end - end)
        return (void *)-1;
    end += bytes;
    return end - bytes;
}
#endif

/* It is aligned as asked and no better, so that code which assumes more meets the fault that a chip would give it. */
void *tenon_rt_allocate(size_t size, size_t alignment)
{
    size_t extra = 2 * (GUARD_BYTES + alignment);
    Allocation *allocation = malloc(sizeof *allocation);
    unsigned char *block = size <= SIZE_MAX - extra ? malloc(size + extra) : NULL;
    if (!allocation || !block)
        tenon_rt_board_exit(TENON_RT_OUT_OF_MEMORY);
    unsigned char *start = block + GUARD_BYTES;
    start += (alignment - (uintptr_t)start) % (2 * alignment);
    memset(start - GUARD_BYTES, GUARD, GUARD_BYTES + size + GUARD_BYTES);
    *allocation = (Allocation){block, start, size, allocations};
    allocations = allocation;
    return memset(start, 0xff, size);
}

void tenon_rt_guard_stack(void)
{
    memset(tenon_rt_stack_bottom, GUARD, GUARD_BYTES);
}

static bool is_intact(const unsigned char *guard)
{
    for (int i = 0; i < GUARD_BYTES; i++)
        if (guard[i] != GUARD)
            return false;
    return true;
}

static void check_guards(void)
{
    if (!is_intact((const unsigned char *)tenon_rt_stack_bottom))
        tenon_rt_board_exit(TENON_RT_STACK_OVERFLOW);
    for (const Allocation *allocation = allocations; allocation; allocation = allocation->next) {
        bool wrote_before = !is_intact(allocation->start - GUARD_BYTES);
        if (wrote_before || !is_intact(allocation->start + allocation->size)) {
            fprintf(stderr, "%s of a buffer of %lu bytes", wrote_before ? "before the start" : "past the end",
                    (unsigned long)allocation->size);
            tenon_rt_board_exit(TENON_RT_OVERRUN);
        }
    }
}

void tenon_rt_deallocate(void *memory)
{
    check_guards();
    for (Allocation **link = &allocations; *link; link = &(*link)->next) {
        Allocation *allocation = *link;
        if (allocation->start == memory) {
            *link = allocation->next;
            free(allocation->block);
            free(allocation);
            return;
        }
    }
}
