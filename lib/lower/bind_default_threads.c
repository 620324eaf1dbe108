/*
 * Makes any kernel fit for a device. The kernels that it invokes are inlined, since OpenCL C cannot pass a pointer of
 * unknown address space. If it binds no loop itself, its parallel loops become work-groups of one item, and the rest of
 * its work goes to a single item.
 */
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "pipeline/passes.h"
#include "support/number.h"

typedef struct Inliner {
    Map unbound, bound; /* by name: the device kernels so far, before and after their default binding */
    bool binds_itself, is_in_launch;
} Inliner;

/* A value that reads memory, as it is now. The host cannot read it, so outside a launch it goes to a device buffer. */
static const Node *hold_value(Context *ctx, const char *name, const Node *value, bool is_in_launch, NodeVector *into)
{
    const Node *holder = make_var(ctx, name, is_in_launch ? value->type : tensor_type(ctx, dtype_of(value), NO_NODES));
    if (is_in_launch) {
        PUSH(ctx, *into, make_binary(ctx, OP_LET, holder, value));
        return holder;
    }
    PUSH(ctx, *into, make_unary(ctx, OP_ALLOCATE, holder));
    PUSH(ctx, *into, in_one_group(ctx, make_store(ctx, holder, NO_NODES, value)));
    return make_load(ctx, holder, NO_NODES);
}

static const Node *inlined_body(Context *ctx, const Function *callee, const Node *invoke, bool is_in_launch)
{
    CallSizes sizes = call_sizes(ctx, callee, invoke->in);
    Nodes parameters = function_parameters(ctx, callee);
    Nodes from = implicit_sizes(ctx, callee);
    Nodes to = shape_in_caller(ctx, &sizes, from);
    NodeVector statements = {0};
    for (int i = 0; i < parameters.count; i++) {
        const Node *parameter = parameters.at[i];
        const Node *argument = invoke->in.at[i];
        if (is_tensor(parameter)) {
            const Node *view = scratch_in_caller(ctx, &sizes, parameter);
            if (view->type != argument->type)
                PUSH(ctx, statements, make_op(ctx, OP_VIEW, NODES(view, argument, make_index(ctx, 0))));
            argument = view->type != argument->type ? view : argument;
        } else if (is_tensor(argument) || reads_memory(ctx, argument)) {
            const Node *value = is_tensor(argument) ? load_only_element(ctx, argument) : argument;
            argument = hold_value(ctx, parameter->name, value, is_in_launch, &statements);
        }
        from = nodes_join(ctx, from, NODES(parameter));
        to = nodes_join(ctx, to, NODES(argument));
    }
    PUSH(ctx, statements, clone_substituting(ctx, callee->body, from, to));
    return make_seq(ctx, AS_NODES(statements));
}

/* Copies of a statement may share an invoke, and each needs variables of its own, so no result is remembered. */
static const Node *inline_invokes(Context *ctx, Inliner inliner, const Node *node)
{
    if (node->type->kind != TYPE_STATEMENT)
        return node;
    if (node->op == OP_INVOKE) {
        bool takes_bound = inliner.binds_itself && !inliner.is_in_launch;
        const Function *callee = map_get_name(takes_bound ? &inliner.bound : &inliner.unbound, node->text);
        point_at_origin(ctx, node->origin);
        if (!callee)
            fail(ctx, TENON_INVALID_INPUT,
                 "a kernel on a device cannot call \"%s\", which runs on the host; call both from a graph", node->text);
        return inlined_body(ctx, callee, node, inliner.is_in_launch || !has_bound_loops(ctx, callee->body));
    }
    inliner.is_in_launch |= is_bound_loop(node);
    NodeVector parts = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, parts, inline_invokes(ctx, inliner, node->in.at[i]));
    return statement_with(ctx, node, AS_NODES(parts));
}

static const Node *on_one_item(Context *ctx, Nodes statements)
{
    const Node *body = make_seq(ctx, statements);
    if (has_bound_loops(ctx, body))
        fail(
            ctx, TENON_INVALID_INPUT,
            "the host cannot read a tensor for a let, a loop or a branch that comes before or around a launch; read it "
            "inside the bound loops, or give the caller a CPU target");
    return is_nothing(body) ? body : in_one_group(ctx, body);
}

static bool has_threads(Context *ctx, const Node *statement)
{
    return has_bound_loops(ctx, statement) || has_loop_of_kind(ctx, statement, LOOP_PARALLEL);
}

/* Whether the host can do a statement's own part, leaving aside the statements inside it. */
static bool suits_host(Context *ctx, const Node *statement)
{
    for (int i = 0; i < statement->in.count; i++)
        if (statement->in.at[i]->type->kind == TYPE_SCALAR && reads_memory(ctx, statement->in.at[i]))
            return false;
    return statement->op != OP_STORE && (statement->op != OP_ALLOCATE || statement->in.at[0]->type->lanes == 1);
}

