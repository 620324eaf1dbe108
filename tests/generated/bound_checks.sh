#!/bin/sh
# An access out of range returns an error that names the buffer and the index, under both APIs.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_tools cc
checked="--config tir.instrument_bound_checkers=true"
cat >kernels.tn <<'END'
kernel column(x: f32[n, 3], at: i32) -> y: f32[n] { y[i] = x[i, index(at)]; }
kernel shifted(x: f32[11]) -> y: f32[11] { y[i] = x[i + 1]; } schedule { vectorize i by 4; }
kernel lazy(x: f32[11]) -> y: f32[11] { y[i] = cond(i < 5, x[i - 2], 0.0); }
kernel padded(x: f32[11]) -> y: f32[11] { y[i] = select(i > 0, x[i - 1], 0.0); }
kernel stored(x: f32[11]) -> y: f32[2, 5] loops { for i in 0..6 { y[0, i] = x[i]; } }
kernel asserted(x: f32[11]) -> y: f32[] loops { assert x[0] > 0.0, "not positive"; y[] = x[0]; }
fn nested(x: f32[11]) -> f32[11] { shifted(x + 1) * 2 }
END
zeros 44 | npy x.npy '<f4' '11,'

stops() {
    exits 1 tenon run kernels.tn --entry "$1" --target "$2" -i x.npy $checked
    says "the model stopped: $3"
}
export CFLAGS="-O0"
stops nested native "out of range on axis 0 of x: index 11"
stops lazy c "out of range on axis 0 of x: index -2"
stops stored c "out of range on axis 1 of y: index 5"
stops asserted c "not positive"
exits 0 tenon run kernels.tn --entry padded -i x.npy $checked

for api in unpacked packed; do
    tenon compile kernels.tn --entry column --name $api --api $api $checked -o out
done
tenon compile kernels.tn --entry column --name trusting --api packed $checked --config tir.disable_assert=true -o out
(cd out && cc $strict_flags -c unpacked.c packed.c trusting.c)
nm out/unpacked.o >symbols
if grep -E ' [bBcCdDgGsS] |printf' symbols; then fail "the checks need writable data or stdio"; fi

for name in packed trusting; do
    cc -shared -fPIC out/$name.c -o $name.so
done
cc $strict "$root/tests/generated/bound_checks.c" "$runtime"/*.c -rdynamic -pthread -ldl -o call
exits 0 ./call ./packed.so 2 2
says "3 6"
exits 1 ./call ./packed.so 3 2
says "IndexError: main: out of range on axis 1 of x: index 3"
exits 1 ./call ./packed.so 2 3
says "expected shape [2]"
exits 0 ./call ./trusting.so 2 3
says "3 6"
