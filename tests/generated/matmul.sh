#!/bin/sh
# Every step of the matrix product example agrees with the interpreter, on sizes that cut the last tiles short.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

for step in naive vectorized tiled blocked packed; do
    "$TENON" verify "$root/examples/matmul/matmul.tn" --entry $step --dim m=13 --dim n=70 --dim k=9
done
