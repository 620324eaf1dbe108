#!/bin/sh
# The kernels with barriers in branches are right on the default device too, and do not hang it.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_opencl
need_tools timeout
exits 0 timeout 120 "$TENON" verify "$root/tests/opencl/kernels/barriers_in_branch.tn" --target opencl-gpu
