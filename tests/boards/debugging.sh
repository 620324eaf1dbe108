#!/bin/sh
# verify --layers, bench --layers and --self-test on a board.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../faults.sh
. "$root/tests/faults.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"

need_boards
real_cc=arm-none-eabi-gcc
cat >net.tn <<'END'
kernel mix(x: i32[4], w: i32[4, 4]) -> y: i32[4] { y[i] = sum(k < 4) x[k] * w[k, i]; }
kernel turn(x: i32[4]) -> y: i32[4] { y[i] = x[3 - i]; }
fn net(x: i8[8, 4]) -> i32[4] {
    const w: i32[4, 4] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
    const start: i32[4] = [1, 2, 3, 4];
    turn(scan(fn(h: i32[4], row: i32[4]) { mix(h, w) + row }, start, i32(x)))
}
END

exits 1 with_fault 'mix.*' 'OUTPUT[2] ^= 1;' verify net.tn --layers --target cortex-m0 --io-in-workspace
says "the layer mix" "is the first to depart" "at position 2,"

# The layers leave out only the entry's own few instructions.
exits 0 tenon bench net.tn --layers --target cortex-m4 --json
whole=$(json_number instructions)
layers=$(sed -n '/"caller"/d; s/^ *{"function".*"instructions": \([0-9]*\),.*/\1/p' stdout | awk '{ sum += $1 } END { print sum }')
[ $((layers - whole)) -le 40 ] && [ $((whole - layers)) -le 40 ] || fail "the layers take $layers of $whole"
says '"visits": 8'

exits 0 tenon verify net.tn --self-test --target cortex-m0
exits 1 with_first_weight 2 bench net.tn --self-test --target cortex-m0
says "net_self_test failed"

# With integers only, the self-test links no routine for floats, and takes no RAM.
tenon build net.tn --self-test --target cortex-m0 -o net.a
arm-none-eabi-nm --undefined-only net.a | awk '$1 == "U" { print $2 }' | grep -Ev "^net_|$integer_routines" >foreign || true
[ ! -s foreign ] || fail "the self-test needs $(xargs <foreign)"
arm-none-eabi-size net.a | awk '/self_test/ { found = 1; ram = $2 + $3 } END { exit !found || ram }' ||
    fail "the self-test is missing, or has variables"
