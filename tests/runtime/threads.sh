#!/bin/sh
# Many threads at once, under ThreadSanitizer.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=build.sh
. "$root/tests/runtime/build.sh"

need_tools clang
sanitized="clang -O1 -g -fsanitize=thread"
echo 'int main(void) { return 0; }' >empty.c
{ $sanitized empty.c -o empty && ./empty; } || skip "ThreadSanitizer does not work here"
export TSAN_OPTIONS="exitcode=99 halt_on_error=1"

build_fixtures $sanitized $strict
$sanitized $strict "$tests/threads.c" "$runtime"/*.c -rdynamic -pthread -ldl -o locked
exits 0 ./locked

# The program does collide: on the runtime that has no locks, the sanitizer objects.
$sanitized $strict -DTENON_RT_THREADS=0 "$tests/threads.c" "$runtime"/*.c -rdynamic -pthread -ldl -o unlocked
exits 99 ./unlocked
says "data race"
