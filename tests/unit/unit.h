/*
 * Unit tests, on Check. A file is a suite, and needs only its line in tests/sources.am.
 * `CK_RUN_SUITE=arith tests/unit/unit` runs the tests of arith_test.c alone.
 */
#ifndef TENON_TESTS_UNIT_H
#define TENON_TESTS_UNIT_H

#include <check.h>

/* Check has a macro with the name of the library's function. */
#undef fail

#include "support/context.h"

/* gcc cannot tell that nothing changes between the setjmp of ASSERT_FAILS and the jump back. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

/* Starts a test, whose body has a fresh context `ctx`. An error from the library fails the test with its message. */
#define TEST(name)                                            \
    static void name##_body(Context *ctx);                    \
    START_TEST(name)                                          \
    {                                                         \
        run_with_context(name##_body);                        \
    }                                                         \
    END_TEST                                                  \
    __attribute__((constructor)) static void name##_add(void) \
    {                                                         \
        add_test(__FILE__, name);                             \
    }                                                         \
    static void name##_body(__attribute__((unused)) Context *ctx)

/* Asserts that a statement fails with this status, and with a message that contains `fragment`. */
#define ASSERT_FAILS(expected_status, fragment, ...)                                                             \
    do {                                                                                                         \
        jmp_buf on_failure;                                                                                      \
        const Trap trap = set_trap(ctx, &on_failure);                                                            \
        if (setjmp(on_failure) == 0) {                                                                           \
            __VA_ARGS__;                                                                                         \
        }                                                                                                        \
        clear_trap(ctx, &trap);                                                                                  \
        ck_assert_msg(failed_with(ctx, expected_status, fragment),                                               \
                      "expected %s with \"%s\", but got status %d with \"%.1000s\"", #expected_status, fragment, \
                      ctx->status, ctx->error);                                                                  \
    } while (0)

/* The rest serves those two macros. */

void add_test(const char *file, const TTest *test);
void run_with_context(void (*body)(Context *ctx));

/* What a failure leaves changed in the context. */
typedef struct Trap {
    jmp_buf *on_failure;
    const Origin *origin;
    const char *pass;
} Trap;

Trap set_trap(Context *ctx, jmp_buf *on_failure);
void clear_trap(Context *ctx, const Trap *trap);
bool failed_with(const Context *ctx, TenonStatus status, const char *fragment);

#endif
