#!/bin/sh
# `tenon devices`, --device, and what the target opencl stands for, with PoCL and Oclgrind side by side.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=runtime/build.sh
. "$root/tests/opencl/runtime/build.sh"

if tenon devices 2>&1 | grep -q "built without OpenCL"; then skip "tenon was built without OpenCL"; fi
use_both_drivers

exits 0 tenon devices
grep -qE '^\* [01]  opencl-gpu +Oclgrind Simulator$' stdout || fail "the GPU is not the default"
cpu_index=$(sed -n 's/^  \([01]\)  opencl-cpu.*/\1/p' stdout)
cpu_target=$(grep -oE 'opencl-cpu(128|256|512)' stdout)
exits 0 tenon devices --json --device "$cpu_index"
says "\"chosen\": $cpu_index}" '"name": "Oclgrind Simulator", "target": "opencl-gpu"'

# Usage: resolves TARGET OPTION...
resolves() {
    wanted=$1
    shift
    exits 0 tenon compile "$here/scaled.tn" --entry twice -o out "$@"
    grep -q -- "--target $wanted " out/scaled.cl || fail "the target is not $wanted"
}
resolves opencl-gpu --target opencl
resolves "$cpu_target" --target opencl --device "$cpu_index"
resolves "$cpu_target" --device "$cpu_index" --target opencl
export TENON_OPENCL_DEVICE="$cpu_index"
resolves "$cpu_target" --target opencl
TENON_OPENCL_DEVICE=abacus
resolves opencl-gpu --target opencl --device OCLGRIND
resolves opencl-cpu512 --target opencl-cpu512
exits 2 tenon compile "$here/scaled.tn" --entry twice -o out --target opencl
says 'no OpenCL device matches "abacus"' "Oclgrind Simulator"
exits 2 tenon devices extra

# Only Oclgrind heeds this limit, which shows where the model ran.
exits 1 env OCLGRIND_MAX_WGSIZE=1 "$TENON" verify "$here/scaled.tn" --entry twice --target opencl-gpu --device grind
says 'the device "Oclgrind Simulator" allows 1'

unset TENON_OPENCL_DEVICE
use_no_driver
resolves opencl-gpu --target opencl
exits 3 tenon devices
says "there is no OpenCL device"
exits 3 tenon verify "$here/scaled.tn" --entry twice --target opencl
says "there is no OpenCL device"
