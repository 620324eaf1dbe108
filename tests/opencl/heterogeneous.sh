#!/bin/sh
# Kernels that must stay on the host do, and those that name a device reach it whatever the target.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_opencl
need_tools oclgrind

cat >roots.tn <<'END'
extern c cbrtf(x: f32) -> f32;

kernel roots(x: f32[3]) -> y: f32[3] loops {
    allocate root: f32[];
    for i in 0..3 { invoke cbrtf(x[i], root); y[i] = root[]; }
}

fn main(x: f32[3]) -> f32[3] { roots(x * x * x) + x }
END
exits 0 tenon compile roots.tn --entry roots --target opencl-gpu -o alone
says "warning: the target is opencl-gpu, but no kernel runs on the device"
[ ! -e alone/roots.cl ] || fail "there is a file of no kernels"

# The cube root of a cube, plus the number, is twice it: 1, 2 and 3 give 2, 4 and 6.
printf '\0\0\200\77\0\0\0\100\0\0\100\100' | npy case/test_data_set_0/input_0.npy '<f4' 3,
printf '\0\0\0\100\0\0\200\100\0\0\300\100' | npy expected.npy '<f4' 3,
runs_clean "$TENON" run roots.tn --target opencl-gpu -i case/test_data_set_0/input_0.npy -o results
if grep -q warning stderr; then fail "there is a warning, though two layers are on the device"; fi
[ "$(tail -c 12 results/output_0.npy | cksum)" = "$(tail -c 12 expected.npy | cksum)" ] || fail "the results are wrong"

cat >bound.tn <<'END'
@properties(target = "opencl")
kernel square(x: f32[5]) -> y: f32[5] { y[i] = x[i] * x[i]; }

fn main(x: f32[5]) -> f32[5] { square(x + x) }
END
exits 0 tenon compile bound.tn --target c --opencl opencl-cpu512 -o bound
grep -q -- '--opencl opencl-cpu512' bound/bound.c || fail "the banner does not say what opencl stood for"
[ "$(grep -c '^__kernel' bound/bound.cl)" -eq 1 ] || fail "only square belongs on the device"
runs_clean "$TENON" verify bound.tn --target c

exits 2 tenon compile bound.tn --opencl avx2 -o bound
says "--opencl takes a description of a device"
exits 1 tenon compile bound.tn --config tir.noalias=false -o bound
says "a device works on copies"

# An index from data is checked on the device, before anything uses it.
cat >pick.tn <<'END'
fn main(x: f32[3], at: i32[1]) -> f32[1] { gather(x, at, axis = 0) }
END
printf '\3\0\0\0' | npy beyond.npy '<i4' 1,
exits 1 oclgrind --log "$PWD/oclgrind.log" "$TENON" run pick.tn --target opencl-gpu -i expected.npy -i beyond.npy
says "an index is out of range"
[ ! -s oclgrind.log ] || fail "the gather ran all the same"

# A size of 0 leaves the device nothing to do.
cat >empty.tn <<'END'
kernel twice(x: f32[n, 4]) -> y: f32[n, 4] { y[i, j] = x[i, j] * 2; }

@properties(target = "c")
kernel relay(x: f32[n, 4]) -> y: f32[n, 4] loops { invoke twice(x, y); }

fn main(x: f32[0, 4], w: f32[4, 4]) -> f32[0, 4] { matmul(x, w) }
END
(export CFLAGS='-Wall -Wextra -Werror' && exits 0 tenon verify empty.tn --target opencl-gpu &&
    exits 0 tenon verify empty.tn --target opencl-gpu --entry relay --dim n=0)

# Whether the copies of two views would overlap depends on a size.
cat >windows.tn <<'END'
kernel twice(x: f32[4]) -> y: f32[4] { y[i] = x[i] * 2; }

@properties(target = "c")
kernel main(x: f32[n]) -> y: f32[n] loops {
    for i in 0..n { y[i] = x[i]; }
    view from: f32[4] = y at 0;
    view to: f32[4] = y at n - 4;
    invoke twice(from, to);
}
END
runs_clean "$TENON" verify windows.tn --target opencl-gpu --dim n=8
zeros 28 | npy seven.npy '<f4' 7,
exits 1 tenon run windows.tn --target opencl-gpu -i seven.npy
says "an output of twice overlaps another argument"
exits 0 tenon opt windows.tn --target opencl-gpu --passes BindTarget,BridgeDevices
says "assert " "an output of twice overlaps another argument"
