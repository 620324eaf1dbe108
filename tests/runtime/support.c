#include "support.h"

#include <stdio.h>
#include <stdlib.h>

Heap heap;

const char *last_error(void)
{
    static char message[1000];
    return tenon_rt_take_error(message, sizeof message);
}

void assert_error_has(const char *fragment)
{
    const char *message = last_error();
    ck_assert_msg(strstr(message, fragment), "expected an error with \"%s\", but got \"%s\"", fragment, message);
}

static void *allocate(void *context, size_t size)
{
    Heap *counts = context;
    int request = counts->requests++;
    if (request >= counts->refuse_from && request < counts->refuse_until)
        return NULL;
    counts->live++;
    return malloc(size);
}

static void release(void *context, void *block)
{
    ((Heap *)context)->live--;
    free(block);
}

int use_counting_heap(void)
{
    return tenon_rt_set_allocator(&(TenonRtAllocator){allocate, release, &heap});
}

const char *fixture(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/lib%s.so", FIXTURES, name);
    return path;
}

PACKED(load_fixture)
{
    TVMFFIObjectHandle module = NULL;
    int status = tenon_rt_load(fixture(tenon_rt_content(&args[0]).data), &module);
    *result = tenon_rt_object(module);
    return status;
}

PACKED(give_self)
{
    return give_int(result, *(int *)self);
}
