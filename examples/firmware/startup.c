/* From reset to main, on a Cortex-M core with an FPU. */
#include <stdint.h>
#include <string.h>

#include "console.h"

/* From firmware.ld. */
extern char stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];

#define REGISTER(address) (*(volatile uint32_t *)(address)) /* NOLINT(performance-no-int-to-ptr) */
#define CCR REGISTER(0xe000ed14)
#define CPACR REGISTER(0xe000ed88)

int main(void);
void reset(void);

void reset(void)
{
    CPACR |= UINT32_C(0xf) << 20; /* coprocessors 10 and 11: the FPU and Helium */
#ifdef __ARM_FEATURE_MVE
    CCR |= UINT32_C(1) << 19; /* low-overhead loops */
#endif
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    memcpy(data_start, data_in_flash, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    console_exit(main());
}

static void fault(void)
{
    console_print("fault\n");
    console_exit(2);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
