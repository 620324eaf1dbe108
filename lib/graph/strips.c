/*
 * Each strip is a copy of the chain's operations over fewer rows. Strips of one shape give equal layers, which share a
 * function. Taking rows and joining strips are calls of small graphs, for two reasons: no layer fuses with a call, and
 * the memory planner can leave those calls out.
 */
#include "graph/strips.h"

#include <inttypes.h>

#include "graph/layers.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "support/text.h"

typedef struct Cutter {
    const Lineup *lineup;
    Cuts cuts;
    Layers functions;
    Rows *rows;           /* for each place in the lineup: those that this strip needs */
    const Node **results; /* likewise, what this strip has computed */
} Cutter;

typedef struct Strip {
    Context *ctx;
    Rewriter *rewriter;
    Cutter *cutter;
    Cut cut;
    const Origin *origin; /* of what takes rows. Its position has each strip run to its end before the next begins */
    Map taken;            /* by tensor and rows */
} Strip;

static const char *name_of_rows(Context *ctx, const Node *tensor, Rows rows)
{
    return string_printf(ctx, "rows_%" PRId64 "_to_%" PRId64 "%s%s", rows.begin, rows.end, tensor->name ? "_of_" : "",
                         tensor->name ? tensor->name : "");
}

static const Node *slice_rows(Context *ctx, const Node *tensor, Rows rows)
{
    int rank = rank_of(tensor);
    int64_t *starts = NEW_ARRAY(ctx, int64_t, rank);
    starts[rows.axis] = rows.begin;
    return graph_slice(ctx, tensor, (Ints){starts, rank}, ints_repeat(ctx, 1, rank), shape_of_rows(ctx, tensor, rows));
}

/* Calls a new graph, which gives `result` from `parameters`. */
static const Node *call_copy(Strip *strip, Nodes parameters, const Node *result, Property promise, Nodes arguments)
{
    Context *ctx = strip->ctx;
    Function *graph = graph_function(ctx, "strips", parameters, NODES(result), (const char *const[]){"rows"});
    function_set_property(ctx, graph, promise);
    return graph_call(ctx, add_layer(ctx, &strip->cutter->functions, graph), arguments, result->type);
}

/* Of a tensor in memory. */
static const Node *part_of(Strip *strip, const Node *tensor, Rows rows)
{
    Context *ctx = strip->ctx;
    ctx->origin = strip->origin;
    int64_t size = fixed_size(ctx, shape_of(tensor).at[rows.axis]);
    if (rows.end - rows.begin == size || tensor->op == OP_CONSTANT || rows.axis != leading_axis(tensor))
        return slice_rows(ctx, tensor, rows);
    const Node *whole = make_var(ctx, "whole", tensor->type);
    Property promise = {PROPERTY_TAKES_PART_AT, .number = rows.begin * (type_elements(ctx, tensor->type) / size)};
    return call_copy(strip, NODES(whole), slice_rows(ctx, whole, rows), promise, NODES(tensor));
}

static const Node *take_rows(Strip *strip, const Node *tensor, Rows rows);

static const Node *recompute_rows(Strip *strip, const Node *operation, Rows rows)
{
    Context *ctx = strip->ctx;
    NodeVector operands = {0};
    for (int i = 0; i < operation->in.count; i++) {
        const Node *operand = operation->in.at[i];
        Reach reach = operand_reach(ctx, operation, rows.axis, i);
        if (reach.axis == NO_AXIS)
            operand = rewrite(strip->rewriter, operand);
        else
            operand =
                take_rows(strip, operand, reached_rows(reach, rows, fixed_size(ctx, shape_of(operand).at[reach.axis])));
        PUSH(ctx, operands, operand);
    }
    ctx->origin = operation->origin;
    return compute_rows(ctx, operation, rows, AS_NODES(operands));
}

