#!/bin/sh
# Usage: embed.sh FUNCTION FOLDER FILE...
# Prints the C definition of FUNCTION, which gives the contents of the files. They are relative to FOLDER.
set -eu
name=$1
cd "$2"
shift 2

echo '/* Made by build-aux/embed.sh. */'
echo '#include "codegen_c/driver/runtime_sources.h"'
echo "FileSet $name(Context *ctx)"
echo '{'
echo '    FileSet files = {0};'
number=0
for file; do
    number=$((number + 1))
    test -r "$file"
    echo "    static const uint8_t file_${number}[] = {"
    od -A n -v -t u1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '    };'
    echo "    PUSH(ctx, files, (OutputFile){\"${file##*/}\", {file_$number, sizeof file_$number}});"
done
echo '    return files;'
echo '}'
