/* Determinants, by Gaussian elimination with partial pivoting. */
#include "ir/closure.h"
#include "read/onnx/call.h"

enum { MATRIX, ROW, COLUMN };

/* The row from k on whose element in column k is largest, for each matrix. */
static const Node *pivot_rows(Context *ctx, const Node *matrices, const Node *k)
{
    const Node *magnitudes = make_unary(ctx, OP_ABS, graph_gather(ctx, matrices, k, COLUMN));
    const Node *rows = graph_iota(ctx, DTYPE_I32, shape_of(magnitudes), ROW);
    const Node *is_open = graph_binary(ctx, OP_GE, rows, k);
    magnitudes = select_where(ctx, is_open, magnitudes, graph_fill_like(ctx, magnitudes, -1));
    return best_position(ctx, magnitudes, graph_reduce(ctx, OP_MAX, magnitudes, INTS(ROW)), rows, INTS(ROW), OP_MIN);
}

/* Takes the matrices, the product of the pivots so far and k, and clears column k below row k. */
static const Node *elimination_step(Context *ctx, const Node *first_matrices, const Node *first_product)
{
    Trace trace = open_trace(ctx);
    const Node *matrices = make_var(ctx, "matrices", first_matrices->type);
    const Node *product = make_var(ctx, "product", first_product->type);
    const Node *k = make_var(ctx, "column", tensor_type(ctx, DTYPE_I32, NO_NODES));
    Nodes shape = shape_of(matrices);

    const Node *chosen = pivot_rows(ctx, matrices, k);
    const Node *is_chosen = combine_from_axis(ctx, OP_EQ, graph_iota(ctx, DTYPE_I32, shape, ROW), chosen, MATRIX);
    const Node *only_chosen = select_where(ctx, is_chosen, matrices, graph_fill_like(ctx, matrices, 0));
    const Node *pivot_row = graph_reduce(ctx, OP_ADD, only_chosen, INTS(ROW));
    const Node *pivot = graph_gather(ctx, pivot_row, k, 1);

    /* Rows up to k are never read again, so the swap need only move row k. */
    const Node *row_k = graph_broadcast(ctx, graph_gather(ctx, matrices, k, ROW), shape, INTS(MATRIX, COLUMN));
    const Node *swapped = select_where(ctx, is_chosen, row_k, matrices);
    const Node *divisor =
        select_where(ctx, with_number(ctx, OP_EQ, pivot, 0), real_filling(ctx, dtype_of(pivot), 1), pivot);
    const Node *factors = combine_from_axis(ctx, OP_DIV, graph_gather(ctx, swapped, k, COLUMN), divisor, MATRIX);
    const Node *multiples = graph_broadcast(ctx, pivot_row, shape, INTS(MATRIX, COLUMN));
    const Node *cleared = make_binary(ctx, OP_SUB, swapped, combine_from_axis(ctx, OP_MUL, multiples, factors, MATRIX));

    const Node *stays = graph_binary(ctx, OP_EQ, chosen, k);
    const Node *next =
        make_binary(ctx, OP_MUL, product, select_where(ctx, stays, pivot, make_unary(ctx, OP_NEG, pivot)));
    return close_trace(ctx, &trace, "eliminate", NODES(matrices, product, k), NODES(cleared, next));
}

const Node *onnx_determinant(Call *call)
{
    Context *ctx = call->ctx;
    float_input(call, 0);
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    Nodes batch = {shape_of(x).at, rank_of(x) - 2};
    const Node *matrices = merge_axes(ctx, x, 0, batch.count), *size = shape_of(matrices).at[ROW];
    if (fixed_size(ctx, size) != fixed_size(ctx, shape_of(matrices).at[COLUMN]))
        fail(ctx, TENON_INVALID_INPUT, "the matrices must be square, but are %s", type_text(ctx, x->type));

    const Node *ones = graph_fill(ctx, make_number(ctx, dtype_of(x), 1), NODES(shape_of(matrices).at[MATRIX]));
    if (is_int(size, 0))
        return graph_reshape(ctx, ones, batch);
    const Node *step = elimination_step(ctx, matrices, ones), *columns = graph_iota(ctx, DTYPE_I32, NODES(size), 0);
    const Node *scan = graph_scan(ctx, (Scan){size, step, NODES(matrices, ones), NODES(columns)});
    return graph_reshape(ctx, results_of(ctx, scan).at[1], batch);
}