static const Node *find_rows(Strip *strip, const Node *tensor, Rows rows)
{
    Cutter *cutter = strip->cutter;
    const Stored *stored = map_get(&cutter->lineup->places, tensor);
    if (!stored)
        return tensor->op == OP_CONSTANT ? part_of(strip, tensor, rows) : recompute_rows(strip, tensor, rows);
    int place = (int)(stored - cutter->lineup->at);
    int64_t first = place < strip->cut.first ? 0 : cutter->rows[place].begin;
    const Node *held = place < strip->cut.first ? rewrite(strip->rewriter, tensor) : cutter->results[place];
    const Node *part = part_of(strip, held, (Rows){rows.axis, rows.begin - first, rows.end - first});
    return part == held ? part : node_name(part, name_of_rows(strip->ctx, tensor, rows));
}

/* NULL if there are none. */
static const Node *take_rows(Strip *strip, const Node *tensor, Rows rows)
{
    const int64_t key[] = {tensor->id, rows.axis, rows.begin, rows.end};
    if (rows.begin < rows.end && !map_get_bytes(&strip->taken, key, sizeof key))
        map_put_bytes(strip->ctx, &strip->taken, key, sizeof key, find_rows(strip, tensor, rows));
    return map_get_bytes(&strip->taken, key, sizeof key);
}

static const Node *compute_strip(Strip *strip, int64_t begin)
{
    Cutter *cutter = strip->cutter;
    strip->taken = (Map){0};
    find_strip_rows(cutter->lineup, strip->cut, begin, cutter->rows);
    for (int i = strip->cut.first; i <= strip->cut.last; i++) {
        const Node *layer = cutter->lineup->at[i].node;
        Rows rows = cutter->rows[i];
        if (rows.begin < rows.end)
            cutter->results[i] = node_name(recompute_rows(strip, layer, rows), name_of_rows(strip->ctx, layer, rows));
    }
    return cutter->results[strip->cut.last];
}

static const Node *compute_in_strips(Rewriter *rewriter, Cut cut)
{
    Context *ctx = rewriter->ctx;
    Cutter *cutter = rewriter->state;
    const Stored *last = &cutter->lineup->at[cut.last];
    Origin *origin = NEW(ctx, Origin);
    *origin = (Origin){last->node->origin ? last->node->origin->file : NULL, .position = last->model_position};
    Strip strip = {ctx, rewriter, cutter, cut, origin};
    NodeVector strips = {0}, parameters = {0};
    for (int64_t begin = 0; begin < last->rows; begin += cut.height) {
        PUSH(ctx, strips, compute_strip(&strip, begin));
        PUSH(ctx, parameters, make_var(ctx, "strip", LAST(strips)->type));
    }
    ctx->origin = origin;
    const Node *joined = graph_concat(ctx, AS_NODES(parameters), leading_axis(last->node));
    return call_copy(&strip, AS_NODES(parameters), joined, (Property){PROPERTY_JOINS_PARTS, .number = true},
                     AS_NODES(strips));
}

static const Node *replace_cut_layer(Rewriter *rewriter, const Node *node)
{
    const Cutter *cutter = rewriter->state;
    for (int i = 0; i < cutter->cuts.count; i++)
        if (cutter->lineup->at[cutter->cuts.at[i].last].node == rewriter->original)
            return compute_in_strips(rewriter, cutter->cuts.at[i]);
    return node;
}

const Module *cut_into_strips(Context *ctx, const Module *module, const Lineup *lineup, Cuts cuts)
{
    Cutter cutter = {lineup, cuts, start_layers(ctx, module), NEW_ARRAY(ctx, Rows, lineup->count),
                     NEW_ARRAY(ctx, const Node *, lineup->count)};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function == lineup->graph)
            function = rewrite_graph(&(Rewriter){ctx, &cutter, .after = replace_cut_layer}, function);
        PUSH(ctx, cutter.functions.module->functions, function);
    }
    return with_declarations_of(ctx, cutter.functions.module, module);
}
