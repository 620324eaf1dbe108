# shellcheck shell=sh
# What the tests of an installed tenon share. It goes into ./stage, whatever folders were configured.

# Usage: make_staged install|uninstall
make_staged() {
    ${MAKE:-make} -C "$(dirname "$TENON")" "$1" DESTDIR="$PWD" prefix=/stage bindir=/stage/bin libdir=/stage/lib \
        includedir=/stage/include datadir=/stage/share mandir=/stage/share/man
}

# The compiler and the flags that built tenon, since its libraries may need a sanitizer's runtime.
staged_cc() {
    $TENON_CC -Istage/include -Lstage/lib "$@"
}

# Usage: code_block NUMBER PAGE.md
code_block() {
    awk -v wanted="$1" '/^```/ {fences++; next} fences == 2 * wanted - 1' "$2"
}

# Usage: declared HEADER...
# The functions that these headers declare, sorted.
declared() {
    sed -nE '/^typedef/d; s/^[A-Za-z][A-Za-z0-9_ ]*[ *]((tenon_|TVM)[A-Za-z0-9_]*)\(.*/\1/p' "$@" | sort
}

# Usage: man_section PAGE HEADING
man_section() {
    awk -v heading=".SH $2" '/^\.SH/ {inside = $0 == heading} inside' "${root:?}/man/$1"
}

# Usage: man_example NUMBER PAGE
man_example() {
    awk -v wanted="$1" '/^\.E[XE]$/ {fences++; next} fences == 2 * wanted - 1' "$root/man/$2" |
        sed 's/\\-/-/g; s/\\e/\\/g'
}
