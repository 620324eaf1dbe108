#!/bin/sh
# A full disk or a kill, at each call that changes a file.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

[ "$(uname)" = Linux ] || skip "the faults come from LD_PRELOAD"
cc -shared -fPIC "$root/tests/command/faults.c" -o faults.so -ldl
ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0

same() {
    diff -r -x '.tenon-*' "$1" "$2" >/dev/null
}

# What is there is whole, and of one generation.
is_part_of() {
    ! diff -rq -x '.tenon-*' out "$1" | grep -qv "^Only in $1"
}

# Usage: sweep FAULT KEY COMMAND...
# The command turns the folder `out` from `old` into `new`. Only with the file KEY may it pass for either.
sweep() {
    fault=$1 key=$2 call=0
    shift 2
    while :; do
        call=$((call + 1)) status=0
        rm -rf out struck && cp -R old out
        env FAULT="$fault" FAULT_AT=$call FAULT_STRUCK=struck LD_PRELOAD="$scratch/faults.so" "$TENON" "$@" \
            >stdout 2>stderr || status=$?
        [ -e struck ] || break
        case $fault,$status in
        *,0) same out new ;;
        once,1) diff -r out old && grep -q 'cannot .* out.*No space left' stderr ;;
        always,1 | kill,137) same out old || same out new || { [ ! -e "out/$key" ] && { is_part_of old || is_part_of new; }; } ;;
        *) false ;;
        esac || fail "$* after the fault \"$fault\" at call $call: status $status, $(cat stderr; ls -AR out)"
        if [ "$fault" = kill ]; then
            tenon "$@" >stdout
            diff -r out new || fail "$* did not clear up after a kill at call $call"
        fi
    done
    [ "$status" -eq 0 ] && [ "$call" -gt 5 ] || fail "$* made only $call calls, and ended with $status"
    echo "$fault at each of $call calls: $*"
}

echo 'fn net(x: f32[2]) -> (f32[2], f32[2]) { const w: f32[2] = [1, 2]; (x * w, x + w) }' >net.tn
sed 's/1, 2/3, 4/' net.tn >earlier.tn
tenon compile earlier.tn --name net --binary-weights 0 -o old
tenon compile net.tn -o new
for fault in kill once always; do
    sweep $fault net.h compile net.tn -o out
done

# Without the header, no C file builds.
tenon compile net.tn --target opencl-gpu --api packed -o headless
rm headless/net.h
for source in headless/*.c; do
    exits 1 cc -E "$source" -o preprocessed
    says net.h
done

# The system's own refusal, which comes from within the C library.
rm -rf out && cp -R old out
exits 1 sh -c 'ulimit -f 1 && exec "$@"' limited "$TENON" compile "$example" --name net -o out
says "cannot write out/net" "too large"
diff -r old out

# Runs that write the same files take turns.
for round in 1 2 3 4; do
    tenon compile net.tn -o out >"log-$round" &
done
wait
[ "$(cat log-* | grep -c 'wrote out/net.h')" -eq 4 ] || fail "a run failed"
diff -r new out

rm -r old new
printf '\0\0\200\77\0\0\200\77' | npy x.npy '<f4' 2,
tenon run earlier.tn -i x.npy --interpret -o old
tenon run net.tn -i x.npy --interpret -o new
sweep kill output_0.npy run net.tn -i x.npy --interpret -o out

# A single file is never absent, so the key is the folder itself. build and schedule write in the same way.
rm -r old new
tenon opt earlier.tn -o old/net.tn
tenon opt net.tn -o new/net.tn
sweep kill . opt net.tn -o out/net.tn
