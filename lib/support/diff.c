/* Myers's algorithm, restarted after every MAX_EDITS edits so that its time and memory stay bounded. */
#include "support/diff.h"

#include "support/number.h"
#include "support/text.h"

enum { MAX_EDITS = 512, CONTEXT_LINES = 3 };

typedef struct Comparison {
    StringVector before, after;
    bool *is_removed, *is_added; /* by line */
    /* By edits, then by how many of them are removals: the furthest line of `before` that they reach. */
    int (*reach)[MAX_EDITS + 1];
} Comparison;

typedef struct Place {
    int before, after;
} Place;

static StringVector lines_of(Context *ctx, const char *text)
{
    StringVector lines = string_split(ctx, text, '\n');
    lines.count--;
    return lines;
}

static bool ends_with_removal(const Comparison *c, int edits, int removals)
{
    return removals == edits || (removals > 0 && c->reach[edits - 1][removals - 1] >= c->reach[edits - 1][removals]);
}

static Place place_of(const Comparison *c, Place start, int edits, int removals)
{
    int before = c->reach[edits][removals];
    return (Place){before, start.after + (before - start.before) + edits - (2 * removals)};
}

static Place extend_path(Comparison *c, Place start, int edits, int removals)
{
    int *reach = &c->reach[edits][removals];
    *reach = start.before;
    if (edits > 0)
        *reach = ends_with_removal(c, edits, removals) ? c->reach[edits - 1][removals - 1] + 1
                                                       : c->reach[edits - 1][removals];
    Place at = place_of(c, start, edits, removals);
    while (at.before < c->before.count && at.after < c->after.count &&
           string_equal(c->before.at[at.before], c->after.at[at.after]))
        at = (Place){++*reach, at.after + 1};
    return at;
}

static void mark_path(Comparison *c, Place start, int edits, int removals)
{
    for (; edits > 0; edits--) {
        bool removes = ends_with_removal(c, edits, removals);
        removals -= removes;
        Place at = place_of(c, start, edits - 1, removals);
        if (removes && at.before < c->before.count)
            c->is_removed[at.before] = true;
        else if (!removes && at.after < c->after.count)
            c->is_added[at.after] = true;
    }
}

/* Marks the shortest path to the end, or failing that the one that gets furthest, and returns where it stops. */
static Place advance(Comparison *c, Place start)
{
    for (int edits = 0;; edits++) {
        int best = 0;
        Place furthest = start;
        for (int removals = 0; removals <= edits; removals++) {
            Place at = extend_path(c, start, edits, removals);
            at = (Place){(int)min_int(at.before, c->before.count), (int)min_int(at.after, c->after.count)};
            if (at.before + at.after > furthest.before + furthest.after) {
                best = removals;
                furthest = at;
            }
        }
        if (edits == MAX_EDITS || (furthest.before == c->before.count && furthest.after == c->after.count)) {
            mark_path(c, start, edits, best);
            return furthest;
        }
    }
}

typedef struct Line {
    char mark;
    Place place;
} Line;

typedef VECTOR(Line) Lines;

/* Both texts as one list, and then an entry for the end. */
static Lines merge_lines(Context *ctx, const Comparison *c)
{
    Lines lines = {0};
    Place at = {0, 0};
    while (at.before < c->before.count || at.after < c->after.count) {
        const char *mark = c->is_removed[at.before] ? "-" : c->is_added[at.after] ? "+" : " ";
        PUSH(ctx, lines, (Line){*mark, at});
        at = (Place){at.before + (*mark != '+'), at.after + (*mark != '-')};
    }
    PUSH(ctx, lines, (Line){' ', at});
    return lines;
}

static void print_hunk(Text *out, const Comparison *c, const Line *first, const Line *end)
{
    Place from = first->place;
    Place count = {end->place.before - from.before, end->place.after - from.after};
    text_printf(out, "@@ -%d,%d +%d,%d @@\n", from.before + (count.before > 0), count.before,
                from.after + (count.after > 0), count.after);
    for (const Line *line = first; line < end; line++)
        text_printf(out, "%c%s\n", line->mark,
                    line->mark == '+' ? c->after.at[line->place.after] : c->before.at[line->place.before]);
}

const char *unified_diff(Context *ctx, const char *before, const char *after)
{
    Comparison c = {lines_of(ctx, before), lines_of(ctx, after)};
    c.is_removed = NEW_ARRAY(ctx, bool, c.before.count + 1);
    c.is_added = NEW_ARRAY(ctx, bool, c.after.count + 1);
    c.reach = block_alloc(ctx, (MAX_EDITS + 1) * sizeof *c.reach);
    for (Place at = {0, 0}; at.before < c.before.count || at.after < c.after.count;)
        at = advance(&c, at);
    block_free(ctx, c.reach);

    Lines lines = merge_lines(ctx, &c);
    Text out = {ctx};
    for (int first = 0; first < lines.count; first++) {
        if (lines.at[first].mark == ' ')
            continue;
        int last = first;
        for (int i = first; i < lines.count && i <= last + (2 * CONTEXT_LINES) + 1; i++)
            last = lines.at[i].mark == ' ' ? last : i;
        print_hunk(&out, &c, &lines.at[max_int(0, first - CONTEXT_LINES)],
                   &lines.at[min_int(lines.count - 1, last + CONTEXT_LINES + 1)]);
        first = last;
    }
    return text_string(&out);
}
