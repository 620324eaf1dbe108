#include "ir/region.h"

#include "ir/arith.h"
#include "ir/block.h"
#include "ir/rewrite.h"

/* Replaces each term that is not linear in the loops' variables, as those of a fused loop are, by its fixed limit. */
static const Node *bound_curved_terms(Context *ctx, const Node *index, const LoopVector *loops, bool greatest)
{
    const Facts *facts = assume_loops(ctx, NULL, *loops);
    Sum whole = sum_of(ctx, NULL, index);
    Sum rest = {.constant = whole.constant};
    for (int i = 0; i < whole.terms.count; i++) {
        Term term = whole.terms.at[i];
        bool is_curved = false;
        for (int j = 0; j < loops->count && term.atom->op != OP_VAR; j++)
            is_curved |= contains(ctx, term.atom, loops->at[j].var);
        Range range = is_curved ? sum_range(ctx, facts, &(Sum){{&term, 1}}) : (Range){0};
        if (is_curved && range_is_bounded(range))
            sum_add(ctx, &rest, &(Sum){.constant = greatest ? range.high : range.low}, 1);
        else
            PUSH(ctx, rest.terms, term);
    }
    return sum_node(ctx, &rest);
}

static bool is_linear(Context *ctx, const Node *index, const LoopVector *loops)
{
    int64_t stride = 0;
    for (int i = 0; i < loops->count; i++)
        if (!index_stride(ctx, index, loops->at[i].var, &stride))
            return false;
    return true;
}

/* A value that `index` does not go below, or above; or NULL if there is none to be found. */
static const Node *extreme(Context *ctx, const Node *index, const LoopVector *loops, bool greatest)
{
    if (!is_linear(ctx, index, loops))
        index = bound_curved_terms(ctx, index, loops, greatest);
    for (int i = loops->count - 1; i >= 0; i--) {
        Loop loop = loops->at[i];
        int64_t stride = 0;
        if (!index_stride(ctx, index, loop.var, &stride))
            return NULL;
        /* A loop over a last tile, which ends at min(16, rest), is given room for a whole one. */
        for (int side = 0; side < 2 && loop.end->op == OP_MIN; side++)
            loop.end = is_literal(loop.end->in.at[side]) ? loop.end->in.at[side] : loop.end;
        const Node *end = (stride > 0) == greatest ? index_affine(ctx, loop.end, 1, -1) : loop.begin;
        index = simplify_index(ctx, NULL, substitute(ctx, index, NODES(loop.var), NODES(end)));
    }
    /* What memory holds may change between the start of the loops and the access. */
    return reads_memory(ctx, index) ? NULL : index;
}

/* The outer of two bounds, or NULL if that varies. */
static const Node *outer_bound(Context *ctx, const Node *a, const Node *b, bool greatest)
{
    const Node *difference = index_op(ctx, OP_SUB, a, b);
    return !is_literal(difference) ? NULL : (difference->value.integer > 0) == greatest ? a : b;
}

void span_include(Context *ctx, Span *span, const Node *index, const LoopVector *loops)
{
    if (span->is_unknown || index->op == OP_RAMP) {
        span->is_unknown = true;
        return;
    }
    const Node *low = extreme(ctx, index, loops, false);
    const Node *high = extreme(ctx, index, loops, true);
    if (low && high && span->low) {
        low = outer_bound(ctx, low, span->low, false);
        high = outer_bound(ctx, high, span->high, true);
    }
    *span = (Span){low, high, !low || !high};
}

typedef struct Survey {
    Context *ctx;
    const Node *buffer;
    LoopVector loops;
    Span *spans;
} Survey;

static void survey_statement(Survey *survey, const Node *statement)
{
    Context *ctx = survey->ctx;
    if (statement->op == OP_STORE || statement->type->kind != TYPE_STATEMENT) {
        Nodes accesses = find_accesses(ctx, statement, survey->buffer);
        for (int i = 0; i < accesses.count; i++)
            for (int axis = 0; axis < rank_of(survey->buffer); axis++)
                span_include(ctx, &survey->spans[axis], access_indices(accesses.at[i]).at[axis], &survey->loops);
        return;
    }
    for (int i = 0; i < statement->in.count; i++) {
        bool is_loop_body = statement->op == OP_FOR && statement->in.at[i] == loop_parts(statement).body;
        if (is_loop_body)
            PUSH(ctx, survey->loops, loop_parts(statement));
        survey_statement(survey, statement->in.at[i]);
        survey->loops.count -= is_loop_body;
    }
}

/* The variables of the lets and the blocks in a statement. */
static Nodes named_values(Context *ctx, const Node *statement)
{
    Nodes parts = subnodes(ctx, statement);
    Nodes named = NO_NODES;
    for (int i = 0; i < parts.count; i++) {
        if (parts.at[i]->op == OP_LET)
            named = nodes_join(ctx, named, NODES(parts.at[i]->in.at[0]));
        else if (parts.at[i]->op == OP_BLOCK)
            named = nodes_join(ctx, named, block_variables(ctx, parts.at[i]));
    }
    return named;
}

Span *accessed_spans(Context *ctx, const Node *statement, const Node *buffer)
{
    Survey survey = {ctx, buffer, .spans = NEW_ARRAY(ctx, Span, rank_of(buffer))};
    survey_statement(&survey, statement);

    /* A value that is named inside the statement is not fixed during it. */
    Nodes named = named_values(ctx, statement);
    for (int axis = 0; axis < rank_of(buffer); axis++)
        if (survey.spans[axis].low)
            survey.spans[axis].is_unknown |= contains_any(ctx, survey.spans[axis].low, named);
    return survey.spans;
}

Extent span_extent(Context *ctx, const Span *span, const Node *size)
{
    Extent whole = {make_index(ctx, 0), size};
    if (span->is_unknown || !span->low)
        return whole;
    const Node *length = index_affine(ctx, make_binary(ctx, OP_SUB, span->high, span->low), 1, 1);
    if (!is_literal(length) || length->value.integer < 1 ||
        (is_literal(size) && length->value.integer >= size->value.integer))
        return whole;
    return (Extent){span->low, length};
}
