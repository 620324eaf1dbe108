#!/bin/sh
# Every way in which the runtime can fail gives a clear error and leaks nothing; and the cache of programs.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=runtime/build.sh
. "$root/tests/opencl/runtime/build.sh"

use_oclgrind
need_tools nm
tenon compile "$here/probe.tn" --name model --target opencl-gpu -o .
$TENON_CC -O0 -w -c -include "$here/shim.h" model_opencl.c
for function in $(nm -u model_opencl.o | grep -o ' cl[A-Z].*'); do
    grep -q "define $function(" "$here/shim.h" || fail "shim.h does not cover $function"
done
$TENON_CC -O0 -include model.h "$here/failures.c" model.c model_weights.c model_opencl.o -o failures -lOpenCL -lm

# Oclgrind reports any misuse of the API or of memory on standard error.
passes() {
    exits 0 env OCLGRIND_CHECK_API=1 ./failures "$1"
    [ ! -s stderr ] || fail "Oclgrind has a report"
}
passes states
passes limits
says 'the kernel mirror_kernel0 needs 16 work-items in a work-group, but the device "Oclgrind Simulator" allows 15'
passes sweep

# The same from a driver that is not lied about.
exits 1 env OCLGRIND_MAX_WGSIZE=8 ./failures once
says "needs 16 work-items in a work-group"
exits 1 env OCLGRIND_LOCAL_MEM_SIZE=32 ./failures once
says "needs 64 bytes of local memory" "allows 32"
exits 1 env OCLGRIND_BUILD_OPTIONS=-Dbarrier=nonsense+ ./failures once
says "the kernels did not build" "as in model.cl" "error: use of undeclared identifier 'nonsense'"

builds_from() {
    exits 0 ./failures once
    [ "$(grep -o 'clCreateProgramWith[A-Za-z]*' stdout)" = "clCreateProgramWith$1" ] || fail "it is not built from $1"
}
export TENON_OPENCL_CACHE="$PWD/cache"
builds_from Source
builds_from Binary
entry=$(echo cache/*.bin)
cp "$entry" whole
change_the_binary() {
    head -c -100 "$1" && printf 'four' && tail -c 96 "$1"
}
for damage in 'head -c 0' 'head -c 100' 'head -c -1' 'sed 1s/Oclgrind/Otherone/' change_the_binary; do
    $damage whole >"$entry"
    builds_from Source
    cmp whole "$entry"
done
[ "$(echo cache/*)" = "$entry" ] || fail "the cache holds more than its entry"
passes sweep
TENON_OPENCL_CACHE=$PWD/whole/not-a-folder
builds_from Source

use_both_drivers
exits 0 ./failures switch

use_no_driver
exits 1 ./failures once
says "there is no OpenCL device"
