/* Setting a slot once. One lock serves all slots, so that initialisers that need each other cannot deadlock. */
#include "core.h"

/* The slots that this thread is setting, innermost first. It holds the lock while there are any. */
typedef struct Running {
    void **slot;
    const struct Running *outer;
} Running;

static THREAD_LOCAL const Running *running;

static int initialise(void **slot, int (*init)(void *argument, void **out), void *argument)
{
    for (const Running *other = running; other; other = other->outer)
        if (other->slot == slot)
            return RAISE("RuntimeError", "an initialiser depends on its own result");
    void *value = NULL;
    const Running current = {slot, running};
    running = &current;
    int status = init(argument, &value);
    running = current.outer;
    if (status != 0)
        return status;
    if (!value)
        return RAISE("RuntimeError", "an initialiser succeeded, but gave NULL");
    SLOT_STORE(slot, value);
    return 0;
}

int trt_init_once(void **slot, int (*init)(void *argument, void **out), void *argument)
{
    if (SLOT_LOAD(slot))
        return 0;
    bool outermost = !running;
    if (outermost)
        trt_lock(LOCK_ONCE);
    int status = SLOT_LOAD(slot) ? 0 : initialise(slot, init, argument);
    if (outermost)
        trt_unlock(LOCK_ONCE);
    return status;
}

static int call_without_argument(void *init, void **out)
{
    return (*(int (**)(void **))init)(out);
}

int TVMFFIHandleInitOnce(void **slot, int (*init)(void **out))
{
    return trt_init_once(slot, call_without_argument, &init);
}
