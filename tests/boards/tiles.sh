#!/bin/sh
# The hand-written tiles against their plain twins, and quantised networks that use them against the interpreter.
networks=$PWD/tests/random/networks
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"

need_boards
need_tools aarch64-linux-gnu-gcc x86_64-linux-gnu-gcc

mkdir tiles
printf '%s\n' "extern c compare_tiles() -> y: i32[2];" "fn main() -> i32[2] { compare_tiles() }" >tiles/model.tn
printf '\0\0\0\0\1\0\0\0' | npy tiles/test_data_set_0/output_0.npy '<i4' 2,
for case in "cortex-m4 dsp arm-none-eabi" "cortex-m55 helium arm-none-eabi" "neon neon aarch64-linux-gnu" \
    "avx2 avx2 x86_64-linux-gnu"; do
    # shellcheck disable=SC2086
    set -- $case
    {
        echo "#ifndef __ASSEMBLER__"
        cat "$root/runtime_c/tiles/tiles_$2.h" "$root/tests/boards/tiles.h"
        echo "#endif"
    } >tiles.h
    CC=$3-gcc CFLAGS="-include tiles.h" tenon verify tiles --target "$1"
done

"$networks" --quantized 0 12 cortex-m4 cortex-m55
"$networks" --quantized 12 3 cortex-m0 rv32 neon
CC=arm-none-eabi-gcc CFLAGS=-DTENON_PLAIN_TILES "$networks" --quantized 20 2 cortex-m4 cortex-m55
