#!/bin/sh
# Small floats as packed tensors, scalars and results, in code that is free of warnings.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_tools cc clang
cat >scale.tn <<'END'
kernel scale(x: bf16[2], by: f8e4m3) -> (y: f8e4m3[2], total: bf16) {
    y[i] = f8e4m3(x[i]) * by;
    total[] = sum(r < 2) x[r];
}
END
tenon compile scale.tn --name scale --api packed -o out
clang $strict_flags -fsyntax-only out/scale.c
cc $strict_flags -shared -fPIC out/scale.c -lm -o scale.so
cc $strict "$root/tests/generated/small_floats.c" "$runtime"/*.c -rdynamic -pthread -ldl -o call
exits 0 ./call ./scale.so
