/*
 * Spells out what needs the runtime. Invoking a packed function becomes a lookup, and a call whose tensors have
 * exactly the declared shapes, from which generated C builds the argument stack. The packed wrapper's workspace comes
 * from the heap unless it is small, and is given back in one place that every outcome reaches.
 */
#include "ir/build.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

enum { STACK_WORKSPACE_BYTES = 1024 };

static const Node *call_packed(Context *ctx, const Function *callee, const Node *invoke)
{
    CallSizes sizes = call_sizes(ctx, callee, invoke->in);
    Nodes parameters = function_parameters(ctx, callee);
    NodeVector statements = {0};
    NodeVector arguments = {0};
    PUSH(ctx, statements, make_named(ctx, OP_LOOKUP, callee->symbol, NO_NODES));
    for (int i = 0; i < parameters.count; i++) {
        const Node *argument = invoke->in.at[i];
        if (is_added_size(callee, i))
            continue;
        Nodes shape = shape_in_caller(ctx, &sizes, shape_of(parameters.at[i]));
        if (is_tensor(argument) && !is_tensor(parameters.at[i]))
            argument = load_only_element(ctx, argument);
        if (is_tensor(argument) && !shape_equal(ctx, shape, shape_of(argument))) {
            const Node *view = make_var(ctx, argument->name, tensor_type(ctx, dtype_of(argument), shape));
            PUSH(ctx, statements, make_op(ctx, OP_VIEW, NODES(view, argument, make_index(ctx, 0))));
            argument = view;
        }
        PUSH(ctx, arguments, argument);
    }
    Ints attributes[] = {INTS(callee->outputs.count), INTS(callee->returns_scalar)};
    Node call = {.op = OP_CALL_PACKED, .in = AS_NODES(arguments), .attributes = attributes, .text = callee->symbol};
    PUSH(ctx, statements, node_make(ctx, call));
    return make_seq(ctx, AS_NODES(statements));
}

static const Node *lower_invoke(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Function *callee = node->op == OP_INVOKE ? map_get_name(rewriter->state, node->text) : NULL;
    if (!callee)
        return node;
    ctx->origin = node->origin;
    return call_packed(ctx, callee, node);
}

static const Function *use_heap(Context *ctx, const Function *wrapper)
{
    Nodes statements = statements_of(ctx, wrapper->body);
    const Node *workspace =
        statements.count > 0 && statements.at[0]->op == OP_ALLOCATE ? statements.at[0]->in.at[0] : NULL;
    if (!workspace || (shape_is_fixed(shape_of(workspace)) && type_bytes(ctx, workspace->type) < STACK_WORKSPACE_BYTES))
        return wrapper;
    return with_body(ctx, wrapper,
                     make_seq(ctx, nodes_replace(ctx, statements, 0, make_unary(ctx, OP_ACQUIRE, workspace))));
}

static const Module *lower_builtins(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    const Origin *origin = ctx->origin;
    Map packed = {0};
    Module *lowered = NEW(ctx, Module);
    lowered->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_PACKED)
            map_put_name(ctx, &packed, function->name, function);
        else if (function == packed_wrapper(module))
            function = use_heap(ctx, function);
        else if (function->form == FORM_LOOPS)
            function = rewrite_kernel(&(Rewriter){ctx, &packed, .after = lower_invoke}, function);
        PUSH(ctx, lowered->functions, function);
    }
    ctx->origin = origin;
    return lowered;
}

const Pass lower_builtin_pass = {"LowerTVMBuiltin", "spell out packed calls, and take large workspaces from the heap",
                                 .on_module = lower_builtins};
