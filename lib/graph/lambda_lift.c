/*
 * Makes every lambda a function of the module, whose last inputs are what it captured.
 *
 * The graphs are traced again first. After that a size is one variable at every depth, so a value's type means the same
 * inside a lambda as around it.
 */
#include "graph/lambda_names.h"
#include "ir/closure.h"
#include "ir/retrace.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

typedef struct Lifter {
    Module *result;
    Map names;  /* by the function of a lambda */
    Map lifted; /* likewise: what it became */
    Map selves; /* the closures that stand for a recursive function inside itself */
} Lifter;

static const Node *make_self(Context *ctx, Lifter *lifter, const char *name, const Type *type, Nodes captured)
{
    const Node *self = node_make(ctx, (Node){.op = OP_MAKE_CLOSURE, .type = type, .in = captured, .text = name});
    map_put(ctx, &lifter->selves, self, self);
    return self;
}

/*
 * A lambda that captures a recursive function from inside it, as the arm of an `if` does, takes that function's
 * captures instead, so that it too can call it directly. Scalars come last.
 */
static Nodes lifted_captures(Context *ctx, const Lifter *lifter, Nodes operands)
{
    NodeVector captured = {0};
    Map seen = {0};
    for (int scalars = 0; scalars < 2; scalars++) {
        for (int i = 0; i < operands.count; i++) {
            Nodes values = map_get(&lifter->selves, operands.at[i]) ? operands.at[i]->in : (Nodes){operands.at + i, 1};
            for (int k = 0; k < values.count; k++)
                if (is_graph_value(values.at[k]) != scalars && ++*map_counter(ctx, &seen, values.at[k]) == 1)
                    PUSH(ctx, captured, values.at[k]);
        }
    }
    return AS_NODES(captured);
}

static const Node *lift_operation(Rewriter *rewriter, const Node *node);

static const Function *lift_function(Context *ctx, Lifter *lifter, const Node *lambda, Nodes captured)
{
    const Function *function = lambda->function;
    const char *name = map_get(&lifter->names, function);
    Rewriter inward = {ctx}, body = {ctx, lifter, .after = lift_operation};
    for (int i = 0; i < captured.count; i++)
        if (is_graph_value(captured.at[i]))
            map_put(ctx, &inward.done, captured.at[i], make_var(ctx, captured.at[i]->name, captured.at[i]->type));
    Nodes own = own_inputs((Closure){function, lambda->in}), extra = rewrite_all(&inward, captured);
    for (int i = 0; i < lambda->in.count; i++) {
        const Node *value = lambda->in.at[i];
        const Node *inside = map_get(&lifter->selves, value)
                                 ? make_self(ctx, lifter, value->text, value->type, rewrite_all(&inward, value->in))
                                 : rewrite(&inward, value);
        map_put(ctx, &body.done, function->inputs.at[own.count + i], inside);
    }
    if (function->self)
        map_put(ctx, &body.done, function->self, make_self(ctx, lifter, name, function->self->type, extra));

    Function *global = function_copy(ctx, rewrite_graph(&body, function));
    global->name = name;
    global->inputs = nodes_join(ctx, own, extra);
    global->self = NULL;
    PUSH(ctx, lifter->result->functions, global);
    return global;
}

static const Node *lift_lambda(Context *ctx, Lifter *lifter, const Node *lambda)
{
    Nodes captured = lifted_captures(ctx, lifter, lambda->in);
    if (!map_get(&lifter->lifted, lambda->function)) {
        const Function *global = lift_function(ctx, lifter, lambda, captured);
        map_put(ctx, &lifter->lifted, lambda->function, global);
    }
    return make_closure(ctx, map_get(&lifter->lifted, lambda->function), captured);
}

static const Node *lift_operation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Lifter *lifter = rewriter->state;
    if (node->op == OP_LAMBDA)
        return lift_lambda(ctx, lifter, node);
    if (node->op != OP_INVOKE_CLOSURE && node->op != OP_INVOKE_PURE_CLOSURE)
        return node;
    const Node *closure = node->in.at[0];
    if (!is_function_name(closure) && !map_get(&lifter->selves, closure))
        return node;
    return graph_call(ctx, closure->text, nodes_join(ctx, nodes_from(node->in, 1), closure->in), node->type);
}

static const Module *lift_lambdas(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Module traced = {0};
    bool has_any = false;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        PUSH(ctx, traced.functions, with_traced_lambdas(ctx, function));
        has_any |= LAST(traced.functions) != function;
    }
    if (!has_any)
        return module;

    Lifter lifter = {NEW(ctx, Module), name_lambdas(ctx, &traced)};
    lifter.result->entry = module->entry;
    for (int i = 0; i < traced.functions.count; i++) {
        const Function *function = traced.functions.at[i];
        if (function != module->functions.at[i])
            function = rewrite_graph(&(Rewriter){ctx, &lifter, .after = lift_operation}, function);
        PUSH(ctx, lifter.result->functions, function);
    }
    return lifter.result;
}

const Pass lambda_lift_pass = {"LambdaLift", "make every local function one of the module's",
                               .on_module = lift_lambdas};
