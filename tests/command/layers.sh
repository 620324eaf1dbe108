#!/bin/sh
# verify --layers and bench --layers, on the host.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../faults.sh
. "$root/tests/faults.sh"

# Usage: names_only LAYER OTHERS...
names_only() {
    says "the layer $1 is the first to depart"
    shift
    for other; do
        ! grep -qF "$other" stdout || fail "the layer $other is named too"
    done
}

# The example agrees layer by layer, and a fault in a middle layer is laid at that layer's door.
example_folder example
exits 0 tenon inspect "$example" --target c --json
sed -n 's/.*"function": "\([^"]*\)".*/\1/p' stdout >layers.txt
middle=$(sed -n 3p layers.txt)
exits 0 tenon verify --layers --target c "$example"
says "no layer departs from the interpreter: $(grep -c . layers.txt) checked"
exits 1 with_fault "$middle" 'OUTPUT[5] += 100;' verify --layers --target c --io-in-workspace example
# shellcheck disable=SC2046
names_only "$middle" $(grep -vx "$middle" layers.txt)
says "layer 2 of model_run, data set 0" "differs in 1 of" "at position 5,"

# The report, for values that are known. The fault is lost in the next layer, so only --layers finds it.
cat >chain.tn <<'END'
kernel count(x: f32[n]) -> y: i32[n, 3] { y[i, j] = i32(i * 3 + j); }
kernel twice(x: i32[n, 3]) -> y: i32[n, 3] { y[i, j] = x[i, j] * 2; }
kernel first(x: i32[n, 3]) -> y: i32[n] { y[i] = x[i, 0]; }
fn chain(x: f32[n]) -> i32[n] { first(twice(count(x))) }
END
fault='OUTPUT[4] += 1;'
exits 0 with_fault 'twice.*' "$fault" verify chain.tn --dim n=1..4
exits 1 with_fault 'twice.*' "$fault" verify chain.tn --dim n=1..4 --layers --json
says '"function": "twice' '"layer": 1, "nodes": ["line 4"]' '"index": [1, 1], "got": 9, "expected": 8'
exits 3 with_fault 'twice.*' '__builtin_trap();' verify chain.tn --layers
says "the layer twice" "stopped the program"

# In the body of a loop, and in a later call of a model with state.
cat >stream.tn <<'END'
state total: f32[4] = 0;
kernel square(x: f32[4]) -> y: f32[4] { y[i] = x[i] * x[i]; }
fn stream(x: f32[3, 4], total: f32[4]) -> (f32[4], f32[4]) {
    let h = scan(fn(h: f32[4], row: f32[4]) { square(row) + h }, total, x);
    (h * 2, h)
}
END
exits 0 tenon verify stream.tn --layers
says "4 data sets" "no layer departs"
exits 1 with_fault 'square.*' 'static int calls; OUTPUT[0] += ++calls == 8;' verify stream.tn --layers
says "the layer square" "call 2, visit 1"

# With a team of threads, and with weights that N_prepare packs.
export OMP_WAIT_POLICY=passive
cat >dense.tn <<'END'
fn dense(x: f32[64, 64], w: f32[64, 48], v: f32[48, 32], u: f32[32, 16]) -> f32[64, 16] { dot(dot(dot(x, w), v), u) }
END
for options in --threads=2 --stage=w,v,u; do
    exits 1 with_fault '[a-z]*_64x32_.*' 'OUTPUT[0] = 1e6f;' verify dense.tn --layers --target c $options
    says "layer 1 of dense_run" "[0, 0], it is 1000000.0"
done

exits 2 tenon verify chain.tn --layers --interpret

# Shares come to the whole, and a layer that is made slow takes nearly all of it.
exits 0 with_fault 'square.*' 'for (volatile int i = 0; i < 100000; i++) {}' bench stream.tn --layers --json
says '"visits": 3' '"inner_layers"'
sed -n 's/.*"function": "square.*"share": \([^,]*\),.*/\1/p' stdout | awk '$1 > 0.5 { found = 1 } END { exit !found }' ||
    fail "the slow layer does not stand out"
