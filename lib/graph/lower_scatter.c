/* A scatter writes where its indices say, which no tensor expression can, so it becomes a kernel of loops. */
#include "graph/layers.h"
#include "ir/call.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* A tensor as [rows, `middle`, columns], where the rows and columns are the base's axes around the scatter's. */
static const Node *three_axes(Context *ctx, const char *name, const Node *scatter, const Node *middle)
{
    int axis = (int)node_int(scatter, ATTR_AXIS);
    const Node *rows = shape_product(ctx, (Nodes){shape_of(scatter).at, axis});
    const Node *columns = shape_product(ctx, nodes_from(shape_of(scatter), axis + 1));
    return make_var(ctx, name, tensor_type(ctx, dtype_of(scatter), NODES(rows, middle, columns)));
}

static Nodes new_position(Context *ctx)
{
    return nodes_copy(ctx, NODES(make_index_var(ctx, "row"), make_index_var(ctx, "i"), make_index_var(ctx, "col")));
}

static const Node *for_each_element(Context *ctx, const Node *buffer, Nodes at, const Node *body)
{
    for (int axis = at.count - 1; axis >= 0; axis--)
        body = make_for(ctx, (Loop){at.at[axis], make_index(ctx, 0), shape_of(buffer).at[axis], body});
    return body;
}

/* CheckIndices has made sure that the indices are in range. */
static Function *scatter_kernel(Context *ctx, const Node *scatter, Nodes symbols)
{
    const Node *size = shape_of(scatter).at[node_int(scatter, ATTR_AXIS)];
    const Node *count = shape_product(ctx, shape_of(scatter->in.at[1]));
    const Node *base = three_axes(ctx, "base", scatter, size);
    const Node *indices = make_var(ctx, "indices", tensor_type(ctx, dtype_of(scatter->in.at[1]), NODES(count)));
    const Node *updates = three_axes(ctx, "updates", scatter, count);
    const Node *output = three_axes(ctx, "output", scatter, size);

    Nodes at = new_position(ctx);
    const Node *copy = for_each_element(ctx, base, at, make_store(ctx, output, at, make_load(ctx, base, at)));
    at = new_position(ctx);
    Nodes to = nodes_replace(ctx, at, 1, make_convert(ctx, make_load(ctx, indices, NODES(at.at[1])), DTYPE_INDEX));
    const Node *sum = make_binary(ctx, OP_ADD, make_load(ctx, output, to), make_load(ctx, updates, at));
    const Node *add = for_each_element(ctx, updates, at, make_store(ctx, output, to, sum));

    Function *kernel = NEW(ctx, Function);
    *kernel =
        (Function){.name = string_printf(ctx, "scatter_add_%s_into%s", size_word(ctx, count), size_word(ctx, size)),
                   .origin = ctx->origin,
                   .form = FORM_LOOPS,
                   .inputs = nodes_join(ctx, NODES(base, indices, updates), symbols),
                   .outputs = nodes_copy(ctx, NODES(output)),
                   .body = make_seq(ctx, NODES(copy, add))};
    function_set_property(ctx, kernel,
                          (Property){PROPERTY_SUMMARY, "Copies the base, and adds each update at its index"});
    return kernel;
}

static const Node *call_scatter(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_SCATTER_ADD)
        return node;
    Nodes symbols = scalar_variables(ctx, node->in);
    const char *callee = add_layer(ctx, rewriter->state, scatter_kernel(ctx, node, symbols));
    return node_name(graph_call(ctx, callee, nodes_join(ctx, node->in, symbols), node->type), node->name);
}

static const Function *call_scatters(Context *ctx, Layers *layers, const Function *graph)
{
    return rewrite_graph(&(Rewriter){ctx, layers, .after = call_scatter}, graph);
}

static const Module *lower_scatter(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    return add_layers_to_graphs(ctx, module, call_scatters);
}

const Pass lower_scatter_pass = {"LowerScatter", "make each scatter a kernel of loops", .on_module = lower_scatter};
