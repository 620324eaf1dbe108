/*
 * Makes sure that the indices of gathers and scatters are in range, so that their kernels need not look. Constant ones
 * are checked now; others pass through a function that checks them when the program runs.
 */
#include <inttypes.h>

#include "graph/layers.h"
#include "ir/call.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

static void check_constant(Context *ctx, const Tensor *indices, int64_t size)
{
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = tensor_get(indices, i).integer;
        if (index < 0 || index >= size)
            fail(ctx, TENON_INVALID_INPUT, "the index %" PRId64 " is outside an axis of size %" PRId64, index, size);
    }
}

/* Compilers warn about a comparison that the type alone decides, so those are left out. */
static const Node *is_within(Context *ctx, const Node *index, const Node *size)
{
    DType dtype = dtype_of(index);
    if (is_int(size, 0))
        return make_bool(ctx, false);
    NodeVector bounds = {0};
    if (dtype_is_signed(dtype))
        PUSH(ctx, bounds, make_binary(ctx, OP_GE, index, make_number(ctx, dtype, 0)));
    if (!is_literal(size))
        PUSH(ctx, bounds,
             make_binary(ctx, OP_LT, make_convert(ctx, index, DTYPE_U64), make_convert(ctx, size, DTYPE_U64)));
    else if ((uint64_t)size->value.integer <= (uint64_t)dtype_highest(dtype).integer)
        PUSH(ctx, bounds, make_binary(ctx, OP_LT, index, make_literal(ctx, dtype, size->value)));
    return make_all(ctx, AS_NODES(bounds));
}

static Function *checking_function(Context *ctx, const Node *indices, const Node *size, Nodes symbols)
{
    const Node *count = shape_product(ctx, shape_of(indices));
    const Node *input = make_var(ctx, "indices", tensor_type(ctx, dtype_of(indices), NODES(count)));
    const Node *output = make_var(ctx, "checked", input->type);
    const Node *i = make_index_var(ctx, "i");
    const Node *index = make_load(ctx, input, NODES(i));
    const Node *check = make_named(ctx, OP_ASSERT, "an index is out of range", NODES(is_within(ctx, index, size)));
    const Node *body = make_seq(ctx, NODES(check, make_store(ctx, output, NODES(i), index)));

    Function *function = NEW(ctx, Function);
    *function = (Function){.name = string_printf(ctx, "check_indices_below_%s", size_word(ctx, size)),
                           .origin = ctx->origin,
                           .form = FORM_LOOPS,
                           .inputs = nodes_join(ctx, NODES(input), symbols),
                           .outputs = nodes_copy(ctx, NODES(output)),
                           .body = make_for(ctx, (Loop){i, make_index(ctx, 0), count, body})};
    const char *summary = string_printf(ctx, "Copies indices, and fails unless each is at least 0 and less than %s",
                                        size_text(ctx, size));
    function_set_property(ctx, function, (Property){PROPERTY_SUMMARY, summary});
    return function;
}

/* The largest value that unsigned indices can have, going by how they are made; UINT64_MAX for signed ones. */
static uint64_t largest_index(const Node *indices)
{
    if (!dtype_is_unsigned(dtype_of(indices)))
        return UINT64_MAX;
    uint64_t of_type = (uint64_t)dtype_highest(dtype_of(indices)).integer;
    const Node *number = indices->op == OP_SHR || indices->op == OP_ADD ? filling_of(indices->in.at[1]) : NULL;
    if (!number || !is_literal(number) || (uint64_t)number->value.integer >= 64 || indices->in.at[0]->op == indices->op)
        return of_type;
    if (indices->op == OP_SHR)
        return of_type >> number->value.integer;
    uint64_t before = largest_index(indices->in.at[0]), added = (uint64_t)number->value.integer;
    return before <= of_type - added ? before + added : of_type;
}

static const Node *check_gather(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_GATHER && node->op != OP_SCATTER_ADD)
        return node;
    const Node *indices = node->in.at[1];
    const Node *size = shape_of(node->in.at[0]).at[node_int(node, ATTR_AXIS)];
    if (indices->op == OP_CONSTANT && is_literal(size)) {
        check_constant(ctx, indices->tensor, size->value.integer);
        return node;
    }
    if (is_literal(size) && largest_index(indices) < (uint64_t)size->value.integer)
        return node;
    Nodes symbols = scalar_variables(ctx, NODES(indices, size));
    const char *callee = add_layer(ctx, rewriter->state, checking_function(ctx, indices, size, symbols));
    const Node *checked = graph_call(ctx, callee, nodes_join(ctx, NODES(indices), symbols), indices->type);
    return node_with_operand(ctx, node, 1, checked);
}

static const Function *check_graph(Context *ctx, Layers *layers, const Function *graph)
{
    return rewrite_graph(&(Rewriter){ctx, layers, .after = check_gather}, graph);
}

static const Module *check_indices(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    return add_layers_to_graphs(ctx, module, check_graph);
}

const Pass check_indices_pass = {"CheckIndices", "check the indices of gathers, now or at run time",
                                 .on_module = check_indices};
