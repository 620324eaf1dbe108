#!/bin/sh
# A quick slice of the random loops over integers; make sweep-lanes runs many more.
lanes=$PWD/tests/random/lanes
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools aarch64-linux-gnu-gcc qemu-aarch64 x86_64-linux-gnu-gcc qemu-x86_64 arm-none-eabi-gcc qemu-system-arm
export CFLAGS="-Wall -Wextra -pedantic -Wshadow -Wconversion -Werror"
"$lanes" 0 1 avx2
"$lanes" 1 1 neon
"$lanes" 2 1 cortex-m55
