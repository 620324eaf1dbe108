#include "console.h"

#include <stdint.h>

enum { WRITE_STRING = 0x04, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };

/* The calling convention leaves the arguments in r0 and r1, where the debugger looks for them. */
__attribute__((naked, noinline)) static void semihost(__attribute__((unused)) int operation,
                                                      __attribute__((unused)) const void *argument)
{
    __asm__ volatile("bkpt 0xab\n\tbx lr");
}

void console_print(const char *text)
{
    semihost(WRITE_STRING, text);
}

void console_print_number(unsigned number)
{
    char digits[sizeof "4294967295"] = {0};
    char *first = &digits[sizeof digits - 1];
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    console_print(first);
}

void console_exit(int status)
{
    const int32_t reason[] = {APPLICATION_EXIT, status};
    for (;;)
        semihost(EXIT_WITH_STATUS, reason);
}
