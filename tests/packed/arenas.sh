#!/bin/sh
# Named arenas come from the caller, or in a packed function from the heap. The sanitizers watch their bounds.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

need_tools clang
tenon compile "$root/tests/packed/arenas.tn" --target c --api packed -o out
grep -qxF "#define ARENAS_ARENA_FAST_BYTES 20" out/arenas.h || fail "the header lacks an arena's size"
grep -qxF "#define ARENAS_ARENA_SLOW_BYTES 64" out/arenas.h || fail "the header lacks an arena's size"

sanitized="clang $sanitizer_flags -O0 -DARENAS_SYSTEM_LIB"
$sanitized $strict_flags -c out/arenas.c -o module.o
$sanitized $strict -include out/arenas.h -c "$root/tests/packed/arenas.c" -o caller.o
$sanitized $strict caller.o module.o "$runtime"/*.c -pthread -ldl -lm -o arenas
exits 0 ./arenas
