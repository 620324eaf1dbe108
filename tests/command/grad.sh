#!/bin/sh
# --grad, on inputs by position and by name, and on weights.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

cat >model.tn <<'END'
fn main(x: f32[2], count: i32[], y: f32[2]) -> (value: f32[2], other: f32[2]) {
    const w: f32[2] = [3.0, 4.0];
    (scan(fn(c: f32[2]) { c * w }, x * y, length = 2), x)
}
END
# With x = (1, 2) and y = (2, 1), the value is x y w w. Its gradients are y w w, x w w and 2 x y w.
one='\0\0\200\77' two='\0\0\0\100'
# shellcheck disable=SC2059
floats() { printf "$2" | npy "$1" '<f4' 2,; }
floats case/test_data_set_0/input_0.npy "$one$two"
zeros 4 | npy case/test_data_set_0/input_1.npy '<i4' ''
floats case/test_data_set_0/input_2.npy "$two$one"
floats case/test_data_set_0/output_0.npy '\0\0\220\101\0\0\0\102' # 18, 32
floats case/test_data_set_0/output_1.npy '\0\0\220\101\0\0\200\101' # 18, 16
floats case/test_data_set_0/output_2.npy '\0\0\020\101\0\0\0\102' # 9, 32
floats case/test_data_set_0/output_3.npy '\0\0\100\101\0\0\200\101' # 12, 16
cat model.tn >case/model.tn
exits 0 tenon verify case --grad 0,y,w
exits 0 tenon verify case --grad x,2,w --interpret

exits 0 tenon verify "$example" --grad 0,conv1_weights
exits 1 tenon compile model.tn --grad count -o out
says 'the input "count" is i32[]'
exits 2 tenon compile model.tn --grad 3 -o out
says "the model has 3"
exits 2 tenon compile model.tn --grad 0,x -o out
says 'names "x" twice'
exits 1 tenon compile model.tn --grad ww -o out
says 'no input or weights named "ww"' 'did you mean "w"'
