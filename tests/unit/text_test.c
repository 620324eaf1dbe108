/* The .tn language means what docs/language.md says. Expected values are worked out by hand. */
#include <math.h>
#include <string.h>

#include "support/text.h"
#include "tensors.h"
#include "tests/random/random.h"
#include "text/base64.h"
#include "text/tn.h"
#include "unit.h"

static const Module *parse(Context *ctx, const char *text)
{
    return parse_module(ctx, "test.tn", string_bytes(text));
}

/* The module as it reads back, which must print as the same text. */
static const Module *round_trip(Context *ctx, const Module *module)
{
    const char *text = print_module(ctx, module);
    const Module *again = parse(ctx, text);
    ck_assert_msg(string_equal(print_module(ctx, again), text), "this reads back differently:\n%.2000s", text);
    return again;
}

static const Tensor *run_text(Context *ctx, const char *text, TensorVector inputs)
{
    return run_module(ctx, round_trip(ctx, parse(ctx, text)), inputs);
}

static void assert_refused(Context *ctx, const char *text, const char *fragment)
{
    ASSERT_FAILS(TENON_INVALID_INPUT, fragment, parse(ctx, text));
}

static const char *repeated(Context *ctx, const char *text, int count)
{
    Text result = {ctx};
    for (int i = 0; i < count; i++)
        text_add(&result, text);
    return text_string(&result);
}

TEST(expressions_have_their_documented_values)
{
    const struct {
        const char *type, *text;
        double value;
    } rows[] = {
        {"index", "2 + 3 * 4", 14},
        {"index", "(2 + 3) * 4", 20},
        {"index", "10 - 4 - 3", 3},
        {"index", "10 - (4 - 3)", 9},
        {"index", "24 / 4 / 2", 3},
        {"index", "2 * 7 % 4", 2},
        {"index", "-7 / 2", -4},
        {"index", "-(7 / 2)", -3},
        {"index", "-7 % 2", 1},
        {"index", "div(-7, 2)", -3},
        {"index", "rem(-7, 2)", -1},
        {"i32", "i32(-7) / 2", -3},
        {"i32", "-7 % i32(2)", -1},
        {"index", "1 << 2 + 1", 8},
        {"index", "1 | 2 ^ 3 & 5", 3},
        {"index", "(1 | 2) ^ 3", 0},
        {"index", "!0 * 2", -2},
        {"index", "--3", 3},
        {"bool", "1 << 2 == 4 & 2 < 1 + 2", 1},
        {"bool", "true | true & false", 1},
        {"u8", "u8(200) + 100", 44},
        {"i8", "-128", -128},
        {"f32", "7 / 2.0", 3.5},
        {"f32", "f32(7 / 2)", 3},
        {"f32", "1E2 + 25e-2", 100.25},
        {"f32", "16777217", 16777216},
        {"f32", "1 / -0.0", -INFINITY},
        {"f32", "inf - inf", NAN},
        {"f64", "f64(0.1)", 0.1},
        {"f64", "0.1 + f64(0)", 0.1},
        {"f64", "f64(f32(0.1))", (double)0.1F},
        {"f64", "select(false, f64(1), 0.1)", 0.1},
        {"index", "(let a = 2; let a = a * 3; a + (let a = 1; a) + a)", 13},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const char *text = string_printf(ctx, "kernel f() -> y: %s[] { y[] = %s; }", rows[i].type, rows[i].text);
        const char *difference =
            tensor_difference(ctx, run_text(ctx, text, NO_TENSORS), NO_INTS, NUMBERS(rows[i].value));
        ck_assert_msg(!difference, "%s: %s", rows[i].text, difference);
    }
}

TEST(graphs_broadcast_as_numpy_does)
{
    const char *text = "fn f(column: f32[n, 1], row: f32[3]) -> f32[n, 3] { 100 - column * row / f32(n) }";
    const Tensor *column = tensor_of(ctx, DTYPE_F32, INTS(2, 1), NUMBERS(2, 20));
    const Tensor *row = tensor_of(ctx, DTYPE_F32, INTS(3), NUMBERS(1, 2, 3));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(column, row)), INTS(2, 3), NUMBERS(99, 98, 97, 90, 80, 70));
}

