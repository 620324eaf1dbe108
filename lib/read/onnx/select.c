/* Operators that keep some of their input, so that the size of their result depends on data. */
#include "read/onnx/call.h"

static const Node *valid_rows(Call *call, const Node *buffer, const Node *count)
{
    return first_rows(call->kernels, call->data_sizes, buffer, count);
}

static const char find_true_text[] = "(mask: bool[n]) -> (positions: i64[n], count: i64[]) loops {\n"
                                     "  count[] = 0;\n"
                                     "  for i in 0..n {\n"
                                     "    positions[i] = 0;\n"
                                     "    if mask[i] {\n"
                                     "      positions[index(count[])] = i64(i);\n"
                                     "      count[] = count[] + 1;\n"
                                     "    }\n"
                                     "  }\n"
                                     "}";

/* The row-major positions of the elements that are not zero. */
static const Node *true_positions(Call *call, const Node *x)
{
    Context *ctx = call->ctx;
    KernelText kernel = {"find_true", DTYPE_BOOL, "Lists and counts the positions that are true", find_true_text};
    const Node *mask = make_convert(ctx, merge_axes(ctx, x, 0, rank_of(x)), DTYPE_BOOL);
    Nodes found = call_kernel(call->kernels, kernel, NODES(mask));
    return valid_rows(call, found.at[0], found.at[1]);
}

const Node *onnx_non_zero(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    const Node *flat = with_unit_axes(ctx, true_positions(call, x), INTS(0));
    if (rank_of(x) == 0)
        return slice_along(ctx, flat, 0, 0, 1, 0);
    NodeVector rows = {0};
    for (int axis = 0; axis < rank_of(x); axis++) {
        const Node *stride = shape_product(ctx, nodes_from(shape_of(x), axis + 1));
        const Node *steps = graph_binary(ctx, OP_DIV, flat, filled_with_size(ctx, stride, NO_NODES));
        const Node *size = filled_with_size(ctx, shape_of(x).at[axis], NO_NODES);
        PUSH(ctx, rows, axis == 0 ? steps : graph_binary(ctx, OP_REM, steps, size));
    }
    return graph_concat(ctx, AS_NODES(rows), 0);
}

/* Input 0 and the axis that the operator works along. Without that attribute, the input is flattened. */
static const Node *input_along_axis(Call *call, int *axis)
{
    const Node *x = required_input(call, 0);
    if (!has_attribute(call, "axis"))
        x = merge_axes(call->ctx, x, 0, rank_of(x));
    *axis = checked_axis(call->ctx, int_attribute(call, "axis", 0), rank_of(x));
    return x;
}

const Node *onnx_compress(Call *call)
{
    int axis = 0;
    const Node *x = input_along_axis(call, &axis);
    return graph_gather(call->ctx, x, true_positions(call, input_of_rank(call, 1, 1, 1)), axis);
}

