/* What the runtime's unit tests share. The runtime has global state, so they rely on a process for each test. */
#ifndef TENON_TESTS_RUNTIME_SUPPORT_H
#define TENON_TESTS_RUNTIME_SUPPORT_H

#include <string.h>

#include <tenon/rt.h>

#include "fixtures/fixtures.h"
#include "tests/unit/unit.h"

#define ASSERT_OK(call) ck_assert_msg((call) == 0, "%s", last_error())

/* The fragment is looked for in "Kind: message". */
#define ASSERT_RAISES(fragment, call) \
    do {                              \
        ck_assert_int_eq((call), -1); \
        assert_error_has(fragment);   \
    } while (0)

const char *last_error(void);
void assert_error_has(const char *fragment);

/* An allocator that counts, and refuses the requests from number `refuse_from` up to `refuse_until`. */
typedef struct Heap {
    int live, requests, refuse_from, refuse_until;
} Heap;

extern Heap heap;
int use_counting_heap(void);

/* The path of a fixture's library, until the next call. */
const char *fixture(const char *name);

/* The global function ffi.Module.load_from_bytes.path, which loads the fixture that its payload names. */
PACKED(load_fixture);

/* Gives the int that `self` points to. */
PACKED(give_self);

#endif
