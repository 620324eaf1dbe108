/* Running a graph at compile time, with a limit, since a loop or a recursion may never end. */
#include <string.h>

#include "eval/frame.h"
#include "ir/closure.h"
#include "support/budget.h"

/* Work is counted in elements. A trial that uses all of it takes a fraction of a second. */
enum { TRIAL_WORK = 1 << 22, WORK_PER_STEP = 32 };

typedef struct Trial {
    Calls calls;
    const Function *graph;
    TensorVector outputs;
    int64_t work;
    bool has_met_weights, has_branched;
} Trial;

static void require_progress(Context *ctx, Trial *trial, bool may_go_on, int64_t elements)
{
    trial->work += WORK_PER_STEP + elements;
    if (!may_go_on || trial->work > TRIAL_WORK)
        fail(ctx, TENON_UNSUPPORTED, "this cannot be computed at compile time");
}

void admit_function(Context *ctx, const Calls *calls, const Function *function)
{
    if (calls->trial)
        require_progress(ctx, calls->trial,
                         function->form == FORM_GRAPH && !function_property(function, PROPERTY_KEEPS_CALLS), 0);
}

static bool guides_derivatives(Op op)
{
    return op == OP_STOP_GRADIENT || op == OP_CHECKPOINT_NAME || op == OP_REMAT || op == OP_CUSTOM_JVP ||
           op == OP_CUSTOM_VJP;
}

/* Whether a trial succeeds must not depend on the values of weights, or retraining would change the generated code. */
void admit_operation(Frame *frame, const Node *node)
{
    Trial *trial = frame->calls ? frame->calls->trial : NULL;
    if (!trial)
        return;
    int64_t elements = 0;
    Types types = types_given(node);
    for (int i = 0; i < types.count && node->op != OP_CONSTANT; i++)
        elements += describe_type(frame, types.at[i]).count;
    trial->has_met_weights |= node->op == OP_CONSTANT;
    trial->has_branched |= node->op == OP_SWITCH || node->op == OP_WHILE_LOOP;
    bool weights_may_decide = trial->has_met_weights && trial->has_branched;
    require_progress(frame->ctx, trial, !guides_derivatives(node->op) && !weights_may_decide, elements);
    admit_evaluation(frame, node);
}

static void run_trial(Context *ctx, void *argument)
{
    Trial *trial = argument;
    trial->outputs = run_entry(ctx, &trial->calls, trial->graph, (TensorVector){0});
}

bool try_function(Context *ctx, const Module *module, const Function *graph, TensorVector *outputs)
{
    char error[ERROR_CAPACITY];
    memcpy(error, ctx->error, sizeof error);
    TenonStatus last_failure = ctx->last_failure;
    Trial trial = {{module, .trial = &trial}, graph};
    bool has_ended = protect(ctx, run_trial, &trial) == TENON_OK;
    if (!has_ended && has_spent_all_steps(ctx))
        fail_again(ctx);
    memcpy(ctx->error, error, sizeof error);
    ctx->last_failure = last_failure;
    *outputs = trial.outputs;
    return has_ended;
}
