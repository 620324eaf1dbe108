#!/bin/sh
# What goes wrong on a board is reported in words.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"

need_boards
model_that_calls trap 0
model_that_calls use_stack 200000
for board in cortex-m0 rv32; do
    exits 3 with_routines $board run trap.tn
    says "faulted on the board" "in the function trap"
    exits 3 with_routines $board run use_stack.tn
    says "overflowed the 128 KiB of stack"
done

model_that_calls write_at 4
exits 3 with_routines cortex-m4 run write_at.tn
says "wrote past the end of a buffer of 4 bytes"
model_that_calls write_at -1
exits 3 with_routines cortex-m55 run write_at.tn --io-in-workspace
says "wrote before the start of a buffer"

model_that_calls hang 0
export TENON_BOARD_SECONDS=1
exits 3 with_routines cortex-m4 run hang.tn
says "had not ended after 1 s" TENON_BOARD_SECONDS
unset TENON_BOARD_SECONDS

echo 'kernel main() -> y: i8[20000000] { y[i] = i8(i); }' >big.tn
exits 1 tenon run big.tn --target rv32
says "does not fit in the 16 MiB of RAM"

exits 2 tenon build big.tn --target cortex-m4 -o big.so
says "-o FILE.a"

# Tools are missing from a path that has only those before them.
echo 'kernel main() -> y: i8[2] { y[i] = i8(i); }' >small.tn
mkdir bin
exits 3 env PATH="$PWD/bin" "$TENON" run small.tn --target rv32
says "install gcc-riscv64-unknown-elf"
printf '#!/bin/sh\nPATH="%s" exec arm-none-eabi-gcc "$@"\n' "$PATH" >bin/arm-none-eabi-gcc
chmod +x bin/arm-none-eabi-gcc
exits 3 env PATH="$PWD/bin" "$TENON" run small.tn --target cortex-m4
says "install qemu-system-arm"
