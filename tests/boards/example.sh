#!/bin/sh
# The firmware example gives TFLite Micro's scores. Its model needs no floats and no heap, and builds without warnings.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

need_boards
need_tools make clang
unset MAKEFLAGS
cp -R "$root/examples/firmware" firmware
chmod -R u+w firmware
rm -rf firmware/build
model=firmware/fashion_int8.tflite

for board in cortex-m4 cortex-m55; do
    exits 0 make -C firmware run TENON="$TENON" TARGET=$board CFLAGS="-O2 -Wall -Wextra -Werror"
    says "trouser (" "pullover (" "sneaker (" "bag ("
    check_no_warnings $model $board -O0
done
for board in cortex-m0 cortex-m55; do
    check_integer_only $model "$board"
done

# That check does see floats, whether they are in the FPU or in a library.
echo 'fn main(x: f32[3]) -> f32[3] { x * x }' >square.tn
for board in cortex-m4 rv32; do
    foreign_routines square.tn $board >foreign
    grep -Eq 'mul(\.f32|sf3)' foreign || fail "floats went unseen on $board"
done
