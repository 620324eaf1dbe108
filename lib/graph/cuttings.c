/*
 * Every chain is estimated at every height of strip. Then, for each of a falling series of budgets, dynamic programming
 * covers the lineup with the chains that exceed the budget least, and then cost least.
 */
#include "graph/cuttings.h"

#include "support/number.h"

enum { MAX_CHAIN = 16, MAX_STRIPS = 64, MAX_WORK_GROWTH = 4 };

/* In multiply-adds. A layer in strips has up to three functions, so of two cuts that recompute alike the shorter wins.
 */
enum { COST_PER_CALL = 500, COST_PER_LAYER = 5000 };

/* Each budget is lower than the last by this fraction of it. */
enum { BUDGET_STEP = 32 };

/* A cut, or one layer that runs whole. */
typedef struct Choice {
    Cut cut;
    int64_t cost, peak[OUTLOOK_COUNT];
} Choice;

typedef VECTOR(Choice) Choices;

typedef struct Estimator {
    const Lineup *lineup;
    int64_t *live;          /* for each place: the bytes that are alive before it is made */
    Rows *rows, *next_rows; /* for each place: what this strip needs, and the next */
    int *freed_by;          /* for each place: the last of the strips so far that freed some of it */
    int strip_count;
} Estimator;

/* The bytes of a source that nothing needs any more, once its last reader in this strip has run. */
static int64_t freed_bytes(const Estimator *estimator, Cut cut, int64_t begin, int source)
{
    const Stored *stored = &estimator->lineup->at[source];
    Rows rows = estimator->rows[source];
    if (source >= cut.first)
        return (rows.end - rows.begin) * stored->row_bytes;
    bool is_last = begin + cut.height >= estimator->lineup->at[cut.last].rows;
    int64_t kept_from = is_last ? stored->rows : estimator->next_rows[source].begin;
    return (kept_from - (begin == 0 ? 0 : rows.begin)) * stored->row_bytes;
}

/* Runs one strip, and returns the bytes that are alive after it. */
static int64_t follow_strip(Estimator *estimator, Choice *choice, int64_t begin, int64_t live)
{
    Cut cut = choice->cut;
    const Lineup *lineup = estimator->lineup;
    find_strip_rows(lineup, cut, begin, estimator->rows);
    find_strip_rows(lineup, cut, begin + cut.height, estimator->next_rows);
    int strip = ++estimator->strip_count;
    for (int i = cut.first; i <= cut.last; i++) {
        const Stored *layer = &lineup->at[i];
        int64_t height = estimator->rows[i].end - estimator->rows[i].begin, before = live;
        live += height * layer->row_bytes;
        choice->peak[WITHOUT_OVERLAP] = max_int(choice->peak[WITHOUT_OVERLAP], live);
        for (int j = 0; j < layer->needs.count; j++) {
            int source = layer->needs.at[j].source;
            if (lineup->at[source].last_reader == i && estimator->freed_by[source] != strip)
                live -= freed_bytes(estimator, cut, begin, source);
            if (lineup->at[source].last_reader == i)
                estimator->freed_by[source] = strip;
        }
        choice->peak[WITH_OVERLAP] = max_int(choice->peak[WITH_OVERLAP], max_int(before, live));
        choice->cost += (height * layer->row_work) + COST_PER_CALL;
    }
    return live;
}

/* Its cost is all of its work. */
static Choice estimate(Estimator *estimator, Cut cut, int64_t *live_after)
{
    Choice choice = {cut};
    *live_after = estimator->live[cut.first];
    for (int64_t begin = 0; begin < estimator->lineup->at[cut.last].rows; begin += cut.height)
        *live_after = follow_strip(estimator, &choice, begin, *live_after);
    return choice;
}

/* Whether the chain that ends at `last` may begin one layer earlier, at `first`. */
static bool can_extend(const Lineup *lineup, int first, int last)
{
    const Stored *layer = &lineup->at[first];
    if (!layer->can_be_cut || (first < last && (layer->last_reader > last || layer->last_reader == first)))
        return false;
    for (int i = first + 1; i <= last; i++)
        for (int j = 0; j < lineup->at[i].needs.count; j++)
            if (lineup->at[i].needs.at[j].source == first && !needs_whole_rows(lineup, lineup->at[i].needs.at[j]))
                return false;
    return true;
}

static void add_heights(Context *ctx, Estimator *estimator, Cut cut, int64_t whole_work, Choices *choices)
{
    int64_t rows = estimator->lineup->at[cut.last].rows, live = 0;
    cut.height = rows;
    for (int64_t strips = 2; strips <= min_int(rows, MAX_STRIPS); strips++) {
        if (ceil_div(rows, strips) == cut.height)
            continue;
        cut.height = ceil_div(rows, strips);
        Choice choice = estimate(estimator, cut, &live);
        int64_t layers = cut.last - cut.first + 1;
        if (choice.cost - (COST_PER_CALL * layers * strips) > MAX_WORK_GROWTH * whole_work)
            return;
        choice.cost = max_int(choice.cost - whole_work, 0) + (COST_PER_LAYER * layers);
        PUSH(ctx, *choices, choice);
    }
}

