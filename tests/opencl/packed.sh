#!/bin/sh
# Packed OpenCL modules, called on host tensors, on libtenon_rt and on the real tvm-ffi.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=runtime/build.sh
. "$root/tests/opencl/runtime/build.sh"
# shellcheck source=../packed/model.sh
. "$root/tests/packed/model.sh"

need_python
example_folder fashion
check_on_both_runtimes fashion --target opencl

use_oclgrind
for entry in twice thrice; do
    tenon build "$here/scaled.tn" --entry $entry --name same --api packed --target opencl-gpu -o $entry.so
    tenon compile "$here/scaled.tn" --entry $entry --name $entry --api packed --target opencl-gpu -o system
done
clang $warnings -fsyntax-only system/*.c
cc $warnings -DTWICE_SYSTEM_LIB -DTHRICE_SYSTEM_LIB -fPIC -c system/*.c
cc -shared ./*.o -o system.so -lOpenCL
exits 0 "$TENON_PYTHON" -B "$here/packed.py"

cc $strict "$here/packed.c" ./*.o "$runtime"/*.c -rdynamic -pthread -ldl -lOpenCL -o packed
exits 0 ./packed
exits 0 ./packed ./twice.so ./thrice.so
use_no_driver
exits 1 ./packed ./twice.so ./thrice.so
says "RuntimeError: there is no OpenCL device"
