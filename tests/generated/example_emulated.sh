#!/bin/sh
# The example on the vector targets, under an emulator where this machine needs one.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools aarch64-linux-gnu-gcc qemu-aarch64 x86_64-linux-gnu-gcc qemu-x86_64
example_folder fashion
tenon verify fashion --target neon
tenon verify fashion --target avx2
