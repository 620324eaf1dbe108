#!/bin/sh
# Many threads at once, under ThreadSanitizer.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=build.sh
. "$root/tests/runtime/build.sh"

need_tools clang
sanitized="clang -O1 -g -fsanitize=thread"
need_thread_sanitizer
export TSAN_OPTIONS="exitcode=99 halt_on_error=1"

build_fixtures $sanitized $strict
$sanitized $strict "$tests/threads.c" "$runtime"/*.c -rdynamic -pthread -ldl -o locked
exits 0 ./locked

# The program does collide: on the runtime that has no locks, the sanitizer objects.
$sanitized $strict -DTENON_RT_THREADS=0 "$tests/threads.c" "$runtime"/*.c -rdynamic -pthread -ldl -o unlocked
# A collision can also stop the program before the sanitizer has spoken, so it gets several tries.
for _ in 1 2 3 4 5 6 7 8 9 10; do
    if ./unlocked 2>&1 | grep -q "data race"; then
        exit 0
    fi
done
echo "FAILED: the sanitizer saw no data race in the runtime without locks"
exit 1
