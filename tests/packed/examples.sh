#!/bin/sh
# The C example, with a callee that it registers and with one that is imported.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"

for name in twice square fourth_power; do
    tenon build "$root/examples/packed/$name.tn" --api packed -o $name.so
done
cc $strict "$root/examples/packed/call_module.c" "$runtime"/*.c -rdynamic -pthread -ldl -o call_module

exits 0 ./call_module ./twice.so
says "2 4 6 8"
exits 0 ./call_module ./fourth_power.so ./square.so
says "1 16 81 256"
exits 1 ./call_module ./fourth_power.so
says RuntimeError square
exits 1 ./call_module ./absent.so
says absent.so

# The text cases that the interpreter cannot run.
for case in lower_builtin_calls lower_builtin_parallel combine_context_call_loop syntax_externs; do
    tenon build "$root/tests/text/cases/$case.tn" --api packed --threads 2 -o $case.so
    exits 0 ./call_module ./$case.so
    if [ $case = syntax_externs ]; then says "1 2 3 4"; else says "32 64 96 128"; fi
done
