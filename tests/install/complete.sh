#!/bin/sh
# Usage: complete.sh FOLDER
# An unpacked tarball holds every file that git tracks, and no file that it ignores but those of the autotools.
set -eu
export LC_ALL=C
folder=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."
if [ ! -e .git ]; then
    echo "This is not a git checkout, so there is nothing to compare the tarball with."
    exit 0
fi

faults=$(
    git ls-files -z | tr '\0' '\n' | while IFS= read -r file; do
        [ ! -e "$file" ] || [ -e "$folder/$file" ] || echo "The tarball lacks $file"
    done
    (cd "$folder" && find . ! -type d) | cut -c 3- | git check-ignore --stdin |
        grep -Ev '^(build-aux/autotools/.*|Makefile\.in|aclocal\.m4|config\.h\.in)$' | sed 's/^/The tarball should not hold /'
)
[ -z "$faults" ] || {
    echo "$faults"
    exit 1
}
