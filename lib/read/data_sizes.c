#include "read/data_sizes.h"

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "ir/true_sizes.h"
#include "read/compose.h"
#include "support/text.h"

/* A call of this name stands for the valid part of its operand, until the sizes are bounded. */
static const char valid_part[] = "valid_part";

const Node *first_rows(Kernels *kernels, DataSizes *sizes, const Node *buffer, const Node *count)
{
    Context *ctx = kernels->ctx;
    const Tensor *known = known_value(kernels->known, count);
    if (known)
        return slice_along(ctx, buffer, 0, 0, 1, tensor_get(known, 0).integer);
    if (nodes_find(AS_NODES(sizes->counts), count) < 0) {
        PUSH(ctx, sizes->symbols, make_index_var(ctx, string_printf(ctx, DATA_SIZE_PREFIX "%d", sizes->counts.count)));
        PUSH(ctx, sizes->bounds, shape_of(buffer).at[0]);
        PUSH(ctx, sizes->counts, count);
    }
    const Node *symbol = sizes->symbols.at[nodes_find(AS_NODES(sizes->counts), count)];
    Nodes shape = nodes_replace(ctx, shape_of(buffer), 0, symbol);
    return graph_call(ctx, valid_part, NODES(buffer), tensor_type(ctx, dtype_of(buffer), shape));
}

bool has_data_size(Context *ctx, const DataSizes *sizes, const Node *node)
{
    Nodes variables = sizes->symbols.count > 0 ? scalar_variables(ctx, NODES(node)) : NO_NODES;
    for (int i = 0; i < variables.count; i++)
        if (nodes_find(AS_NODES(sizes->symbols), variables.at[i]) >= 0)
            return true;
    return false;
}

void refuse_data_size(Context *ctx)
{
    fail(ctx, TENON_UNSUPPORTED,
         "this use of a tensor whose size depends on data is not supported; end the model before this node "
         "(docs/models.md says what may follow NonZero, Compress, Unique and NonMaxSuppression)");
}

typedef struct Bounder {
    Context *ctx;
    const DataSizes *sizes;
    Map padded; /* what each node has become */
} Bounder;

static bool varies(const Bounder *bounder, const Node *node)
{
    return has_data_size(bounder->ctx, bounder->sizes, node);
}

static const Node *padded(const Bounder *bounder, const Node *node)
{
    const Node *result = map_get(&bounder->padded, node);
    return result ? result : node;
}

/* A scalar expression of sizes, as a tensor of rank 0. */
static const Node *true_value(const Bounder *bounder, const Node *scalar)
{
    Context *ctx = bounder->ctx;
    int symbol = nodes_find(AS_NODES(bounder->sizes->symbols), scalar);
    bool is_index = dtype_of(scalar) == DTYPE_INDEX;
    if (symbol >= 0)
        return padded(bounder, bounder->sizes->counts.at[symbol]);
    if (!varies(bounder, scalar))
        return is_index ? filled_with_size(ctx, scalar, NO_NODES) : graph_fill(ctx, scalar, NO_NODES);
    if (!op_has(scalar->op, TRAIT_ELEMENTWISE) || scalar->op == OP_FLOOR_DIV || scalar->op == OP_FLOOR_MOD)
        refuse_data_size(ctx);
    NodeVector operands = {0};
    for (int i = 0; i < scalar->in.count; i++)
        PUSH(ctx, operands, true_value(bounder, scalar->in.at[i]));
    if (scalar->op == OP_CONVERT)
        return make_convert(ctx, operands.at[0], is_index ? DTYPE_I64 : dtype_of(scalar));
    return make_op(ctx, scalar->op, AS_NODES(operands));
}

/* Whether a size never shrinks as the symbols grow, and so is greatest at their bounds. */
static bool grows_with_symbols(const Bounder *bounder, const Node *size)
{
    if (size->op == OP_VAR || !varies(bounder, size))
        return true;
    if (size->op != OP_ADD && size->op != OP_SUB && size->op != OP_MUL && size->op != OP_MIN && size->op != OP_MAX)
        return false;
    for (int i = 0; i < 2; i++) {
        const Node *operand = size->in.at[i];
        if (!grows_with_symbols(bounder, operand) ||
            (size->op == OP_MUL && is_literal(operand) && operand->value.integer < 0))
            return false;
    }
    return size->op != OP_SUB || !varies(bounder, size->in.at[1]);
}

