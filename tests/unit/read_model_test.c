/* Reading models and settling their inputs. tests/oracle checks what each ONNX operator computes. */
#include "files.h"
#include "support/number.h"
#include "tensors.h"
#include "unit.h"

enum { FLOAT = 1, INT8 = 3, INT64 = 7 };

/* These add to a GraphProto. A list has spaces between its items. */

static void put_each(Text *message, int field, const char *list)
{
    StringVector items = string_split(message->ctx, list, ' ');
    for (int i = 0; i < items.count; i++)
        put_string(message, field, items.at[i]);
}

static Text nested(int field, Text inner)
{
    Text outer = {inner.ctx};
    put_bytes(&outer, field, bytes_of(inner));
    return outer;
}

/* Each size is a number or a name. NULL declares no shape. */
static void add_input(Text *graph, const char *name, int type, const char *sizes)
{
    Context *ctx = graph->ctx;
    Text shape = {ctx}, tensor_type = {ctx};
    StringVector items = sizes ? string_split(ctx, sizes, ' ') : (StringVector){0};
    for (int i = 0; i < items.count; i++) {
        Text dimension = {ctx};
        int64_t size;
        if (parse_integer(items.at[i], &size))
            put_integer(&dimension, 1, size);
        else
            put_string(&dimension, 2, items.at[i]);
        put_bytes(&shape, 1, bytes_of(dimension));
    }
    put_integer(&tensor_type, 1, type);
    if (sizes)
        put_bytes(&tensor_type, 2, bytes_of(shape));
    Text info = nested(2, nested(1, tensor_type));
    put_string(&info, 1, name);
    put_bytes(graph, 11, bytes_of(info));
}

static void add_initializer(Text *graph, const char *name, int type, int count, Bytes data)
{
    Text tensor = {graph->ctx};
    put_integer(&tensor, 1, count);
    put_integer(&tensor, 2, type);
    put_string(&tensor, 8, name);
    put_bytes(&tensor, 9, data);
    put_bytes(graph, 5, bytes_of(tensor));
}

static void add_node(Text *graph, const char *op_type, const char *inputs, const char *output)
{
    Text node = {graph->ctx};
    put_each(&node, 1, inputs);
    put_string(&node, 2, output);
    put_string(&node, 4, op_type);
    put_bytes(graph, 1, bytes_of(node));
}

/* A model of opset 14 whose output is "y". */
static Bytes model_of(Text graph)
{
    Text model = {graph.ctx}, output = {graph.ctx}, opset = {graph.ctx};
    put_string(&output, 1, "y");
    put_bytes(&graph, 12, bytes_of(output));
    put_integer(&opset, 2, 14);
    put_integer(&model, 1, 8);
    put_bytes(&model, 7, bytes_of(graph));
    put_bytes(&model, 8, bytes_of(opset));
    return bytes_of(model);
}

/* y = (a - b) * w, with w = [2, 3] listed among the inputs too. */
static Bytes scaled_difference(Context *ctx)
{
    Text graph = {ctx};
    add_input(&graph, "a", INT8, "n 2");
    add_input(&graph, "w", INT8, "2");
    add_input(&graph, "b", INT8, "n 2");
    add_initializer(&graph, "w", INT8, 2, BYTES("\2\3"));
    add_node(&graph, "Sub", "a b", "difference");
    add_node(&graph, "Mul", "difference w", "y");
    return model_of(graph);
}

static const char scaled_difference_text[] = "fn twice(x: i8[m]) -> i8[m] { x + x }\n"
                                             "fn main(a: i8[n, 2], b: i8[n, 2]) -> y: i8[n, 2] {\n"
                                             "    const w: i8[2] = [2, 3];\n"
                                             "    (a - b) * w\n"
                                             "}\n";

enum { FORMAT_ONNX, FORMAT_TN, FORMAT_COUNT };

static const Module *read_scaled_difference(Context *ctx, int format, ReadOptions *options)
{
    return format == FORMAT_ONNX ? model_from(ctx, "m.ONNX", scaled_difference(ctx), options)
                                 : model_from(ctx, "m.Tn", BYTES(scaled_difference_text), options);
}

/* Inside a loop over the formats. */
#define READ(options) read_scaled_difference(ctx, format, options)

#define LIST_OF(T, ...)                                    \
    {                                                      \
        (T[]){__VA_ARGS__}, COUNT_OF(((T[]){__VA_ARGS__})) \
    }
#define NO_SETTINGS (&(ReadOptions){0})
#define INPUTS(...) (&(ReadOptions){.inputs = LIST_OF(InputSetting, __VA_ARGS__)})
#define DIM(name, size) (&(ReadOptions){.dims = LIST_OF(DimSetting, {name, size})})
#define SAMPLE(name, tensor)                                     \
    {                                                            \
        INPUT_SAMPLE, name, .value = tensor, .path = "given.npy" \
    }
