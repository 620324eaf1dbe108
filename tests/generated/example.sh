#!/bin/sh
# The promises that need no tool but the C compiler, on the example.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

example_folder fashion
check_outputs fashion
check_workspace fashion
check_text fashion
check_symbols fashion
check_strict fashion cc

# These bytes lie inside the weights of the largest layer.
mkdir retrained
{ head -c 80000 "$example" && zeros 4000 && tail -c +84001 "$example"; } >retrained/model.onnx
check_new_weights fashion retrained/model.onnx

# Two models link into one program, even for different targets.
tenon compile "$example" -o both
tenon compile retrained/model.onnx --name other --target native -o both
cc -O1 -march=native -Iboth "$root/examples/fashion/classify.c" both/*.c -lm -o classify
exits 0 ./classify "$samples/trouser.pgm"
says trouser
