#!/bin/sh
# Without each pass that orders work-items, Oclgrind reports a race; with them all, random launches have none.
launches=$PWD/tests/random/launches
. "$(dirname "$0")/../common.sh"
need_opencl
need_tools oclgrind

# Usage: races_without PASS KERNEL MEMORY OPTION...
# oclgrind.sh runs the same kernels with every pass. The results may still be right here, so the status is ignored.
races_without() {
    pass=$1 kernel=$root/tests/opencl/kernels/$2 memory=$3
    shift 3
    rm -f oclgrind.log
    oclgrind --data-races --log "$PWD/oclgrind.log" "$TENON" verify "$kernel" --target opencl-gpu \
        --config "tir.disabled_pass=$pass" "$@" || true
    grep -q "data race at $memory memory" oclgrind.log || fail "no race is reported without $pass"
}

races_without ThreadSync tiled_matmul.tn local
races_without ThreadSyncSharedDyn thread_sync.tn local
races_without ThreadSyncGlobal thread_sync_global.tn global

exits 2 tenon compile "$root/tests/opencl/kernels/tiled_matmul.tn" -o out --config tir.disabled_pass=Simplify,ThreadSink
says 'there is no pass "ThreadSink"'

# A quick slice of make sweep-launches, which fails if Oclgrind prints anything.
exits 0 oclgrind --data-races --build-options -cl-opt-disable "$launches" 1 2
