/* Printing the declarations of reducers, which the IR keeps inside the folds and statements that use them. */
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "text/printer.h"

void print_components(Printer *printer, Nodes values, Precedence loosest)
{
    bool is_tuple = values.count > 1;
    put(printer, is_tuple ? "(" : "");
    for (int i = 0; i < values.count; i++) {
        put_separator(printer, i);
        print_expression(printer, values.at[i], dtype_of(values.at[i]), is_tuple ? BINDS_LOOSEST : loosest);
    }
    put(printer, is_tuple ? ")" : "");
}

/* A reducer would hide what already has its name. */
static bool is_taken(const Printer *printer, const char *name)
{
    for (Op op = 0; op < OP_COUNT; op++)
        if (string_equal(name, op_text(op)) || (fold_word(op) && string_equal(name, fold_word(op))))
            return true;
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (string_equal(name, dtype_name(dtype)))
            return true;
    return map_get_name(&printer->reducers, name) != NULL;
}

static void print_side(Printer *printer, Nodes variables, void (*print_variable)(Printer *, const Node *))
{
    put(printer, variables.count > 1 ? "(" : "");
    for (int i = 0; i < variables.count; i++) {
        put_separator(printer, i);
        print_variable(printer, variables.at[i]);
    }
    put(printer, variables.count > 1 ? ")" : "");
}

static void print_reducer(Printer *printer, const Node *node)
{
    Context *ctx = printer->ctx;
    Reducer reducer = reducer_parts(node);
    const char *name = reducer.name;
    for (int number = 2; is_taken(printer, name); number++)
        name = string_printf(ctx, "%s_%d", reducer.name, number);
    map_put_name(ctx, &printer->reducers, name, node);
    map_put(ctx, &printer->reducer_names, node, spelling(ctx, name));

    printer->scope = (Scope){.form = FORM_STAGES};
    printer->names = (Map){0};
    printer->unnamed_count = 0;
    text_printf(&printer->text, "reducer %s(", spelling(ctx, name));
    print_side(printer, reducer.left, print_declaration);
    put(printer, ", ");
    print_side(printer, reducer.right, print_name);
    put(printer, ") -> ");
    print_components(printer, reducer.combined, BINDS_LOOSEST);
    put(printer, " from ");
    print_components(printer, reducer.identity, BINDS_LOOSEST);
    put(printer, ";\n\n");
}

void print_reducers(Printer *printer, const Function *kernel)
{
    Nodes reducers = find_nodes(printer->ctx, kernel->body, OP_REDUCER);
    for (int i = 0; i < reducers.count; i++)
        if (!map_get(&printer->reducer_names, reducers.at[i]))
            print_reducer(printer, reducers.at[i]);
}

void print_allreduce(Printer *printer, const Node *allreduce)
{
    Allreduce parts = allreduce_parts(allreduce);
    Combiner combiner = parts.combiner;
    put(printer, combiner.reducer ? map_get(&printer->reducer_names, combiner.reducer) : fold_word(combiner.op));
    put(printer, "(");
    for (int i = 0; i < parts.elements.count; i++) {
        put_separator(printer, i);
        print_expression(printer, parts.elements.at[i], ANY_DTYPE, BINDS_LOOSEST);
    }
    put(printer, ") over ");
    for (int i = 0; i < parts.dimensions.count; i++) {
        put_separator(printer, i);
        put(printer, loop_kind_text((LoopKind)(LOOP_THREAD_X + parts.dimensions.at[i])));
    }
}
