#define _GNU_SOURCE      /* NOLINT(bugprone-reserved-identifier): glibc declares dladdr only with it. */
#define _DARWIN_C_SOURCE /* NOLINT(bugprone-reserved-identifier): and macOS with this. */
#include "platform.h"

#include "core.h"

#if TENON_RT_THREADS
/* Not <threads.h>: several systems lack it, and ThreadSanitizer does not see glibc's. */
#include <pthread.h>

static pthread_mutex_t mutexes[LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                              PTHREAD_MUTEX_INITIALIZER};
static pthread_key_t exit_key;
static bool has_exit_key;

void trt_lock(Lock lock)
{
    pthread_mutex_lock(&mutexes[lock]);
}

void trt_unlock(Lock lock)
{
    pthread_mutex_unlock(&mutexes[lock]);
}

static void empty_slot(void *address)
{
    void **slot = address, *object = *slot;
    *slot = NULL;
    TVMFFIObjectDecRef(object);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, empty_slot) == 0;
}

void trt_release_at_thread_exit(void **slot)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, slot);
}
#else
void trt_lock(Lock lock)
{
    (void)lock;
}

void trt_unlock(Lock lock)
{
    (void)lock;
}

void trt_release_at_thread_exit(void **slot)
{
    (void)slot;
}
#endif

#if TENON_RT_LOADER
#include <dlfcn.h>

int trt_image_open(const char *path, void **image)
{
    /* Binding now makes a missing function an error here, not a crash at its first call. */
    *image = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *image ? 0 : RAISE("RuntimeError", "cannot load ", path, ": ", dlerror());
}

static bool image_holds(void *image, void *address)
{
    Dl_info info;
    void *holder = dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool same = holder == image;
    if (holder)
        dlclose(holder);
    return same;
}

void *trt_image_symbol(void *image, const char *name, bool own)
{
    void *address = dlsym(image, name);
    return address && own && !image_holds(image, address) ? NULL : address;
}
#else
int trt_image_open(const char *path, void **image)
{
    *image = NULL;
    return RAISE("RuntimeError", "cannot load ", path, ": this runtime has no loader; use a system library");
}

void *trt_image_symbol(void *image, const char *name, bool own)
{
    (void)image, (void)name, (void)own;
    return NULL;
}
#endif
