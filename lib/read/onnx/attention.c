/* Attention and rotary position embeddings. Both work on [batch, head, position, feature]. */
#include <math.h>

#include "ir/arith.h"
#include "read/onnx/reduce.h"

enum { BATCH, HEAD, POSITION, FEATURE, HEADS_RANK };
enum { QUERY_AXIS = POSITION, KEY_AXIS = FEATURE }; /* of the scores */
enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };

static const Node *swap_heads_and_positions(Context *ctx, const Node *x)
{
    return graph_transpose(ctx, x, INTS(BATCH, POSITION, HEAD, FEATURE));
}

/* An input of rank 3 has its heads side by side in the last axis, and an attribute counts them. */
static const Node *heads_input(Call *call, int position, const char *count_name)
{
    Context *ctx = call->ctx;
    float_input(call, position);
    const Node *x = input_of_rank(call, position, HEADS_RANK - 1, HEADS_RANK);
    if (rank_of(x) == HEADS_RANK) {
        skip_attribute(call, count_name);
        return x;
    }
    int64_t heads = count_attribute(call, count_name);
    int64_t features = exact_quotient(call, "the last axis", fixed_size(ctx, shape_of(x).at[2]), heads);
    Nodes split = nodes_join(ctx, (Nodes){shape_of(x).at, 2}, shape_from_ints(ctx, INTS(heads, features)));
    return swap_heads_and_positions(ctx, graph_reshape(ctx, x, split));
}

static const Node *in_input_layout(Call *call, const Node *x)
{
    if (rank_of(required_input(call, 0)) == HEADS_RANK)
        return x;
    return merge_axes(call->ctx, swap_heads_and_positions(call->ctx, x), 2, HEADS_RANK);
}

/* The keys or the values, after those of earlier calls. */
static const Node *cached_input(Call *call, int position, int past_position)
{
    const Node *x = heads_input(call, position, "kv_num_heads");
    if (!optional_input(call, PAST_KEYS) && !optional_input(call, PAST_VALUES))
        return x;
    return graph_concat(call->ctx, NODES(input_of_rank(call, past_position, HEADS_RANK, HEADS_RANK), x), POSITION);
}

/* A product for each head of `a`. Neighbouring ones may share a head of `b`, which is not copied. */
static const Node *dot_by_heads(Call *call, const Node *a, const Node *b)
{
    Context *ctx = call->ctx;
    int64_t heads = fixed_size(ctx, shape_of(a).at[HEAD]), groups = fixed_size(ctx, shape_of(b).at[HEAD]);
    if (heads == groups)
        return graph_dot(ctx, a, b);
    check_range(call, "kv_num_heads", INTS(groups), 1, heads);
    const Node *sharing = make_index(ctx, exact_quotient(call, "the heads of the queries", heads, groups));
    Nodes grouped =
        nodes_join(ctx, NODES(shape_of(a).at[BATCH], shape_of(b).at[HEAD], sharing), nodes_from(shape_of(a), POSITION));
    return merge_axes(ctx, graph_dot(ctx, graph_reshape(ctx, a, grouped), b), HEAD, HEAD + 2);
}

static const Node *keep_where(Context *ctx, const Node *is_kept, const Node *scores)
{
    return select_where(ctx, graph_broadcast_to(ctx, is_kept, shape_of(scores)), scores,
                        graph_fill_like(ctx, scores, -INFINITY));
}

/* From opset 24, a mask may stop short of the last keys, which it then leaves out. */
static const Node *mask_input(Call *call, const Node *key_count)
{
    Context *ctx = call->ctx;
    const Node *mask = input_of_rank(call, MASK, 1, HEADS_RANK);
    if (dtype_of(mask) != DTYPE_BOOL)
        mask = make_convert(ctx, mask, dtype_of(required_input(call, QUERIES)));
    int last = rank_of(mask) - 1;
    if (call->opset < 24 || index_equal(ctx, shape_of(mask).at[last], key_count))
        return mask;
    int64_t missing = fixed_size(ctx, key_count) - fixed_size(ctx, shape_of(mask).at[last]);
    const Node *filling = real_filling(ctx, dtype_of(mask), dtype_of(mask) == DTYPE_BOOL ? 0 : -INFINITY);
    return pad_along(ctx, mask, filling, last, 0, missing);
}

/* Whether each query sees each key: it sees the past ones, and the new ones up to its own position. */
static const Node *causal_mask(Call *call, Nodes shape)
{
    Context *ctx = call->ctx;
    const Node *last_seen = graph_iota(ctx, DTYPE_I64, shape, 0), *past = optional_input(call, PAST_KEYS);
    if (past)
        last_seen = graph_binary(ctx, OP_ADD, last_seen,
                                 make_convert(ctx, graph_fill(ctx, shape_of(past).at[POSITION], NO_NODES), DTYPE_I64));
    return make_binary(ctx, OP_LE, graph_iota(ctx, DTYPE_I64, shape, 1), last_seen);
}

static const Node *masked(Call *call, const Node *scores)
{
    Context *ctx = call->ctx;
    if (optional_input(call, MASK)) {
        const Node *mask = mask_input(call, shape_of(scores).at[KEY_AXIS]);
        scores = dtype_of(mask) == DTYPE_BOOL
                     ? keep_where(ctx, mask, scores)
                     : combine_from_axis(ctx, OP_ADD, scores, mask, HEADS_RANK - rank_of(mask));
    }
    if (flag_attribute(call, "is_causal", false))
        scores = keep_where(ctx, causal_mask(call, nodes_from(shape_of(scores), QUERY_AXIS)), scores);
    if (call->opset >= 24 && optional_input(call, KEY_COUNTS)) {
        const Node *keys = graph_iota(ctx, DTYPE_I64, shape_of(scores), KEY_AXIS);
        scores = keep_where(ctx, combine_from_axis(ctx, OP_LT, keys, input_of_rank(call, KEY_COUNTS, 1, 1), 0), scores);
    }
    return scores;
}

