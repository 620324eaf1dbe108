#include "graph/lineup.h"

#include <stdlib.h>

#include "graph/boundaries.h"
#include "support/number.h"

/* What it costs to finish and store an element, beside its multiply-adds. */
enum { WORK_PER_ELEMENT = 8 };

/* Gives each node a counter that holds the position at which lower/timetable.h will have it run. */
static Map model_positions(Context *ctx, Nodes order)
{
    Map positions = {0};
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        int64_t latest = node->origin && !op_has(node->op, TRAIT_LEAF) ? node->origin->position : 0;
        for (int j = 0; j < node->in.count; j++)
            latest = max_int(latest, *map_counter(ctx, &positions, node->in.at[j]));
        *map_counter(ctx, &positions, node) = (int)latest;
    }
    return positions;
}

/* Until the lineup is sorted, `last_reader` holds a tensor's position in the graph, which breaks ties. */
static int made_earlier_first(const void *left, const void *right)
{
    const Stored *a = left;
    const Stored *b = right;
    if (a->model_position != b->model_position)
        return a->model_position < b->model_position ? -1 : 1;
    return a->last_reader < b->last_reader ? -1 : a->last_reader > b->last_reader;
}

static Stored new_stored(Context *ctx, const Node *node, int model_position, int graph_position)
{
    Stored stored = {node, model_position, graph_position, .rows = 1};
    if (!is_tensor(node) || !shape_is_fixed(shape_of(node)) || type_bytes(ctx, node->type) == 0)
        return stored;
    int axis = leading_axis(node);
    stored.rows = axis == NO_AXIS ? 1 : fixed_size(ctx, shape_of(node).at[axis]);
    stored.row_bytes = type_bytes(ctx, node->type) / stored.rows;
    stored.row_work = WORK_PER_ELEMENT * stored.row_bytes / element_bytes(node);
    stored.can_be_cut = stored.rows > 1 && node->op != OP_VAR;
    return stored;
}

static int64_t terms_per_element(Context *ctx, const Node *node)
{
    if (node->op == OP_CONV)
        return shape_elements(ctx, fixed_shape(ctx, (Nodes){shape_of(node->in.at[1]).at, rank_of(node) - 1}));
    if (node->op == OP_DOT)
        return fixed_size(ctx, LAST(shape_of(node->in.at[0])));
    return node->op == OP_WINDOW ? shape_elements(ctx, node_ints(node, ATTR_SIZES)) : 0;
}

typedef struct Walk {
    Context *ctx;
    Lineup *lineup;
    Stored *layer;
    Map seen; /* by node and reach */
} Walk;

static void add_needs(Walk *walk, const Node *node, Reach reach);

static void add_needs_of_operands(Walk *walk, const Node *node, Reach reach)
{
    Context *ctx = walk->ctx;
    Stored *layer = walk->layer;
    if (reach.axis != NO_AXIS && !can_compute_rows(ctx, node, reach.axis)) {
        layer->can_be_cut = false;
        reach.axis = NO_AXIS;
    }
    if (reach.axis != NO_AXIS)
        layer->row_work += terms_per_element(ctx, node) * (type_elements(ctx, node->type) / layer->rows);
    for (int i = 0; i < node->in.count; i++)
        if (is_graph_value(node->in.at[i]))
            add_needs(walk, node->in.at[i],
                      reach.axis == NO_AXIS ? reach : reach_through(reach, operand_reach(ctx, node, reach.axis, i)));
}

static void add_needs(Walk *walk, const Node *node, Reach reach)
{
    const int64_t key[] = {node->id, reach.axis, reach.stride, reach.first, reach.last};
    if (node->op == OP_CONSTANT || map_get_bytes(&walk->seen, key, sizeof key))
        return;
    map_put_bytes(walk->ctx, &walk->seen, key, sizeof key, node);
    Stored *source = map_get(&walk->lineup->places, node);
    if (!source) {
        add_needs_of_operands(walk, node, reach);
        return;
    }
    PUSH(walk->ctx, walk->layer->needs, (Need){(int)(source - walk->lineup->at), reach});
    source->last_reader = (int)(walk->layer - walk->lineup->at);
}

/* They are not in the workspace. */
static void leave_states_out(Lineup *lineup, int state_count)
{
    Nodes old = nodes_from(lineup->graph->inputs, lineup->graph->inputs.count - state_count);
    Nodes next = nodes_from(lineup->graph->results, lineup->graph->results.count - state_count);
    for (int i = 0; i < lineup->count; i++) {
        for (int j = 0; j < state_count; j++) {
            if (lineup->at[i].node == old.at[j] || lineup->at[i].node == without_reshapes(next.at[j])) {
                lineup->at[i].row_bytes = 0;
                lineup->at[i].can_be_cut = false;
            }
        }
    }
}

Lineup line_up(Context *ctx, const Module *module)
{
    const Function *graph = module_entry(module);
    Nodes order = graph_nodes(ctx, graph);
    Map is_stored = choose_stored_tensors(ctx, graph);
    Map positions = model_positions(ctx, order);
    Lineup lineup = {graph, NEW_ARRAY(ctx, Stored, order.count)};
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (map_get(&is_stored, node) && node->op != OP_CONSTANT && node->op != OP_RESHAPE)
            lineup.at[lineup.count++] =
                new_stored(ctx, node, node->op == OP_VAR ? -1 : *map_counter(ctx, &positions, node), i);
    }
    leave_states_out(&lineup, module->states.count);
    qsort(lineup.at, (size_t)lineup.count, sizeof *lineup.at, made_earlier_first);
    for (int i = 0; i < lineup.count; i++) {
        Stored *layer = &lineup.at[i];
        layer->last_reader = i;
        map_put(ctx, &lineup.places, layer->node, layer);
        Reach own = {layer->can_be_cut ? leading_axis(layer->node) : NO_AXIS, .stride = 1};
        add_needs_of_operands(&(Walk){ctx, &lineup, layer}, layer->node, own);
    }
    for (int i = 0; i < graph->results.count; i++) {
        Stored *result = map_get(&lineup.places, without_reshapes(graph->results.at[i]));
        if (result)
            result->last_reader = lineup.count;
    }
    return lineup;
}

bool needs_whole_rows(const Lineup *lineup, Need need)
{
    return need.reach.axis != NO_AXIS && need.reach.axis == leading_axis(lineup->at[need.source].node);
}

static void include_rows(Rows *hull, Rows more)
{
    if (hull->begin >= hull->end)
        *hull = more;
    else
        *hull = (Rows){hull->axis, min_int(hull->begin, more.begin), max_int(hull->end, more.end)};
}

void find_strip_rows(const Lineup *lineup, Cut cut, int64_t begin, Rows *rows)
{
    for (int i = cut.first; i <= cut.last; i++)
        for (int j = 0; j < lineup->at[i].needs.count; j++)
            rows[lineup->at[i].needs.at[j].source] = (Rows){0};
    const Stored *last = &lineup->at[cut.last];
    rows[cut.last] = (Rows){leading_axis(last->node), begin, min_int(begin + cut.height, last->rows)};
    for (int i = cut.last; i >= cut.first; i--) {
        for (int j = 0; j < lineup->at[i].needs.count && rows[i].begin < rows[i].end; j++) {
            Need need = lineup->at[i].needs.at[j];
            int64_t size = lineup->at[need.source].rows;
            Rows reached =
                needs_whole_rows(lineup, need) ? reached_rows(need.reach, rows[i], size) : (Rows){.end = size};
            if (reached.begin < reached.end)
                include_rows(&rows[need.source], reached);
        }
    }
}
