#include "codegen_c/driver/emulator.h"

#include <stdlib.h>
#include <string.h>

#include "support/number.h"

enum { SECONDS_PER_CALL = 120, MAX_SECONDS = 1000000 };

static int seconds_allowed(Context *ctx, int calls)
{
    const char *setting = getenv("TENON_BOARD_SECONDS");
    int64_t seconds = SECONDS_PER_CALL;
    if (setting && *setting && (!parse_integer(setting, &seconds) || seconds < 1 || seconds > MAX_SECONDS))
        fail(ctx, TENON_BAD_USAGE, "TENON_BOARD_SECONDS is a whole number from 1 to %d, not \"%s\"", MAX_SECONDS,
             setting);
    return (int)min_int(seconds * calls, MAX_SECONDS);
}

static _Noreturn void fail_on_fault(const Firmware *firmware, const char *image, const char *output)
{
    Context *ctx = firmware->ctx;
    const char *last_line = strrchr(output, '\n');
    const char *arguments[] = {image, string_printf(ctx, "0x%s", last_line ? last_line + 1 : "0")};
    const char *place = run_utility(firmware, "addr2line -f -e", (StringVector){arguments, COUNT_OF(arguments)});
    fail(ctx, TENON_TOOL_FAILED,
         "the compiled model faulted on the board %s, in the function %s (at %s): the core refused an instruction, "
         "an address or an alignment",
         firmware->board->machine, string_split(ctx, place, '\n').at[0], arguments[1]);
}

static void check_run(const Firmware *firmware, const char *image, Outcome outcome)
{
    Context *ctx = firmware->ctx;
    const char *machine = firmware->board->machine;
    if (outcome.timed_out)
        fail(ctx, TENON_TOOL_FAILED,
             "the compiled model %s on the board %s; if it is slow and not stuck, set TENON_BOARD_SECONDS to the time "
             "that one call may take",
             outcome.ending, machine);
    if (outcome.exit_status == TENON_RT_FAULT)
        fail_on_fault(firmware, image, outcome.output);
    if (outcome.exit_status == TENON_RT_STACK_OVERFLOW)
        fail(ctx, TENON_TOOL_FAILED, "the compiled model overflowed the %d KiB of stack of the board %s",
             BOARD_STACK_BYTES >> 10, machine);
    if (outcome.exit_status == TENON_RT_OVERRUN)
        fail(ctx, TENON_TOOL_FAILED, "on the board %s, the compiled model wrote %s", machine, outcome.output);
    if (outcome.exit_status == TENON_RT_OUT_OF_MEMORY)
        fail_too_big(firmware, "RAM", BOARD_RAM_BYTES);
}

Outcome run_image(const Firmware *firmware, const char *image, int calls)
{
    Context *ctx = firmware->ctx;
    const Board *board = firmware->board;
    StringVector command = {0};
    add_words(ctx, &command,
              string_printf(ctx,
                            "%s -M %s %s -display none -serial none -monitor none -nic none "
                            "-semihosting-config enable=on,target=native -kernel",
                            board->toolchain->emulator, board->machine, board->emulator_flags));
    PUSH(ctx, command, image);
    Outcome outcome = workshop_run_within(ctx, firmware->workshop, command, seconds_allowed(ctx, calls));
    check_started(firmware, outcome, command.at[0], board->toolchain->emulator_package);
    /* The Arm boards have an Ethernet controller, and QEMU warns that it leads nowhere. */
    const char *line_end = strchr(outcome.output, '\n'), *warning = strstr(outcome.output, "has no peer\n");
    if (warning && warning < line_end)
        outcome.output = line_end + 1;
    check_run(firmware, image, outcome);
    return outcome;
}

ProbedCalls read_probed_calls(const Firmware *firmware)
{
    Context *ctx = firmware->ctx;
    Bytes file = read_file(ctx, string_printf(ctx, TENON_RT_CALLS_FILE, workshop_folder(firmware->workshop)));
    size_t count = file.size / sizeof(TenonRtProbedCall);
    return (ProbedCalls){arena_copy(ctx, file.at, count, sizeof(TenonRtProbedCall)), (int)count};
}