static const Node *capped(Call *call, const Node *scores)
{
    Context *ctx = call->ctx;
    double cap = float_attribute(call, "softcap", 0);
    if (cap <= 0)
        return scores;
    return with_number(ctx, OP_MUL, make_unary(ctx, OP_TANH, with_number(ctx, OP_DIV, scores, cap)), cap);
}

/* A 16-bit "softmax_precision" gets more than it asks for, as 16-bit floats do everywhere. */
static const Node *attention_weights(Call *call, const Node *scores)
{
    Context *ctx = call->ctx;
    DType dtype = dtype_of(scores);
    if (dtype_attribute(call, "softmax_precision", dtype) == DTYPE_F64)
        scores = make_convert(ctx, scores, DTYPE_F64);
    return make_convert(ctx, softmax_over(ctx, scores, INTS(KEY_AXIS)), dtype);
}

const Node *onnx_attention(Call *call)
{
    enum { PRODUCTS, MASKED, CAPPED, WEIGHTS, STAGE_COUNT };
    Context *ctx = call->ctx;
    const Node *queries = heads_input(call, QUERIES, "q_num_heads");
    const Node *keys = cached_input(call, KEYS, PAST_KEYS), *values = cached_input(call, VALUES, PAST_VALUES);
    double scale = has_attribute(call, "scale") ? float_attribute(call, "scale", 1)
                                                : 1 / sqrt((double)fixed_size(ctx, shape_of(queries).at[FEATURE]));
    int64_t shown_stage = int_attribute(call, "qk_matmul_output_mode", PRODUCTS);
    check_range(call, "qk_matmul_output_mode", INTS(shown_stage), PRODUCTS, WEIGHTS);

    const Node *scores[STAGE_COUNT], *key_columns = graph_transpose(ctx, keys, INTS(BATCH, HEAD, FEATURE, POSITION));
    scores[PRODUCTS] = dot_by_heads(call, with_number(ctx, OP_MUL, queries, scale), key_columns);
    scores[MASKED] = masked(call, scores[PRODUCTS]);
    scores[CAPPED] = capped(call, scores[MASKED]);
    scores[WEIGHTS] = attention_weights(call, scores[CAPPED]);
    give_output(call, 1, keys);
    give_output(call, 2, values);
    give_output(call, 3, scores[shown_stage]);
    return in_input_layout(call, dot_by_heads(call, scores[WEIGHTS], make_convert(ctx, values, dtype_of(queries))));
}

/* The cosines or the sines, spread over the heads. */
static const Node *rotation_input(Call *call, int position, Nodes shape)
{
    Context *ctx = call->ctx;
    const Node *table = optional_input(call, 3)
                            ? graph_gather(ctx, input_of_rank(call, position, 2, 2), input_of_rank(call, 3, 2, 2), 0)
                            : input_of_rank(call, position, 3, 3);
    if (!index_equal(ctx, shape_of(table).at[2], shape.at[FEATURE]))
        fail(ctx, TENON_INVALID_INPUT, "input %d must have a column for each of the %s rotated pairs, but has %s",
             position, size_text(ctx, shape.at[FEATURE]), size_text(ctx, shape_of(table).at[2]));
    return graph_broadcast(ctx, table, shape, INTS(BATCH, POSITION, FEATURE));
}

static const Node *join_pairs(Context *ctx, const Node *a, const Node *b, bool interleaved)
{
    if (!interleaved)
        return graph_concat(ctx, NODES(a, b), FEATURE);
    a = with_unit_axes(ctx, a, INTS(HEADS_RANK));
    b = with_unit_axes(ctx, b, INTS(HEADS_RANK));
    return merge_axes(ctx, graph_concat(ctx, NODES(a, b), HEADS_RANK), FEATURE, HEADS_RANK + 1);
}

const Node *onnx_rotary_embedding(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = heads_input(call, 0, "num_heads");
    int64_t features = fixed_size(ctx, shape_of(x).at[FEATURE]);
    int64_t rotated = int_attribute(call, "rotary_embedding_dim", 0);
    check_range(call, "rotary_embedding_dim", INTS(rotated), 0, features);
    rotated = rotated == 0 ? features : rotated;
    int64_t pairs = exact_quotient(call, "the rotated features", rotated, 2);

    bool interleaved = flag_attribute(call, "interleaved", false);
    const Node *a = slice_along(ctx, x, FEATURE, 0, interleaved ? 2 : 1, pairs);
    const Node *b = slice_along(ctx, x, FEATURE, interleaved ? 1 : pairs, interleaved ? 2 : 1, pairs);
    const Node *cosine = rotation_input(call, 1, shape_of(a)), *sine = rotation_input(call, 2, shape_of(a));
    const Node *a_cosine = make_binary(ctx, OP_MUL, a, cosine), *b_sine = make_binary(ctx, OP_MUL, b, sine);
    const Node *a_sine = make_binary(ctx, OP_MUL, a, sine), *b_cosine = make_binary(ctx, OP_MUL, b, cosine);
    a = make_binary(ctx, OP_SUB, a_cosine, b_sine);
    b = make_binary(ctx, OP_ADD, a_sine, b_cosine);

    const Node *y = join_pairs(ctx, a, b, interleaved);
    if (rotated < features)
        y = graph_concat(ctx, NODES(y, slice_along(ctx, x, FEATURE, rotated, 1, features - rotated)), FEATURE);
    return in_input_layout(call, y);
}
