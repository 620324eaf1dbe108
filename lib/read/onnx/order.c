/* Operators that follow or change the order of elements along an axis. */
#include "read/onnx/call.h"

/* `positions` has the shape of x, except along the last axis. */
static const Node *take_from_rows(Context *ctx, const Node *x, const Node *positions)
{
    int last = rank_of(x) - 1;
    const Node *rows = merge_axes(ctx, positions, 0, last);
    const Node *starts = graph_binary(ctx, OP_MUL, graph_iota(ctx, DTYPE_I64, shape_of(rows), 0),
                                      filled_with_size(ctx, shape_of(x).at[last], NO_NODES));
    const Node *taken = graph_gather(ctx, merge_axes(ctx, x, 0, last + 1), make_binary(ctx, OP_ADD, starts, rows), 0);
    return graph_reshape(ctx, taken, shape_of(positions));
}

const Node *onnx_top_k(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    int axis = checked_axis(ctx, int_attribute(call, "axis", -1), rank_of(x)), last = rank_of(x) - 1;
    if (call->opset < 10)
        require_attribute(call, "k");
    int64_t count = call->opset < 10 ? int_attribute(call, "k", 0) : known_whole_number(call, 1);
    const Node *size = shape_of(x).at[axis];
    check_range(call, "k", INTS(count), 0, is_literal(size) ? size->value.integer : MAX_SETTING);
    bool wants_largest = call->opset < 11 || flag_attribute(call, "largest", true);
    if (call->opset >= 11)
        flag_attribute(call, "sorted", true); /* sorted results serve either way */

    const Node *rows = move_axis(ctx, x, axis, last);
    const Node *positions = sorted_positions(call->kernels, rows, make_index(ctx, count), wants_largest);
    give_output(call, 1, move_axis(ctx, positions, last, axis));
    return move_axis(ctx, take_from_rows(ctx, rows, positions), last, axis);
}

static const char cumulative_text[] = "(x: $T[rows, n, width]) -> y: $T[rows, n, width] loops {\n"
                                      "  for row in 0..rows {\n"
                                      "    for step in 0..n {\n"
                                      "      $0\n"
                                      "      if step == 0 {\n"
                                      "        for i in 0..width { y[row, at, i] = $1; }\n"
                                      "      } else {\n"
                                      "        for i in 0..width { y[row, at, i] = $2; }\n"
                                      "      }\n"
                                      "    }\n"
                                      "  }\n"
                                      "}";

const Node *onnx_cumulative(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    int axis = checked_axis(ctx, known_whole_number(call, 1), rank_of(x));
    bool is_exclusive = flag_attribute(call, "exclusive", false), is_reversed = flag_attribute(call, "reverse", false);
    bool is_sum = call->op == OP_ADD;
    const char *previous = is_reversed ? "at + 1" : "at - 1", *identity = is_sum ? "0" : "1";
    KernelText kernel = {string_printf(ctx, "running_%s%s%s", is_sum ? "sum" : "product",
                                       is_exclusive ? "_exclusive" : "", is_reversed ? "_reversed" : ""),
                         dtype_of(x),
                         "Accumulates along the middle axis",
                         cumulative_text,
                         {is_reversed ? "let at = n - 1 - step;" : "let at = step;",
                          is_exclusive ? identity : "x[row, at, i]",
                          string_printf(ctx, "y[row, %s, i] %c x[row, %s, i]", previous, is_sum ? '+' : '*',
                                        is_exclusive ? previous : "at")}};
    return graph_reshape(ctx, call_kernel(call->kernels, kernel, NODES(around_axis(ctx, x, axis))).at[0], shape_of(x));
}

const Node *onnx_reverse_sequence(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    int batch = flag_attribute(call, "batch_axis", true), time = flag_attribute(call, "time_axis", false);
    if (batch == time)
        fail(ctx, TENON_INVALID_INPUT, "\"batch_axis\" and \"time_axis\" must differ");
    Nodes grid = {shape_of(x).at, 2};
    const Node *lengths = graph_broadcast(ctx, wide_input(call, 1, 1, 1), grid, INTS(batch));
    const Node *at[] = {graph_iota(ctx, DTYPE_I64, grid, 0), graph_iota(ctx, DTYPE_I64, grid, 1)};
    const Node *mirrored = with_number(ctx, OP_SUB, make_binary(ctx, OP_SUB, lengths, at[time]), 1);
    at[time] = select_where(ctx, make_binary(ctx, OP_LT, at[time], lengths), mirrored, at[time]);
    const Node *flat =
        make_binary(ctx, OP_ADD, make_binary(ctx, OP_MUL, at[0], filled_with_size(ctx, grid.at[1], grid)), at[1]);
    const Node *fits = make_binary(ctx, OP_AND, with_number(ctx, OP_GE, lengths, 0),
                                   make_binary(ctx, OP_LE, lengths, filled_with_size(ctx, grid.at[time], grid)));
    return graph_gather(ctx, merge_axes(ctx, x, 0, 2), select_where(ctx, fits, flat, graph_fill_like(ctx, flat, -1)),
                        0);
}