/* A stable merge sort puts equal rows together. `spare` then holds the first row that equals each. */
static const char unique_text[] =
    "(x: $T[n, width]) -> (firsts: i64[n], inverse: i64[n], counts: i64[n], count: i64[], order: i64[n], spare: "
    "i64[n])\n"
    "loops {\n"
    "  allocate run: i64[];\n"
    "  allocate taken: i64[];\n"
    "  allocate sign: i32[];\n"
    "  for i in 0..n { order[i] = i64(i); firsts[i] = 0; counts[i] = 0; }\n"
    "  run[] = 1;\n"
    "  while index(run[]) < n {\n"
    "    let length = index(run[]);\n"
    "    for pair in 0..(n + 2 * length - 1) / (2 * length) {\n"
    "      let begin = pair * 2 * length;\n"
    "      let middle = min(begin + length, n);\n"
    "      let end = min(middle + length, n);\n"
    "      taken[] = 0;\n"
    "      for k in begin..end {\n"
    "        let left = begin + index(taken[]);\n"
    "        let right = middle + k - left;\n"
    "        sign[] = select(left >= middle, i32(1), select(right >= end, i32(-1), i32(0)));\n"
    "        for i in 0..width {\n"
    "          if sign[] == 0 {\n"
    "            let a = x[index(order[left]), i];\n"
    "            let b = x[index(order[right]), i];\n"
    "            sign[] = i32($1) - i32($0);\n"
    "          }\n"
    "        }\n"
    "        spare[k] = order[select(sign[] > 0, right, left)];\n"
    "        taken[] = taken[] + i64(sign[] <= 0);\n"
    "      }\n"
    "    }\n"
    "    for i in 0..n { order[i] = spare[i]; }\n"
    "    run[] = run[] * 2;\n"
    "  }\n"
    "  for k in 0..n {\n"
    "    let row = index(order[k]);\n"
    "    let previous = index(order[max(k - 1, 0)]);\n"
    "    sign[] = i32(k == 0);\n"
    "    for i in 0..width {\n"
    "      let a = x[previous, i];\n"
    "      let b = x[row, i];\n"
    "      if $0 { sign[] = 1; }\n"
    "    }\n"
    "    if sign[] == 0 { spare[row] = spare[previous]; } else { spare[row] = i64(row); }\n"
    "  }\n"
    "  count[] = 0;\n"
    "  for k in 0..n {\n"
    "    let row = $2;\n"
    "    if index(spare[row]) == row {\n"
    "      firsts[index(count[])] = i64(row);\n"
    "      inverse[row] = count[];\n"
    "      count[] = count[] + 1;\n"
    "    } else {\n"
    "      inverse[row] = inverse[index(spare[row])];\n"
    "    }\n"
    "    let group = index(inverse[row]);\n"
    "    counts[group] = counts[group] + 1;\n"
    "  }\n"
    "}";

const Node *onnx_unique(Call *call)
{
    enum { FIRSTS, INVERSE, COUNTS, COUNT };
    Context *ctx = call->ctx;
    int axis = 0;
    const Node *x = input_along_axis(call, &axis);
    bool is_sorted = flag_attribute(call, "sorted", true);
    KernelText kernel = {is_sorted ? "unique_sorted" : "unique",
                         dtype_of(x),
                         "Finds the first of each group of equal rows, by a merge sort",
                         unique_text,
                         {sorts_before_text(ctx, dtype_of(x), "a", "b"), sorts_before_text(ctx, dtype_of(x), "b", "a"),
                          is_sorted ? "index(order[k])" : "k"}};
    Nodes found = call_kernel(call->kernels, kernel, NODES(merge_axes(ctx, move_axis(ctx, x, axis, 0), 1, rank_of(x))));
    const Node *firsts = valid_rows(call, found.at[FIRSTS], found.at[COUNT]);
    give_output(call, 1, firsts);
    give_output(call, 2, found.at[INVERSE]);
    give_output(call, 3, valid_rows(call, found.at[COUNTS], found.at[COUNT]));
    return graph_gather(ctx, x, firsts, axis);
}

