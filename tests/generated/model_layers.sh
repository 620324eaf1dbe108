#!/bin/sh
# Every published model agrees with the interpreter layer by layer, and passes its self-test.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_models
for folder in "$TENON_MODELS"/*/; do
    path=$folder
    [ -d "$folder/test_data_set_0" ] || path=$(echo "$folder"model.*)
    exits 0 tenon verify --layers "$path"
    says "no layer departs"
    exits 0 tenon verify --self-test "$path"
done