#define BOUND(name, tensor)                \
    {                                      \
        INPUT_BOUND, name, .value = tensor \
    }
#define ROW(...) tensor_of(ctx, DTYPE_I8, INTS(1, 2), NUMBERS(__VA_ARGS__))

/* "a: f32[n] -> y: f32[n]" */
static const char *signature_of(Context *ctx, const Module *module)
{
    const Function *entry = module_entry(module);
    Nodes parameters = function_parameters(ctx, entry);
    Text text = {ctx};
    for (int i = 0; i < parameters.count; i++)
        text_printf(&text, "%s%s: %s",
                    i == entry->inputs.count ? " -> "
                    : i > 0                  ? ", "
                                             : "",
                    parameters.at[i]->name, type_text(ctx, parameters.at[i]->type));
    return text_string(&text);
}

#define ASSERT_SIGNATURE(module, expected) ck_assert_str_eq(signature_of(ctx, module), expected)

TEST(sizes_stay_symbolic_until_something_settles_them)
{
    for (int format = 0; format < FORMAT_COUNT; format++) {
        ASSERT_SIGNATURE(READ(NO_SETTINGS), "a: i8[n, 2], b: i8[n, 2] -> y: i8[n, 2]");
        ASSERT_SIGNATURE(READ(DIM("n", 3)), "a: i8[3, 2], b: i8[3, 2] -> y: i8[3, 2]");
        ASSERT_SIGNATURE(READ(INPUTS({INPUT_SHAPE, "b", INTS(0, 2)})), "a: i8[0, 2], b: i8[0, 2] -> y: i8[0, 2]");

        ReadOptions options = {.default_sizes = true};
        ASSERT_SIGNATURE(READ(&options), "a: i8[1, 2], b: i8[1, 2] -> y: i8[1, 2]");
        ck_assert(options.defaulted.count == 1 && string_equal(options.defaulted.at[0], "n"));
    }
}

TEST(unnamed_values_take_the_inputs_that_are_left)
{
    for (int format = 0; format < FORMAT_COUNT; format++) {
        ReadOptions *options = INPUTS(SAMPLE(NULL, ROW(1, 2)), BOUND("a", ROW(10, 20)));
        const Module *module = READ(options);
        ck_assert_str_eq(options->inputs.at[0].name, "b");
        ASSERT_SIGNATURE(module, "b: i8[1, 2] -> y: i8[1, 2]");
        ASSERT_TENSOR(run_module(ctx, module, TENSORS(ROW(1, 2))), INTS(1, 2), NUMBERS(18, 54));
    }
}

#define REFUSES(fragment, ...) ASSERT_FAILS(TENON_INVALID_INPUT, fragment, READ(__VA_ARGS__))

TEST(settings_that_do_not_fit_are_refused)
{
    const Tensor *row = ROW(1, 2), *reals = tensor_new(ctx, DTYPE_F32, INTS(1, 2));
    const Tensor *flat = tensor_new(ctx, DTYPE_I8, INTS(2)), *square = tensor_new(ctx, DTYPE_I8, INTS(2, 2));
    for (int format = 0; format < FORMAT_COUNT; format++) {
        REFUSES("no symbolic size \"k\"; its symbolic sizes are: \"n\"", DIM("k", 1));
        REFUSES("negative size", DIM("n", -1));
        REFUSES("no input \"w\"; its inputs are: \"a\", \"b\"", INPUTS(BOUND("w", flat)));
        REFUSES("takes 2 inputs (\"a\", \"b\"), but 1 was given", INPUTS(SAMPLE(NULL, row)));
        REFUSES("but 3 were given", INPUTS(SAMPLE(NULL, row), SAMPLE(NULL, row), SAMPLE(NULL, row)));
        REFUSES("\"a\" is given two values", INPUTS(BOUND("a", row), SAMPLE("a", row)));
        REFUSES("\"b\" has the wrong element type", INPUTS(BOUND("b", reals)));
        REFUSES("wrong rank: the model expects i8[n, 2], but its value gives i8[2]", INPUTS(BOUND("b", flat)));
        REFUSES("--shape gives i8[1, 3]", INPUTS({INPUT_SHAPE, "a", INTS(1, 3)}));
        REFUSES("\"b\" has the wrong shape: the model expects i8[n, 2] (here i8[1, 2]), but given.npy gives i8[2, 2]",
                INPUTS(SAMPLE(NULL, row), SAMPLE(NULL, square)));
        REFUSES("no function \"absent\"", &(ReadOptions){.entry = "absent"});
    }
}

