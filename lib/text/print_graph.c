/* Printing the body of a graph: one statement for each operation, with each lambda in its place. */
#include "ir/closure.h"
#include "ir/retrace.h"
#include "ir/rewrite.h"
#include "text/printer.h"

/* Whether the parser would make a scalar among the operands into the very fill that it stands for. */
static bool accepts_scalars(Context *ctx, const Node *node)
{
    if (node->op == OP_PAD)
        return !filling_of(node->in.at[0]);
    if (!op_has(node->op, TRAIT_ELEMENTWISE))
        return false;
    for (int i = 0; i < node->in.count; i++)
        if (!filling_of(node->in.at[i]))
            return tensor_type(ctx, dtype_of(node), shape_of(node->in.at[i])) == node->type;
    return false;
}

static void need_names(Printer *printer, Nodes tensors)
{
    for (int i = 0; i < tensors.count; i++)
        if (map_get(&printer->inline_fills, tensors.at[i]))
            map_put(printer->ctx, &printer->inline_fills, tensors.at[i], NULL);
}

/* So that a graph reads "max(x, 0.0)". */
static void choose_inline_fills(Printer *printer, Nodes order, Nodes results)
{
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (filling_of(node) && !node->name)
            map_put(printer->ctx, &printer->inline_fills, node, node);
        if (!accepts_scalars(printer->ctx, node))
            need_names(printer, node->in);
    }
    need_names(printer, results);
}

/* A lambda without a name, which one operation is handed, is written among its operands. */
static void choose_inline_lambdas(Printer *printer, const Function *graph, Nodes order)
{
    Map uses = count_uses(printer->ctx, graph);
    for (int i = 0; i < order.count; i++) {
        const Node *user = order.at[i];
        bool is_invocation = user->op == OP_INVOKE_CLOSURE || user->op == OP_INVOKE_PURE_CLOSURE;
        for (int k = is_invocation; k < user->in.count && user->op != OP_LAMBDA; k++) {
            const Node *lambda = user->in.at[k];
            if (lambda->op == OP_LAMBDA && !lambda->name && !lambda->function->self &&
                lambda->function->properties.count == 0 && *map_counter(printer->ctx, &uses, lambda) == 1 &&
                !map_get(&printer->names, lambda))
                map_put(printer->ctx, &printer->inline_lambdas, lambda, lambda);
        }
    }
}

/* For each tuple, the `get`s of it. */
static Map find_parts(Context *ctx, Nodes order)
{
    Map parts = {0};
    for (int i = 0; i < order.count; i++) {
        if (order.at[i]->type->kind == TYPE_TUPLE)
            map_put(ctx, &parts, order.at[i], NEW(ctx, NodeVector));
        if (order.at[i]->op == OP_GET)
            PUSH(ctx, *(NodeVector *)map_get(&parts, order.at[i]->in.at[0]), order.at[i]);
    }
    return parts;
}

/* Several `get`s of one part share a name. */
static void print_pattern(Printer *printer, const Node *tuple, Nodes gets)
{
    Context *ctx = printer->ctx;
    const Node **parts = NEW_ARRAY(ctx, const Node *, tuple->type->parts.count);
    for (int i = gets.count - 1; i >= 0; i--)
        parts[node_int(gets.at[i], ATTR_INDEX)] = gets.at[i];
    put(printer, "let (");
    for (int i = 0; i < tuple->type->parts.count; i++) {
        put_separator(printer, i);
        if (!parts[i]) {
            put(printer, UNUSED_PART);
            continue;
        }
        give_name(printer, parts[i]);
        if (string_equal(map_get(&printer->names, parts[i]), UNUSED_PART))
            map_put(ctx, &printer->names, parts[i], quoted(ctx, UNUSED_PART));
        print_declaration(printer, parts[i]);
    }
    put(printer, ") = ");
    for (int i = 0; i < gets.count; i++)
        map_put(ctx, &printer->names, gets.at[i], map_get(&printer->names, parts[node_int(gets.at[i], ATTR_INDEX)]));
}

static void print_let(Printer *printer, const Node *node, const NodeVector *gets)
{
    start_line(printer);
    if (!gets) {
        put(printer, "let ");
        (node->op == OP_MAKE_CLOSURE ? print_name : print_declaration)(printer, node);
        put(printer, " = ");
    } else if (gets->count > 0) {
        print_pattern(printer, node, AS_NODES(*gets));
    }
    const char *outer = printer->sources, *own = sources_text(printer->ctx, node->origin);
    printer->sources = *own ? own : outer;
    print_operation(printer, node);
    printer->sources = outer;
    end_statement(printer, node);
}

static void print_results(Printer *printer, Nodes results)
{
    start_line(printer);
    put(printer, results.count == 1 ? "" : "(");
    for (int i = 0; i < results.count; i++) {
        put_separator(printer, i);
        print_expression(printer, results.at[i], ANY_DTYPE, BINDS_LOOSEST);
    }
    put(printer, results.count == 1 ? "\n" : ")\n");
}

static bool needs_statement(const Printer *printer, const Node *node)
{
    return node->op != OP_VAR && !is_function_name(node) && !map_get(&printer->names, node) &&
           !map_get(&printer->inline_fills, node) && !map_get(&printer->inline_lambdas, node);
}

static void print_statements(Printer *printer, Nodes order)
{
    Map parts = find_parts(printer->ctx, order);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (!needs_statement(printer, node))
            continue;
        if (node->op == OP_CONSTANT)
            print_constant(printer, node);
        else if (node->op == OP_LAMBDA)
            print_local_function(printer, node);
        else
            print_let(printer, node, map_get(&parts, node));
    }
}

void print_graph_block(Printer *printer, const Function *graph)
{
    put(printer, " {\n");
    printer->indent++;
    const NodeVector *shared = map_get(&printer->shared, graph);
    if (shared)
        print_statements(printer, AS_NODES(*shared));
    Nodes order = graph_nodes(printer->ctx, graph);
    choose_inline_fills(printer, order, graph->results);
    choose_inline_lambdas(printer, graph, order);
    print_statements(printer, order);
    if (graph->results.count > 0 || !graph->is_impure)
        print_results(printer, graph->results);
    printer->indent--;
    start_line(printer);
    put(printer, "}");
}

/* The text does not list captures, so lambdas are first put in the form that the parser would give them. */
void print_graph_body(Printer *printer, const Function *graph)
{
    const Function *traced = with_traced_lambdas(printer->ctx, graph);
    printer->shared = traced == graph ? (Map){0} : place_shared_values(printer->ctx, traced);
    print_graph_block(printer, traced);
    put(printer, "\n");
}
