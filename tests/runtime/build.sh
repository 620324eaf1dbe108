# shellcheck shell=sh disable=SC2034,SC2154
# Building the runtime and the fixtures from their sources, with other flags than make's.
runtime=$root/runtime_c
tests=$root/tests/runtime
strict="-std=c11 -Wall -Wextra -pedantic -Werror -I$runtime/include"

# Usage: build_fixtures COMPILER FLAG...
build_fixtures() {
    "$@" -shared -fPIC "$tests/fixtures/caller.c" -o libcaller.so
    "$@" -shared -fPIC "$tests/fixtures/provider.c" -o libprovider.so
    "$@" -shared -fPIC "$tests/fixtures/bundle.c" -L. -lcaller -Wl,-rpath,"$PWD" -o libbundle.so
}
