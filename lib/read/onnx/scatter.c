/* Writing elements at indices that come from data. */
#include "read/onnx/window.h"

typedef enum Reduction { SCATTER_REPLACE, SCATTER_SUM, SCATTER_PRODUCT, SCATTER_MAX, SCATTER_MIN } Reduction;

static const char scatter_text[] =
    "(base: $T[rows, width], sizes: i64[depth], indices: i64[count, depth], updates: $T[count, width])\n"
    "    -> y: $T[rows, width] loops {\n"
    "  allocate place: i64[];\n"
    "  for row in 0..rows { for i in 0..width { y[row, i] = base[row, i]; } }\n"
    "  for k in 0..count {\n"
    "    place[] = 0;\n"
    "    for axis in 0..depth {\n"
    "      let at = indices[k, axis];\n"
    "      assert at >= -sizes[axis] & at < sizes[axis], \"an index of a scatter is out of range\";\n"
    "      place[] = place[] * sizes[axis] + select(at < 0, at + sizes[axis], at);\n"
    "    }\n"
    "    let row = index(place[]);\n"
    "    for i in 0..width { y[row, i] = $0; }\n"
    "  }\n"
    "}";

static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};

static const char *combination_text(Context *ctx, Reduction reduction, DType dtype)
{
    if (reduction == SCATTER_REPLACE)
        return "updates[k, i]";
    const char *logical = reduction == SCATTER_SUM || reduction == SCATTER_MAX ? "or" : "and";
    return string_printf(ctx, "%s(y[row, i], updates[k, i])", dtype == DTYPE_BOOL ? logical : reductions[reduction]);
}

/* The last axis of `indices` holds the coordinates. The updates apply in their order. */
static const Node *scatter_tuples(Call *call, const Node *base, const Node *indices, const Node *updates,
                                  Reduction reduction)
{
    Context *ctx = call->ctx;
    int last = rank_of(indices) - 1;
    int64_t depth = fixed_size(ctx, shape_of(indices).at[last]);
    if (depth < 1 || depth > rank_of(base) || dtype_of(updates) != dtype_of(base) ||
        !shape_equal(ctx, shape_of(updates),
                     nodes_join(ctx, (Nodes){shape_of(indices).at, last}, nodes_from(shape_of(base), (int)depth))))
        fail(ctx, TENON_INVALID_INPUT, "the updates, %s, do not suit the indices and the data, %s",
             type_text(ctx, updates->type), type_text(ctx, base->type));
    NodeVector sizes = {0};
    for (int axis = 0; axis < depth; axis++)
        PUSH(ctx, sizes, filled_with_size(ctx, shape_of(base).at[axis], NODES(make_index(ctx, 1))));
    const Node *rows = shape_product(ctx, (Nodes){shape_of(base).at, (int)depth});
    const Node *width = shape_product(ctx, nodes_from(shape_of(base), (int)depth));
    const Node *tuples = merge_axes(ctx, indices, 0, last);

    KernelText kernel = {reduction == SCATTER_REPLACE ? "scatter"
                                                      : string_printf(ctx, "scatter_%s", reductions[reduction]),
                         dtype_of(base),
                         "Copies the base, and applies each update at its index",
                         scatter_text,
                         {combination_text(ctx, reduction, dtype_of(base))}};
    Nodes arguments = NODES(graph_reshape(ctx, base, NODES(rows, width)), graph_concat(ctx, AS_NODES(sizes), 0), tuples,
                            graph_reshape(ctx, updates, NODES(shape_of(tuples).at[0], width)));
    return graph_reshape(ctx, call_kernel(call->kernels, kernel, arguments).at[0], shape_of(base));
}

/* `coordinates` are i64 tensors of one shape, for the first axes of the base. A negative one counts from the end. */
static const Node *scatter_at(Call *call, const Node *base, Nodes coordinates, const Node *updates, Reduction reduction)
{
    Context *ctx = call->ctx;
    int last = rank_of(coordinates.at[0]);
    NodeVector columns = {0};
    for (int i = 0; i < coordinates.count; i++)
        PUSH(ctx, columns, with_unit_axes(ctx, coordinates.at[i], INTS(last)));
    return scatter_tuples(call, base, graph_concat(ctx, AS_NODES(columns), last), updates, reduction);
}

static Reduction reduction_attribute(Call *call)
{
    return call->opset < 16 ? SCATTER_REPLACE : (Reduction)choice_attribute(call, "reduction", reductions);
}

