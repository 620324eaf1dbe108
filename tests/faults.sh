# shellcheck shell=sh
# Planting faults in generated code, through a $CC that edits it before calling $real_cc.

cat >editing-cc <<'END'
#!/bin/sh
for file; do
    case $file in
    */harness/*) ;;
    *"$EDITED") awk -f "$EDIT" "$file" >"$file.edited" && mv "$file.edited" "$file" ;;
    esac
done
exec "$REAL_CC" "$@"
END
chmod +x editing-cc

cat >end-function.awk <<'END'
$0 ~ "^static .* " ENVIRON["FUNCTION"] "\\(" { is_inside = 1 }
is_inside && !output { signature = signature $0 }
is_inside && !output && /^\{/ {
    count = split(signature, parameters, /[(,)]/)
    for (i = count; i > 1; i--)
        if (parameters[i] ~ /\*/ && parameters[i] !~ /const/)
            output = parameters[i]
    sub(/.*[ *]/, "", output)
}
is_inside && /^\}/ {
    print "#define OUTPUT " output "\n{ " ENVIRON["FAULT"] " }\n#undef OUTPUT"
    is_inside = 0
}
{ print }
END

cat >set-weight.awk <<'END'
!is_done && /^ +-?[0-9]/ {
    is_done = sub(/^ +[^,]*,/, "    " ENVIRON["FAULT"] ",")
}
{ print }
END

# Usage: with_edit SUFFIX SCRIPT FUNCTION FAULT ARGUMENTS...
with_edit() (
    export CC="$PWD/editing-cc" REAL_CC="${real_cc:-cc}" EDITED="$1" EDIT="$PWD/$2" FUNCTION="$3" FAULT="$4"
    shift 4
    "$TENON" "$@"
)

# Usage: with_fault FUNCTION STATEMENT ARGUMENTS...
# Runs tenon, with a statement at the end of the function that the pattern names. OUTPUT is that function's first.
with_fault() {
    with_edit .c end-function.awk "$@"
}

# Usage: with_first_weight VALUE ARGUMENTS...
with_first_weight() {
    with_edit _weights.c set-weight.awk '' "$@"
}
