/* Verifying a tensor expression. */
#include "ir/verifier.h"

/* A reducer is closed, so stages can share it without binding its variables. */
void verify_reducer(Verifier *v, const Node *node)
{
    Reducer reducer = reducer_parts(node);
    Nodes variables = nodes_join(v->ctx, reducer.left, reducer.right);
    for (int i = variables.count; i < node->in.count; i++) {
        bool is_identity = i >= variables.count + reducer.combined.count;
        Nodes parts = subnodes(v->ctx, node->in.at[i]);
        for (int j = 0; j < parts.count; j++) {
            const Node *part = parts.at[j];
            if (!is_literal(part) && !op_has(part->op, TRAIT_ELEMENTWISE) && part->op != OP_COND &&
                (is_identity || nodes_find(variables, part) < 0))
                verifier_refuse(v, "the %s of the reducer %s cannot use %s", is_identity ? "identity" : "result",
                                reducer.name, verifier_name(part));
        }
    }
}

static void check_fold(Verifier *v, const Node *node)
{
    Fold fold = fold_parts(v->ctx, node);
    if (fold.axes.count > MAX_NESTING)
        verifier_refuse(v, "a fold has %d variables; the limit is %d", fold.axes.count, MAX_NESTING);
    if (fold.reducer)
        verify_reducer(v, fold.reducer);
    verify_expression(v, fold.initial);
    verify_expressions(v, AS_NODES(fold.extents));
    for (int i = 0; i < fold.axes.count; i++)
        verifier_bind(v, fold.axes.at[i]);
    verify_expressions(v, NODES(fold.condition, fold.term));
    verify_expressions(v, fold.other_terms);
}

static void check_computed_stage(Verifier *v, const Node *stage)
{
    const Node *value = stored_value(stage);
    Nodes axes = access_indices(stage), buffers = stage_buffers(v->ctx, stage);
    for (int i = 1; i < buffers.count; i++)
        if (!shape_equal(v->ctx, shape_of(buffers.at[0]), shape_of(buffers.at[i])))
            verifier_refuse(v, "%s and %s come from one fold, so they need one shape", verifier_name(buffers.at[0]),
                            verifier_name(buffers.at[i]));
    for (int i = 0; i < axes.count; i++)
        verifier_bind(v, axes.at[i]);
    if (value->op == OP_FOLD)
        check_fold(v, value);
    else
        verify_expression(v, value);
}

static void check_extern_stage(Verifier *v, const Node *stage)
{
    const Node *invoke = stored_value(stage);
    const Function *callee = verifier_callee(v, invoke);
    ExternStage parts = extern_stage_parts(stage);
    verify_kernel_purity(v, callee);
    if (parts.inputs.count != callee->inputs.count || parts.outputs.count != callee->outputs.count ||
        parts.scratch.count != callee->scratch.count)
        verifier_refuse(v, "the stage %s needs an argument for each parameter of %s, and no buffer twice",
                        verifier_name(access_buffer(stage)), callee->name);
    verify_operands(v, parts.inputs, parts.inputs.count);
    verify_arguments(v, callee, invoke->in);
    for (int i = 0; i < parts.scratch.count; i++)
        verifier_bind(v, parts.scratch.at[i]);
}

static void check_stage(Verifier *v, const Node *stage)
{
    point_at_origin(v->ctx, stage->origin);
    if (stage->op != OP_STAGE && stage->op != OP_EXTERN_STAGE)
        verifier_refuse_op(v, stage);
    Nodes buffers = stage_buffers(v->ctx, stage);
    for (int i = 0; i < buffers.count; i++) {
        if (map_get(&v->bindings, buffers.at[i])) {
            verify_writable(v, buffers.at[i]);
            verifier_refuse(v, "%s has two stages", verifier_name(buffers.at[i]));
        }
    }
    int outer = v->scope.count;
    (stage->op == OP_STAGE ? check_computed_stage : check_extern_stage)(v, stage);
    verifier_leave_scope(v, outer);
    for (int i = 0; i < buffers.count; i++)
        verifier_bind(v, buffers.at[i]);
}

void verify_stages(Verifier *v)
{
    Nodes stages = statements_of(v->ctx, v->function->body), outputs = v->function->outputs;
    for (int i = 0; i < stages.count; i++)
        check_stage(v, stages.at[i]);
    Map seen = {0};
    for (int i = 0; i < outputs.count; i++) {
        const Binding *binding = map_get(&v->bindings, outputs.at[i]);
        if (!binding || binding->read_only)
            verifier_refuse(v, "the output %s has no stage", verifier_name(outputs.at[i]));
        if (++*map_counter(v->ctx, &seen, outputs.at[i]) > 1)
            verifier_refuse(v, "%s is bound twice", verifier_name(outputs.at[i]));
    }
}