static Ints varying_axes(const Bounder *bounder, const Node *tensor)
{
    IntVector axes = {0};
    for (int axis = 0; axis < rank_of(tensor); axis++) {
        if (!grows_with_symbols(bounder, shape_of(tensor).at[axis]))
            refuse_data_size(bounder->ctx);
        if (varies(bounder, shape_of(tensor).at[axis]))
            PUSH(bounder->ctx, axes, axis);
    }
    return AS_INTS(axes);
}

/* A padded tensor, with `filling` past the true size of each of these axes. */
static const Node *masked(const Bounder *bounder, const Node *result, Nodes true_shape, Ints axes, const Node *filling)
{
    Context *ctx = bounder->ctx;
    for (int i = 0; i < axes.count; i++) {
        const Node *size = true_shape.at[axes.at[i]];
        if (!varies(bounder, size))
            continue;
        const Node *position = graph_iota(ctx, DTYPE_I64, shape_of(result), (int)axes.at[i]);
        const Node *is_valid = graph_binary(ctx, OP_LT, position, true_value(bounder, size));
        result = select_where(ctx, is_valid, result, graph_fill(ctx, filling, shape_of(result)));
    }
    return result;
}

static const Node *identity_of(Context *ctx, Op combiner, DType dtype)
{
    if (combiner == OP_MIN || combiner == OP_MAX)
        return make_literal(ctx, dtype, combiner == OP_MIN ? dtype_highest(dtype) : dtype_lowest(dtype));
    if (combiner == OP_AND && dtype != DTYPE_BOOL)
        refuse_data_size(ctx);
    return make_number(ctx, dtype, combiner == OP_MUL || combiner == OP_AND);
}

/* The padding stays at the end of the axis if as many elements come before that axis, and it has one symbol. */
static bool reshape_keeps_padding(const Bounder *bounder, const Node *reshape)
{
    Context *ctx = bounder->ctx;
    const Node *operand = reshape->in.at[0];
    Ints from = varying_axes(bounder, operand), to = varying_axes(bounder, reshape);
    if (shape_equal(ctx, nodes_pick(ctx, shape_of(operand), shape_long_axes(ctx, shape_of(operand))),
                    nodes_pick(ctx, shape_of(reshape), shape_long_axes(ctx, shape_of(reshape)))))
        return true;
    return from.count == 1 && to.count == 1 &&
           index_equal(ctx, shape_product(ctx, (Nodes){shape_of(operand).at, (int)from.at[0]}),
                       shape_product(ctx, (Nodes){shape_of(reshape).at, (int)to.at[0]}));
}

static bool slice_keeps_padding(const Bounder *bounder, const Node *slice)
{
    const Node *operand = slice->in.at[0];
    Ints axes = varying_axes(bounder, operand);
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.at[i];
        if (node_ints(slice, ATTR_STRIDES).at[axis] < 0)
            return false;
    }
    return slice->in.count == 1 && ints_equal(axes, varying_axes(bounder, slice));
}

/* Whether the valid part of its result comes from the valid parts of its operands alone. */
static bool ignores_padding(const Bounder *bounder, const Node *node)
{
    switch (node->op) {
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_IOTA:
        return true;
    case OP_RESHAPE:
        return reshape_keeps_padding(bounder, node);
    case OP_SLICE:
        return slice_keeps_padding(bounder, node);
    case OP_CONCAT:
        return !varies(bounder, shape_of(node).at[node_int(node, ATTR_AXIS)]);
    case OP_DOT:
        return !varies(bounder, shape_of(node->in.at[0]).at[rank_of(node->in.at[0]) - 1]);
    default:
        return op_has(node->op, TRAIT_ELEMENTWISE);
    }
}

/* The padding of the indices must not fail the check of their range, and an index into the data's padding must. */
static const Node *bounded_gather(Bounder *bounder, const Node *gather)
{
    Context *ctx = bounder->ctx;
    const Node *data = gather->in.at[0], *indices = gather->in.at[1];
    int axis = (int)node_int(gather, ATTR_AXIS);
    const Node *size = shape_of(data).at[axis];
    const Node *wide = make_convert(ctx, padded(bounder, indices), DTYPE_I64);
    if (varies(bounder, size))
        wide = select_where(ctx, graph_binary(ctx, OP_LT, wide, true_value(bounder, size)), wide,
                            graph_fill_like(ctx, wide, -1));
    wide = masked(bounder, wide, shape_of(indices), varying_axes(bounder, indices), make_number(ctx, DTYPE_I64, 0));
    return graph_gather(ctx, padded(bounder, data), wide, axis);
}