/* In the order of their last layers. */
static Choices list_choices(Context *ctx, const Lineup *lineup)
{
    int count = lineup->count;
    Estimator estimator = {lineup, NEW_ARRAY(ctx, int64_t, count + 1), NEW_ARRAY(ctx, Rows, count),
                           NEW_ARRAY(ctx, Rows, count), NEW_ARRAY(ctx, int, count)};
    Choices choices = {0};
    for (int last = 0; last < count; last++) {
        Choice whole = estimate(&estimator, (Cut){last, last, lineup->at[last].rows}, &estimator.live[last + 1]);
        whole.cost = 0;
        PUSH(ctx, choices, whole);
        int64_t work = 0;
        for (int first = last; first >= 0 && last - first < MAX_CHAIN && can_extend(lineup, first, last); first--) {
            work += lineup->at[first].rows * lineup->at[first].row_work;
            add_heights(ctx, &estimator, (Cut){first, last}, work, &choices);
        }
    }
    return choices;
}

/* The best way to run the layers before some place. */
typedef struct Cover {
    const Choice *last;
    int64_t excess; /* over the budget, summed over the layers */
    int64_t cost, peak[OUTLOOK_COUNT];
} Cover;

/* `covers` has room for each place, and for the end. */
static void find_covers(Choices choices, Outlook outlook, int64_t budget, Cover *covers)
{
    for (int i = 0; i < choices.count; i++) {
        const Choice *choice = &choices.at[i];
        Cut cut = choice->cut;
        Cover cover = covers[cut.first], *best = &covers[cut.last + 1];
        cover.last = choice;
        cover.excess += max_int(choice->peak[outlook] - budget, 0) * (cut.last - cut.first + 1);
        cover.cost += choice->cost;
        for (int k = 0; k < OUTLOOK_COUNT; k++)
            cover.peak[k] = max_int(cover.peak[k], choice->peak[k]);
        bool is_first = i == 0 || choices.at[i - 1].cut.last != cut.last;
        if (is_first || cover.excess < best->excess || (cover.excess == best->excess && cover.cost < best->cost))
            *best = cover;
    }
}

static Cutting cutting_of(Context *ctx, const Lineup *lineup, const Cover *covers)
{
    const Cover *all = &covers[lineup->count];
    Cutting cutting = {.peak = {all->peak[WITH_OVERLAP], all->peak[WITHOUT_OVERLAP]}};
    for (int end = lineup->count; end > 0; end = covers[end].last->cut.first)
        if (covers[end].last->cut.height < lineup->at[end - 1].rows)
            PUSH(ctx, cutting.cuts, covers[end].last->cut);
    return cutting;
}

static bool has_same_cuts(Cuts a, Cuts b)
{
    bool is_same = a.count == b.count;
    for (int i = 0; i < a.count && is_same; i++)
        is_same = a.at[i].first == b.at[i].first && a.at[i].last == b.at[i].last && a.at[i].height == b.at[i].height;
    return is_same;
}

/* Budgets go on somewhat below what can be met, since the layers that could meet them may need scratch besides. */
static Cuttings build_ladder(Context *ctx, const Lineup *lineup, Choices choices, Outlook outlook)
{
    Cover *covers = NEW_ARRAY(ctx, Cover, lineup->count + 1);
    Cuttings ladder = {0};
    find_covers(choices, outlook, INT64_MAX, covers);
    PUSH(ctx, ladder, cutting_of(ctx, lineup, covers));
    int64_t lowest = LAST(ladder).peak[outlook];
    for (int64_t budget = lowest - 1; budget > lowest - (lowest / 4); budget -= 1 + (budget / BUDGET_STEP)) {
        find_covers(choices, outlook, budget, covers);
        Cutting cutting = cutting_of(ctx, lineup, covers);
        lowest = min_int(lowest, cutting.peak[outlook]);
        if (!has_same_cuts(cutting.cuts, LAST(ladder).cuts))
            PUSH(ctx, ladder, cutting);
    }
    return ladder;
}

void propose_cuttings(Context *ctx, const Lineup *lineup, Cuttings ladders[OUTLOOK_COUNT])
{
    Choices choices = list_choices(ctx, lineup);
    ladders[WITH_OVERLAP] = build_ladder(ctx, lineup, choices, WITH_OVERLAP);
    ladders[WITHOUT_OVERLAP] = build_ladder(ctx, lineup, choices, WITHOUT_OVERLAP);
}
