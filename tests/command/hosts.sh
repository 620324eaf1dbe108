#!/bin/sh
# Which host a build gets, and kernels from other files.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

echo 'kernel twice(x: f32[8]) -> y: f32[8] { y[i] = x[i] * 2; }' >twice.tn
echo 'kernel square(x: f32[8]) -> y: f32[8] { y[i] = x[i] * x[i]; }  fn both(x: f32[8]) -> f32[8] { square(twice(x)) }' >both.tn
echo 'fn caller(x: f32[8]) -> f32[8] { twice(x) + 1 }' >caller.tn
echo 'fn main(x: f32[8]) -> f32[8] { both(x) }' >main.tn

# Usage: banner EXPECTED OPTION...
# The banner has these options, and they make the same files again.
banner() {
    expected=$1
    shift
    rm -rf first again
    exits 0 tenon compile caller.tn -o first "$@"
    recorded=$(sed '/\*\//q' first/caller.c | sed 's/^ \* //; s/Build it with.*//; s/\*\///' | tr '\n' ' ' |
        sed 's/.* with --target/--target/; s/ *$//')
    [ "$recorded" = "$expected" ] || fail "the banner has \"$recorded\""
    # shellcheck disable=SC2086
    exits 0 tenon compile caller.tn -o again $recorded
    diff -r first again
}
banner "--target c --name caller --with c=twice.tn" --with c=./twice.tn
banner "--target neon --name caller --with neon=twice.tn" --with neon=twice.tn
banner "--target neon --name caller --with c=twice.tn" --host neon --with c=twice.tn
banner "--target c --name caller --with avx2=twice.tn --host avx2" --host avx2 --target c --with avx2=twice.tn
banner "--target opencl-gpu --name caller --with c=twice.tn --host c" --target opencl-gpu --with c=twice.tn
banner "--target opencl-gpu --name caller --with neon=twice.tn --host neon" --target opencl-gpu --with neon=twice.tn
banner "--target avx2 --name caller --with opencl-gpu=twice.tn" --host avx2 --with opencl-gpu=twice.tn
# A kernel that nothing calls asks for no host.
banner "--target c --name caller --with c=twice.tn --with neon=both.tn" --with c=twice.tn --with neon=both.tn

printf '\0\0\100\100%.0s' 1 2 3 4 5 6 7 8 | npy threes.npy '<f4' 8,
exits 0 tenon run main.tn --with c=twice.tn --with native=both.tn -i threes.npy
says "36, 36"

# Usage: refuses STATUS PHRASE MODEL OPTION...
refuses() {
    refusal=$1 cause=$2
    shift 2
    exits "$refusal" tenon compile -o out "$@"
    says "$cause"
}
refuses 2 "two different hosts" twice.tn --target avx2 --host neon
refuses 2 "two different hosts" twice.tn --host c --target avx2
refuses 2 "use --target opencl-gpu" twice.tn --host opencl-gpu
refuses 1 "bound to the target neon, but this build is for avx2" main.tn --with avx2=twice.tn --with neon=both.tn
refuses 2 "TARGET=FILE.tn" caller.tn --with twice.tn
refuses 2 "takes a .tn file" caller.tn --with "c=$example"
refuses 2 "needs a model in a .tn file" "$example" --with c=twice.tn
refuses 1 "would follow --target" main.tn --with c=twice.tn --with c=caller.tn
cp twice.tn copy.tn
refuses 1 "copy.tn:1:8: a function named 'twice' is already defined at twice.tn:1:8" copy.tn --with c=twice.tn
[ ! -e out ] || fail "a refused command wrote something"
