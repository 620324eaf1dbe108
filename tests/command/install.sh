#!/bin/sh
# An installed tenon works by itself, and its libraries export only the public names.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools nm
${MAKE:-make} -C "$(dirname "$TENON")" install DESTDIR="$scratch/stage" prefix=/usr bindir=/bin libdir=/lib \
    includedir=/include mandir=/man
[ -f stage/man/man1/tenon.1 ] || fail "the manual page is not installed"

cat "$example" >fashion.onnx
exits 0 stage/bin/tenon verify fashion.onnx

nm -D --defined-only stage/lib/libtenon.so stage/lib/libtenon_rt.so | awk 'NF == 3 {print $3}' >exported
grep -qx tenon_compile exported && grep -qx tenon_rt_time exported || fail "a public name is not exported"
if grep -Ev '^(tenon_|TVMFFI|TVMBackend)' exported; then fail "internal names are exported"; fi

# shellcheck disable=SC2086
$TENON_CC "$root/tests/command/use_library.c" -Istage/include -Lstage/lib -ltenon -o use_library
exits 0 env LD_LIBRARY_PATH=stage/lib ./use_library
says "$(stage/bin/tenon --version)"
exits 0 stage/bin/tenon compile fashion.onnx -o by_command
exits 0 stage/bin/tenon compile fashion.onnx -o by_command --name second --target avx2 --io-in-workspace
diff -r by_library by_command

# Kernels and graphs built through the library, two of them by the programs in its manual, give the right values.
awk '/^```/ {block++; next} block == 1' "$root/docs/api.md" >manual.c
awk '/^```/ {block++; next} block == 3' "$root/docs/api.md" >manual_graph.c
for builder in "$root/tests/command/build_kernels.c" "$root/tests/command/build_graphs.c" manual.c manual_graph.c; do
    # shellcheck disable=SC2086
    $TENON_CC "$builder" -Istage/include -Lstage/lib -ltenon -o builder
    exits 0 env LD_LIBRARY_PATH=stage/lib ./builder
done
# shellcheck disable=SC2086
$TENON_CC "$root/tests/command/call_kernels.c" kernels/*.c -include kernels/peaks.h -include kernels/matvec.h \
    -include kernels/sums.h -include kernels/slope.h -lm -o call_kernels
exits 0 ./call_kernels

# One plug-in serves the command and the library.
# shellcheck disable=SC2086
$TENON_CC -shared -fPIC "$root/examples/plugin/reciprocal.c" -Istage/include -o reciprocal.so &&
    $TENON_CC "$root/tests/command/use_passes.c" -Istage/include -Lstage/lib -ltenon -o use_passes || fail "it does not build"
exits 0 stage/bin/tenon verify "$root/examples/plugin/average.tn" --dim n=20 --plugin reciprocal.so \
    --print-diff UseReciprocals
says "total[i] / 5.0" "total[i] * 0.2"
exits 0 env LD_LIBRARY_PATH=stage/lib ./use_passes reciprocal.so
exits 1 stage/bin/tenon opt --list-passes --plugin reciprocal.so --plugin absent.so
says "cannot load" absent.so
exits 1 stage/bin/tenon opt --list-passes --plugin stage/lib/libtenon_rt.so
says "not a plug-in"

# The runtime's manual opens with a whole program.
awk '/^```/ {block++; next} block == 1' "$root/docs/runtime.md" >use_runtime.c
# shellcheck disable=SC2086
$TENON_CC use_runtime.c -Istage/include -Lstage/lib -ltenon_rt -o use_runtime &&
    $TENON_CC -shared -fPIC "$root/tests/runtime/fixtures/caller.c" -Istage/include -o add.so || fail "it does not build"
exits 0 env LD_LIBRARY_PATH=stage/lib ./use_runtime
[ "$(cat stdout)" = 5 ] || fail "2 + 3 is not 5"
