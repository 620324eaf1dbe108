#!/bin/sh
# In C, a closure is a struct on the stack.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"

cat >cell.tn <<'END'
fn main(w: f32[m], rate: f32, xs: f32[5, m]) -> f32[m] {
    let cell = fn(h: f32[m], x: f32[m]) { tanh(h * w + x * rate) };
    scan(cell, w, xs)
}
END
tenon compile cell.tn --name net -o out
grep -q 'const float \*w;' out/net.c && grep -q '_closure captured' out/net.c && grep -q '_closure){.*, rate}' out/net.c ||
    fail "the captured values are not passed as a struct"
# shellcheck disable=SC2086
(cd out && cc $strict_flags -O2 -c net.c && nm -u net.o >needed)
if grep alloc out/needed; then fail "the closure uses the heap"; fi
exits 0 tenon verify cell.tn --dim m=3 --target c

# A clash of public symbols is reported even if the function would be inlined.
cat >clash.tn <<'END'
fn twice(x: f32[]) -> f32[] { x + x }

fn main(x: f32[]) -> f32[] {
    @properties(global_symbol = "twice")
    fn inner(v: f32[]) -> f32[] { v * v }
    inner(twice(x))
}
END
exits 1 tenon compile clash.tn -o out
says clash.tn:1: clash.tn:5:
