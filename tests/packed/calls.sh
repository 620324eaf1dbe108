#!/bin/sh
# Every argument check, and every way to call out, with many system libraries in one program under the sanitizers.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

need_tools cc clang
here=$root/tests/packed
entries=$(awk -F '[ (]' '$1 == "fn" || $1 == "kernel" {print $2}' "$here/programs.tn")
system_libraries=
for entry in $entries; do
    tenon compile "$here/programs.tn" --entry $entry --name $entry --api packed -o out
    system_libraries="$system_libraries -D$(echo $entry | tr '[:lower:]' '[:upper:]')_SYSTEM_LIB"
done
awk 'length > 120 {print FILENAME ":" FNR ": past 120 columns"; long = 1} END {exit long}' out/*
rm out/*_weights.c

# Both forms of a module are free of warnings, which for some takes the optimiser.
cc $strict_flags -fsyntax-only $system_libraries out/*.c
clang $strict_flags -fsyntax-only out/*.c
cc $strict_flags -O2 -c out/weigh_rows.c out/plain_calls.c out/echo_u8.c

sanitized="clang $sanitizer_flags -O0"
# Callees get Tensor objects here, as in a loaded module, since those are what could leak.
(cd out && $sanitized $strict_flags $system_libraries -DTENON_TENSOR_POINTERS=0 -include "$here/workspace.h" -c ./*.c)
$sanitized $strict "$here/calls.c" out/*.o "$runtime"/*.c -pthread -ldl -lm -o calls
exits 0 ./calls

exits 1 tenon compile "$here/programs.tn" --entry echo_f32 -o unpacked
says test.last "--api packed"