TEST(attributes_have_their_documented_defaults)
{
    const char *text = "fn f(x: f32[1, 4, 1]) -> f32[1, 3, 1] {\n"
                       "    const w: f32[2, 1, 1] = [1, 10];\n"
                       "    pad(slice(conv(x, w), shape = [1, 2, 1]), 7, pad_low = [0, 1, 0])\n"
                       "}";
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(1, 4, 1), NUMBERS(1, 2, 3, 4));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(x)), INTS(1, 3, 1), NUMBERS(7, 21, 32));
}

TEST(folds_take_a_condition_and_an_initial_value)
{
    const char *text = "kernel f(x: f32[n]) -> y: f32[n] {\n"
                       "    peak[] = max(r < n) x[r];\n"
                       "    y[i] = sum(r < i + 1, where = r != 1, initial = 100) x[r] * peak[];\n"
                       "}";
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(3), NUMBERS(-5, -2, -3));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(x)), INTS(3), NUMBERS(110, 110, 116));
}

TEST(loops_keep_names_to_their_blocks)
{
    const char *text = "kernel f() -> y: index[4] loops {\n"
                       "    let v = 10;\n"
                       "    for i in 1..5 {\n"
                       "        if i == 1 { let v = v + 1; y[0] = v; }\n"
                       "        else if i < 3 { y[1] = v; }\n"
                       "        else { view tail: index[2] = y at 2; tail[i - 3] = i; }\n"
                       "    }\n"
                       "}";
    ASSERT_TENSOR(run_text(ctx, text, NO_TENSORS), INTS(4), NUMBERS(11, 10, 3, 4));
}

TEST(a_function_hides_the_operation_of_its_name)
{
    const char *text = "fn abs(x: f32[n]) -> f32[n] { x * 10 }\n"
                       "fn main(x: f32[2]) -> f32[2] { abs(x) + builtin.abs(x) }\n"
                       "fn last(x: f32[2]) -> f32[2] { x }";
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(2), NUMBERS(-1, 2));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(x)), INTS(2), NUMBERS(-9, 22));
}

TEST(the_entry_is_marked_or_main_or_last)
{
    ck_assert_str_eq(round_trip(ctx, parse(ctx, "fn a() -> () { () } fn b() -> () { () }"))->entry, "b");
    ck_assert_str_eq(round_trip(ctx, parse(ctx, "fn main() -> () { () } fn b() -> () { () }"))->entry, "main");
    ck_assert_str_eq(round_trip(ctx, parse(ctx, "fn main() -> () { () } @entry fn b() -> () { () }"))->entry, "b");
}

TEST(steps_hold_what_was_written)
{
    const char *text = "kernel f(x: f32[8]) -> y: f32[8] { t[j < 8] = x[j]; y[i] = t[i]; } schedule {\n"
                       "    split i by 4 into io, ii;\n"
                       "    t: compute_at y.io;\n"
                       "}";
    const Step *steps = module_entry(parse(ctx, text))->schedule.at;
    ck_assert(steps[0].kind == STEP_SPLIT && !steps[0].stage && steps[0].number == 4 && steps[0].names.count == 3);
    ck_assert_str_eq(steps[0].names.at[2], "ii");
    ck_assert(steps[1].kind == STEP_COMPUTE_AT && steps[1].origin->line == 3 && steps[1].origin->column == 5);
    ck_assert_str_eq(steps[1].stage, "t");
    ck_assert_str_eq(steps[1].names.at[0], "y");
}

TEST(nodes_have_their_place_and_their_sources)
{
    const char *text = "fn f(x: f32[2]) -> f32[2] {\n"
                       "    let y = exp(x) @from(\"a/b\": Exp 3, c: Relu 4);\n"
                       "    y + y\n"
                       "}";
    const Node *sum = module_entry(parse(ctx, text))->results.at[0];
    ck_assert(string_equal(sum->origin->file, "test.tn") && sum->origin->line == 3 && sum->origin->column == 7);
    ck_assert_ptr_null(sum->origin->node);
    const Origin *origin = module_entry(round_trip(ctx, parse(ctx, text)))->results.at[0]->in.at[0]->origin;
    ck_assert(string_equal(origin->node, "a/b") && string_equal(origin->kind, "Exp") && origin->position == 3);
    ck_assert(string_equal(origin->next->node, "c") && origin->next->position == 4 && !origin->next->next);
}

