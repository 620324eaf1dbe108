#!/bin/sh
# Usage: standalone.sh PREFIX
# The tenon installed there, whose sources are gone, runs a model on the host, OpenCL and Cortex-M, and links.
prefix=$(cd "$1" && pwd)
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=stage.sh
. "$root/tests/install/stage.sh"

TENON=$prefix/bin/tenon
need_tools arm-none-eabi-gcc qemu-system-arm pkg-config
need_opencl

# The second row of x is the first one negated, so the maximum keeps one of each pair of sums.
cat >model.tn <<'PROGRAM'
fn main(x: f32[2, 3]) -> f32[2, 2] {
    const w: f32[3, 2] = [1, -1, 2, -2, 3, -4];
    max(matmul(x, w), 0)
}
PROGRAM
printf '\0\0\200\77\0\0\0\100\0\0\100\100\0\0\200\277\0\0\0\300\0\0\100\300' | npy x.npy '<f4' '2, 3' # 1 2 3 -1 -2 -3
for target in native opencl cortex-m4; do
    exits 0 tenon run model.tn -i x.npy --target $target
    says "values: 14, 0, 0, 17"
done

# The manual's first page, after its installing.
page=$root/docs/getting-started.md
ln -s "$root/examples" examples
code_block 3 "$page" >main.c
{ code_block 2 "$page" && code_block 4 "$page"; } >steps.sh
exits 0 env PATH="$prefix/bin:$PATH" sh -e steps.sh
says "at position 7" "trouser: 1.00"

cat "$example" >fashion.onnx
# shellcheck disable=SC2046
cc "$root/tests/command/use_library.c" $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs tenon) -o program
exits 0 env LD_LIBRARY_PATH="$prefix/lib" ./program
