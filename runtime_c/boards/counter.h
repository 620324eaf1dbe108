/*
 * Counting instructions. With -icount, QEMU moves its clock on by the same time for each one: 128 ns on the Arm
 * boards, where it is read from a timer. RISC-V has a counter of its own.
 */
#ifndef TENON_RUNTIME_COUNTER_H
#define TENON_RUNTIME_COUNTER_H

#include <stdint.h>

/* The fine count wraps within seconds, and the coarse one tells how often. */
typedef struct Reading {
    uint32_t fine, coarse;
} Reading;

#define REGISTER(address) (*(volatile uint32_t *)(address)) /* NOLINT(performance-no-int-to-ptr) */

#if defined(__riscv)

enum { FINE_KHZ = 1000000, INSTRUCTION_NS = 1, FINE_PER_COARSE = 1 << 16 };
uint64_t tenon_rt_retired_instructions(void);

static inline void start_counter(void)
{
}

static inline Reading read_counter(void)
{
    uint64_t count = tenon_rt_retired_instructions();
    return (Reading){(uint32_t)count, (uint32_t)(count / FINE_PER_COARSE)};
}

#elif defined(TENON_RT_NRF51)

enum { COARSE_PRESCALER = 9, FINE_KHZ = 16000, INSTRUCTION_NS = 128, FINE_PER_COARSE = 1 << COARSE_PRESCALER };
enum { TIMER_0 = 0x40008000, TIMER_1 = 0x40009000 };
enum { START = 0x000, CAPTURE = 0x040, BIT_MODE = 0x508, PRESCALER = 0x510, CAPTURED = 0x540, MODE_32_BITS = 3 };

static inline void start_timer(uintptr_t timer, uint32_t prescaler)
{
    REGISTER(timer + BIT_MODE) = MODE_32_BITS;
    REGISTER(timer + PRESCALER) = prescaler;
    REGISTER(timer + START) = 1;
}

static inline void start_counter(void)
{
    start_timer(TIMER_0, 0);
    start_timer(TIMER_1, COARSE_PRESCALER);
}

static inline Reading read_counter(void)
{
    REGISTER(TIMER_0 + CAPTURE) = 1;
    REGISTER(TIMER_1 + CAPTURE) = 1;
    return (Reading){REGISTER(TIMER_0 + CAPTURED), REGISTER(TIMER_1 + CAPTURED)};
}

#else

#ifdef TENON_RT_MPS3
enum { FPGA_IO = 0x49302000, FINE_KHZ = 20000 };
#else
enum { FPGA_IO = 0x40028000, FINE_KHZ = 25000 };
#endif
enum { CLOCK_100_HZ = 0x14, COUNTER = 0x18, INSTRUCTION_NS = 128, FINE_PER_COARSE = FINE_KHZ * 10 };

static inline void start_counter(void)
{
}

static inline Reading read_counter(void)
{
    uint32_t fine = REGISTER(FPGA_IO + COUNTER);
    return (Reading){fine, REGISTER(FPGA_IO + CLOCK_100_HZ)};
}

#endif

/* A timer is out by less than a tick, and ticks more than twice for each instruction, so rounding is exact. */
static inline uint64_t instructions_between(Reading start, Reading end)
{
    uint64_t roughly = (uint64_t)(end.coarse - start.coarse) * FINE_PER_COARSE;
    uint32_t fine = end.fine - start.fine;
    uint64_t wraps = (roughly + (UINT64_C(1) << 31) - fine) >> 32;
    uint64_t ticks = wraps << 32 | fine;
    uint64_t ticks_per_million = (uint64_t)FINE_KHZ * INSTRUCTION_NS;
    return (ticks * 1000000 + ticks_per_million / 2) / ticks_per_million;
}

#endif
