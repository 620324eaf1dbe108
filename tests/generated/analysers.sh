#!/bin/sh
# Target c is clean under clang-tidy's analyser and cppcheck, and breaks only the MISRA rules that the manual lists.
# With model files as arguments, it checks those instead of the examples.
set -eu
for model; do
    shift
    set -- "$@" "$(realpath "$model")"
done
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_tools clang-tidy cppcheck python3

[ $# -gt 0 ] || set -- "$example" "$root/examples/firmware/fashion_int8.tflite" \
    "$root/examples/image_filter/sharpen.tn" "$root/tests/generated/programs/state_and_small_floats.tn"
number=0
for model; do
    number=$((number + 1))
    tenon compile "$model" --name "net$number" -o out
    # The weights are only numbers, and very slow to analyse.
    rm "out/net${number}_weights.c"
done

clang-tidy --quiet --config="{Checks: '-*,clang-analyzer-*', WarningsAsErrors: '*'}" out/*.c -- -std=c11
# Defining any macro keeps cppcheck to one configuration: that of a compiler that is neither gcc nor clang.
cppcheck --quiet --std=c11 -DISO_C --enable=warning,style,performance,portability --addon=misra \
    --template='{id} {file}:{line}: {message}' out/*.c 2>findings
if grep -v '^misra-c2012-' findings; then fail "cppcheck has findings"; fi

sed 's/^misra-c2012-\([0-9.]*\) .*/\1/' findings | sort -u >rules
grep -qx 8.14 rules || fail "the MISRA add-on missed restrict, so it cannot have run"
while read -r rule; do
    grep -qE "^\| ([0-9.]+, )*${rule}[ ,]" "$root/docs/review.md" ||
        fail "docs/review.md does not list rule $rule: $(grep -m 3 "^misra-c2012-$rule " findings)"
done <rules