static void refuse_in_lambda(Context *ctx, const Node *lambda)
{
    Nodes inner = graph_nodes(ctx, lambda->function);
    for (int i = 0; i < inner.count; i++) {
        if (inner.at[i]->op == OP_LAMBDA)
            refuse_in_lambda(ctx, inner.at[i]);
        if (inner.at[i]->op == OP_CALL && string_equal(inner.at[i]->text, valid_part))
            refuse_data_size(ctx);
    }
}

static const Node *bounded_node(Bounder *bounder, const Node *node)
{
    Context *ctx = bounder->ctx;
    NodeVector operands = {0};
    bool is_affected = varies(bounder, node);
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = node->in.at[i];
        bool is_count = !is_graph_value(operand) && varies(bounder, operand);
        is_affected = is_affected || varies(bounder, operand);
        PUSH(ctx, operands, is_count ? true_value(bounder, operand) : padded(bounder, operand));
    }
    if (node->op == OP_LAMBDA)
        refuse_in_lambda(ctx, node);
    if (!is_affected)
        return node_with(ctx, node, AS_NODES(operands));
    if (node->op == OP_CALL && string_equal(node->text, valid_part))
        return operands.at[0];
    if (node->op == OP_GATHER)
        return bounded_gather(bounder, node);
    if (node->op == OP_REDUCE) {
        Op combiner = (Op)node_int(node, ATTR_COMBINER);
        Ints axes = node_ints(node, ATTR_AXES);
        const Node *terms =
            masked(bounder, operands.at[0], shape_of(node->in.at[0]), axes, identity_of(ctx, combiner, dtype_of(node)));
        return graph_reduce(ctx, combiner, terms, axes);
    }
    if (!ignores_padding(bounder, node) || dtype_of(node) == DTYPE_INDEX)
        refuse_data_size(ctx);
    varying_axes(bounder, node); /* refuses a size that has no plain bound */
    Node draft = *node;
    draft.in = AS_NODES(operands);
    draft.type = substitute_sizes(ctx, node->type, AS_NODES(bounder->sizes->symbols), AS_NODES(bounder->sizes->bounds));
    return node_make(ctx, draft);
}

static void bound_nodes(Bounder *bounder, Nodes roots)
{
    Context *ctx = bounder->ctx;
    const Origin *outer = ctx->origin;
    Nodes order = graph_order(ctx, roots);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        ctx->origin = node->origin ? node->origin : outer;
        if (is_graph_value(node) && !map_get(&bounder->padded, node))
            map_put(ctx, &bounder->padded, node, bounded_node(bounder, node));
    }
    ctx->origin = outer;
}

static void add_output(Context *ctx, Function *entry, const char *name, const Node *result)
{
    entry->results = nodes_join(ctx, entry->results, NODES(result));
    entry->outputs = nodes_join(ctx, entry->outputs, NODES(make_var(ctx, name, result->type)));
}

const Function *with_bounded_sizes(Context *ctx, const DataSizes *sizes, const Function *entry)
{
    if (sizes->symbols.count == 0)
        return entry;
    Bounder bounder = {ctx, sizes};
    for (int i = 0; i < sizes->counts.count; i++)
        bound_nodes(&bounder, NODES(sizes->counts.at[i]));
    bound_nodes(&bounder, entry->results);

    Function *bounded = function_copy(ctx, entry);
    bounded->results = bounded->outputs = NO_NODES;
    for (int k = 0; k < entry->outputs.count; k++)
        add_output(ctx, bounded, entry->outputs.at[k]->name, padded(&bounder, entry->results.at[k]));
    NodeVector reported = {0};
    for (int k = 0; k < entry->outputs.count; k++) {
        const Node *output = entry->outputs.at[k];
        Ints axes = varying_axes(&bounder, output);
        for (int i = 0; i < axes.count; i++) {
            const Node *size = shape_of(output).at[axes.at[i]];
            if (nodes_find(AS_NODES(reported), size) < 0) {
                PUSH(ctx, reported, size);
                add_output(ctx, bounded, string_printf(ctx, "%s_count", output->name), true_value(&bounder, size));
            }
            set_true_size(ctx, bounded, k, (int)axes.at[i],
                          entry->outputs.count + nodes_find(AS_NODES(reported), size));
        }
    }
    return bounded;
}
