/* The linear models and the preparation of features in ai.onnx.ml. */
#include "read/onnx/classic.h"

#include <math.h>

PostTransform post_transform_attribute(Call *call)
{
    static const char *const names[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT", NULL};
    return (PostTransform)choice_attribute(call, "post_transform", names);
}

/* Leaves a row as it is if its divisor is zero. */
static const Node *divide_rows(Context *ctx, const Node *x, const Node *divisors)
{
    divisors = select_where(ctx, with_number(ctx, OP_EQ, divisors, 0), graph_fill_like(ctx, divisors, 1), divisors);
    return combine_with_reduced(ctx, OP_DIV, x, divisors, INTS(rank_of(x) - 1));
}

const Node *post_transformed(Context *ctx, const Node *scores, PostTransform transform)
{
    if (transform == POST_PROBIT)
        fail(ctx, TENON_UNSUPPORTED, "the post_transform PROBIT is not supported; export the model with NONE");
    if (transform == POST_NONE || transform == POST_LOGISTIC)
        return transform == POST_NONE ? scores : sigmoid(ctx, scores);
    const Node *greatest = graph_reduce(ctx, OP_MAX, scores, INTS(1));
    const Node *powers = make_unary(ctx, OP_EXP, combine_with_reduced(ctx, OP_SUB, scores, greatest, INTS(1)));
    if (transform == POST_SOFTMAX_ZERO)
        powers = select_where(ctx, with_number(ctx, OP_EQ, scores, 0), scores, powers);
    return divide_rows(ctx, powers, graph_reduce(ctx, OP_ADD, powers, INTS(1)));
}

const Node *samples_input(Call *call)
{
    const Node *x = input_of_rank(call, 0, 1, 2);
    return rank_of(x) == 1 ? with_unit_axes(call->ctx, x, INTS(0)) : x;
}

/* An attribute's list of numbers as weights. It is required. */
static const Node *list_attribute(Call *call, const char *name, OnnxAttributeType type)
{
    require_attribute(call, name);
    const Tensor *list = tensor_attribute(call, name, type);
    const Tensor *flat = tensor_view(call->ctx, list->dtype, INTS(list->count), list->data);
    return graph_constant(call->ctx, flat, string_printf(call->ctx, "%s_%s", onnx_node_label(call->node), name));
}

static int64_t length_of(const Node *list)
{
    return shape_of(list).at[0]->value.integer;
}

const Node *class_labels(Call *call, const char *name)
{
    if (!has_attribute(call, name))
        fail(call->ctx, TENON_UNSUPPORTED,
             "labels that are strings are not supported; train the model on integer labels");
    const Node *labels = list_attribute(call, name, ONNX_INTS);
    check_range(call, "the number of classes", INTS(length_of(labels)), 1, MAX_SETTING);
    return labels;
}

const Node *best_label(Context *ctx, const Node *scores, const Node *labels)
{
    const Node *best = graph_reduce(ctx, OP_MAX, scores, INTS(1));
    const Node *classes = graph_iota(ctx, DTYPE_I32, shape_of(scores), 1);
    return graph_gather(ctx, labels, best_position(ctx, scores, best, classes, INTS(1), OP_MIN), 0);
}

static const Node *linear_scores(Call *call, int64_t outputs)
{
    Context *ctx = call->ctx;
    const Node *x = make_convert(ctx, samples_input(call), DTYPE_F32);
    const Node *weights = list_attribute(call, "coefficients", ONNX_FLOATS);
    int64_t features = fixed_size(ctx, shape_of(x).at[1]);
    if (length_of(weights) != checked_mul(ctx, outputs, features))
        fail(ctx, TENON_UNSUPPORTED,
             "\"coefficients\" without a row of weights for each class or target are not supported");
    const Node *scores =
        graph_dot(ctx, x, graph_transpose(ctx, reshape_to(ctx, weights, INTS(outputs, features)), INTS(1, 0)));
    if (!has_attribute(call, "intercepts"))
        return scores;
    return combine_from_axis(ctx, OP_ADD, scores, list_attribute(call, "intercepts", ONNX_FLOATS), 1);
}

const Node *onnx_linear_classifier(Call *call)
{
    const Node *labels = class_labels(call, "classlabels_ints");
    const Node *scores = linear_scores(call, length_of(labels));
    skip_attribute(call, "multi_class"); /* tells how the model was trained */
    give_output(call, 1, post_transformed(call->ctx, scores, post_transform_attribute(call)));
    return best_label(call->ctx, scores, labels);
}

const Node *onnx_linear_regressor(Call *call)
{
    const Node *scores = linear_scores(call, optional_count_attribute(call, "targets"));
    return post_transformed(call->ctx, scores, post_transform_attribute(call));
}

/* `x op list`, where the list has one number, or one for each feature. */
static const Node *with_features(Context *ctx, Op op, const Node *x, const Node *list)
{
    return make_binary(ctx, op, x, graph_broadcast_to(ctx, make_convert(ctx, list, dtype_of(x)), shape_of(x)));
}

const Node *onnx_scaler(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 1, 2);
    x = make_convert(ctx, x, dtype_of(x) == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32);
    x = with_features(ctx, OP_SUB, x, list_attribute(call, "offset", ONNX_FLOATS));
    return make_convert(ctx, with_features(ctx, OP_MUL, x, list_attribute(call, "scale", ONNX_FLOATS)), DTYPE_F32);
}

