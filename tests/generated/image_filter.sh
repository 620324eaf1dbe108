#!/bin/sh
# The image filter example gives the values worked out by hand, and stores no whole intermediate image.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

folder=$root/examples/image_filter
tenon compile "$folder/sharpen.tn" -o generated
cc -Igenerated "$folder/sharpen_edge.c" generated/*.c -lm -o sharpen_edge
exits 0 ./sharpen_edge
# Beside the edge the blur is 0.375 and 0.625, so the pixels move by 0.125.
says "0.25 0.25 0.125 0.875 0.75 0.75"

exits 0 tenon verify "$folder/sharpen.tn" --dim height=19 --dim width=75
exits 0 tenon inspect "$folder/sharpen.tn" --dim height=1000 --dim width=1000 --json
[ "$(json_number workspace_bytes)" -lt 4000 ] || fail "an intermediate image is stored"
