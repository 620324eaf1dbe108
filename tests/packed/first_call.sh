#!/bin/sh
# The generated guard around a lookup, with 32 threads on the first call: by default, and with each fallback.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"

need_tools cc clang tcc nm
program="$strict $root/tests/packed/first_call.c $runtime/*.c -rdynamic -pthread -ldl"
module="-shared -fPIC -DTVMFFIEnvModLookupFromImports=counted_lookup -o module.so"

tenon compile "$root/examples/packed/twice.tn" --api packed -o .
for name in _Atomic once_flag 'call_once(' memory_order_acquire memory_order_release; do
    grep -qF "$name" twice.c || fail "the guard lacks $name"
done
if grep -E 'TVMBackendGetFuncFromEnv|TVMBackendRunOnce' twice.c ./*.h; then fail "a deleted function is named"; fi

# The guard as a plain test of a plain pointer.
sed -e 's/_Atomic(void \*)/void */' -e '/call_once(/d' -e 's/atomic_load_explicit(&\([a-z_]*\),[^)]*)/\1/' \
    -e 's/atomic_store_explicit(&\([a-z_]*\), function,[^)]*)/\1 = function/' twice.c >plain.c

# Usage: check_guard STARTS MOST-LOOKUPS GUARDING-FUNCTION COMPILER...
check_guard() {
    starts=$1 most_lookups=$2 guard=$3
    shift 3
    "$@" $module twice.c
    [ "$(nm -D module.so | grep -Eo 'call_once|pthread_once|TVMFFIHandleInitOnce' || echo none)" = $guard ] ||
        fail "$* does not guard with $guard"
    exits 0 ./first_call ./module.so $starts $most_lookups
}

check_fallbacks() {
    check_guard $fallback_starts 1 pthread_once "$@" -DTENON_ONCE=TENON_ONCE_PTHREAD
    check_guard $fallback_starts 32 none "$@" -DTENON_ONCE=TENON_ONCE_NONE
    check_guard $fallback_starts 1 TVMFFIHandleInitOnce "$@" -DTENON_ATOMICS=0
}

cc $program -o first_call
fallback_starts=30
check_guard 1000 1 call_once cc $strict -O2
check_fallbacks cc $strict
check_guard $fallback_starts 1 TVMFFIHandleInitOnce tcc -Wall -Werror
cc $module plain.c
exits 1 ./first_call ./module.so 1000 1
says "lookups <="

sanitized="clang -g -fsanitize=thread"
need_thread_sanitizer
export TSAN_OPTIONS="exitcode=99 halt_on_error=1 atexit_sleep_ms=0"

$sanitized $program -o first_call
fallback_starts=3
check_guard 15 1 call_once $sanitized $strict
check_fallbacks $sanitized $strict
$sanitized $module plain.c
exits 99 ./first_call ./module.so 1000 32
says "data race" demo_double_slot