/* How many parallel loops lie directly inside each other from here, with at most conditions on indices between. */
static int parallel_depth(Context *ctx, const Node *statement, Nodes outer)
{
    if (statement->op == OP_IF && is_nothing(statement->in.at[2]) && suits_host(ctx, statement))
        return parallel_depth(ctx, statement->in.at[1], outer);
    if (statement->op != OP_FOR || loop_parts(statement).kind != LOOP_PARALLEL || !suits_host(ctx, statement))
        return 0;
    Loop loop = loop_parts(statement);
    if (contains_any(ctx, loop.begin, outer) || contains_any(ctx, loop.end, outer))
        return 0;
    return 1 + parallel_depth(ctx, loop.body, nodes_join(ctx, outer, NODES(loop.var)));
}

static const Node *bind_to_groups(Context *ctx, const Node *statement, int dimensions)
{
    if (dimensions == 0)
        return statement;
    if (statement->op == OP_IF)
        return make_if(ctx, statement->in.at[0], bind_to_groups(ctx, statement->in.at[1], dimensions));
    Loop loop = loop_parts(statement);
    loop.kind = (LoopKind)(LOOP_BLOCK_X + dimensions - 1);
    loop.body = bind_to_groups(ctx, loop.body, dimensions - 1);
    return make_for(ctx, loop);
}

static const Node *bind_statement(Context *ctx, const Node *statement);

/* Declarations go to the host, where every launch can see them. Each run of serial statements is one launch. */
static const Node *bind_sequence(Context *ctx, Nodes statements)
{
    NodeVector bound = {0};
    NodeVector serial = {0};
    for (int i = 0; i < statements.count; i++) {
        const Node *next = statements.at[i];
        if (!has_threads(ctx, make_seq(ctx, nodes_from(statements, i))) ||
            (is_declaration(next) && !suits_host(ctx, next))) {
            Nodes rest = nodes_join(ctx, AS_NODES(serial), nodes_from(statements, i));
            return make_seq(ctx, nodes_join(ctx, AS_NODES(bound), NODES(on_one_item(ctx, rest))));
        }
        if (has_threads(ctx, next)) {
            PUSH(ctx, bound, on_one_item(ctx, AS_NODES(serial)));
            PUSH(ctx, bound, bind_statement(ctx, next));
            serial = (NodeVector){0};
        } else {
            PUSH(ctx, *(is_declaration(next) || next->op == OP_PRAGMA ? &bound : &serial), next);
        }
    }
    return make_seq(ctx, AS_NODES(bound));
}

static const Node *bind_statement(Context *ctx, const Node *statement)
{
    if (is_bound_loop(statement))
        return statement;
    if (!has_threads(ctx, statement) || !suits_host(ctx, statement))
        return on_one_item(ctx, NODES(statement));
    if (statement->op == OP_SEQ)
        return bind_sequence(ctx, statement->in);
    if (statement->op == OP_IF)
        return node_with(ctx, statement,
                         NODES(statement->in.at[0], bind_statement(ctx, statement->in.at[1]),
                               bind_statement(ctx, statement->in.at[2])));
    if (statement->op != OP_FOR)
        fail(ctx, TENON_BAD_USAGE, "BindDefaultThreads needs plain loops; run LowerOpaqueBlock before it");
    Loop loop = loop_parts(statement);
    if (loop.kind == LOOP_PARALLEL && !has_bound_loops(ctx, loop.body))
        return bind_to_groups(ctx, statement, (int)min_int(parallel_depth(ctx, statement, NO_NODES), 3));
    loop.body = bind_statement(ctx, loop.body);
    return make_for(ctx, loop);
}

/* A stage of rank 0 has no loop to bind. */
static const Node *bind_lone_stores(Context *ctx, const Node *body)
{
    Nodes statements = statements_of(ctx, body);
    for (int i = 0; i < statements.count; i++) {
        const Node *next = statements.at[i];
        if (find_nodes(ctx, next, OP_FOR).count == 0 && find_nodes(ctx, next, OP_STORE).count > 0)
            statements = nodes_replace(ctx, statements, i, on_one_item(ctx, NODES(next)));
    }
    return make_seq(ctx, statements);
}

static const Function *bind_kernel(Context *ctx, Inliner *inliner, const Function *kernel)
{
    bool binds_itself = has_bound_loops(ctx, kernel->body);
    const Function *unbound = kernel;
    if (calls_in(ctx, kernel).count > 0) {
        Inliner choice = {inliner->unbound, inliner->bound, binds_itself};
        unbound = with_body(ctx, kernel, inline_invokes(ctx, choice, kernel->body));
    }
    const Function *bound =
        with_body(ctx, unbound, (binds_itself ? bind_lone_stores : bind_statement)(ctx, unbound->body));
    map_put_name(ctx, &inliner->unbound, kernel->name, unbound);
    map_put_name(ctx, &inliner->bound, kernel->name, bound);
    return bound;
}

static const Module *bind_default_threads(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Inliner inliner = {0};
    Module *bound = NEW(ctx, Module);
    bound->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        bool is_wanted = function->form == FORM_LOOPS && is_for_device(ctx, options, function);
        PUSH(ctx, bound->functions, is_wanted ? bind_kernel(ctx, &inliner, function) : function);
    }
    ctx->origin = origin;
    return inliner.bound.entries ? bound : module;
}

const Pass bind_default_threads_pass = {"BindDefaultThreads",
                                        "on a device, inline calls and give threads to kernels that bind none",
                                        .on_module = bind_default_threads};
