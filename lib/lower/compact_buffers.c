/* Shrinks each allocation to the box that is used while it is alive. */
#include "ir/arith.h"
#include "ir/region.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "pipeline/passes.h"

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

static Nodes rebase_indices(Context *ctx, const void *state, Nodes indices)
{
    const Extent *box = state;
    for (int axis = 0; axis < indices.count; axis++)
        if (!is_int(box[axis].start, 0))
            indices = nodes_replace(ctx, indices, axis, index_op(ctx, OP_SUB, indices.at[axis], box[axis].start));
    return indices;
}

static Reshaping compact(Context *ctx, const Node *buffer, const Node *scope)
{
    Survey survey = {ctx, buffer, .spans = NEW_ARRAY(ctx, Span, rank_of(buffer))};
    survey_statement(&survey, scope);

    Nodes lets = find_nodes(ctx, scope, OP_LET);
    Extent *box = NEW_ARRAY(ctx, Extent, rank_of(buffer));
    Type type = *buffer->type;
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        Span *span = &survey.spans[axis];
        /* A value that is named inside the scope is not fixed during it. */
        for (int i = 0; i < lets.count && span->low; i++)
            span->is_unknown |= contains(ctx, span->low, lets.at[i]->in.at[0]);
        box[axis] = span_extent(ctx, span, shape_of(buffer).at[axis]);
        type.shape = nodes_replace(ctx, type.shape, axis, box[axis].length);
    }
    return (Reshaping){type_make(ctx, type) == buffer->type ? NULL : type_make(ctx, type), rebase_indices, box};
}

static const Function *compact_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return reshape_allocations(ctx, kernel, compact);
}

const Pass compact_buffers_pass = {"CompactBufferAllocation", "shrink each allocation to the part that is used",
                                   FORM_LOOPS, .on_function = compact_buffers};
