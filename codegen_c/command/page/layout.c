/* Sugiyama's method: bends in long edges, an order within each rank that crosses few edges, and then positions. */
#include "codegen_c/command/page/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/number.h"

/* In pixels. */
enum { MARGIN = 12, SIDE_GAP = 20, LEAST_RANK_GAP = 12, MOST_RANK_GAP = 72, HEAD = 6 };

enum { ORDER_SCALE = 1 << 20, MAIN_WEIGHT = 1000 };

Vertex *add_vertex(Layout *layout, int rank, int width, int height)
{
    Vertex *vertex = NEW(layout->ctx, Vertex);
    *vertex = (Vertex){rank, width, height};
    while (layout->ranks.count <= rank)
        PUSH(layout->ctx, layout->ranks, (Vertices){0});
    PUSH(layout->ctx, layout->ranks.at[rank], vertex);
    return vertex;
}

static void join(Context *ctx, Vertex *upper, Vertex *lower)
{
    PUSH(ctx, upper->below, lower);
    PUSH(ctx, lower->above, upper);
}

void add_edge(Layout *layout, Vertex *from, Vertex *to)
{
    for (; from->rank + 1 < to->rank; from = from->next_bend) {
        if (from->next_bend)
            continue;
        from->next_bend = add_vertex(layout, from->rank + 1, 0, 0);
        from->next_bend->is_bend = true;
        join(layout->ctx, from, from->next_bend);
    }
    join(layout->ctx, from, to);
}

static Vertices *rank_in_sweep(Layout *layout, int turn, bool goes_down)
{
    return &layout->ranks.at[goes_down ? turn : layout->ranks.count - 1 - turn];
}

/* As fractions of the rank, so that ranks of different lengths compare. */
static void number_in_order(Vertices rank)
{
    for (int i = 0; i < rank.count; i++)
        rank.at[i]->order = (2 * (int64_t)i + 1) * ORDER_SCALE / rank.count;
}

static int compare_wanted_orders(const void *left, const void *right)
{
    const Vertex *a = *(const Vertex *const *)left, *b = *(const Vertex *const *)right;
    int64_t difference = a->wanted_order != b->wanted_order ? a->wanted_order - b->wanted_order : a->order - b->order;
    return (difference > 0) - (difference < 0);
}

/* Sorts each rank by the mean place of its neighbours in the rank before. */
static void sweep_orders(Layout *layout, bool goes_down)
{
    for (int turn = 0; turn < layout->ranks.count; turn++) {
        Vertices rank = *rank_in_sweep(layout, turn, goes_down);
        number_in_order(rank);
        for (int i = 0; i < rank.count; i++) {
            Vertices neighbours = goes_down ? rank.at[i]->above : rank.at[i]->below;
            int64_t sum = 0;
            for (int j = 0; j < neighbours.count; j++)
                sum += neighbours.at[j]->order;
            rank.at[i]->wanted_order = neighbours.count > 0 ? sum / neighbours.count : rank.at[i]->order;
        }
        if (rank.count > 1)
            qsort((void *)rank.at, (size_t)rank.count, sizeof(Vertex *), compare_wanted_orders);
        number_in_order(rank);
    }
}

/* A shortcut gives way to the layers that it skips, and a late input to the path that it joins. */
static void find_side_paths(Layout *layout)
{
    for (int r = 1; r < layout->ranks.count; r++) {
        for (int i = 0; i < layout->ranks.at[r].count; i++) {
            Vertex *vertex = layout->ranks.at[r].at[i];
            vertex->gives_way = true;
            for (int j = 0; j < vertex->above.count; j++)
                vertex->gives_way &= vertex->above.at[j]->gives_way;
            vertex->gives_way |= vertex->is_bend && vertex->above.at[0]->below.count > 1;
        }
    }
}

static int64_t weight_of(const Vertex *vertex)
{
    return vertex->gives_way ? 1 : MAIN_WEIGHT;
}

/* The mean of its neighbours; of those on the main path, if it has any. */
static int64_t wanted_x(const Vertex *vertex, Vertices neighbours)
{
    int64_t sums[2] = {0}, counts[2] = {0};
    for (int i = 0; i < neighbours.count; i++) {
        sums[neighbours.at[i]->gives_way] += neighbours.at[i]->x;
        counts[neighbours.at[i]->gives_way]++;
    }
    int side = counts[0] == 0;
    return counts[side] > 0 ? floor_div(sums[side], counts[side]) : vertex->x;
}

/* Vertices that touch, and so move as one. Its shift is sum / weight. */
typedef struct Cluster {
    int count;
    int64_t sum, weight;
} Cluster;

static int64_t shift_of(Cluster cluster)
{
    return floor_div(cluster.sum + (cluster.weight / 2), cluster.weight);
}

/* Moves the vertices of a rank apart, by the least weighted squares: neighbours that collide are pooled. */
static void spread(Context *ctx, Vertices rank)
{
    if (rank.count < 2)
        return;
    VECTOR(Cluster) clusters = {0};
    int64_t packed = 0;
    for (int i = 0; i < rank.count; i++) {
        Vertex *vertex = rank.at[i];
        packed += i > 0 ? ((rank.at[i - 1]->width + vertex->width) / 2) + SIDE_GAP : 0;
        Cluster cluster = {1, (vertex->x - packed) * weight_of(vertex), weight_of(vertex)};
        vertex->x = packed;
        while (clusters.count > 0 && shift_of(LAST(clusters)) > shift_of(cluster)) {
            Cluster left = clusters.at[--clusters.count];
            cluster = (Cluster){left.count + cluster.count, left.sum + cluster.sum, left.weight + cluster.weight};
        }
        PUSH(ctx, clusters, cluster);
    }
    for (int c = 0, i = 0; c < clusters.count; c++)
        for (int k = 0; k < clusters.at[c].count; k++)
            rank.at[i++]->x += shift_of(clusters.at[c]);
}

