/*
 * What the cached lookup of a packed function needs: C11 atomics and call_once, or stand-ins where a toolchain lacks
 * them. The choice is automatic; define TENON_ATOMICS or TENON_ONCE to make it yourself.
 */
#ifndef TENON_LOOKUP_H
#define TENON_LOOKUP_H

#include <stdlib.h> /* first, since it may declare call_once, and since it tells which C library this is */

#ifndef TENON_FFI_H
#include "ffi.h"
#endif

/* With 0, the runtime guards each lookup, through TVMFFIHandleInitOnce. */
#ifndef TENON_ATOMICS
#if defined(__STDC_NO_ATOMICS__) || defined(__TINYC__)
#define TENON_ATOMICS 0
#else
#define TENON_ATOMICS 1
#endif
#endif

#define TENON_ONCE_C11 1
#define TENON_ONCE_PTHREAD 2
#define TENON_ONCE_WINDOWS 3
#define TENON_ONCE_NONE 4 /* still safe, but threads that arrive together may each look the function up */

/* Bare-metal libraries have a <threads.h> that does not compile, and do not say so. */
#ifndef TENON_ONCE
#if defined(_WIN32)
#define TENON_ONCE TENON_ONCE_WINDOWS
#elif defined(__APPLE__) || (defined(__unix__) && defined(__STDC_NO_THREADS__))
#define TENON_ONCE TENON_ONCE_PTHREAD
#elif defined(__NEWLIB__) || defined(__PICOLIBC__) || defined(__STDC_NO_THREADS__) || !__STDC_HOSTED__
#define TENON_ONCE TENON_ONCE_NONE
#else
#define TENON_ONCE TENON_ONCE_C11
#endif
#endif

#if TENON_ATOMICS
#include <stdatomic.h>

#if TENON_ONCE == TENON_ONCE_C11
#include <threads.h>
#elif TENON_ONCE == TENON_ONCE_PTHREAD
#include <pthread.h>
#undef ONCE_FLAG_INIT
#define once_flag pthread_once_t
#define ONCE_FLAG_INIT PTHREAD_ONCE_INIT
#define call_once(flag, function) pthread_once(flag, function)
#elif TENON_ONCE == TENON_ONCE_WINDOWS
#include <windows.h>
static inline BOOL CALLBACK tenon_run_once(PINIT_ONCE flag, PVOID function, PVOID *unused)
{
    (void)flag;
    (void)unused;
    ((void (*)(void))function)();
    return TRUE;
}
#undef ONCE_FLAG_INIT
#define once_flag INIT_ONCE
#define ONCE_FLAG_INIT INIT_ONCE_STATIC_INIT
#define call_once(flag, function) InitOnceExecuteOnce(flag, tenon_run_once, (PVOID)(function), NULL)
#else
#undef ONCE_FLAG_INIT
#define once_flag char
#define ONCE_FLAG_INIT 0
#define call_once(flag, function) ((void)(flag), (void)(function))
#endif
#endif

/* A lookup would crash without the context that a loader sets. False, with an error raised, if there is none. */
static inline int tenon_is_loaded(const void *library_context)
{
    if (library_context == NULL)
        TVMFFIErrorSetRaisedFromCStr("RuntimeError", "this module calls packed functions, so it must be loaded as a "
                                                     "module before it is called");
    return library_context != NULL;
}

/* Drops the calling thread's error. */
static inline void tenon_clear_error(void)
{
    TVMFFIObjectHandle error = NULL;
    TVMFFIErrorMoveFromRaised(&error);
    TVMFFIObjectDecRef(error);
}

#endif
