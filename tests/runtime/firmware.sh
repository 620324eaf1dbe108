#!/bin/sh
# Statically registered modules without threads or a loader: run here, and linked for Cortex-M.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=build.sh
. "$root/tests/runtime/build.sh"

need_tools tcc c++ arm-none-eabi-gcc arm-none-eabi-nm arm-none-eabi-size
size_limit=8192
tenon compile "$root/examples/packed/twice.tn" --api packed -o .
handwritten="$tests/firmware.c $tests/fixtures/caller.c $tests/fixtures/provider.c"
generated="-DTWICE_SYSTEM_LIB $root/tests/packed/firmware.c twice.c"

bare="tcc -I$runtime/include -DTENON_RT_THREADS=0 -DTENON_RT_LOADER=0 -o native"
$bare -DTENON_RT_MALLOC=0 $handwritten "$runtime"/*.c
exits 0 ./native
$bare $generated "$runtime"/*.c
exits 0 ./native

echo '#include <tenon/rt.h>' | c++ -x c++ -std=c++11 -pedantic -Wall -Werror -I"$runtime/include" -fsyntax-only -

# Usage: check_size NAME SOURCE...
check_size() {
    name=$1
    shift
    $cross -r -nostdlib "$@" -o program.o

    # All of the runtime links, and wants neither printf nor thread-local storage.
    $cross program.o runtime.o --specs=nosys.specs -o whole.elf
    if arm-none-eabi-nm whole.elf | grep -E 'printf|__aeabi_read_tp|__atomic|__sync'; then fail "$cpu needs too much"; fi

    # What the program needs of it, with its messages and without the C library.
    $cross -r -nostdlib program.o runtime.o -Wl,--gc-sections,-e,main -o needed.o
    $cross -r -nostdlib program.o -Wl,--gc-sections,-e,main -o own.o
    size=$(arm-none-eabi-size needed.o own.o | awk 'NR == 2 {all = $1 + $2} NR == 3 {print all - $1 - $2}')
    echo "$cpu, $name: $size bytes"
    if [ "$size" -le 0 ] || [ "$size" -ge $size_limit ]; then fail "the limit is $size_limit bytes"; fi
}

for cpu in cortex-m0 cortex-m4; do
    cross="arm-none-eabi-gcc -mcpu=$cpu -mthumb -Os -ffunction-sections -fdata-sections $strict"
    $cross -r -nostdlib "$runtime"/*.c -o runtime.o
    check_size handwritten $handwritten
    check_size generated $generated
done
