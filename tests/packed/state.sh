#!/bin/sh
# A packed caller owns the state as a tensor of bytes, whose size and alignment are checked.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"

tenon compile "$root/tests/packed/state.tn" --name sums --api packed -o out
$TENON_CC $strict -DSUMS_SYSTEM_LIB out/*.c "$root/tests/packed/state.c" "$runtime"/*.c -pthread -ldl -lm -o sums
exits 0 ./sums
