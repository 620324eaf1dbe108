#!/bin/sh
# `make install` gives what it should, its libraries export just the public functions, and `make uninstall` undoes it.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=stage.sh
. "$root/tests/install/stage.sh"

need_tools nm pkg-config
make_staged install
for file in bin/tenon share/man/man1/tenon.1 share/man/man3/tenon.3 share/man/man3/tenon-rt.3 \
    share/man/man7/tenon-language.7 share/bash-completion/completions/tenon; do
    [ -f stage/$file ] || fail "$file is not installed"
done

export PKG_CONFIG_LIBDIR="$PWD/stage/lib/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$PWD"
[ "tenon $(pkg-config --modversion tenon)" = "$(stage/bin/tenon --version)" ] || fail "tenon.pc has another version"
for header in stage/include/tenon/*.h; do
    staged_cc -std=c11 -pedantic-errors -fsyntax-only -x c "$header"
done
(cd stage/include/tenon && declared tenon.h kernel.h graph.h pass.h) | grep -vx tenon_plugin_init >tenon.public
(cd stage/include/tenon && declared rt.h ffi.h host.h) >tenon_rt.public

cat "$example" >fashion.onnx
cat "$root/tests/command/use_library.c" >tenon.c
code_block 1 "$root/docs/runtime.md" >tenon_rt.c
staged_cc -shared -fPIC "$root/tests/runtime/fixtures/caller.c" -o add.so

# Usage: check_exports LIBRARY NM-ARGUMENT...
# gcc's AddressSanitizer adds a symbol for each global.
check_exports() {
    library=$1
    shift
    nm --defined-only "$@" | awk 'NF == 3 && $3 !~ /^__odr_asan/ {print $3}' | sort | diff "$library.public" - ||
        fail "lib$library does not export just what its headers declare"
}

# shellcheck disable=SC2046,SC2086
for library in tenon tenon_rt; do
    [ -f stage/lib/lib$library.so ] || continue
    check_exports $library -D stage/lib/lib$library.so
    $TENON_CC $library.c $(pkg-config --cflags --libs $library) -o shared
    exits 0 env LD_LIBRARY_PATH=stage/lib ./shared
done

[ -f stage/lib/libtenon.a ] || skip "this build has no static libraries"
rm -f stage/lib/*.so*
# A program may have functions with the names of the libraries' internal ones, and the libraries never call those.
for name in fail read_file $(nm stage/lib/libtenon_rt.a | awk '$2 == "t" && $3 ~ /^[a-z_]*$/ {print $3}' | sort -u); do
    echo "void $name(void) { __builtin_trap(); }"
done | sort -u >own_names.c
# shellcheck disable=SC2046,SC2086
for library in tenon tenon_rt; do
    check_exports $library -g stage/lib/lib$library.a
    $TENON_CC $library.c own_names.c $(pkg-config --static --cflags --libs $library) -o static
    exits 0 ./static
done
[ "$(cat stdout)" = 5 ] || fail "2 + 3 is not 5"

make_staged install
make_staged uninstall
[ -z "$(find stage ! -type d)" ] || fail "uninstalling leaves $(find stage ! -type d)"
