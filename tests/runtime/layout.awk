# Lists the structs, fields and constants that ffi.h declares, for layout.c.
{ sub(/ *\/\*.*/, "") }

/^typedef struct/ { inside = 1; count = 0; next }

inside && /^}/ {
    inside = 0
    sub(/;/, "", $2)
    print "STRUCT(" $2 ")"
    for (i = 0; i < count; i++) print "FIELD(" $2 ", " fields[i] ")"
}

inside && (match($0, /\(\*[a-z_]+/) || match($0, /[a-z_][a-z0-9_]*[[;]/)) {
    field = substr($0, RSTART, RLENGTH)
    gsub(/[^a-z0-9_]/, "", field)
    fields[count++] = field
}

/^#define DLPACK_/ { print "CONSTANT(" $2 ")" }

{
    while (match($0, /k(DL|TVMFFI)[A-Za-z]+ =/)) {
        print "CONSTANT(" substr($0, RSTART, RLENGTH - 2) ")"
        $0 = substr($0, RSTART + RLENGTH)
    }
}
