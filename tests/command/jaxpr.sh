#!/bin/sh
# Reading .jaxpr files: the spellings of several releases of JAX, constants, sizes, custom rules and refusals.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

printf '\0\0\200\77\0\0\0\100\0\0\100\100' | npy x.npy '<f4' '3,' # 1, 2, 3

# Usage: gives NUMBER FILE OPTION...
gives() {
    number=$1
    shift
    exits 0 tenon run "$@" --interpret
    grep -qE "[ :[]$number(\.0*)?(\]|,| |\$)" stdout || fail "the result is not $number"
}

# Each of these is 100 + 2 * (1 + 2 + 3).
cat >older.jaxpr <<'END'
let twice = { lambda ; a:f32[] b:f32[]. let c:f32[] = mul a b in (c,) } in
{ lambda ; d:f32[3]. let
    e:f32[] = scan[
      _split_transpose=False
      jaxpr={ lambda ; f:f32[] g:f32[]. let
          h:f32[] = pjit[name=twice jaxpr=twice] 2.0 g; i:f32[] = add f h
        in (i,) }
      length=3
      linear=(False, False)
      num_carry=1
      num_consts=0
      reverse=False
      unroll=1
    ] 99.0 d
    j:f32[] = add e 1.0
  in (j,) }
END
cat >newer.jaxpr <<'END'
{ lambda ; a:f32[3]. let
    b:f32[] _:f32[3] = scan[
      ft_in=((), (None,), (None,))
      ft_out=((None,), (RightsOnly(Right(None)),))
      jaxpr={ lambda ; c:~f32[] d:f32[]. let
          e:f32[] = polynomial d c 2.0:f32[]
        in (e, d) }
      length=3
      reverse=False
      unroll=1
    ] 100.0:f32[] a
  in (b,) }
END
# A long jaxpr has variables that look like keywords and numbers.
cat >names.jaxpr <<'END'
{ lambda ; a:f32[3]. let
    in:f32[] = reduce_sum[axes=(np.int64(0),)] a
    inf:f32[] = add in in
    nan:f32[] = min inf
      inf:f32[]
    let:f32[] = add nan 100.0:f32[]  # model.py:3:11 (f)
  in (let,) }
END
{ printf '\357\273\277' && awk '{ printf "%s\r\n", $0 }' older.jaxpr; } >windows.jaxpr
sed "s/lambda/$(printf '\033')[34m&$(printf '\033')[39m/" newer.jaxpr >coloured.jaxpr
for file in older newer names windows coloured; do
    gives 112 $file.jaxpr -i x.npy
done

cat >constants.jaxpr <<'END'
{ lambda a:f32[3]; b:f32[3]. let
    c:f32[] = jit[
      name=<lambda>
      jaxpr={ lambda d:f32[3]; a:f32[3] b:f32[3]. let
          e:f32[3] = mul a d
          c:f32[] = dot_general[dimension_numbers=(([0], [0]), ([], []))] e b
        in (c,) }
    ] a b
  in (c,) }
END
gives 36 constants.jaxpr --bind a=x.npy --bind d=x.npy -i x.npy
exits 1 tenon run constants.jaxpr -i x.npy
says 'takes 3 inputs ("a", "d", "b")'

cat >sizes.jaxpr <<'END'
{ lambda ; a:f32[n]. let
    b:f32[2*n + 1] = pad[padding_config=((1, 1, 1),)] a 0.0:f32[]
    c:f32[] = reduce_sum[axes=(0,)] b
    d:i32[] = dim_as_value[dim=2*n + 1]
    e:f32[] = convert_element_type[new_dtype=float32 weak_type=False] d
    f:f32[] = mul c e
  in (f,) }
END
gives 42 sizes.jaxpr -i x.npy
exits 1 tenon compile sizes.jaxpr -o out
says '--dim n='

# This relu is a user's, so its rule is not known.
cat >custom.jaxpr <<'END'
{ lambda ; a:f32[3]. let
    b:f32[3] = custom_jvp_call[
      name=relu
      call_jaxpr={ lambda ; c:f32[3]. let d:f32[3] = max c 0.0:f32[] in (d,) }
      jvp=<function surrogate.<locals>.jvp at 0x7f00>
    ] a
  in (b,) }
END
exits 0 tenon compile custom.jaxpr -o out
[ ! -s stderr ] || fail "a rule matters only to --grad"
exits 0 tenon compile custom.jaxpr -o out --grad a
says 'warning' 'custom derivative rules of: relu'

cat >unsupported.jaxpr <<'END'
{ lambda ; a:f32[3]. let
    debug_print[
      fmt=a ] {x} it's
      has_placeholders=True
    ] a
    b:key<fry>[] = random_seed[impl=fry] 0:i32[]
    c:f32[3] = jit[name=f jaxpr={ lambda ; a:f32[3]. let c:f32[3] = lgamma a in (c,) }] a
  in (c,) }
END
exits 1 tenon inspect unsupported.jaxpr
says 'debug_print (line 2), random_seed (line 6), lgamma (line 7)'

# Usage: refuses EQUATION PHRASE...
refuses() {
    printf 'let loop = { lambda ; . let z:f32[] = jit[jaxpr=loop] in (z,) } in\n' >bad.jaxpr
    printf '{ lambda ; a:f32[3]. let\n  %s\n  in (b,) }\n' "$1" >>bad.jaxpr
    shift
    exits 1 tenon inspect bad.jaxpr
    says "$@"
}
refuses 'b:f32[3] = sin c' 'bad.jaxpr:3:18' '"c" is not a number, an input or an earlier result'
refuses 'b:f32[4] = sin a' '"b" is f32[4], but its value is f32[3]'
refuses 'b:f32[3] = add a' 'has 1 operands, but needs 2'
refuses 'b:c64[3] = convert_element_type a' 'c64 is not supported'
refuses 'b:f32[] = reduce_sum a' '"axes" is missing'
refuses 'b:f32[] = reduce_sum[axes=(1,)] a' 'distinct axes within the rank'
refuses 'b:f32[] = reduce_sum[axes=(0,] a' 'bad.jaxpr:3:32' 'closing bracket'
refuses 'b:f32[3] = add a [...]:f32[3]' 'pass it to the function as an argument'
refuses 'b:f32[] = jit[jaxpr=other]' 'defines the jaxpr "other"'
refuses 'b:f32[] = jit[jaxpr=loop]' 'without end'
head -n 5 newer.jaxpr >bad.jaxpr
exits 1 tenon inspect bad.jaxpr
says 'but the text ends'
