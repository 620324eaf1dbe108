/* Printing the body of a graph: one line for each tensor. */
#include "ir/graph_build.h"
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

static void print_let(Printer *printer, const Node *tensor)
{
    start_line(printer);
    put(printer, "let ");
    print_declaration(printer, tensor);
    put(printer, " = ");
    print_operation(printer, tensor);
    end_statement(printer, tensor);
}

void print_graph_body(Printer *printer, const Function *graph)
{
    Nodes order = graph_nodes(printer->ctx, graph);
    choose_inline_fills(printer, order, graph->results);
    put(printer, " {\n");
    printer->indent++;
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (node->op == OP_CONSTANT)
            print_constant(printer, node);
        else if (node->op != OP_VAR && !map_get(&printer->inline_fills, node))
            print_let(printer, node);
    }
    start_line(printer);
    put(printer, graph->results.count == 1 ? "" : "(");
    for (int i = 0; i < graph->results.count; i++) {
        put_separator(printer, i);
        print_name(printer, graph->results.at[i]);
    }
    put(printer, graph->results.count == 1 ? "\n}\n" : ")\n}\n");
    printer->indent--;
}
