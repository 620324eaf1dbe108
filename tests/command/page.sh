#!/bin/sh
# inspect --html. Chromium loads the pages, and page_checks.js compares them with what compile and --json give.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_tools chromium

# Usage: page FOLDER MODEL [OPTION...]
# The page goes without its Content-Security-Policy, so that it has to be safe by itself.
page() {
    folder=$1
    shift
    tenon inspect "$@" --name m --html "$folder/strict.html" --json >facts.json
    mv facts.json "$folder"
    tenon compile "$@" --name m -o "$folder" >/dev/null
    grep -q "Content-Security-Policy.*default-src 'none'" "$folder/strict.html" || fail "$folder has no policy"
    sed '/^<meta http-equiv/d' "$folder/strict.html" >"$folder/page.html"
    echo "<iframe id=\"$folder\" src=\"$folder/page.html\" width=\"1280\" height=\"900\"></iframe>" >>frames
}

# Usage: field NUMBER
# Standard input, of less than 16 KiB, as a field of a protobuf message.
field() {
    contents=$(mktemp ./field.XXXXXX)
    cat >"$contents"
    length=$(wc -c <"$contents")
    printf '%b' "$(printf '\\0%o' $(($1 * 8 + 2)) $((length % 128 + 128)) $((length / 128)))"
    cat "$contents"
}

text() {
    printf '%b' "$2" | field "$1"
}

# An ONNX value of the type f32[SIZE, 4].
value() {
    text 1 "$1"
    { printf '\10\1' && { text 2 "$2" | field 1 && printf '\10\4' | field 1; } | field 2; } | field 1 | field 2
}

softmax() {
    { text 1 "$1" && text 2 "$2" && text 3 "$3" && text 4 Softmax; } | field 1
}

markup='</script></pre></title><img src=x onerror="top.ran=1">'
quotes="\"'><svg onload=top.ran=1>]]>--><!--&lt;"
in_c='*/ %s%n ??/ \0134'
unprintable='bell\0007cut\0303,long\0300\0274,back\0342\0200\0256txet'
hostile="<b onclick=\"x\">'$(printf '\342\200\256')%s.onnx"
{
    printf '\10\10'
    printf '\20\15' | field 8
    {
        softmax "$markup" "$quotes" "$in_c"
        softmax "$quotes" "$unprintable" "$markup"
        softmax "$unprintable" "$in_c" "$(zeros 9000 | tr '\0' W)"
        value "$markup" "<i>n" | field 11
        for name in "$quotes" "$unprintable" "$in_c"; do
            value "$name" "<i>n" | field 12
        done
    } | field 7
} >"$hostile"

cat >programs.tn <<'END'
fn branches(x: f32[8, 8], unused: f32[2]) -> (y: f32[8, 8], z: f32[8, 8]) {
    let a = matmul(x, x);
    let b = matmul(matmul(a, a), x);
    let c = matmul(x, a);
    (matmul(b, c) + a, matmul(c, c))
}
fn sized(x: f32[n, 8], w: f32[8, 5], v: f32[5, 3]) -> f32[n, 3] { matmul(matmul(x, w), v) }
fn outer(x: f32[4, n], y: f32[n, 4]) -> f32[4, 4] { matmul(x, y) }
fn looped(x: f32[4, 4], steps: f32[3, 4, 4]) -> f32[4, 4] {
    scan(fn(h: f32[4, 4], step: f32[4, 4]) { matmul(matmul(h, step), h) }, x, steps)
}
kernel twice(a: f32[4]) -> b: f32[4] { b[i] = a[i] * 2.0; }
END
{
    echo 'fn main(x: f32[2, 2]) -> f32[2, 2] { let first = matmul(x, x); let y = first;'
    seq 100 | sed 's/.*/let y = matmul(y, y);/'
    echo 'matmul(y, first) }'
} >long.tn
cat >state.tn <<'END'
state total: f32[4] = 0.0;
fn main(x: f32[4], total: f32[4]) -> (y: f32[4], new: f32[4]) { (total * x, total + x) }
END

echo 'fn main(x: f32[0]) -> f32[0] { x }' >empty.tn

page float "$example"
page strips "$root/examples/firmware/fashion_int8.tflite" --target cortex-m4 --ram-limit 9000
page device "$example" --target opencl-gpu
page hostile "$hostile"
page branches programs.tn --entry branches --api packed
page sized programs.tn --entry sized
page bounded programs.tn --entry sized --dim n=1..7
page uncounted programs.tn --entry outer
page looped programs.tn --entry looped
page kernel programs.tn --entry twice
page long long.tn
page state state.tn
page empty empty.tn

exits 0 tenon inspect "$example" --name m --html "again and again.html"
says "wrote again and again.html"
cmp "again and again.html" float/strict.html
tenon inspect "$example" --name m --target c --json | cmp - float/facts.json
exits 1 tenon inspect "$example" --html float

cp "$root/tests/command/page_checks.js" .
{ echo '<!DOCTYPE html><script src="page_checks.js"></script>' && cat frames; } >all.html
# Chromium's sandbox cannot start as root, or in most containers. No host's name resolves.
HOME=$PWD chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile --allow-file-access-from-files \
    --disable-background-networking --disable-component-update --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' \
    --dump-dom "file://$PWD/all.html" >stdout 2>stderr || fail "Chromium failed: $(cat stderr)"
cat stdout
says "$(grep -c . frames) pages checked, 0 faults"
