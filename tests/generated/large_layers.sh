#!/bin/sh
# The forms that only large layers get, against the interpreter. Sines of positions stand for trained weights.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

# No size divides into tiles or vectors, and the padding is uneven.
cat >winograd.tn <<'PROGRAM'
fn main(x: f32[n, 19, 22, 67]) -> f32[n, 19, 21, 91] {
    let w = reshape(sin(iota(dtype = f32, shape = [54873], axis = 0) * 0.77), shape = [3, 3, 67, 91]);
    max(conv(x, w, pad_low = [2, 0], pad_high = [0, 1]), 0)
}
PROGRAM
exits 0 tenon inspect winograd.tn --target avx2
says winograd_points winograd_pixels
exits 0 tenon inspect winograd.tn --target avx2 --config tir.disabled_pass=Winograd
says conv3x3
tenon verify winograd.tn --dim n=2 --threads 2
tenon verify winograd.tn

# Each head has a bias of its own, and all share a mask.
cat >attention.tn <<'PROGRAM'
fn main(q: f32[1, 9, 130, 8], k: f32[1, 9, 8, 131], v: f32[1, 9, 131, 5], bias: f32[1, 9, 130, 131], mask: f32[131])
    -> f32[1, 9, 130, 5] {
    let e = exp(dot(q, k) * 0.3 + bias + mask);
    dot(e / reshape(reduce(e, combiner = add, axes = [3]), shape = [1, 9, 130, 1]), v)
}
PROGRAM
exits 0 tenon inspect attention.tn --target avx2 --json
[ "$(json_number workspace_bytes)" -lt $((3 * 130 * 131 * 4)) ] || fail "the workspace holds several heads' scores"
tenon verify attention.tn
tenon verify attention.tn --threads 2

# The taps are taken in leaps, which do not divide them.
cat >audio.tn <<'PROGRAM'
fn main(x: f32[1, 301, 1], w: f32[131, 1, 19]) -> f32[1, 151, 19] {
    max(conv(x, w, strides = [2], pad_low = [65], pad_high = [65]), 0)
}
PROGRAM
exits 0 tenon schedule audio.tn --target avx2
says _leap
tenon verify audio.tn

cat >dense.tn <<'PROGRAM'
fn main(x: f32[70, 1030]) -> f32[137, 70] {
    let w = reshape(sin(iota(dtype = f32, shape = [141110], axis = 0) * 0.77), shape = [1030, 137]);
    transpose(dot(x, w), axes = [1, 0])
}
PROGRAM
tenon compile dense.tn --target avx2 -o dense
grep -q 'PREFETCH(&ahead' dense/dense.c || fail "the next block of weights is not fetched"
tenon verify dense.tn
tenon verify dense.tn --config tir.instrument_bound_checkers=true
