/* Cuts a graph into layers, and makes each a call of a kernel that is a tensor expression. */
#include "graph/boundaries.h"
#include "graph/describe.h"
#include "graph/layer_sources.h"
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
    LayerSources *sources; /* or NULL */
    LayerSource source;    /* without its value */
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

/* Later passes keep a call's origin, so one that no other call has is a key to what it stands for. */
static const Node *with_source_noted(Context *ctx, const Fuser *fuser, const Node *call, const Node *value)
{
    Node draft = *call;
    draft.origin = call->origin ? arena_copy(ctx, call->origin, 1, sizeof(Origin)) : NEW(ctx, Origin);
    LayerSource source = {fuser->source.module, fuser->source.graph, value};
    map_put_lasting(ctx, &fuser->sources->by_origin, draft.origin, arena_copy(ctx, &source, 1, sizeof source));
    return node_make(ctx, draft);
}

static const Node *fuse_tensor(Rewriter *rewriter, const Node *node)
{
    Fuser *fuser = rewriter->state;
    const Node *original = rewriter->original;
    bool is_computed =
        !op_has(node->op, TRAIT_LEAF | TRAIT_FUNCTIONAL) && node->op != OP_CALL && node->op != OP_RESHAPE;
    if (is_computed && map_get(&fuser->stored, original))
        node = call_layer(rewriter, original, false);
    bool is_call = node->op == OP_CALL || op_has(node->op, TRAIT_CALLS);
    return is_call && fuser->sources ? with_source_noted(rewriter->ctx, fuser, node, original) : node;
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

static const Function *fuse_graph(Context *ctx, Layers *layers, LayerSources *sources, const Module *module,
                                  const Function *graph)
{
    graph = with_unique_gets(ctx, graph);
    Fuser fuser = {layers, choose_stored_tensors(ctx, graph), count_uses(ctx, graph), sources, {module, graph}};
    Function *fused = function_copy(ctx, rewrite_graph(&(Rewriter){ctx, &fuser, .after = fuse_tensor}, graph));
    fused->results = separate_results(ctx, &fuser, fused->results);
    return fused;
}

static const Module *fuse(Context *ctx, const Options *options, const Module *module)
{
    LayerSources *sources = options->layer_sources;
    if (sources && !sources->first_module)
        sources->first_module = module;
    Layers layers = start_layers(ctx, module);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = fuse_graph(ctx, &layers, sources, module, function);
        PUSH(ctx, layers.module->functions, function);
    }
    return layers.module;
}

const Pass fuse_pass = {"FuseOps", "cut graphs into layers, each a tensor expression", .on_module = fuse};
