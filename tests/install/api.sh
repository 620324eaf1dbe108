#!/bin/sh
# Programs and plug-ins built against an installed tenon work, and so do those of its manual.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=stage.sh
. "$root/tests/install/stage.sh"

make_staged install
[ -f stage/lib/libtenon.so ] || skip "this build has no shared libraries"
export LD_LIBRARY_PATH="$PWD/stage/lib"
cat "$example" >fashion.onnx

staged_cc "$root/tests/command/use_library.c" -ltenon -o use_library
exits 0 ./use_library
says "$(stage/bin/tenon --version)"
exits 0 stage/bin/tenon compile fashion.onnx -o by_command
exits 0 stage/bin/tenon compile fashion.onnx -o by_command --name second --target avx2 --io-in-workspace --self-test
diff -r by_library by_command

# Kernels and graphs built through the library, two of them by the programs in its manual, give the right values.
code_block 2 "$root/docs/api.md" >manual.c
code_block 3 "$root/docs/api.md" >manual_graph.c
for builder in "$root/tests/command/build_kernels.c" "$root/tests/command/build_graphs.c" manual.c manual_graph.c; do
    staged_cc "$builder" -ltenon -o builder
    exits 0 ./builder
done
staged_cc "$root/tests/command/call_kernels.c" kernels/*.c -include kernels/peaks.h -include kernels/matvec.h \
    -include kernels/sums.h -include kernels/slope.h -lm -o call_kernels
exits 0 ./call_kernels

# One plug-in serves the command and the library.
staged_cc -shared -fPIC "$root/examples/plugin/reciprocal.c" -o reciprocal.so &&
    staged_cc "$root/tests/command/use_passes.c" -ltenon -o use_passes || fail "it does not build"
exits 0 stage/bin/tenon verify "$root/examples/plugin/average.tn" --dim n=20 --plugin reciprocal.so \
    --print-diff UseReciprocals
says "total[i] / 5.0" "total[i] * 0.2"
exits 0 ./use_passes reciprocal.so
exits 1 stage/bin/tenon opt --list-passes --plugin reciprocal.so --plugin absent.so
says "cannot load" absent.so
exits 1 stage/bin/tenon opt --list-passes --plugin stage/lib/libtenon_rt.so
says "not a plug-in"

# The runtime's manual opens with a whole program.
code_block 1 "$root/docs/runtime.md" >use_runtime.c
staged_cc use_runtime.c -ltenon_rt -o use_runtime &&
    staged_cc -shared -fPIC "$root/tests/runtime/fixtures/caller.c" -o add.so || fail "it does not build"
exits 0 ./use_runtime
[ "$(cat stdout)" = 5 ] || fail "2 + 3 is not 5"

man_example 1 tenon.3 >man_example.c
staged_cc man_example.c -ltenon -o man_example
exits 0 ./man_example
grep -q 'square_run' generated/square.h || fail "the example of tenon(3) wrote no header"

man_example 1 tenon-rt.3 >square.tn
man_example 2 tenon-rt.3 | PATH="$PWD/stage/bin:$PATH" sh -e
man_example 3 tenon-rt.3 >man_example.c
staged_cc man_example.c -ltenon_rt -o man_example
exits 0 ./man_example
says "1 4 9"