const Node *onnx_normalizer(Call *call)
{
    enum { NORM_MAX, NORM_L1, NORM_L2 };
    Context *ctx = call->ctx;
    const Node *x = make_convert(ctx, input_of_rank(call, 0, 1, 2), DTYPE_F32);
    Ints last = INTS(rank_of(x) - 1);
    int norm = choice_attribute(call, "norm", (const char *const[]){"MAX", "L1", "L2", NULL});
    if (norm == NORM_MAX)
        return divide_rows(ctx, x, graph_reduce(ctx, OP_MAX, x, last));
    const Node *total = graph_reduce(ctx, OP_ADD, absolute_power(ctx, x, norm == NORM_L1 ? 1 : 2), last);
    return divide_rows(ctx, x, norm == NORM_L1 ? total : make_unary(ctx, OP_SQRT, total));
}

const Node *onnx_binarizer(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    const Node *real = dtype_is_float(dtype_of(x)) ? x : make_convert(ctx, x, DTYPE_F64);
    const Node *threshold = real_filling(ctx, dtype_of(real), float_attribute(call, "threshold", 0));
    return make_convert(ctx, graph_binary(ctx, OP_GT, real, threshold), dtype_of(x));
}

const Node *onnx_imputer(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 1, 2);
    double real = float_attribute(call, "replaced_value_float", 0);
    Scalar whole = {.integer = int_attribute(call, "replaced_value_int64", 0)};
    const Node *values, *is_missing;
    if (dtype_is_float(dtype_of(x))) {
        values = list_attribute(call, "imputed_value_floats", ONNX_FLOATS);
        is_missing = isnan(real) ? make_binary(ctx, OP_NE, x, x) : with_number(ctx, OP_EQ, x, real);
    } else {
        values = list_attribute(call, "imputed_value_int64s", ONNX_INTS);
        is_missing = graph_binary(ctx, OP_EQ, make_convert(ctx, x, DTYPE_I64), make_literal(ctx, DTYPE_I64, whole));
    }
    return select_where(ctx, is_missing, graph_broadcast_to(ctx, make_convert(ctx, values, dtype_of(x)), shape_of(x)),
                        x);
}

const Node *onnx_array_feature_extractor(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 1, MAX_RANK), *indices = wide_input(call, 1, 0, MAX_RANK);
    if (rank_of(x) == 1)
        x = with_unit_axes(ctx, x, INTS(0));
    return graph_gather(ctx, x, merge_axes(ctx, indices, 0, rank_of(indices)), rank_of(x) - 1);
}

/* C has no maps, so the scores stay a tensor, with a column for each label. */
const Node *onnx_zip_map(Call *call)
{
    skip_attribute(call, "classlabels_int64s");
    skip_attribute(call, "classlabels_strings");
    return input_of_rank(call, 0, 1, 2);
}

