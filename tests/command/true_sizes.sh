#!/bin/sh
# An output with a true size is explained in the header, and trimmed when it is shown.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

write_model() {
    cat >model.tn <<END
@properties("y.size_1" = 1)
fn main() -> (y: i32[2, 3], y_count: i64[]) {
    const values: i32[2, 3] = [1, 2, 3, 4, 5, 6];
    const count: i64[] = [$1];
    (values, count)
}
END
}

write_model 2
"$TENON" compile model.tn -o out >/dev/null
grep -q 'on axis 1 only the first \*y_count positions' out/model.h
"$TENON" run --interpret model.tn >shown
grep -q 'y: i32\[2, 2\]' shown
grep -q 'values: 1, 2, 4, 5$' shown
test "$(grep -c y_count shown)" = 0

write_model 4
"$TENON" run --interpret model.tn 2>error && exit 1
grep -q 'does not fit' error
