/* Printing a module: annotations and signatures. */
#include <inttypes.h>

#include "ir/type.h"
#include "text/printer.h"
#include "text/tn.h"

void print_properties(Printer *printer, const Function *function)
{
    if (function->properties.count == 0)
        return;
    start_line(printer);
    put(printer, "@properties(");
    for (int i = 0; i < function->properties.count; i++) {
        const Property *property = &function->properties.at[i];
        put_separator(printer, i);
        text_printf(&printer->text, "%s = ", spelling(printer->ctx, property->key));
        if (property->text)
            put(printer, quoted(printer->ctx, property->text));
        else
            text_printf(&printer->text, "%" PRId64, property->number);
    }
    put(printer, ")\n");
}

static void print_annotations(Printer *printer, const Module *module, const Function *function)
{
    if (module->entry && string_equal(function->name, module->entry) &&
        !string_equal(module->entry, default_entry(module)))
        put(printer, "@entry\n");
    if (*printer->sources != '\0')
        text_printf(&printer->text, "@from(%s)\n", printer->sources);
    print_properties(printer, function);
}

void print_parameters(Printer *printer, Nodes parameters)
{
    put(printer, "(");
    for (int i = 0; i < parameters.count; i++) {
        put_separator(printer, i);
        print_declaration(printer, parameters.at[i]);
    }
    put(printer, ")");
}

/* A graph's body cannot refer to its outputs, so their names clash with nothing. */
static void print_output(Printer *printer, const Function *function, int position)
{
    Context *ctx = printer->ctx;
    const Node *output = function->outputs.at[position];
    if (function->form & (FORM_STAGES | FORM_LOOPS)) {
        print_name(printer, output);
        put(printer, ": ");
    } else if (output->name &&
               !string_equal(output->name, default_output_name(ctx, position, function->outputs.count))) {
        text_printf(&printer->text, "%s: ", spelling(ctx, output->name));
    }
    bool is_scalar = function->returns_scalar && position == function->outputs.count - 1;
    print_type(printer, is_scalar ? scalar_type(ctx, dtype_of(output)) : output->type);
}

static void print_outputs(Printer *printer, const Function *function)
{
    Nodes outputs = function->outputs;
    put(printer, outputs.count == 1 ? " -> " : " -> (");
    for (int i = 0; i < outputs.count; i++) {
        put_separator(printer, i);
        print_output(printer, function, i);
    }
    put(printer, outputs.count == 1 ? "" : ")");
}

/* Parameters choose their names before sizes do, since callers go by them. */
static void start_function(Printer *printer, const Function *function)
{
    printer->scope = (Scope){.form = function->form};
    printer->names = printer->inline_fills = printer->inline_lambdas = (Map){0};
    printer->unnamed_count = 0;
    printer->sources = sources_text(printer->ctx, function->origin);
    if (function->form == FORM_STAGES)
        keep_schedule_names(printer, function);
    Nodes parameters = function->form == FORM_GRAPH ? function->inputs : function_parameters(printer->ctx, function);
    for (int i = 0; i < parameters.count; i++)
        if (!map_get(&printer->names, parameters.at[i]))
            give_name(printer, parameters.at[i]);
}

static void print_function(Printer *printer, const Module *module, const Function *function)
{
    if (function->form & (FORM_STAGES | FORM_LOOPS))
        print_reducers(printer, function);
    start_function(printer, function);
    print_annotations(printer, module, function);
    const char *purity = function->is_impure ? "impure " : "";
    if (function->form & FORM_EXTERN)
        text_printf(&printer->text, "extern %s%s %s ", purity, function->form == FORM_PACKED ? "packed" : "c",
                    quoted(printer->ctx, function->symbol));
    else
        text_printf(&printer->text, "%s%s ", purity, function->form == FORM_GRAPH ? "fn" : "kernel");
    put(printer, spelling(printer->ctx, function->name));
    print_parameters(printer, function->inputs);
    print_outputs(printer, function);
    if (function->scratch.count > 0) {
        put(printer, " scratch");
        print_parameters(printer, function->scratch);
    }
    if (function->form & FORM_EXTERN)
        put(printer, ";\n");
    else if (function->form == FORM_GRAPH)
        print_graph_body(printer, function);
    else
        print_kernel_body(printer, function);
    map_put_name(printer->ctx, &printer->functions, function->name, function);
}

const char *print_module(Context *ctx, const Module *module)
{
    Printer printer = {.ctx = ctx, .text = {ctx}, .module = module};
    for (int i = 0; i < module->arenas.count; i++)
        text_printf(&printer.text, "arena %s: %" PRId64 " bytes;\n", spelling(ctx, module->arenas.at[i].name),
                    module->arenas.at[i].bytes);
    for (int i = 0; i < module->states.count; i++)
        print_state(&printer, module->states.at[i]);
    for (int i = 0; i < module->functions.count; i++) {
        put(&printer, printer.text.length > 0 ? "\n" : "");
        print_function(&printer, module, module->functions.at[i]);
    }
    print_data(&printer);
    return text_string(&printer.text);
}
