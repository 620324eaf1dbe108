#!/bin/sh
# Two models in one folder and one program, with only prefixed symbols, called from several threads on PoCL.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=runtime/build.sh
. "$root/tests/opencl/runtime/build.sh"

need_tools clang nm
tenon compile "$here/probe.tn" --name model --target opencl-gpu -o .
tenon compile "$here/scaled.tn" --entry twice --name twice --target opencl-cpu128 -o .
clang $warnings -fsyntax-only ./*.c
cc $warnings -O2 -c model*.c
cc $warnings -DTENON_ATOMICS=0 -c twice*.c
for name in model twice; do
    nm -g --defined-only $name*.o >symbols
    if grep ' [A-Z] ' symbols | grep -v " ${name}_"; then fail "a symbol lacks the prefix"; fi
done
cc -include model.h -include twice.h "$here/program.c" ./*.o -o program -lOpenCL -lm -pthread
exits 0 ./program

exits 2 tenon compile "$here/scaled.tn" --entry twice --name tenon_cl --target opencl-gpu -o refused
says "another --name"
