#!/bin/sh
# The C in examples/generated is what tenon writes today. Other tests run these models.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

for model in fashion/fashion.onnx firmware/fashion_int8.tflite image_filter/sharpen.tn; do
    tenon compile "$root/examples/$model" -o "$root/examples/generated" --check ||
        fail "run make refresh-examples, and read the difference"
done
