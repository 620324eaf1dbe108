#!/bin/sh
# Builds a libFuzzer target for each of FORMATS in ./fuzz, and runs it for FUZZ_SECONDS. `make fuzz` sets the variables.
# The arguments are the compiler's sources. Each corpus is kept for the next run.
# shellcheck disable=SC2086
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
flags="$FUZZ_FLAGS -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all"

rm -rf fuzz/objects
mkdir -p fuzz/objects fuzz/finds
for source in "$@" tests/fuzz/feed.c; do
    case $source in *.c) ;; *) continue ;; esac
    object=fuzz/objects/$(echo "${source%.c}.o" | tr / _)
    [ -f "$source" ] || source=$root/$source
    printf '%s\0' "$source" -o "$object"
done | xargs -0 -n 3 -P "$(getconf _NPROCESSORS_ONLN)" $FUZZ_CC $flags -fsanitize=fuzzer-no-link -c
$FUZZ_CC $flags -c "$root/tests/fuzz/mutate.c" -o fuzz/objects/mutate.o
"$FUZZ_PYTHON" -B "$root/tests/fuzz/seeds.py" fuzz/corpus

status=0
for format in $FORMATS; do
    $FUZZ_CC $flags -fsanitize=fuzzer -DEXTENSION="\".$format\"" "$root/tests/fuzz/target.c" fuzz/objects/*.o \
        $FUZZ_LIBS -o "fuzz/$format"
    "fuzz/$format" "fuzz/corpus/$format" -max_total_time="$FUZZ_SECONDS" -max_len=8192 -len_control=0 -timeout=20 \
        -verbosity=0 -print_final_stats=1 -artifact_prefix="fuzz/finds/$format-" || status=1
done
exit $status
