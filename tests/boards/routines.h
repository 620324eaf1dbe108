/* Functions for a model to call, whose behaviour is known. It is included in every file that tenon compiles. */
#ifndef __ASSEMBLER__
#include <stdint.h>

/* Two instructions for each turn. */
static inline __attribute__((always_inline)) void spin(int32_t turns, int8_t *y)
{
#ifdef __riscv
    __asm__ volatile("1: addi %0, %0, -1\n\tbnez %0, 1b" : "+r"(turns));
#else
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n\tbne 1b" : "+l"(turns) : : "cc");
#endif
    y[0] = 0;
}

static __attribute__((noinline, unused)) void use_stack(int32_t bytes, int8_t *y)
{
    volatile int8_t *array = __builtin_alloca((uint32_t)bytes);
    for (int32_t i = bytes - 1; i >= 0; i--)
        array[i] = 1;
    y[0] = array[0];
}

static inline void write_at(int32_t position, int8_t *y)
{
    y[position] = 0;
}

static __attribute__((noinline, unused)) void trap(int32_t unused, int8_t *y)
{
    (void)unused, (void)y;
    __builtin_trap();
}

static inline void hang(int32_t unused, int8_t *y)
{
    for (;;)
        *(volatile int8_t *)y = (int8_t)unused;
}
#endif
