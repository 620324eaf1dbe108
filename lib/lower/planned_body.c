#include "lower/planned_body.h"

#include "ir/arith.h"
#include "ir/threads.h"

/* A size such as n - 2 must not come out negative. */
static NodeVector size_checks(Context *ctx, const Facts *facts, Invocations steps)
{
    NodeVector conditions = {0};
    NodeVector checks = {0};
    for (int i = 0; i < steps.count; i++) {
        for (int j = 0; j < steps.at[i].arguments.count; j++) {
            Nodes shape = shape_of(steps.at[i].arguments.at[j]->tenant.buffer);
            for (int axis = 0; axis < shape.count; axis++) {
                const Node *condition = make_binary(ctx, OP_GE, shape.at[axis], make_index(ctx, 0));
                if (is_literal(shape.at[axis]) || nodes_find(AS_NODES(conditions), condition) >= 0 ||
                    is_int(simplify_comparison(ctx, facts, condition), true))
                    continue;
                PUSH(ctx, conditions, condition);
                PUSH(ctx, checks,
                     make_named(ctx, OP_ASSERT, "the inputs are too small for this model", NODES(condition)));
            }
        }
    }
    return checks;
}

static const Node *declare_storage(Context *ctx, const Storage *storage)
{
    const Node *buffer = storage->tenant.buffer;
    if (storage->is_on_device)
        return make_named(ctx, OP_ALLOCATE, SCOPE_DEVICE, NODES(buffer));
    const Storage *whole = storage->whole;
    if (!whole)
        return make_op(ctx, OP_VIEW, NODES(buffer, storage->tenant.base, storage->tenant.offset));
    const Node *base = whole->is_intermediate ? whole->tenant.base : whole->tenant.buffer;
    const Node *offset = whole->is_intermediate ? whole->tenant.offset : make_index(ctx, 0);
    return make_op(ctx, OP_VIEW,
                   NODES(buffer, base, index_affine(ctx, offset, 1, storage->start / element_bytes(base))));
}

const Node *planned_body(Context *ctx, const Facts *facts, Invocations steps, bool has_threads)
{
    const Origin *origin = ctx->origin;
    NodeVector statements = size_checks(ctx, facts, steps);
    for (int i = 0; i < steps.count; i++) {
        const Invocation *step = &steps.at[i];
        ctx->origin = step->origin;
        if (has_threads && i > 0 && step->time != steps.at[i - 1].time)
            PUSH(ctx, statements, make_op(ctx, OP_BARRIER, NO_NODES));
        if (step->overlapping_inputs != 0)
            PUSH(ctx, statements,
                 make_named(ctx, OP_NOTE, "The output overlaps what this layer has consumed.", NO_NODES));
        NodeVector buffers = {0};
        for (int j = 0; j < step->arguments.count; j++) {
            Storage *storage = step->arguments.at[j];
            if ((storage->is_intermediate || storage->whole) && !storage->is_declared)
                PUSH(ctx, statements, declare_storage(ctx, storage));
            storage->is_declared = true;
            PUSH(ctx, buffers, storage->tenant.buffer);
        }
        PUSH(ctx, statements,
             step->callee
                 ? make_named(ctx, OP_INVOKE, step->callee->name, AS_NODES(buffers))
                 : make_op(ctx, step->arguments.at[0]->is_on_device ? OP_UPLOAD : OP_DOWNLOAD, AS_NODES(buffers)));
    }
    ctx->origin = origin;
    return make_op(ctx, OP_SEQ, AS_NODES(statements));
}