static const char search_text[] = "(keys: $T[m], positions: i64[m], x: $T[n]) -> found: i64[n] loops {\n"
                                  "  allocate low: i64[];\n"
                                  "  allocate high: i64[];\n"
                                  "  for i in 0..n {\n"
                                  "    let value = x[i];\n"
                                  "    low[] = 0;\n"
                                  "    high[] = i64(m);\n"
                                  "    found[i] = i64(m);\n"
                                  "    while low[] < high[] {\n"
                                  "      let middle = (low[] + high[]) >> 1;\n"
                                  "      let key = keys[index(middle)];\n"
                                  "      if $0 {\n"
                                  "        high[] = middle;\n"
                                  "      } else {\n"
                                  "        low[] = middle + 1;\n"
                                  "        if !$1 { found[i] = positions[index(middle)]; }\n"
                                  "      }\n"
                                  "    }\n"
                                  "  }\n"
                                  "}";

/* The i64 position of each element among the known `keys`, or their number if it is none. The last of equal keys wins.
 */
static const Node *key_positions(Call *call, const Node *keys, const Node *x)
{
    Context *ctx = call->ctx;
    DType dtype = dtype_of(keys);
    if (dtype_of(x) != dtype)
        fail(ctx, TENON_INVALID_INPUT, "the input is %s, but the keys are %s", dtype_name(dtype_of(x)),
             dtype_name(dtype));
    const Node *order = sorted_positions(call->kernels, keys, shape_of(keys).at[0], false);
    KernelText kernel = {
        "find_keys",
        dtype,
        "Looks up each element among sorted keys, by a binary search",
        search_text,
        {sorts_before_text(ctx, dtype, "value", "key"), sorts_before_text(ctx, dtype, "key", "value")}};
    Nodes arguments = NODES(graph_gather(ctx, keys, order, 0), order, merge_axes(ctx, x, 0, rank_of(x)));
    return graph_reshape(ctx, call_kernel(call->kernels, kernel, arguments).at[0], shape_of(x));
}

/* Whichever of STEM_tensor, STEM_floats and STEM_int64s is there. */
static const Node *any_list(Call *call, const char *stem)
{
    static const char *const suffixes[] = {"tensor", "floats", "int64s"};
    static const OnnxAttributeType types[] = {ONNX_TENSOR, ONNX_FLOATS, ONNX_INTS};
    for (int i = 0; i < COUNT_OF(types); i++) {
        const char *name = string_printf(call->ctx, "%s_%s", stem, suffixes[i]);
        if (has_attribute(call, name))
            return list_attribute(call, name, types[i]);
    }
    fail(call->ctx, TENON_UNSUPPORTED, "%s that are strings are not supported; encode them as numbers", stem);
}

const Node *onnx_label_encoder(Call *call)
{
    Context *ctx = call->ctx;
    const Node *keys = any_list(call, "keys"), *values = any_list(call, "values");
    const Node *real = make_literal(ctx, DTYPE_F32, (Scalar){.real = float_attribute(call, "default_float", -0.0F)});
    const Node *whole = make_literal(ctx, DTYPE_I64, (Scalar){.integer = int_attribute(call, "default_int64", -1)});
    skip_attribute(call, "default_string");
    const Node *otherwise =
        has_attribute(call, "default_tensor")
            ? list_attribute(call, "default_tensor", ONNX_TENSOR)
            : graph_fill(ctx, dtype_is_float(dtype_of(values)) ? real : whole, NODES(make_index(ctx, 1)));
    if (length_of(keys) != length_of(values) || length_of(otherwise) != 1)
        fail(ctx, TENON_INVALID_INPUT, "there must be one value for each key, and one default");
    const Node *table = graph_concat(ctx, NODES(values, make_convert(ctx, otherwise, dtype_of(values))), 0);
    return graph_gather(ctx, table, key_positions(call, keys, required_input(call, 0)), 0);
}

const Node *onnx_one_hot_encoder(Call *call)
{
    Context *ctx = call->ctx;
    const Node *categories = any_list(call, "cats");
    const Node *positions =
        key_positions(call, categories, make_convert(ctx, required_input(call, 0), dtype_of(categories)));
    const Node *columns = graph_iota(ctx, DTYPE_I64, shape_of(categories), 0);
    if (!flag_attribute(call, "zeros", true))
        positions = graph_gather(ctx, columns, positions, 0); /* makes an unknown category a run-time error */
    positions = with_unit_axes(ctx, positions, INTS(rank_of(positions)));
    return make_convert(ctx, graph_binary(ctx, OP_EQ, positions, columns), DTYPE_F32);
}
