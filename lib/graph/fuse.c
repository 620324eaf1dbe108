/* Cuts a graph into layers, and makes each a call of a kernel that is a tensor expression. */
#include "graph/boundaries.h"
#include "graph/describe.h"
#include "graph/layers.h"
#include "graph/results.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "schedule/express.h"

typedef struct Fuser {
    Layers *layers;
    Map stored;
    Map uses;
} Fuser;

/* A call that computes `result`, from the tensors that `rewriter` has for the layer's operands. */
static const Node *call_layer(Rewriter *rewriter, const Node *result, bool only_copies)
{
    Context *ctx = rewriter->ctx;
    Fuser *fuser = rewriter->state;
    Expressed layer =
        only_copies ? express_copy(ctx, result) : express_layer(ctx, result, &fuser->stored, &fuser->uses);
    describe_layer(ctx, &layer, result);

    Nodes arguments = rewrite_all(rewriter, AS_NODES(layer.operands));
    ctx->origin = layer.kernel->origin;
    return graph_call(ctx, add_layer(ctx, fuser->layers, layer.kernel), arguments, result->type);
}

static const Node *fuse_tensor(Rewriter *rewriter, const Node *node)
{
    Fuser *fuser = rewriter->state;
    const Node *original = rewriter->original;
    bool is_computed =
        !op_has(node->op, TRAIT_LEAF | TRAIT_FUNCTIONAL) && node->op != OP_CALL && node->op != OP_RESHAPE;
    return is_computed && map_get(&fuser->stored, original) ? call_layer(rewriter, original, false) : node;
}

/* Each output needs storage of its own, so one that is an input, a constant or an earlier output is copied. */
static Nodes separate_results(Context *ctx, Fuser *fuser, Nodes results)
{
    Map taken = {0};
    NodeVector separate = {0};
    for (int i = 0; i < results.count; i++) {
        const Node *storage = without_reshapes(results.at[i]);
        bool is_own = !op_has(storage->op, TRAIT_LEAF) && !map_get(&taken, storage);
        map_put(ctx, &taken, storage, storage);
        PUSH(ctx, separate, is_own ? results.at[i] : call_layer(&(Rewriter){ctx, fuser}, results.at[i], true));
    }
    return AS_NODES(separate);
}

static const Function *fuse_graph(Context *ctx, Layers *layers, const Function *graph)
{
    graph = with_unique_gets(ctx, graph);
    Fuser fuser = {layers, choose_stored_tensors(ctx, graph), count_uses(ctx, graph)};
    Function *fused = function_copy(ctx, rewrite_graph(&(Rewriter){ctx, &fuser, .after = fuse_tensor}, graph));
    fused->results = separate_results(ctx, &fuser, fused->results);
    return fused;
}

static const Module *fuse(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    return add_layers_to_graphs(ctx, module, fuse_graph);
}

const Pass fuse_pass = {"FuseOps", "cut graphs into layers, each a tensor expression", .on_module = fuse};