TEST(line_endings_tabs_and_a_byte_order_mark_change_nothing)
{
    const char *plain = print_module(ctx, parse(ctx, "fn f(x: f32[2]) -> f32[2] { -x }"));
    const char *windows = "\xef\xbb\xbf# \xc3\xa9\r\nfn f(x: f32[2]) -> f32[2] {\r\n\t-x # \"\r}# end";
    ck_assert_str_eq(print_module(ctx, parse(ctx, windows)), plain);
    assert_refused(ctx, "\r\n\r\n\r\"\xc3\xa9\" $", "test.tn:4:5: ");
}

TEST(base64_matches_its_standard)
{
    const char *digits[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"}; /* RFC 4648, section 10 */
    for (int size = 0; size < COUNT_OF(digits); size++) {
        Text encoded = {ctx}, decoded = {ctx};
        base64_encode(&encoded, (Bytes){(const uint8_t *)"foobar", (size_t)size});
        ck_assert_str_eq(text_string(&encoded), digits[size]);
        ck_assert(base64_decode(&decoded, digits[size]));
        ck_assert_str_eq(text_string(&decoded), string_copy(ctx, "foobar", (size_t)size));
    }
    const char *text = "fn f() -> i16[2] { const c: i16[2] = data 1; c } data 1 = \"AQL//w==\";";
    ASSERT_TENSOR(run_text(ctx, text, NO_TENSORS), INTS(2), NUMBERS(0x0201, -1));
}

/* Bytes of 0 and 255 are common, to give NaNs of every kind, subnormals and the ends of the integers' ranges. */
TEST(constants_read_back_bit_for_bit)
{
    Random random = {1};
    for (int round = 0; round < 200 * DTYPE_COUNT; round++) {
        Tensor *tensor = tensor_new(ctx, (DType)(round % DTYPE_COUNT), ints_repeat(ctx, random_below(&random, 24), 1));
        const uint8_t edges[] = {0, 0xff, 0x7f, 0x80};
        for (size_t i = 0; i < tensor_bytes(tensor); i++) {
            uint64_t bits = random_bits(&random);
            ((uint8_t *)tensor->data)[i] = bits & 1 ? (uint8_t)(bits >> 8) : edges[bits >> 8 & 3];
        }
        const Module *module = module_of(ctx, graph_of(ctx, "f", NO_NODES, graph_constant(ctx, tensor, NULL)));
        const Tensor *again = module_entry(round_trip(ctx, module))->results.at[0]->tensor;
        ck_assert(again->dtype == tensor->dtype && ints_equal(again->shape, tensor->shape));
        ck_assert_mem_eq(again->data, tensor->data, tensor_bytes(tensor));
    }
}

static bool same_tree(const Node *a, const Node *b)
{
    if (a->op != b->op || a->in.count != b->in.count || dtype_of(a) != dtype_of(b) ||
        a->value.integer != b->value.integer)
        return false;
    for (int i = 0; i < a->in.count; i++)
        if (!same_tree(a->in.at[i], b->in.at[i]))
            return false;
    return true;
}

typedef struct Attempt {
    Node draft;
    const Node *made;
} Attempt;

static void attempt_node(Context *ctx, void *argument)
{
    Attempt *attempt = argument;
    attempt->made = node_make(ctx, attempt->draft);
}

/* Tries elementwise operations on random members of the pool, and adds the first that is well typed. */
static void grow_pool(Context *ctx, NodeVector *pool, Random *random)
{
    for (;;) {
        Op op = (Op)random_below(random, OP_COUNT);
        if (!op_has(op, TRAIT_ELEMENTWISE) && op != OP_COND && op != OP_LIKELY)
            continue;
        const Node *operands[3];
        for (int i = 0; i < 3; i++)
            operands[i] = pool->at[random_below(random, pool->count)];
        Ints to = ints_repeat(ctx, dtype_of(operands[1]), 1);
        Attempt attempt = {{.op = op, .in = {operands, op_info(op)->operand_count}, .attributes = &to}};
        if (protect(ctx, attempt_node, &attempt) == TENON_OK) {
            PUSH(ctx, *pool, attempt.made);
            return;
        }
    }
}

TEST(random_expressions_read_back_as_the_same_tree)
{
    const DType dtypes[] = {DTYPE_INDEX, DTYPE_F32, DTYPE_F64, DTYPE_I8, DTYPE_U64};
    Random random = {2};
    for (int round = 0; round < 100; round++) {
        DType dtype = dtypes[round % COUNT_OF(dtypes)];
        const Node *x = tensor_var(ctx, "x", dtype, NO_INTS);
        NodeVector pool = {0};
        PUSH(ctx, pool, make_load(ctx, x, NO_NODES));
        PUSH(ctx, pool, make_number(ctx, dtype, -3));
        PUSH(ctx, pool, make_number(ctx, dtype, 2));
        PUSH(ctx, pool, make_index(ctx, 1));
        PUSH(ctx, pool, make_bool(ctx, true));
        while (pool.count < 40) {
            grow_pool(ctx, &pool, &random);
            const Node *y = tensor_var(ctx, "y", dtype_of(LAST(pool)), NO_INTS);
            const Node *store = make_store(ctx, y, NO_NODES, LAST(pool));
            const Module *module = module_of(ctx, kernel_of(ctx, "f", FORM_LOOPS, NODES(x), NODES(y), store));
            ck_assert_msg(same_tree(module_entry(round_trip(ctx, module))->body, store), "%s",
                          print_module(ctx, module));
        }
    }
}

TEST(clashing_names_are_told_apart_but_a_schedule_keeps_its_own)
{
    const Node *size = make_index_var(ctx, "i"), *i = make_index_var(ctx, "i");
    const Type *type = tensor_type(ctx, DTYPE_F32, NODES(size));
    const Node *a = make_var(ctx, "y", type), *b = make_var(ctx, NULL, type), *y = make_var(ctx, "y", type);
    const Node *value = make_binary(ctx, OP_SUB, make_load(ctx, a, NODES(i)), make_load(ctx, b, NODES(i)));
    const Function *kernel =
        kernel_of(ctx, "f", FORM_STAGES, NODES(a, b), NODES(y), make_stage(ctx, y, NODES(i), value));
    ck_assert_str_eq(print_module(ctx, round_trip(ctx, module_of(ctx, kernel))),
                     "kernel f(y_2: f32[i_2], t1: f32[i_2]) -> y: f32[i_2] {\n"
                     "    y[i] = y_2[i] - t1[i];\n"
                     "}\n");
}

TEST(a_long_graph_needs_no_recursion)
{
    const char *text = string_printf(ctx, "fn f(x: f32[]) -> f32[] { %s x }", repeated(ctx, "let x = x + 1;", 100000));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(tensor_of(ctx, DTYPE_F32, NO_INTS, NUMBERS(5)))), NO_INTS,
                  NUMBERS(100005));
}