/* Each element's own position, except along `axis`. */
static Nodes coordinates_with(Context *ctx, const Node *indices, int axis)
{
    NodeVector coordinates = {0};
    for (int i = 0; i < rank_of(indices); i++)
        PUSH(ctx, coordinates, i == axis ? indices : graph_iota(ctx, DTYPE_I64, shape_of(indices), i));
    return AS_NODES(coordinates);
}

/* For operators whose indices do not count from the end: a negative one becomes out of every range. */
static const Node *without_wrapping(Context *ctx, const Node *indices)
{
    return replace_negatives(ctx, indices, graph_fill_like(ctx, indices, (double)MAX_TENSOR_ELEMENTS));
}

const Node *onnx_scatter_elements(Call *call)
{
    const Node *data = required_input(call, 0), *indices = wide_input(call, 1, rank_of(data), rank_of(data));
    int axis = checked_axis(call->ctx, int_attribute(call, "axis", 0), rank_of(data));
    const Node *updates = required_input(call, 2);
    return scatter_at(call, data, coordinates_with(call->ctx, indices, axis), updates, reduction_attribute(call));
}

const Node *onnx_scatter_nd(Call *call)
{
    const Node *data = required_input(call, 0), *indices = wide_input(call, 1, 1, MAX_RANK);
    const Node *updates = required_input(call, 2);
    return scatter_tuples(call, data, indices, updates, reduction_attribute(call));
}

const Node *onnx_tensor_scatter(Call *call)
{
    Context *ctx = call->ctx;
    const Node *cache = input_of_rank(call, 0, 2, MAX_RANK);
    const Node *update = input_of_rank(call, 1, rank_of(cache), rank_of(cache));
    int axis = checked_axis(ctx, int_attribute(call, "axis", -2), rank_of(cache));
    check_range(call, "axis", INTS(axis), 1, rank_of(cache) - 1);
    bool is_circular = choice_attribute(call, "mode", (const char *const[]){"linear", "circular", NULL});

    Nodes leading = {shape_of(update).at, axis + 1};
    const Node *positions = graph_iota(ctx, DTYPE_I64, leading, axis);
    const Node *length = filled_with_size(ctx, shape_of(cache).at[axis], NO_NODES);
    if (optional_input(call, 2)) {
        const Node *starts = wide_input(call, 2, 1, 1);
        if (is_circular)
            starts = graph_binary(ctx, OP_ADD, graph_binary(ctx, OP_REM, starts, length), length);
        positions = combine_from_axis(ctx, OP_ADD, positions, starts, 0);
    }
    positions = is_circular ? graph_binary(ctx, OP_REM, positions, length) : without_wrapping(ctx, positions);
    return scatter_at(call, cache, coordinates_with(ctx, positions, axis), update, SCATTER_REPLACE);
}

/* The indices count within the size that the window implies. A stated shape that is larger pads the result. */
const Node *onnx_max_unpool(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, FIRST_SPACE_AXIS + 1, MAX_RANK);
    int rank = rank_of(x), space = rank - FIRST_SPACE_AXIS;
    const Node *indices = wide_input(call, 1, rank, rank);
    require_attribute(call, "kernel_shape");
    Window window = stated_window(call, NO_INTS);
    Nodes shape = shape_of(x);
    for (int i = 0; i < space; i++) {
        int64_t size = checked_mul(ctx, space_size(call, i) - 1, window.strides.at[i]) + window.sizes.at[i] -
                       window.pad_low.at[i] - window.pad_high.at[i];
        check_range(call, "the output's size", INTS(size), 0, MAX_TENSOR_ELEMENTS);
        shape = nodes_replace(ctx, shape, FIRST_SPACE_AXIS + i, make_index(ctx, size));
    }
    const Node *zero = make_number(ctx, dtype_of(x), 0);
    const Node *flat = graph_fill(ctx, zero, NODES(shape_product(ctx, shape)));
    const Node *y =
        graph_reshape(ctx, scatter_at(call, flat, NODES(without_wrapping(ctx, indices)), x, SCATTER_REPLACE), shape);
    if (!optional_input(call, 2))
        return y;
    Ints stated = known_ints(call, 2), implied = fixed_shape(ctx, shape);
    check_length(call, "output_shape", stated, rank);
    IntVector extra = {0};
    for (int axis = 0; axis < rank; axis++) {
        check_range(call, "output_shape", INTS(stated.at[axis]), implied.at[axis], MAX_TENSOR_ELEMENTS);
        PUSH(ctx, extra, stated.at[axis] - implied.at[axis]);
    }
    return graph_pad(ctx, y, graph_fill(ctx, zero, NO_NODES), ints_repeat(ctx, 0, rank), AS_INTS(extra));
}
