/* Printing local functions, with what they capture under its outer names. */
#include "ir/closure.h"
#include "text/printer.h"

/* The state of the printer around a lambda. */
typedef struct Outside {
    Map names, inline_fills, inline_lambdas;
    int mark;
} Outside;

/* Gives the name that a constant, or a lambda without captures, has in any of the functions around this one. */
static void share_name(Printer *printer, const Node *node)
{
    bool is_shared = node->op == OP_CONSTANT || (node->op == OP_LAMBDA && node->in.count == 0);
    for (int i = printer->outer_names.count - 1; i >= 0 && is_shared; i--)
        if (map_get(&printer->outer_names.at[i], node))
            map_put(printer->ctx, &printer->names, node, map_get(&printer->outer_names.at[i], node));
}

static Outside enter_lambda(Printer *printer, const Node *lambda)
{
    Context *ctx = printer->ctx;
    const Function *function = lambda->function;
    Outside outside = {printer->names, printer->inline_fills, printer->inline_lambdas, scope_mark(&printer->scope)};
    PUSH(ctx, printer->outer_names, printer->names);
    printer->names = printer->inline_fills = printer->inline_lambdas = (Map){0};
    Nodes own = own_inputs((Closure){function, lambda->in}), order = graph_nodes(ctx, function);
    for (int i = 0; i < lambda->in.count; i++)
        map_put(ctx, &printer->names, function->inputs.at[own.count + i], map_get(&outside.names, lambda->in.at[i]));
    if (function->self)
        map_put(ctx, &printer->names, function->self, map_get(&outside.names, lambda));
    for (int i = 0; i < order.count; i++)
        share_name(printer, order.at[i]);
    return outside;
}

static void leave_lambda(Printer *printer, Outside outside)
{
    printer->names = outside.names;
    printer->inline_fills = outside.inline_fills;
    printer->inline_lambdas = outside.inline_lambdas;
    printer->outer_names.count--;
    scope_leave(printer->ctx, &printer->scope, outside.mark);
}

void print_lambda(Printer *printer, const Node *lambda)
{
    const Function *function = lambda->function;
    put(printer, function->is_impure ? "impure fn" : "fn");
    if (!map_get(&printer->inline_lambdas, lambda)) {
        put(printer, " ");
        print_name(printer, lambda);
    }
    Outside outside = enter_lambda(printer, lambda);
    print_parameters(printer, own_inputs((Closure){function, lambda->in}));
    put(printer, " -> ");
    print_type(printer, type_of_results(printer->ctx, types_of(printer->ctx, function->outputs)));
    print_graph_block(printer, function);
    leave_lambda(printer, outside);
}

void print_local_function(Printer *printer, const Node *lambda)
{
    const char *outer = printer->sources, *own = sources_text(printer->ctx, lambda->function->origin);
    if (*own && !string_equal(own, outer)) {
        start_line(printer);
        text_printf(&printer->text, "@from(%s)\n", own);
        printer->sources = own;
    }
    print_properties(printer, lambda->function);
    start_line(printer);
    print_lambda(printer, lambda);
    put(printer, "\n");
    printer->sources = outer;
}

/* The arms of an `if` are impure only by their effects. */
static bool reads_as_arm(const Printer *printer, const Node *arm)
{
    return map_get(&printer->inline_lambdas, arm) && arm->function->is_impure == (arm->function->effects.count > 0);
}

bool reads_as_if(const Printer *printer, const Node *node)
{
    return node->op == OP_SWITCH && node->in.count == 3 && dtype_of(node->in.at[0]) == DTYPE_BOOL &&
           reads_as_arm(printer, node->in.at[1]) && reads_as_arm(printer, node->in.at[2]);
}

static void print_arm(Printer *printer, const Node *arm)
{
    Outside outside = enter_lambda(printer, arm);
    print_graph_block(printer, arm->function);
    leave_lambda(printer, outside);
}

void print_choice(Printer *printer, const Node *choice)
{
    const Function *otherwise = choice->in.at[1]->function;
    put(printer, "if ");
    print_name(printer, choice->in.at[0]);
    print_arm(printer, choice->in.at[2]);
    if (otherwise->results.count + otherwise->effects.count > 0) {
        put(printer, " else");
        print_arm(printer, choice->in.at[1]);
    }
}
