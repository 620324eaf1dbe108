#!/bin/sh
# --self-test, on the host.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../faults.sh
. "$root/tests/faults.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

# A user's program. The size is given at run time, and the only index that the model accepts is 0.
cat >net.tn <<'END'
fn net(x: f32[n, 2], ids: i32[3]) -> (y: f32[n, 2], picked: i16[3]) {
    const w: f32[2, 2] = [1, 2, 3, 4];
    const table: i16[1] = [7];
    (dot(x, w), gather(table, ids, axis = 0))
}
END
cat >main.c <<'END'
#include "out/net.h"

#include <stdio.h>

int main(void)
{
    static _Alignas(NET_WORKSPACE_ALIGN) unsigned char workspace[4096];
    float y[NET_SELF_TEST_OUTPUT_0_ELEMENTS];
    int16_t picked[NET_OUTPUT_1_ELEMENTS];
    net_self_test_report report;
    int result = net_self_test(y, picked, workspace, &report);
    if (result == NET_SELF_TEST_DIFFERS && report.output == 1)
        printf("at %zu: %d, not %d\n", report.position, *(const int16_t *)report.got, *(const int16_t *)report.expected);
    return result == net_self_test(y, picked, workspace, NULL) ? result : 9;
}
END
exits 0 tenon compile net.tn --self-test -o out
exits 0 tenon compile net.tn --self-test -o again
diff -r out again
# shellcheck disable=SC2086
(cd out && cc $strict_flags -O2 -fno-pie -fno-stack-protector -c ./*.c && nm net_self_test.o >symbols)
! grep -E ' [bBcCdDgGsS] | U .*(printf|alloc)' out/symbols || fail "the self-test needs RAM or the C library"
cc -no-pie main.c out/*.o -lm -o program
exits 0 ./program
sed 's/^ *7,/8,/' again/net_weights.c >out/net_weights.c
cc -no-pie main.c out/net.o out/net_self_test.o out/net_weights.c -lm -o program
exits 1 ./program
says "at 0: 8, not 7"

# The option changes nothing in the model's own code.
exits 0 tenon compile net.tn -o plain
sed 1,5d plain/net.c >plain.txt
sed 1,5d out/net.c | cmp - plain.txt

# `verify` runs the self-test too. With constant outputs, the tolerance is known: 1e-4 of 1000.
export CFLAGS="-O0 $strict_flags"
echo 'fn fixed(x: f32[2]) -> f32[2] { const w: f32[2] = [1, 1000]; x * 0 + w }' >fixed.tn
zeros 8 | npy x.npy '<f4' 2,
exits 0 with_first_weight 1.09f run fixed.tn -i x.npy --self-test --target c
exits 1 with_first_weight 1.11f run fixed.tn -i x.npy --self-test --target c
says "fixed_self_test failed: in call 0, output 0 differs at position 0"

# State, tensors in the workspace, small floats, and outputs that are not finite.
cat >stream.tn <<'END'
state total: f32[8] = 0;
fn stream(x: f32[8], total: f32[8]) -> (half: f16[8], wild: f32[8], sign: bool[8], f32[8]) {
    (f16(total + x), log(floor(x + 0.5)), x > 0, total + x)
}
END
exits 0 tenon verify stream.tn --self-test --target c --io-in-workspace
exits 0 tenon compile stream.tn --self-test -o stream
grep -q 'NAN' stream/stream_self_test.c && grep -q -- '-INFINITY' stream/stream_self_test.c || fail "all is finite"

# Staged weights, and sizes that must be larger than the first that is tried.
cat >wide.tn <<'END'
fn wide(x: f32[n, 2]) -> f32[1, 2] {
    const w: f32[2, 2] = [1, 2, 3, 4];
    const row: i32[1] = [5];
    gather(dot(x, w), row, axis = 0)
}
END
exits 0 tenon verify wide.tn --self-test --target c --stage w --dim n=1..9

# Only a rate that the model names gives an index that is in range.
cat >rate.tn <<'END'
fn rate(x: f32[1], hertz: i32[1]) -> f32[1] { gather(x, i32(hertz != 8000), axis = 0) }
END
exits 0 tenon compile rate.tn --self-test -o rate
grep -q 'known_hertz.* = {8000};' rate/rate_self_test.c || fail "the rate is not the one that works"

printf '%s\n' 'extern c outside(x: f32[2]) -> y: f32[2];' 'fn main(x: f32[2]) -> f32[2] { outside(x) }' >outside.tn
exits 1 tenon compile outside.tn --self-test -o outside
says "--self-test takes its outputs from the interpreter"