TEST(a_shared_expression_stays_short)
{
    const char *lets = repeated(ctx, "let v = v * v + v;", 100);
    const Module *module =
        parse(ctx, string_printf(ctx, "kernel f() -> y: f32[] { y[] = (let v = 0.0; %s v); }", lets));
    ck_assert_uint_lt(strlen(print_module(ctx, round_trip(ctx, module))), 10000);
}

TEST(nesting_has_a_limit)
{
    const char *forms[][2] = {{"(", ")"}, {"-", ""}, {"abs(", ")"}, {"x[", "]"}, {"(let v: f32[", "] = 0; 0)"}};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        const char *text = string_printf(ctx, "kernel f(x: index[1]) -> y: index[] { y[] = %s0%s; }",
                                         repeated(ctx, forms[i][0], 20000), repeated(ctx, forms[i][1], 20000));
        assert_refused(ctx, text, "nests more than 500 deep");
    }
    const char *blocks[] = {"for i in 0..1 {", "if true {} else "};
    for (int i = 0; i < COUNT_OF(blocks); i++) {
        const char *text = string_printf(ctx, "kernel f() -> () loops { %s", repeated(ctx, blocks[i], 20000));
        assert_refused(ctx, text, "nests more than 500 deep");
    }
    const char *deepest = string_printf(ctx, "kernel f() -> y: f64[] loops { y[] = %sf64(-2)%s; }",
                                        repeated(ctx, "abs(", MAX_NESTING - 1), repeated(ctx, ")", MAX_NESTING - 1));
    ASSERT_TENSOR(run_text(ctx, deepest, NO_TENSORS), NO_INTS, NUMBERS(2));
}

