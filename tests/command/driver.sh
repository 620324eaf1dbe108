#!/bin/sh
# The driver's options, looking inside, and the form of errors.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

cat >scale.tn <<'END'
kernel scale(values: f32[19]) -> result: f32[19] {
    result[item] = values[item] * 2;
} schedule {
    split item by 8 into outer, inner;
}
END

# Simple mode leaves out one pass, and the guard of the uneven split reaches C.
exits 0 tenon compile scale.tn -o usual --time-passes
awk '{print $3}' stderr | grep -vx LoopPartition >others
exits 0 tenon compile scale.tn -o simple --simple --time-passes
awk '{print $3}' stderr | diff - others
says "in all"
grep -q 'if (' simple/scale.c && ! grep -q 'if (' usual/scale.c || fail "only simple mode should keep the guard"
exits 0 tenon verify scale.tn --simple

# Added passes keep their order within a phase.
exits 0 tenon compile scale.tn -o added --time-passes --config tir.add_lower_pass=7:MergeAxes \
    --config tir.add_lower_pass=0:SinkTransposes --config tir.add_lower_pass=3:SimplifyExpr \
    --config tir.detect_global_barrier=true
awk '{printf "%s ", $3}' stderr >order
grep -q 'ApplySchedule SinkTransposes .* MergeAxes SimplifyExpr ' order || fail "the passes are out of order"
exits 2 tenon compile scale.tn -o out --config tir.add_lower_pass=-1:Simplify
says "whole number"

exits 0 tenon compile scale.tn -o aliased --config tir.noalias=false --config tir.is_entry_func=false --api packed
exits 0 tenon compile scale.tn -o apart --api packed
for mark in restrict '1, true}' __tvm_ffi_main; do
    grep -qF "$mark" apart/scale.c && ! grep -qF "$mark" aliased/scale.c || fail "the options do not control $mark"
done
grep -q __tvm_ffi_scale aliased/scale.c

# Applying each pass's diff gives that pass's result.
need_tools patch
passes=FuseOps,AutoSchedule,FoldConstant,ApplySchedule,LoopPartition,VectorizeLoop
tenon opt "$example" -o patched.tn
tenon opt "$example" --passes $passes --print-diff all -o last.tn 2>changes
patch -s --fuzz=0 patched.tn changes
cmp patched.tn last.tn
exits 0 tenon opt scale.tn --passes Simplify --print-diff Simplify
says "Simplify changed nothing"

# Usage: misspelt SED_SCRIPT SUGGESTION
misspelt() {
    sed "$1" scale.tn >wrong.tn
    exits 1 tenon compile wrong.tn -o out
    says "did you mean \"$2\"?" "^"
}
misspelt 's/values\[item/values[itme/' item
printf '%s\n' '        result[item] = values[itme] * 2;' '                              ^' >excerpt
tail -n 2 stderr | diff - excerpt
misspelt 's/= values/= value/' values
misspelt 's/= values\[item\]/= sqr(values[item])/' sqrt
misspelt 's/split/spilt/' split
misspelt 's/split item/split items/' item
misspelt 's/split item/reslut: split item/' result
exits 2 tenon opt scale.tn --passes Simplfy
says 'did you mean "Simplify"?'
exits 2 tenon opt scale.tn --taget c
says 'did you mean "--target"?'
exits 2 tenon opt scale.tn --config tir.no_alias=false
says 'did you mean "tir.noalias"?'
printf 'fn twice(x: f32[2]) -> f32[2] { x + x }\r\nfn main(x: f32[2]) -> f32[2] { twise(x) }\r\n' >calls.tn
exits 1 tenon opt calls.tn
says 'did you mean "twice"?' "    fn main"
