#!/bin/sh
# Usage: install-packages.sh [PACKAGE...]
# Installs whichever are missing of the Debian packages that build tenon, and of those named.
set -eu
set -- gcc libc6-dev make autoconf automake libtool uthash-dev "$@"

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. These packages, or their like, are needed: $*"
    exit 0
fi

missing=
for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
