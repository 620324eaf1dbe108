#!/bin/sh
# Printing a model's schedules, editing them, and passing them back.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

for options in "--target c" "--target avx512 --threads 2"; do
    # shellcheck disable=SC2086
    tenon schedule "$example" $options -o all.schedule &&
        tenon compile "$example" $options -o automatic &&
        tenon compile "$example" $options -o given --schedule all.schedule || fail "a command failed"
    diff -r automatic given
done

cat >dense.tn <<'END'
kernel dense(x: f32[2, 3], w: f32[3, 5]) -> y: f32[2, 5] {
    y[i, j] = sum(r < 3) x[i, r] * w[r, j];
}

fn main(x: f32[2, 3]) -> f32[2, 5] {
    const w: f32[3, 5] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    dense(x, w)
}
END
exits 0 tenon schedule dense.tn --layer dense
says "# kernel dense(" "schedule dense {"
exits 1 tenon schedule dense.tn --layer dens
says 'did you mean "dense"?'

echo 'schedule dense { pack w axis 1 by 2 padded 3 order 1, 0; split j by 2 into pair, half; }' >edited
exits 0 tenon verify dense.tn --schedule edited --print-after ApplySchedule
says "for pair in" "w: f32[3, 3, 3]"

# Usage: refuses TEXT PHRASE
refuses() {
    echo "$1" >wrong
    exits 1 tenon compile dense.tn -o out --schedule wrong
    says "wrong:1:" "$2" "^"
}
refuses 'schedule sparse {}' 'no layer "sparse"'
refuses 'schedule dense {} schedule dense {}' "already"
refuses 'schedule dense { unroll k; }' 'no loop "k"'
refuses 'schedule dense { pack x axis 1 by 2 order 0, 1; }' "only weights"
refuses 'schedule dense { pack 2 axis 1 by 2 order 0, 1; }' "from 0 to 1"
refuses 'schedule dense { pack w axis 2 by 2 order 0, 1; }' "2 axes"
refuses 'schedule dense { pack w axis 1 by 2 order 1, 1; }' "each once"
refuses 'schedule dense { pack w axis 1 by 0 order 1, 0; }' "a block has"
refuses 'schedule dense { pack w axis 1 by 2 order 1, 0; pack 1 axis 0 by 2 order 1, 0; }' "packed already"

exits 2 tenon schedule "$example" --config tir.disabled_pass=AutoSchedule
says "needs the pass AutoSchedule"
