#!/bin/sh
# The library cannot exit or print, and has no state outside its contexts.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools nm objdump
library=$(dirname "$TENON")/.libs/libcompiler.a

nm -u "$library" | awk 'NF == 2 {print $2}' | sed 's/^__//; s/_chk$//; s/_unlocked$//' | sort -u >imports
grep -qx vsnprintf imports || fail "nm lists nothing"
forbid() {
    reason=$1
    shift
    if printf '%s\n' "$@" | grep -Fxf - imports; then fail "the library $reason"; fi
}
forbid "can exit" exit _exit _Exit quick_exit abort assert_fail raise pthread_exit thrd_exit err errx error
forbid "can print" stdout stderr printf vprintf dprintf vdprintf puts putchar perror psignal warn warnx syslog write
forbid "uses state that threads share" strtok strerror setlocale localeconv rand srand random drand48 localtime gmtime \
    ctime asctime tmpnam setenv putenv unsetenv chdir umask signal sigaction lgamma lgammaf
forbid "has memory that no context owns" malloc realloc aligned_alloc posix_memalign strdup strndup getline mmap
# The list of OpenCL devices is made by the runtime's code, which reports its own failures.
if nm -A -u "$library" | grep ' calloc$' | grep -Ev '(context|devices)\.o'; then fail "the context is bypassed"; fi

# Sanitizers and coverage add data of their own, under reserved names.
objdump -t "$library" | grep -E ' O[[:space:]]+(\.data|\.bss|\*COM\*)' | grep -v '\.data\.rel\.ro' |
    awk '$NF !~ /^(__|\.L)/ {print $NF}' >writable
[ ! -s writable ] || fail "the library has writable statics: $(cat writable)"
