#!/bin/sh
# verify --layers and --self-test, with tensors that stay on the device.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../faults.sh
. "$root/tests/faults.sh"

need_opencl
cat >net.tn <<'END'
kernel turn(x: f32[4]) -> y: f32[4] { y[i] = x[3 - i]; }
fn net(x: f32[4]) -> f32[4] {
    const w: f32[4] = [1, 2, 3, 4];
    turn(turn(x) * w)
}
END
export CFLAGS=-O0
exits 1 with_first_weight 5 verify net.tn --layers --target opencl
says "layer 1 of net_run" "differs in 1 of 4 elements; at position 0,"
exits 0 tenon verify net.tn --self-test --target opencl
