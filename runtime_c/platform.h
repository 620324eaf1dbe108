/*
 * All that the runtime asks of the system. Define one of these as 0 to do without it:
 *   TENON_RT_THREADS  POSIX threads and C11 atomics; on by default on a POSIX system
 *   TENON_RT_LOADER   dlopen; likewise
 *   TENON_RT_MALLOC   malloc and free as the default allocator; on by default everywhere
 */
#ifndef TENON_RUNTIME_PLATFORM_H
#define TENON_RUNTIME_PLATFORM_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__unix__) || defined(__APPLE__)
#define TRT_POSIX 1
#else
#define TRT_POSIX 0
#endif

#ifndef TENON_RT_THREADS
#ifdef _WIN32
#error "the runtime has no locks for Windows; define TENON_RT_THREADS as 0 and call it from one thread"
#endif
#define TENON_RT_THREADS TRT_POSIX
#endif
#ifndef TENON_RT_LOADER
#define TENON_RT_LOADER TRT_POSIX
#endif
#ifndef TENON_RT_MALLOC
#define TENON_RT_MALLOC 1
#endif

#if TENON_RT_THREADS
#include <stdatomic.h>

#define THREAD_LOCAL _Thread_local

/* The ABI declares counts and slots as plain words, so they become atomic here. */
_Static_assert(sizeof(_Atomic uint64_t) == sizeof(uint64_t), "an atomic count must fit the ABI's");
#define COUNT_LOAD(count) atomic_load_explicit((_Atomic uint64_t *)(count), memory_order_relaxed)
#define COUNT_ADD(count, n) atomic_fetch_add_explicit((_Atomic uint64_t *)(count), n, memory_order_relaxed)
#define COUNT_SUBTRACT(count, n) atomic_fetch_sub_explicit((_Atomic uint64_t *)(count), n, memory_order_acq_rel)
#define COUNT_REPLACE(count, expected, n) atomic_compare_exchange_weak((_Atomic uint64_t *)(count), expected, n)
#define SLOT_LOAD(slot) atomic_load_explicit((void *_Atomic *)(slot), memory_order_acquire)
#define SLOT_STORE(slot, value) atomic_store_explicit((void *_Atomic *)(slot), value, memory_order_release)
#else
#define THREAD_LOCAL

/* As above, subtracting gives the count from before. */
#define COUNT_LOAD(count) (*(count))
#define COUNT_ADD(count, n) (*(count) += (n))
#define COUNT_SUBTRACT(count, n) ((*(count) -= (n)) + (n))
#define COUNT_REPLACE(count, expected, n) (*(count) = (n), true)
#define SLOT_LOAD(slot) (*(slot))
#define SLOT_STORE(slot, value) (*(slot) = (value))
#endif

/* None is recursive. Only under LOCK_ONCE may another be taken, or any code of the user's but the allocator run. */
typedef enum Lock { LOCK_ONCE, LOCK_TABLES, LOCK_WORKSPACES, LOCK_COUNT } Lock;

void trt_lock(Lock lock);
void trt_unlock(Lock lock);

/* Arranges that the object in a thread-local slot, if any, is released when the calling thread ends. */
void trt_release_at_thread_exit(void **slot);

/*
 * Shared libraries. They are never closed, since tables and objects keep addresses inside them. The system holds a lock
 * of its own while a library's constructors call the runtime, so these two must not be called under LOCK_TABLES.
 */
int trt_image_open(const char *path, void **image);

/* NULL if absent. Unless `own` is set, the libraries that the image needs are searched as well. */
void *trt_image_symbol(void *image, const char *name, bool own);

#endif
