#!/bin/sh
# PoCL 3.1 gets this kernel wrong, or hangs, unless its branch ends with a barrier.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_opencl
need_tools timeout
exits 0 timeout 120 "$TENON" verify "$root/tests/opencl/kernels/barriers_in_branch.tn" --target opencl-gpu