TEST(another_function_may_be_the_entry)
{
    ReadOptions *options = DIM("m", 5);
    options->entry = "twice";
    ASSERT_SIGNATURE(read_scaled_difference(ctx, FORMAT_TN, options), "x: i8[5] -> output: i8[5]");
}

TEST(sizes_are_settled_throughout_a_graph)
{
    Bytes source = BYTES("fn main(x: f32[n], y: f32[n + 1]) -> f32[n + 1] {\n"
                         "    (pad(x, 0, pad_low = [1]) + y) / f32(n) + iota(dtype = f32, shape = [n + 1], axis = 0)\n"
                         "}\n");
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(2), NUMBERS(2, 4));
    const Tensor *y = tensor_of(ctx, DTYPE_F32, INTS(3), NUMBERS(10, 20, 30));
    const Module *module = model_from(ctx, "m.tn", source, INPUTS(SAMPLE("y", y), SAMPLE("x", x)));
    ASSERT_SIGNATURE(module, "x: f32[2], y: f32[3] -> output: f32[3]");
    ASSERT_TENSOR(run_module(ctx, module, TENSORS(x, y)), INTS(3), NUMBERS(5, 12, 19));
    ASSERT_FAILS(TENON_INVALID_INPUT, "(here f32[3])",
                 model_from(ctx, "m.tn", source, INPUTS(SAMPLE("y", x), SAMPLE("x", x))));
}

TEST(sizes_are_settled_throughout_a_kernel)
{
    Bytes source = BYTES("kernel spread(x: f32[n]) -> y: f32[m] {\n"
                         "    squares[i < n] = x[i] * x[i];\n"
                         "    y[j] = sum(r < n) squares[r];\n"
                         "}\n");
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(2), NUMBERS(3, 4));
    ReadOptions *options = INPUTS(SAMPLE(NULL, x));
    PUSH(ctx, options->dims, (DimSetting){"m", 3});
    const Module *module = model_from(ctx, "m.tn", source, options);
    ASSERT_SIGNATURE(module, "x: f32[2] -> y: f32[3]");
    ASSERT_TENSOR(run_module(ctx, module, TENSORS(x)), INTS(3), NUMBERS(25, 25, 25));
    ASSERT_FAILS(TENON_UNSUPPORTED, "cannot be bound", model_from(ctx, "m.tn", source, INPUTS(BOUND("x", x))));
}

#define ONNX(graph, options) model_from(ctx, "m.onnx", model_of(graph), options)

TEST(onnx_nodes_keep_their_names_and_origins)
{
    const Node *product = module_entry(read_scaled_difference(ctx, FORMAT_ONNX, NO_SETTINGS))->results.at[0];
    ck_assert_str_eq(path_name(product->origin->file), "m.ONNX");
    ck_assert_str_eq(product->origin->node, "y");
    ck_assert_str_eq(product->origin->kind, "Mul");
    ck_assert_int_eq(product->origin->position, 2);
    ck_assert_str_eq(product->in.at[0]->name, "difference");
    const Node *weights = product->in.at[1]->in.at[0];
    ck_assert(weights->op == OP_CONSTANT && string_equal(weights->name, "w"));
}

TEST(onnx_sizes_without_a_name_get_one)
{
    Text unnamed = {ctx}, shapeless = {ctx};
    add_input(&unnamed, "y", FLOAT, "? -1 ?");
    ASSERT_SIGNATURE(ONNX(unnamed, DIM("y_dim1", 4)), "y: f32[y_dim0, 4, y_dim2] -> y: f32[y_dim0, 4, y_dim2]");

    add_input(&shapeless, "y", FLOAT, NULL);
    ASSERT_SIGNATURE(ONNX(shapeless, INPUTS({INPUT_SHAPE, "y", INTS(3)})), "y: f32[3] -> y: f32[3]");
    ASSERT_FAILS(TENON_INVALID_INPUT, "--shape y=", ONNX(shapeless, NO_SETTINGS));
}

