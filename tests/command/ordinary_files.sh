#!/bin/sh
# Files as editors, NumPy and Windows leave them.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools iconv

# 1 and 2, and then 3 and 4.
f32_first='\0\0\200\77\0\0\0\100'
f64_first='\0\0\0\0\0\0\360\77\0\0\0\0\0\0\0\100' f64_second='\0\0\0\0\0\0\10\100\0\0\0\0\0\0\20\100'

# Usage: array FILE DESCR SHAPE ESCAPES
array() {
    # shellcheck disable=SC2059
    printf "$4" | npy "$1" "$2" "$3"
}

# Usage: saved FORM <TEXT
saved() {
    case $1 in
    crlf) sed 's/$/\r/; s/    /\t/' ;;
    cr) tr '\n' '\r' ;;
    marked) printf '\357\273\277' && cat ;;
    UTF-16*) saved crlf | saved marked | iconv -f UTF-8 -t "$1" ;;
    esac
}

cat >plain.tn <<'END'
# Größen, 名前 and 𝑥.
kernel удвоить(𝑥: f32[größe]) -> 結果: f32[größe] {
    結果[ι] = 𝑥[ι] * 2.0;
}
@entry fn réseau(entrée: f32[2]) -> 出力: f32[2] {
    let α = удвоить(entrée);
    let β = α + entrée;
    α * β
}
END
cat >plain.jaxpr <<'END'
{ lambda ; a:f32[2]. let
    b:f32[2] = jit[name=größe jaxpr={ lambda ; é:f32[2]. let è:f32[2] = mul é é in (è,) }] a
    c:f32[2] = mul b 6.0:f32[]
  in (c,) }
END
array x.npy '<f4' 2, "$f32_first"
tenon schedule plain.tn -o plain.schedule
tenon compile plain.tn -o plain
for form in crlf cr marked UTF-16LE UTF-16BE; do
    for extension in tn jaxpr; do
        saved $form <plain.$extension >saved.$extension
        exits 0 tenon run saved.$extension -i x.npy --interpret
        says "6, 24"
    done
    saved $form <plain.schedule >saved.schedule
    exits 0 tenon compile plain.tn --schedule saved.schedule -o plain --check
done
exits 0 tenon run saved.tn --entry réseau -i entrée=x.npy --interpret
says 出力
tenon opt plain.tn -o printed.tn
tenon opt printed.tn | cmp - printed.tn
for options in "--target c" "--target opencl-gpu --api packed"; do
    # shellcheck disable=SC2086
    tenon compile plain.tn $options -o ascii
    if grep -n "$(printf '[\200-\377]')" ascii/*; then fail "the generated code is not ASCII"; fi
done

# Spaces in every path, and extensions in capitals.
mkdir "my tools" "my temp" "my models"
ln -s "$(command -v cc)" "my tools/c compiler"
cp plain.tn "my models/my net.TN"
cp x.npy "my models/my input.NPY"
for compiler in "$PWD/my tools/c compiler -w" "\"$PWD/my tools/c compiler\""; do
    exits 0 env CC="$compiler" TMPDIR="$PWD/my temp" "$TENON" run "my models/my net.TN" -i "my models/my input.NPY" \
        -o "my results" --target c
    says "6, 24"
done
[ -f "my results/output_0.npy" ] || fail "the output is missing"
exits 0 env TMPDIR="$PWD/my temp" "$TENON" build "my models/my net.TN" --bind "entrée=my models/my input.NPY" \
    --binary-weights 0 -o "my results/my net.so"

# Fortran order and big-endian at once, in a header of version 3: the columns are (1, 2), (3, 4) and (5, 6).
echo 'fn same(x: i16[2, 3]) -> i16[2, 3] { x }' >same.tn
printf '\223NUMPY\3\0\164\0\0\0%-115s\n\0\1\0\2\0\3\0\4\0\5\0\6' "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}" \
    >columns.npy
exits 0 tenon run same.tn -i columns.npy --interpret
says "1, 3, 5, 2, 4, 6"

# float64 and int64 are converted, wherever a tensor is given.
array wide.npy '<f8' 2, "$f64_first"
for option in "-i wide.npy" "--bind entrée=wide.npy"; do
    # shellcheck disable=SC2086
    exits 0 tenon run plain.tn $option --interpret
    says "6, 24" 'note: input "entrée" is f32, so wide.npy is converted from float64'
done
array calls.npy '<f8' '2, 2' "$f64_first$f64_second"
exits 0 tenon run plain.tn -i calls.npy --calls 2 --interpret
says "6, 24, 54, 96"
mkdir folder
echo 'fn same(x: f32[2]) -> f32[2] { x }' >folder/model.TN
for set in 0 1; do
    array folder/test_data_set_$set/input_0.NPY '<f8' 2, "$f64_first"
    array folder/test_data_set_$set/output_0.npy '<f4' 2, "$f32_first"
done
exits 0 tenon verify folder --interpret
says "2 data sets" "converted from float64"

# Usage: given TYPE DESCR BIG-ENDIAN-BYTES STATUS PHRASE
given() {
    echo "fn same(x: $1[1]) -> $1[1] { x }" >same.tn
    array one.npy ">$2" 1, "$3"
    exits "$4" tenon run same.tn -i one.npy --interpret
    says "$5"
}
given i8 i8 '\377\377\377\377\377\377\377\200' 0 "values: -128"
given i8 i8 '\0\0\0\0\0\0\0\200' 1 "which is 128, does not fit"
given u64 i8 '\377\377\377\377\377\377\377\377' 1 "which is -1, does not fit"
given bool i8 '\0\0\0\0\0\0\0\2' 1 "which is 2, does not fit"
given f32 i8 '\0\0\0\0\1\0\0\0' 0 "largest: 16777216.0"
given f32 i8 '\0\0\0\0\1\0\0\1' 1 "which is 16777217, does not fit"
given f32 i8 '\177\377\377\377\377\377\377\377' 1 "does not fit"
given f32 f8 '\77\271\231\231\231\231\231\232' 0 "values: 0.1"
given f32 f8 '\377\360\0\0\0\0\0\0' 0 "values: -inf"
given f32 f8 '\107\360\0\0\0\0\0\0' 1 "does not fit" # 2^128
given f16 f8 '\100\360\0\0\0\0\0\0' 1 "which is 65536.0, does not fit"
given u8 f8 '\100\157\340\0\0\0\0\0' 0 "values: 255"
given u8 f8 '\100\160\0\0\0\0\0\0' 1 "which is 256.0, does not fit"
given i32 f8 '\77\340\0\0\0\0\0\0' 1 "which is 0.5, does not fit"
given i32 f8 '\177\370\0\0\0\0\0\0' 1 "which is nan, does not fit"
given i64 f8 '\103\340\0\0\0\0\0\0' 1 "does not fit" # 2^63
