#!/bin/sh
# --stage, and what --bind does to control flow.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

# With all its weights staged, the example gives what ONNX Runtime does, and holds none of them.
example_folder example
exits 0 tenon verify example --stage '*'
exits 0 tenon compile "$example" --stage '*' --target avx2 -o staged
! grep -q 'const float' staged/fashion_weights.c || fail "staged weights are still compiled in"

# Its layers are scheduled and packed as they are for constants.
exits 0 tenon compile "$example" --target avx2 -o plain
grep 'The layout of' plain/fashion.c | sed 's/.* is //' >plain.txt
grep 'The layout of' staged/fashion.c | sed 's/.* is //' >staged.txt
[ -s plain.txt ] || fail "nothing is packed"
cmp plain.txt staged.txt

# The scale is folded into the weights. One prepared state serves any number of calls, and a second is independent.
cat >layer.tn <<'END'
fn layer(w: f32[2, 2], x: f32[n, 2], scale: f32[2]) -> f32[n, 2] { dot(x, w) * sqrt(scale) }
END
exits 0 tenon compile layer.tn --stage w,scale --dim n=3 -o fixed
! grep -q 'float scale\[' fixed/layer.h || fail "the scale is stored, not folded"
exits 0 tenon compile layer.tn --stage w,scale -o layer
cat >main.c <<'END'
#include "layer/layer.h"

int main(void)
{
    static layer_prepared first, second;
    static layer_prepare_workspace scratch;
    static _Alignas(LAYER_WORKSPACE_ALIGN) unsigned char workspace[4096];
    _Static_assert(sizeof first == LAYER_PREPARED_BYTES, "the macro gives the size of the type");
    float w[] = {1, 2, 3, 4}, scale[] = {4, 9}, x[] = {1, 10}, y[2], z[2];
    int status = layer_prepare(w, scale, &first, &scratch);
    w[0] = 5;
    status |= layer_prepare(w, scale, &second, &scratch) || layer_workspace_bytes(1) > sizeof workspace;
    status |= layer_run(x, &first, 1, y, workspace) || layer_run(x, &second, 1, z, workspace);
    return status || y[0] != 62 || y[1] != 126 || z[0] != 70 || z[1] != 126;
}
END
# shellcheck disable=SC2086
exits 0 $TENON_CC -std=c11 -Wall -Wextra -Werror main.c layer/*.c -lm -o main
exits 0 ./main

# Work moves out of a loop and a branch, and an output may depend on staged inputs alone.
cat >cell.tn <<'END'
fn cell(w: f32[8, 8], g: f32[8], k: bool[], xs: f32[5, 8], start: f32[8]) -> (f32[8], f32[8]) {
    let h = scan(fn(h: f32[8], x: f32[8]) { tanh(dot(h, w * exp(g)) + x) }, start, xs);
    (if k { h * sin(g) } else { h }, g)
}
END
exits 0 tenon verify cell.tn --stage w,g,k

exits 1 tenon compile layer.tn --stage scales -o out
says 'no input or weights named "scales"'
exits 1 tenon compile layer.tn --stage x -o out
says "takes tensors of fixed sizes"
exits 1 tenon compile layer.tn --stage 'conv*' -o out
says "no weights of floats whose names start so"
exits 1 tenon compile layer.tn --stage w --api packed -o out
says "does not work with --api packed"

# A bound count ends a loop while compiling, and its result chooses the branch.
cat >choice.tn <<'END'
fn choice(count: i32[], x: f32[3]) -> f32[3] {
    let (_, power) = while_loop(fn(i: i32[], p: i32[]) { i < count }, fn(i: i32[], p: i32[]) { (i + 1, p * 2) }, 0, 1);
    if power > 10 { exp(x) } else { sin(x) }
}
END
printf '\4\0\0\0' | npy four.npy '<i4' ''
exits 0 tenon opt choice.tn --bind count=four.npy --passes InlineCalls,FoldControlFlow
says "exp(x)"
! grep -q 'sin\|while_loop' stdout || fail "the known loop or the other arm is left"