#define GRAPH(body) "fn f(x: f32[2], k: u8[2]) -> f32[2] { " body " }"
#define STAGES(body) "kernel f(x: f32[n]) -> y: f32[n] { " body " }"
#define SCHEDULE(steps) STAGES("y[i] = x[i];") " schedule { " steps " }"
#define LOOPS(body) "kernel f(x: f32[n]) -> y: f32[n] loops { " body " }"

TEST(mistakes_are_explained)
{
    const char *rows[][2] = {
        {"", "test.tn:1:1: expected 'fn', 'kernel' or 'extern', but the file ends"},
        {"\xff\xfe"
         "f",
         "UTF-16"},
        {"fn \xe2\x80\x9c", "the character U+201C"},
        {"fn a\xe2\x88\x92z", "1:5: the character U+2212"},
        {"fn \xe9(", "the byte 0xe9 is not UTF-8"},
        {"fn f$", "1:5: the character '$'"},
        {"fn \"f\n", "to end the string"},
        {"fn \"\\x00\"", "unknown escape"},
        {"fn \"a b\"", "a function's name has only letters"},
        {"fn if", "'if' is reserved"},
        {"@inline fn", "expected 'buffer', 'entry', 'from' or 'properties' after '@', but found 'inline'"},
        {"@from(,) fn", "expected a model node"},
        {"@properties(a = 1, a = 2)", "'a' is given twice"},
        {"@entry " GRAPH("x") " @entry fn", "the entry is already f"},
        {GRAPH("x") GRAPH("x"), "a function named 'f' is already defined"},
        {"fn f(x: float[2])", "expected a type, such as f32[n, 64], but found 'float'"},
        {"kernel f() -> y: f32[] scratch(t: f32)", "one element is f32[]"},
        {"fn f(x: f32x65[1])", "from 2 to 64 lanes"},
        {"fn f(x: f32[1.5])", "1.5 is not a value of the type index"},
        {"fn f(x: f32[2] y: f32[2])", "expected ',' or ')', but found 'y'"},
        {"fn f(x: f32[2], x: f32[2])", "already has something named 'x'"},
        {"fn f(x: f32[n + 1]) -> () { () }", "the size n must be the whole size of some axis"},
        {"fn f(x: f32[2]) -> (f32[2], f32[2]) { x }", "expected 2 results, but found 1"},
        {"fn f(x: f32[2]) -> (f32[2], f32[2]) { (x, x, x) }", "expected 2 results, but found 3"},
        {GRAPH("k"), "expected a value of type f32[2], but this one is u8[2]"},
        {GRAPH("x;"), "expected '}' after the result, but found ';'"},
        {GRAPH("x + k"), "add needs operands of one type"},
        {GRAPH("x * 0.5f"), "a number cannot go on with 'f'"},
        {GRAPH("x * 1e39"), "1e39 is out of the range of f32"},
        {GRAPH("x * nan(0)"), "the fraction of a NaN"},
        {GRAPH("f32(k + 256)"), "256 is out of the range of u8"},
        {GRAPH("f32(k + -1)"), "-1 is out of the range of u8"},
        {GRAPH("f32(9223372036854775808 + 0)"), "out of the range of index"},
        {GRAPH("f32(0 < x < 1)"), "comparisons do not chain"},
        {GRAPH("x[0]"), "only a kernel can index a tensor"},
        {GRAPH("g(x, k)"), "'g' is neither an operation, a fn, nor a kernel or an extern above"},
        {GRAPH("exp(x, x)"), "exp takes 1 operand, but is given 2"},
        {GRAPH("exp(x, axis = 0)"), "exp has no attribute 'axis'; it has none"},
        {GRAPH("reduce(x, axis = 0)"), "reduce has no attribute 'axis'; it has combiner, axes"},
        {GRAPH("reduce(x, combiner = plus)"), "expected an operation, such as add or max, but found 'plus'"},
        {GRAPH("transpose(x)"), "transpose needs the attribute 'axes'"},
        {GRAPH("reshape(x)"), "reshape needs the attribute 'shape'"},
        {GRAPH("iota(shape = [2], axis = 0)"), "iota needs the attribute 'dtype'"},
        {GRAPH("concat(x, axis = 0, axis = 0)"), "'axis' is given twice"},
        {GRAPH("concat(axis = 0, x)"), "operands come first"},
        {GRAPH("const c: f32[2] = [1]; c"), "f32[2] has 2 elements, but the list has 1"},
        {GRAPH("const c: f32[1, 2] = [[1, 2]]; c"), "one flat list"},
        {GRAPH("const c: bool[1] = [1]; c"), "expected true or false"},
        {GRAPH("const c: f32[2] = data 1; c"), "the file has no 'data 1 = ...;'"},
        {GRAPH("const c: f32[2] = data 1; c") "data 1 = \"AAAA\";", "f32[2] takes 8 bytes, but data 1 has 3"},
        {"data 1 = \"A=AA\";", "expected base64"},
        {"data 1 = ; data 1 = ;", "data 1 is defined twice"},
        {"fn f() -> () { () } fn g() -> f32[] { f() }", "expected 1 result, but found 0"},
        {"fn f() -> f32[n] { 0 } fn g() -> f32[2] { f() }", "add shape = [...]"},
        {"kernel f() -> f32[2]", "a kernel's output needs a name"},
        {"kernel f() -> () scratch(t: f32[1]) {", "only a kernel of loops has scratch"},
        {STAGES(""), "the output y has no stage"},
        {STAGES("y[i] = x;"), "'x' is a buffer"},
        {STAGES("y[i] = z[i];"), "no buffer named 'z'"},
        {STAGES("y[i] = x[x[i]];"), "expected a value of type index, but this one is f32"},
        {STAGES("y[i] = relu(x[i]);"), "'relu' is not an operation that a kernel can use"},
        {STAGES("y[i] = dot(x, x);"), "it belongs in a fn"},
        {STAGES("y[n] = 0;"), "'n' is already a size or a loop variable"},
        {STAGES("y[i < n] = 0;"), "'y' is an output, so its sizes come from the signature"},
        {STAGES("z[i] = 0;"), "'z' is not an output, so each of its variables needs a size"},
        {STAGES("x[i] = 0;"), "'x' is already defined"},
        {STAGES("y[i] = 2 * sum(r < n) x[r];"), "a fold must be the whole value of a stage"},
        {STAGES("y[i] = sum(r < n, when = true) x[r];"), "then one each of 'where =' and 'initial ='"},
        {STAGES("for i in 0..n {}"), "write 'loops' before its opening brace"},
        {SCHEDULE("polish i;"), "expected a step (split, "},
        {SCHEDULE("split i into a, b;"), "expected 'by', but found 'into'"},
        {LOOPS("") " schedule {}", "only a kernel of stages can have a schedule"},
        {LOOPS("else {}"), "expected a statement, but found 'else'"},
        {LOOPS("for i in 0..n fast {}"), "expected a kind of loop (serial, "},
        {LOOPS("for i in 0..n vectorized by 4294967300 {}"), "a loop has from 1 to 64 lanes"},
        {LOOPS("for i in 0..n {} y[i] = 0;"), "'i' is not defined here"},
        {LOOPS("if n {}"), "expected a value of type bool, but this one is index"},
        {LOOPS("invoke g(x, y);"), "no function named 'g'"},
        {LOOPS("note hello;"), "expected the note in double quotes"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(ctx, rows[i][0], rows[i][1]);
}

#define NOISY "extern impure c log(x: f32[2]) -> (); "
#define SCALE "fn scale(x: f32[n], by: f32[n]) -> f32[n] { x * by } "

TEST(mistakes_with_tuples_and_functions_are_explained)
{
    const char *rows[][2] = {
        {GRAPH("(x, x) + x"), "expected one value, but this is a tuple of 2"},
        {GRAPH("(x, x).2"), "the tuple has 2 parts"},
        {GRAPH("x.0"), "only a tuple has numbered parts"},
        {GRAPH("let (a, b) = x; a"), "the brackets name 2 values, but there is 1"},
        {GRAPH("let (_, a) = (x, x); _"), "'_' is not defined here"},
        {GRAPH("f + x"), "expected a tensor or a scalar, but this is a function"},
        {GRAPH("x(k)"), "'x' is not a function"},
        {GRAPH("module.g(x)"), "the module has no function named 'g'"},
        {GRAPH("g(x)") "kernel g(x: f32[2]) -> y: f32[2] { y[i] = x[i]; }", "nor a kernel or an extern above"},
        {GRAPH("fn g(v: f32[2]) { v } g(x, x)"), "g takes 1 operand, but is given 2"},
        {GRAPH("fn g(v: f32[2]) { v } g(k)"), "passes (u8[2]) to a function that is fn(f32[2]) -> f32[2]"},
        {GRAPH("fn g(v: f32[2]) { g(v) } g(x)"), "g uses itself, so it must state its result's type"},
        {GRAPH("fn g(v: f32[2], v: f32[2]) { v } x"), "already has something named 'v'"},
        {GRAPH("fn g(v: f32[m + 1]) { v } x"), "the size m must be the whole size"},
        {GRAPH("fn g(v: f32[2]) { let w = v; v } w"), "'w' is not defined here"},
        {GRAPH("@entry fn g() { x } x"), "expected 'from' or 'properties'"},
        {"fn f(x: f32[n], y: f32[3]) -> f32[3] { fn g(v: f32[n]) { v + x } g(y) }", "passes (f32[3]) to a function"},
        {"fn g(m: index, v: f32[m]) -> f32[m] { v } " GRAPH("let h = g; h(3, x)"),
         "m is a size of v cannot be a value"},
        {SCALE GRAPH("let g = fn() { scale }; x"), "to return it, state its type"},
        {SCALE GRAPH("make_closure(scale, x, x, x)()"), "scale has only 2 inputs to capture"},
        {SCALE GRAPH("make_closure(scale, k)(x)"), "captures u8[2] for an input that is f32[2]"},
        {GRAPH("make_closure(fn() { x })()"), "needs the name of a function of the module"},
        {GRAPH("if x > 0 { x } else { -x }"), "expected a value of type bool[], but this one is bool[2]"},
        {GRAPH("if true { x }"), "they give 1 and 0"},
        {GRAPH("if true { x } else { k }"), "expected a value of type f32[2], but this one is u8[2]"},
        {GRAPH("while (v = x) true { (v, v) }"), "expected 1 value, but found 2"},
        {GRAPH("switch(0, x)"), "switch needs a function as its operand 2"},
        {GRAPH("scan(fn(v: f32[2]) { v }, x)"), "it needs the attribute 'length'"},
        {GRAPH("map(fn(v: f32[]) { v }, x, axis = 0)"), "it has length, in_axes, out_axes"},
        {GRAPH("checkpoint_name(x)"), "needs the attribute 'name'"},
        {GRAPH("grad(fn(v: f32[2]) { v })(x)"), "grad needs a pure function that gives one float of rank 0"},
        {GRAPH("grad(fn(v: f32[]) { v }, wrt = [1])(1)"), "wrt has 1, but the function has 1 parameters"},
        {NOISY GRAPH("log(x); x"), "must be declared 'impure fn'"},
        {NOISY GRAPH("if true { log(x); } x"), "must be declared 'impure fn'"},
        {NOISY "impure " GRAPH("fn g() { log(x); } x"), "must be declared 'impure fn'"},
        {NOISY "impure " GRAPH("log(x) x"), "expected ';' or '}'"},
        {NOISY GRAPH("let g: fn(f32[2]) -> () = log; x"), "but this one is impure fn(f32[2]) -> ()"},
        {NOISY "kernel f(x: f32[2]) -> () loops { invoke log(x); }", "must be declared 'impure kernel'"},
        {STAGES("y[i] = map(x);"), "it belongs in a fn"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(ctx, rows[i][0], rows[i][1]);
}
