#!/bin/sh
# Small programs, each a trap for some part of the compiler, build without warnings and agree with the interpreter.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"
programs=$root/tests/generated/programs

CFLAGS=$strict_flags "$TENON" verify "$programs"/*.tn --target c --name net
CFLAGS="-Wall -Wextra -Werror" "$TENON" verify "$programs"/*.tn --target native
CFLAGS=$sanitizer_flags "$TENON" verify "$programs/integer_ranges.tn" --target c

tenon opt "$programs/dependent_iterations.tn" --passes VectorizeLoop --target avx2 >vectorized.tn
if grep ramp vectorized.tn; then
    fail "a loop with dependent iterations became vectors"
fi

case $(uname -m) in x86_64 | aarch64)
    CFLAGS="-Wall -Wextra -Werror" "$TENON" verify "$programs"/vectors/*.tn --target native
    CFLAGS=-march=native "$TENON" verify "$programs/aligned_tile.tn" --target c
    ;;
esac