TEST(onnx_reshape_carries_a_symbolic_size)
{
    Text graph = {ctx};
    add_input(&graph, "x", FLOAT, "n 2 3");
    add_initializer(&graph, "keep", INT64, 2, BYTES("\0\0\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff"));
    add_initializer(&graph, "infer", INT64, 2, BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\6\0\0\0\0\0\0\0"));
    add_node(&graph, "Reshape", "x keep", "flat");
    add_node(&graph, "Reshape", "flat infer", "y");
    ASSERT_SIGNATURE(ONNX(graph, NO_SETTINGS), "x: f32[n, 2, 3] -> y: f32[n, 6]");

    add_node(&graph, "Shape", "x", "sizes");
    add_node(&graph, "Squeeze", "x", "squeezed");
    ASSERT_FAILS(TENON_UNSUPPORTED, "--dim n=N", ONNX(graph, NO_SETTINGS));
}

TEST(onnx_binds_only_the_samples_that_decide_a_shape)
{
    Text graph = {ctx};
    add_input(&graph, "x", INT8, "1 2");
    add_input(&graph, "negated", INT64, "2");
    add_node(&graph, "Neg", "negated", "sizes");
    add_node(&graph, "Reshape", "x sizes", "y");
    const Tensor *negated = tensor_of(ctx, DTYPE_I64, INTS(2), NUMBERS(-2, -1));
    ASSERT_SIGNATURE(ONNX(graph, INPUTS(SAMPLE(NULL, ROW(1, 2)), SAMPLE(NULL, negated))), "x: i8[1, 2] -> y: i8[2, 1]");
    ASSERT_FAILS(TENON_UNSUPPORTED, "--bind negated=FILE", ONNX(graph, NO_SETTINGS));
}

TEST(onnx_unsupported_operators_are_listed_together)
{
    Text graph = {ctx};
    add_input(&graph, "x", FLOAT, "1");
    add_node(&graph, "Fold", "x", "a");
    add_node(&graph, "Relu", "a", "b");
    add_node(&graph, "Fold", "b", "c");
    add_node(&graph, "Spindle", "c", "y");
    ASSERT_FAILS(TENON_UNSUPPORTED, "m.onnx: unsupported operators: Fold (node \"a\"), Spindle (node \"y\");",
                 ONNX(graph, NO_SETTINGS));
}

TEST(onnx_values_are_defined_once_and_before_use)
{
    Text graph = {ctx};
    add_input(&graph, "x", FLOAT, "1");
    Text cycle = {ctx};
    add_node(&cycle, "Relu", "y", "y");
    ASSERT_FAILS(TENON_INVALID_INPUT, "node \"y\" (Relu): \"y\" is not an input", ONNX(cycle, NO_SETTINGS));
    add_node(&graph, "Relu", "x", "x");
    ASSERT_FAILS(TENON_INVALID_INPUT, "\"x\" is defined twice", ONNX(graph, NO_SETTINGS));
}

TEST(onnx_cut_anywhere_is_called_truncated)
{
    Bytes whole = scaled_difference(ctx);
    for (size_t size = 1; size < whole.size; size++)
        ASSERT_FAILS(TENON_INVALID_INPUT, "m.onnx: the file is truncated",
                     model_from(ctx, "m.onnx", (Bytes){whole.at, size}, NO_SETTINGS));
    ASSERT_FAILS(TENON_INVALID_INPUT, "the file is empty", model_from(ctx, "m.onnx", BYTES(""), NO_SETTINGS));
    ASSERT_FAILS(TENON_INVALID_INPUT, "not ONNX", model_from(ctx, "m.onnx", BYTES("no model"), NO_SETTINGS));
    ASSERT_FAILS(TENON_UNSUPPORTED, "ends in .onnx, .tflite, .jaxpr or .tn",
                 model_from(ctx, "m.h5", BYTES("no model"), NO_SETTINGS));
}

static void read_onnx(Context *ctx, void *contents)
{
    model_from(ctx, "m.onnx", *(Bytes *)contents, NO_SETTINGS);
}

TEST(onnx_with_a_flipped_bit_is_read_or_refused)
{
    Bytes whole = scaled_difference(ctx);
    uint8_t *bytes = arena_copy(ctx, whole.at, whole.size, 1);
    for (size_t bit = 0; bit < 8 * whole.size; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        TenonStatus status = protect(ctx, read_onnx, &(Bytes){bytes, whole.size});
        ck_assert_msg(status == TENON_OK || status == TENON_INVALID_INPUT || status == TENON_UNSUPPORTED, "%.1000s",
                      ctx->error);
        bytes[bit / 8] = whole.at[bit / 8];
    }
}

TEST(onnx_long_chains_are_read_without_recursion)
{
    enum { LENGTH = 100000 };
    Text graph = {ctx};
    add_input(&graph, "v0", INT8, "1 2");
    for (int i = 1; i <= LENGTH; i++)
        add_node(&graph, "Neg", string_printf(ctx, "v%d", i - 1), i < LENGTH ? string_printf(ctx, "v%d", i) : "y");
    ASSERT_TENSOR(run_module(ctx, ONNX(graph, NO_SETTINGS), TENSORS(ROW(1, -2))), INTS(1, 2), NUMBERS(1, -2));
}
