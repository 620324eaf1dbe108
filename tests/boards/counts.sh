#!/bin/sh
# What bench reports on each board, against what the code is known to take.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"

need_boards
for board in $boards; do
    check_counter "$board" 100000
done

# The array, and a few words of saved registers.
model_that_calls use_stack 3000
for board in cortex-m0 rv32; do
    exits 0 with_routines $board bench use_stack.tn --json
    stack=$(json_number stack_bytes)
    [ "$stack" -ge 3000 ] && [ "$stack" -le 3064 ] || fail "a stack of $stack bytes holds an array of 3000"
    [ "$(json_number ram_bytes)" -eq $((stack + 4)) ] || fail "RAM is not the stack and the output"
done

# A core without an FPU pulls in routines for floats. The input outlives the first layer, since the second reads it.
cat >two.tn <<'PROGRAM'
fn main(x: f32[1, 4]) -> f32[1, 4] {
    const w: f32[4, 4] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
    matmul(matmul(x, w), w) + x
}
PROGRAM
exits 0 tenon bench two.tn --target cortex-m0 --io-in-workspace --json
says '"live_bytes": 32,' '"weight_bytes": 64,' '"io_bytes": 0,'
tenon build two.tn --target cortex-m0 --io-in-workspace -o two.a
own=$(arm-none-eabi-size -t two.a | awk 'END {print $1}')
[ "$(json_number library_bytes)" -gt 500 ] || fail "the routines for floats are not counted"
padding=$(($(json_number flash_bytes) - $(json_number library_bytes) - own))
[ "$padding" -ge 0 ] && [ "$padding" -lt 16 ] || fail "flash is not the $own bytes of the objects and the libraries"
