#!/bin/sh
# Builds tenon, compiles the example model to C, and classifies a picture with it.
set -eu
cd "$(dirname "$0")/.."

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

build-aux/install-packages.sh

echo "Building tenon"
mkdir -p build
folder=build
[ ! -f config.status ] || folder=. # configured in place, which rules out any other folder
if ! (cd $folder && { [ -f Makefile ] || ../configure; } && make -j"$(getconf _NPROCESSORS_ONLN)") >build/build.log 2>&1; then
    tail -n 30 build/build.log
    echo "The build failed; build/build.log has the rest."
    exit 1
fi

show $folder/tenon compile examples/fashion/fashion.onnx --target native -o build/fashion
show cc -O2 -march=native -Ibuild/fashion examples/fashion/classify.c build/fashion/*.c -lm -o build/classify
show build/classify examples/fashion/samples/sneaker.pgm

printf '\nThe model is in build/fashion/fashion.c, and fashion.h says how to call it. The command is %s/tenon.\n' $folder
