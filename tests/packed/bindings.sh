#!/bin/sh
# Alignment, offsets, strides and broadcasting, through both interfaces.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"

program=$root/tests/packed/bindings.tn
exits 0 env CFLAGS="-Wall -Wextra -pedantic -Wconversion -Werror" "$TENON" build "$program" --api packed -o bindings.so
cc $strict "$root/tests/packed/bindings.c" "$runtime"/*.c -rdynamic -pthread -ldl -o bindings
exits 0 ./bindings ./bindings.so
exits 0 tenon build "$program" --api packed -o checked.so --config tir.instrument_bound_checkers=true
exits 0 ./bindings ./checked.so

tenon compile "$program" -o out
exits 0 cat out/bindings.h
says "ptrdiff_t x_offset" "x_offset: the elements of x to skip, a multiple of 2" "aligned to 32 bytes" "0 broadcasts it"
exits 0 tenon verify "$program" --dim m=3 --dim n=5 --interpret

# Usage: refuses SED_SCRIPT PHRASE
refuses() {
    sed "$1" "$program" >wrong.tn
    exits 1 tenon compile wrong.tn -o out
    says "$2"
}
refuses 's/= 32/= 24/' "power of two"
refuses 's/y, strided/y, broadcast/' "cannot be broadcast"
refuses 's/strided/strides/' 'did you mean "strided"?'
refuses 's/(b, /(c, /' "no input or output tensor 'c'"
