#!/bin/sh
# Published models on each board, traps for gcc on Helium, and the benchmark. sweep.sh tries far more.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=boards.sh
. "$root/tests/boards/boards.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

need_boards
need_models
tenon verify "$TENON_MODELS/micro_speech_int8" --target cortex-m0
tenon verify "$TENON_MODELS/mnist_lstm_int8" --target rv32 --weights-section .model
tenon verify "$TENON_MODELS/tiny_kws_qdq" --target cortex-m4

# gcc 12 would read these partial maxima before the store that writes them.
echo 'fn f(x: f32[16, 3]) -> f32[16, 1] {
    window(x, combiner = max, sizes = [1, 4], strides = [1, 3], pad_low = [0, 1], pad_high = [0, 2]) }' >pool.tn
# Given the operator <, it would compare only the first lane for this erf.
echo 'fn f(x: f32[1, 6, 2, 4], w: f32[1, 1, 4, 53]) -> f32[1, 5, 2, 53] {
    let y = conv(x, w, strides = [2, 1], pad_low = [3, 0]); y * 0.5 * (erf(y / 1.4142135) + 1.0) }' >gelu.tn
tenon verify pool.tn gelu.tn --target cortex-m55

# Against a peer that takes 1000 of everything.
echo "micro_speech_int8 1000 1000 1000 1000" >peer.txt
exits 0 "$root/tests/bench/mcu.sh" "$TENON" "$TENON_MODELS" peer.txt
says "recorded exact counts" "geometric mean"
awk '$1 == "micro_speech_int8" && $2 > 0 && $4 == sprintf("%.3f", $2 / 1000) {rows++} END {exit rows != 4}' stdout ||
    fail "the table lacks a ratio"
