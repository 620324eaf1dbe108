/* For the programs that run without Check: on another runtime, under ThreadSanitizer, or in a child process. */
#ifndef TENON_TESTS_RUNTIME_EXPECT_H
#define TENON_TESTS_RUNTIME_EXPECT_H

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : unexpected(__FILE__, __LINE__, #condition))

static inline _Noreturn void unexpected(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

#endif
