#!/bin/sh
# Usage: mcu.sh TENON MODELS [PEER-FIGURES]
# tenon beside the recorded figures of TFLite Micro with CMSIS-NN. A model with the wrong outputs is not measured.
set -eu
export LC_ALL=C
tenon=$1 models=$2 peer=${3:-$(dirname "$0")/mcu_peer.txt}

# Usage: measure MODEL TARGET KEY...
# Prints the totals of these keys, which are on the last line of the JSON.
measure() {
    folder=$models/$1 target=$2
    shift 2
    verdict=$("$tenon" verify "$folder" --target "$target" --io-in-workspace) || {
        echo "$target: $verdict" >&2
        exit 1
    }
    report=$("$tenon" bench "$folder/model.tflite" --target "$target" --io-in-workspace --json) || exit
    for key; do
        printf '%s ' "$(echo "$report" | sed -n "\$s/.*\"$key\": \([0-9]*\).*/\1/p")"
    done
}

rows=$(grep -v '^#' "$peer" | while read -r model figures; do
    m4=$(measure "$model" cortex-m4 instructions ram_bytes flash_bytes) || exit
    m55=$(measure "$model" cortex-m55 instructions) || exit
    echo "$model $figures $m4 $m55"
done)

echo "tenon beside TFLite Micro with CMSIS-NN. Instructions are counted under QEMU, and are not cycles."
echo "The peer is not run here: its figures are recorded exact counts, from $(basename "$peer")."
echo "$rows" | awk '
    function table(title, ours, theirs,    i, ratio, logs, worst) {
        printf "\n%-36s %11s %11s %7s\n", title, "tenon", "peer", "ratio"
        for (i = 1; i <= NR; i++) {
            ratio = cell[i, ours] / cell[i, theirs]
            logs += log(ratio)
            if (ratio > worst)
                worst = ratio
            printf "  %-34s %11d %11d %7.3f\n", cell[i, 1], cell[i, ours], cell[i, theirs], ratio
        }
        printf "  %-58s %7.3f\n  %-58s %7.3f\n", "geometric mean", exp(logs / NR), "worst", worst
    }
    { for (k = 1; k <= NF; k++) cell[NR, k] = $k }
    END {
        table("Cortex-M4 instructions", 6, 2)
        table("Cortex-M55 instructions", 9, 3)
        table("RAM on Cortex-M4, in bytes", 7, 4)
        table("Flash on Cortex-M4, in bytes", 8, 5)
    }'
