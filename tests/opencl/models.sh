#!/bin/sh
# The published models give their expected outputs on a real OpenCL implementation.
# With arguments, it tries those targets instead of the one that fits the device.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_models
need_opencl

[ $# -gt 0 ] || set -- opencl
for target; do
    for model in $published_models; do
        exits 0 tenon verify "$TENON_MODELS/$model" --target "$target"
    done
done
