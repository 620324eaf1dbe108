#!/bin/sh
# Each kernel in kernels/ agrees with the interpreter on a simulated GPU, with no race and no bad access.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_opencl
need_tools oclgrind

export CFLAGS='-Wall -Wextra -Werror'
for kernel in "$root"/tests/opencl/kernels/*.tn; do
    # shellcheck disable=SC2046
    runs_clean "$TENON" verify "$kernel" --target opencl-gpu $(sed -n '1s/^# options://p' "$kernel")
done
