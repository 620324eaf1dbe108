#!/bin/sh
# Usage: PARTIAL_LINK=... NM=... OBJCOPY=... public-object.sh OUTPUT.o REGEX OBJECT...
# Joins objects, or libtool's .lo files, into one in which only the symbols that match are global. An archive of that
# cannot clash with a program's own names.
set -eu
output=$1 public=$2
shift 2
trap 'rm -f "$output.joined" "$output.public"' EXIT

for object; do
    shift
    case $object in
    *.lo) object=$(dirname "$object")/$(sed -n "s/^.*pic_object='\(.*\)'/\1/p" "$object" | head -n 1) ;;
    esac
    set -- "$@" "$object"
done

$PARTIAL_LINK -o "$output.joined" "$@"
$NM "$output.joined" | awk -v public="$public" 'NF == 3 && $3 ~ public {print $3}' >"$output.public"
test -s "$output.public"
# The linker may drop a section group in favour of another object's copy, and local symbols cannot follow it there.
$OBJCOPY --remove-section=.group --keep-global-symbols="$output.public" "$output.joined" "$output"
