#!/bin/sh
# The inputs that once showed a fault to a fuzzer show none now.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

"$(dirname "$TENON")/tests/fuzz/replay" "$root"/tests/fuzz/finds/*