static const char suppress_text[] =
    "(low: f32[batches, n, 2], high: f32[batches, n, 2], scores: f32[batches, classes, n],\n"
    " order: i64[batches, classes, n], limit: i64[], most_overlap: f32[], threshold: f32[], bound: index)\n"
    "    -> (kept: i64[bound, 3], count: i64[]) loops {\n"
    "  allocate rival: i64[];\n"
    "  allocate survives: bool[];\n"
    "  assert most_overlap[] >= 0 & most_overlap[] <= 1, \"iou_threshold must be from 0 to 1\";\n"
    "  for k in 0..bound { for i in 0..3 { kept[k, i] = 0; } }\n"
    "  count[] = 0;\n"
    "  for b in 0..batches { for c in 0..classes {\n"
    "    let first = count[];\n"
    "    for k in 0..n {\n"
    "      let p = index(order[b, c, k]);\n"
    "      survives[] = count[] - first < limit[] & $0;\n"
    "      rival[] = first;\n"
    "      while survives[] & rival[] < count[] {\n"
    "        let q = index(kept[index(rival[]), 2]);\n"
    "        let height = min(high[b, p, 0], high[b, q, 0]) - max(low[b, p, 0], low[b, q, 0]);\n"
    "        let width = min(high[b, p, 1], high[b, q, 1]) - max(low[b, p, 1], low[b, q, 1]);\n"
    "        if height > 0 & width > 0 {\n"
    "          let area = (high[b, p, 0] - low[b, p, 0]) * (high[b, p, 1] - low[b, p, 1]);\n"
    "          let rival_area = (high[b, q, 0] - low[b, q, 0]) * (high[b, q, 1] - low[b, q, 1]);\n"
    "          survives[] = !(height * width / (area + rival_area - height * width) > most_overlap[]);\n"
    "        }\n"
    "        rival[] = rival[] + 1;\n"
    "      }\n"
    "      if survives[] {\n"
    "        let row = index(count[]);\n"
    "        kept[row, 0] = i64(b);\n"
    "        kept[row, 1] = i64(c);\n"
    "        kept[row, 2] = i64(p);\n"
    "        count[] = count[] + 1;\n"
    "      }\n"
    "    }\n"
    "  } }\n"
    "}";

static const Node *setting_input(Call *call, int position, DType dtype)
{
    if (!optional_input(call, position))
        return graph_scalar(call->ctx, dtype, 0);
    return make_convert(call->ctx, scalar_input(call, position), dtype);
}

/* The least and the greatest corner of each box. */
static Nodes box_corners(Call *call, const Node *boxes)
{
    Context *ctx = call->ctx;
    const Node *a = slice_along(ctx, boxes, 2, 0, 1, 2), *b = slice_along(ctx, boxes, 2, 2, 1, 2);
    if (!flag_attribute(call, "center_point_box", false))
        return nodes_copy(ctx, NODES(make_binary(ctx, OP_MIN, a, b), make_binary(ctx, OP_MAX, a, b)));
    const Node *half = with_number(ctx, OP_MUL, b, 0.5);
    return nodes_copy(ctx, NODES(make_binary(ctx, OP_SUB, a, half), make_binary(ctx, OP_ADD, a, half)));
}

const Node *onnx_non_max_suppression(Call *call)
{
    Context *ctx = call->ctx;
    const Node *boxes = input_of_rank(call, 0, 3, 3), *scores = input_of_rank(call, 1, 3, 3);
    const Node *box_count = shape_of(scores).at[2];
    if (dtype_of(boxes) != DTYPE_F32 || dtype_of(scores) != DTYPE_F32 ||
        !shape_equal(ctx, shape_of(boxes), NODES(shape_of(scores).at[0], box_count, make_index(ctx, 4))))
        fail(ctx, TENON_INVALID_INPUT, "boxes of type %s do not suit scores of type %s", type_text(ctx, boxes->type),
             type_text(ctx, scores->type));
    const Node *limit = setting_input(call, 2, DTYPE_I64), *each = box_count;
    const Tensor *known_limit = known_value(call->known, limit);
    if (known_limit && is_literal(box_count))
        each = make_index(ctx, max_int(0, min_int(tensor_get(known_limit, 0).integer, box_count->value.integer)));
    const Node *bound = shape_product(ctx, nodes_replace(ctx, shape_of(scores), 2, each));

    bool has_threshold = optional_input(call, 4);
    KernelText kernel = {has_threshold ? "suppress_boxes_above" : "suppress_boxes",
                         DTYPE_F32,
                         "Keeps each box, from the best score down, that overlaps no kept box of its class too much",
                         suppress_text,
                         {has_threshold ? "scores[b, c, p] > threshold[]" : "true"}};
    const Node *order = sorted_positions(call->kernels, scores, box_count, true);
    Nodes settings =
        NODES(scores, order, limit, setting_input(call, 3, DTYPE_F32), setting_input(call, 4, DTYPE_F32), bound);
    Nodes found = call_kernel(call->kernels, kernel, nodes_join(ctx, box_corners(call, boxes), settings));
    return valid_rows(call, found.at[0], found.at[1]);
}
