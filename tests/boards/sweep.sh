#!/bin/sh
# Usage: sweep.sh [MODEL...]
# On every board: the published models give their expected outputs and build without warnings, those of integers need
# no floats and no heap, and the counter is exact even after it has wrapped.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

need_boards
need_tools clang
need_models
[ $# -gt 0 ] || for board in $boards; do
    check_counter "$board" 1100000000
done
[ $# -gt 0 ] || for folder in "$TENON_MODELS"/*_int8 "$TENON_MODELS"/*_f32 "$TENON_MODELS"/mnist8; do
    set -- "$@" "${folder##*/}"
done

for name; do
    folder=$TENON_MODELS/$name
    model=$folder/model.tflite
    [ -f "$model" ] || model=$folder/model.onnx
    [ -d "$folder/test_data_set_0" ] || folder=$model
    for board in $boards; do
        echo "== $name on $board"
        tenon verify "$folder" --target "$board"
        check_no_warnings "$model" "$board" -O0 -Os -O2 >log 2>&1 || fail "$(cat log)"
        case $name in *_int8)
            tenon verify "$folder" --target "$board" --io-in-workspace
            check_integer_only "$model" "$board"
            ;;
        esac
    done
done
echo "all passed"