/* Each vertex goes under those that it reads. */
static void place_downwards(Layout *layout)
{
    for (int r = 0; r < layout->ranks.count; r++) {
        Vertices rank = layout->ranks.at[r];
        for (int i = 0; i < rank.count; i++)
            rank.at[i]->x = wanted_x(rank.at[i], rank.at[i]->above);
        spread(layout->ctx, rank);
    }
}

/* A shortcut keeps as far out as it has to go anywhere, and a late input moves next to its reader. */
static void straighten_side_paths(Layout *layout)
{
    for (int r = layout->ranks.count - 1; r >= 0; r--) {
        Vertices rank = layout->ranks.at[r];
        for (int i = 0; i < rank.count; i++) {
            Vertex *vertex = rank.at[i];
            if (vertex->is_bend && vertex->next_bend)
                vertex->x = vertex->next_bend->x;
            else if (!vertex->is_bend && vertex->gives_way)
                vertex->x = wanted_x(vertex, vertex->below);
        }
        spread(layout->ctx, rank);
    }
}

/* What hangs from a late input goes back under it. */
static void hang_from_side_paths(Layout *layout)
{
    for (int r = 1; r < layout->ranks.count; r++) {
        Vertices rank = layout->ranks.at[r];
        for (int i = 0; i < rank.count; i++)
            if (rank.at[i]->gives_way && !rank.at[i]->is_bend)
                rank.at[i]->x = wanted_x(rank.at[i], rank.at[i]->above);
        spread(layout->ctx, rank);
    }
}

/* Edges that go far sideways get more room to do so. */
static int64_t gap_below(Vertices rank)
{
    int64_t widest = 0;
    for (int i = 0; i < rank.count; i++)
        for (int j = 0; j < rank.at[i]->below.count; j++)
            widest = max_int(widest, llabs(rank.at[i]->below.at[j]->x - rank.at[i]->x));
    return min_int(LEAST_RANK_GAP + (widest / 7), MOST_RANK_GAP);
}

static void stack_ranks(Layout *layout)
{
    int64_t y = MARGIN;
    for (int r = 0; r < layout->ranks.count; r++) {
        Vertices rank = layout->ranks.at[r];
        int height = 0;
        for (int i = 0; i < rank.count; i++)
            height = (int)max_int(height, rank.at[i]->height);
        for (int i = 0; i < rank.count; i++) {
            rank.at[i]->y = y;
            rank.at[i]->height = height;
        }
        y += rank.count > 0 ? height + gap_below(rank) : 0;
    }
    layout->height = y;
}

static void move_to_margin(Layout *layout)
{
    int64_t left = INT32_MAX, right = INT32_MIN;
    for (int r = 0; r < layout->ranks.count; r++) {
        Vertices rank = layout->ranks.at[r];
        if (rank.count > 0) {
            left = min_int(left, rank.at[0]->x - (rank.at[0]->width / 2));
            right = max_int(right, LAST(rank)->x + (LAST(rank)->width / 2));
        }
    }
    for (int r = 0; r < layout->ranks.count; r++)
        for (int i = 0; i < layout->ranks.at[r].count; i++)
            layout->ranks.at[r].at[i]->x += MARGIN - left;
    layout->width = max_int(right - left, 0) + (2 * MARGIN);
}

void arrange(Layout *layout)
{
    for (int sweep = 0; sweep < 5; sweep++)
        sweep_orders(layout, sweep % 2 == 0);
    find_side_paths(layout);
    place_downwards(layout);
    straighten_side_paths(layout);
    hang_from_side_paths(layout);
    move_to_margin(layout);
    stack_ranks(layout);
}

/* Several edges enter a vertex side by side, each from its own direction. */
static int64_t entry_x(const Vertex *from, const Vertex *to)
{
    int64_t reach = to->above.count > 1 ? max_int((to->width / 2) - (2 * HEAD), 0) : 0;
    int64_t distance = from->x - to->x;
    return to->x + (reach > 0 ? reach * distance / (llabs(distance) + reach) : 0);
}

static void print_edge(const Vertex *from, const Vertex *to, bool has_head, Text *lines, Text *heads)
{
    int64_t top = from->y + from->height, bottom = to->y - (has_head ? HEAD : 0);
    int64_t x = entry_x(from, to), middle = (top + bottom) / 2;
    text_printf(lines, "M%" PRId64 " %" PRId64, from->x, top);
    if (x != from->x)
        text_printf(lines, "C%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, from->x, middle, x,
                    middle, x, bottom);
    text_printf(lines, "V%" PRId64, to->is_bend ? bottom + to->height : bottom);
    if (has_head)
        text_printf(heads, "M%" PRId64 " %" PRId64 "l4 -%dh-8z", x, to->y, HEAD);
}

void print_edges(const Layout *layout, int pointed_height, Text *out)
{
    for (int r = 0; r + 1 < layout->ranks.count; r++) {
        Text lines = {layout->ctx}, heads = {layout->ctx};
        for (int i = 0; i < layout->ranks.at[r].count; i++) {
            const Vertex *from = layout->ranks.at[r].at[i];
            for (int j = 0; j < from->below.count; j++) {
                const Vertex *to = from->below.at[j];
                print_edge(from, to, !to->is_bend && to->height >= pointed_height, &lines, &heads);
            }
        }
        if (lines.length > 0)
            text_printf(out, "<path class=\"edge\" d=\"%s\"/>\n", text_string(&lines));
        if (heads.length > 0)
            text_printf(out, "<path class=\"head\" d=\"%s\"/>\n", text_string(&heads));
    }
}
