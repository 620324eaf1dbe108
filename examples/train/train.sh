#!/bin/sh
# Usage: train.sh TENON FOLDER [STEPS]
# Builds the training program in FOLDER, unpacks the data beside it, and runs it.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 TENON FOLDER [STEPS]" >&2 && exit 2; }
tenon=$1 folder=$2
shift 2
here=$(dirname "$0")
data=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}
if [ ! -d "$data" ]; then
    echo "$data is missing: install dataset-fashion-mnist, or set FASHION_MNIST to the folder of its .gz files" >&2
    exit 1
fi

for entry in step predict; do
    "$tenon" compile "$here/network.tn" --entry $entry --name $entry --target native -o "$folder"
done
${CC:-cc} -O2 -march=native -I"$folder" "$here/main.c" "$folder"/*.c -lm -o "$folder/train"
for file in "$data"/*-ubyte.gz; do
    name=$(basename "$file" .gz)
    gunzip <"$file" >"$folder/$name"
done
"$folder/train" "$folder" "$@"
