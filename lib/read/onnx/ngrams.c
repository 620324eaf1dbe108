/* TfIdfVectorizer on integer tokens: each n-gram of the pool is compared with each place in the text. */
#include "read/onnx/call.h"

enum { TEXT, PLACE, GRAM };

/* How often each row of `grams` is in each text, with its tokens `distance` apart. */
static const Node *occurrences(Context *ctx, const Node *texts, const Node *grams, int64_t distance)
{
    int64_t length = fixed_size(ctx, shape_of(grams).at[1]);
    int64_t places = max_int(fixed_size(ctx, shape_of(texts).at[PLACE]) - (length - 1) * distance, 0);
    const Node *matches = NULL;
    for (int64_t k = 0; k < length; k++) {
        const Node *tokens = with_unit_axes(ctx, slice_along(ctx, texts, PLACE, k * distance, 1, places), INTS(GRAM));
        const Node *wanted = merge_axes(ctx, slice_along(ctx, grams, 1, k, 1, 1), 0, 2);
        const Node *is_same = graph_binary(ctx, OP_EQ, tokens, wanted);
        matches = matches ? make_binary(ctx, OP_AND, matches, is_same) : is_same;
    }
    return graph_reduce(ctx, OP_ADD, make_convert(ctx, matches, DTYPE_I32), INTS(PLACE));
}

/* [text, gram], for the n-grams of one length. */
static const Node *count_grams(Call *call, const Node *texts, Ints tokens, int64_t length)
{
    enum { MAX_SKIP = 255 };
    Context *ctx = call->ctx;
    int64_t count = exact_quotient(call, "the pool's n-grams", tokens.count, length);
    int64_t skips = int_attribute(call, "max_skip_count", 0);
    check_range(call, "max_skip_count", INTS(skips), 0, MAX_SKIP);
    int64_t shortest = count_attribute(call, "min_gram_length"), longest = count_attribute(call, "max_gram_length");
    if (length < shortest || length > longest || count == 0)
        return graph_fill(ctx, make_number(ctx, DTYPE_I32, 0), NODES(shape_of(texts).at[TEXT], make_index(ctx, count)));

    const Node *grams = graph_constant(ctx, onnx_tensor_of_bits(ctx, DTYPE_I64, INTS(count, length), tokens), "pool");
    const Node *counts = occurrences(ctx, texts, grams, 1);
    for (int64_t skip = 1; length > 1 && skip <= skips; skip++)
        counts = make_binary(ctx, OP_ADD, counts, occurrences(ctx, texts, grams, skip + 1));
    return counts;
}

/* [text, gram]. The pool holds the 1-grams, then the 2-grams and so on, and "ngram_counts" says where each kind starts.
 */
static const Node *count_pool(Call *call, const Node *texts)
{
    Context *ctx = call->ctx;
    require_attribute(call, "pool_int64s");
    Ints pool = ints_attribute(call, "pool_int64s", NO_INTS), starts = ints_attribute(call, "ngram_counts", NO_INTS);
    check_length(call, "ngram_counts", starts, starts.count > 0 ? starts.count : 1);
    check_range(call, "ngram_counts", starts, 0, pool.count);
    NodeVector counts = {0};
    for (int i = 0; i < starts.count; i++) {
        int64_t end = i + 1 < starts.count ? starts.at[i + 1] : pool.count;
        check_range(call, "ngram_counts", INTS(starts.at[i]), 0, end);
        Ints tokens = {pool.at + starts.at[i], (int)(end - starts.at[i])};
        PUSH(ctx, counts, count_grams(call, texts, tokens, i + 1));
    }
    return graph_concat(ctx, AS_NODES(counts), 1);
}

/* Adds the count of each n-gram to its column of the output. */
static const Node *in_columns(Call *call, const Node *counts)
{
    Context *ctx = call->ctx;
    Ints columns = ints_attribute(call, "ngram_indexes", NO_INTS);
    check_length(call, "ngram_indexes", columns, (int)fixed_size(ctx, shape_of(counts).at[1]));
    check_range(call, "ngram_indexes", columns, 0, MAX_SETTING);
    int64_t width = 0;
    for (int i = 0; i < columns.count; i++)
        width = max_int(width, columns.at[i] + 1);
    Nodes shape = NODES(shape_of(counts).at[TEXT], make_index(ctx, width));
    const Node *indices = graph_constant(ctx, tensor_attribute(call, "ngram_indexes", ONNX_INTS), "columns");
    return graph_scatter_add(ctx, graph_fill(ctx, make_number(ctx, DTYPE_I32, 0), shape), indices, counts, 1);
}

const Node *onnx_tf_idf(Call *call)
{
    enum { TF, IDF, TFIDF };
    static const char *const modes[] = {"TF", "IDF", "TFIDF", NULL};
    Context *ctx = call->ctx;
    const Node *x = make_convert(ctx, input_of_rank(call, 0, 1, 2), DTYPE_I64);
    const Node *counts = in_columns(call, count_pool(call, merge_axes(ctx, x, 0, rank_of(x) - 1)));
    int mode = choice_attribute(call, "mode", modes);
    const Node *y = make_convert(ctx, mode == IDF ? with_number(ctx, OP_MIN, counts, 1) : counts, DTYPE_F32);
    const Tensor *weights = tensor_attribute(call, "weights", ONNX_FLOATS);
    if (weights && mode != TF)
        y = combine_from_axis(ctx, OP_MUL, y, graph_constant(ctx, weights, "weights"), 1);
    return graph_reshape(ctx, y, nodes_from(shape_of(y), 2 - rank_of(x)));
}
