#!/bin/sh
# What verify accepts as equal, and how it reports.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

example_folder fashion
for engine in --interpret --target=c --target=native --io-in-workspace --config=tir.disable_vectorize=true; do
    exits 0 tenon verify fashion "$example" $engine
    says "ok   fashion: 4 data sets" "2 passed, 0 failed"
done

example_folder swapped
cat fashion/test_data_set_0/output_0.npy >swapped/test_data_set_2/output_0.npy
mkdir empty
exits 1 tenon verify swapped absent empty fashion
says 'FAIL swapped: test_data_set_2: the output "probabilities" differs' "FAIL absent" "FAIL empty" "ok   fashion" \
    "1 passed, 3 failed"
exits 3 env CC=false "$TENON" verify fashion

# Floats, as little-endian bytes. Beside 1024, the tolerance is 0.1024.
zero='\0\0\0\0' sixteenth='\0\0\200\75' eighth='\0\0\0\76' large='\0\0\200\104'
infinity='\0\0\200\177' minus_infinity='\0\0\200\377' nan='\0\0\300\177'

# Usage: compares STATUS TYPE DESCR ACTUAL EXPECTED [EXPECTED-DESCR EXPECTED-SHAPE]
# shellcheck disable=SC2059
compares() {
    printf "$4" | npy same/test_data_set_0/input_0.npy "$3" '3,'
    printf "$5" | npy same/test_data_set_0/output_0.npy "${6:-$3}" "${7:-3,}"
    echo "fn same(x: $2[n]) -> $2[n] { max(x, x) }" >same/model.tn
    exits "$1" tenon verify --interpret same
}
compares 0 f32 '<f4' "$large$sixteenth$nan" "$large$zero$nan"
compares 1 f32 '<f4' "$large$eighth$nan" "$large$zero$nan"
says "1 of 3 elements; at position 1 it is 0.125, but 0.0 is expected"
compares 1 f32 '<f4' "$large$eighth$infinity" "$large$zero$infinity"
compares 1 f32 '<f4' "$large$zero$nan" "$large$zero$zero"
compares 1 f32 '<f4' "$large$zero$zero" "$large$zero$nan"
compares 1 f32 '<f4' "$large$zero$infinity" "$large$zero$minus_infinity"
compares 1 f32 '<f4' "$zero$zero$sixteenth" "$zero$zero$zero"
compares 0 i32 '<i4' "$large$zero$zero" "$large$zero$zero"
compares 1 i32 '<i4' "$large$zero\1\0\0\0" "$large$zero$zero"
compares 1 f32 '<f4' "$zero$zero$zero" "$zero$zero$zero" '<i4'
says "is f32[3], but i32[3] is expected"
compares 1 f32 '<f4' "$zero$zero$zero" "$zero$zero$zero" '<f4' '1, 3'
says "is f32[3], but f32[1, 3] is expected"

# Each data set settles the sizes afresh.
compares 0 f32 '<f4' "$large$eighth$nan" "$large$eighth$nan"
zeros 20 | npy same/test_data_set_1/input_0.npy '<f4' '5,'
exits 1 tenon verify same
says "test_data_set_1: the model has 1 outputs, but 0 are expected"
zeros 20 | npy same/test_data_set_1/output_0.npy '<f4' '5,'
exits 0 tenon verify same
says "2 data sets"

# An input that decides a shape is bound afresh too. The model, in protobuf at opset 13, is y = Reshape(x, s).
mkdir reshape
{
    printf '\10\7\102\2\20\15\72\101'                          # the versions, and the graph's length
    printf '\12\22\12\1x\12\1s\22\1y\42\7Reshape'              # the node
    printf '\132\17\12\1x\22\12\12\10\10\2\22\4\12\2\10\6'     # x: u8[6]
    printf '\132\17\12\1s\22\12\12\10\10\7\22\4\12\2\10\2'     # s: i64[2]
    printf '\142\11\12\1y\22\4\12\2\10\2'                      # y: u8
} >reshape/model.onnx
for set in 0 1; do
    rows=$((2 + set)) columns=$((3 - set))
    printf abcdef | npy reshape/test_data_set_$set/input_0.npy '|u1' '6,'
    printf '%b\0\0\0\0\0\0\0' "\\0$rows" "\\0$columns" | npy reshape/test_data_set_$set/input_1.npy '<i8' '2,'
    printf abcdef | npy reshape/test_data_set_$set/output_0.npy '|u1' "$rows, $columns"
done
exits 0 tenon verify reshape --interpret
exits 0 tenon verify reshape
says "2 data sets"

# Only an output that has a rounding step may be off, and only by that.
mkdir stepped
printf '\1\2\3' | npy stepped/test_data_set_0/input_0.npy '|i1' '3,'
printf '\2\2\2' | npy stepped/test_data_set_0/output_0.npy '|i1' '3,'
echo '@properties("y.scale" = "0.5") fn f(x: i8[3]) -> (y: i8[3]) { max(x, x) }' >stepped/model.tn
exits 1 tenon verify --interpret stepped
says "differs in 2 of 3 elements"
echo '@properties("y.step" = "1") fn f(x: i8[3]) -> (y: i8[3]) { max(x, x) }' >stepped/model.tn
exits 0 tenon verify --interpret stepped
says "apart from 2 off by one quantisation step"
printf '\3\2\2' | npy stepped/test_data_set_0/output_0.npy '|i1' '3,'
exits 1 tenon verify --interpret stepped
says "differs in 1 of 3 elements"
