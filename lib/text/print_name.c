/* Printing names, strings and origins. */
#include "text/printer.h"

void put(Printer *printer, const char *text)
{
    text_add(&printer->text, text);
}

void put_separator(Printer *printer, int position)
{
    if (position > 0)
        put(printer, ", ");
}

void start_line(Printer *printer)
{
    for (int i = 0; i < printer->indent; i++)
        put(printer, "    ");
}

const char *quoted(Context *ctx, const char *text)
{
    Text result = {ctx};
    text_add(&result, "\"");
    for (const char *at = text; *at; at++) {
        unsigned char c = (unsigned char)*at;
        if (c == '"' || c == '\\')
            text_printf(&result, "\\%c", c);
        else if (c == '\n')
            text_add(&result, "\\n");
        else if (c < ' ' || c == 0x7f)
            text_printf(&result, "\\x%02x", c);
        else
            text_append(&result, at, 1);
    }
    text_add(&result, "\"");
    return text_string(&result);
}

const char *spelling(Context *ctx, const char *name)
{
    return is_identifier(name) && !is_reserved_word(name) ? name : quoted(ctx, name);
}

const char *dotted_spelling(Context *ctx, const char *name)
{
    StringVector parts = string_split(ctx, name, '.');
    for (int i = 0; i < parts.count; i++)
        if (spelling(ctx, parts.at[i]) != parts.at[i])
            return quoted(ctx, name);
    return parts.count > 0 ? name : quoted(ctx, name);
}

static bool is_free(const Printer *printer, const char *name, const Node *node)
{
    if (!is_tensor(node) && map_get_name(&printer->kept_free, name))
        return false;
    return !scope_find(&printer->scope, name, is_tensor(node));
}

static const char *free_name(Printer *printer, const Node *node)
{
    if (node->name && is_free(printer, node->name, node))
        return node->name;

    /* Counting on from the last clash keeps many nodes of one name from taking quadratic time. */
    Binding *holder = node->name ? scope_find(&printer->scope, node->name, is_tensor(node)) : NULL;
    int first_clashes = 0;
    int *clashes = holder ? &holder->clashes : &first_clashes;
    const char *name;
    do {
        name = node->name ? string_printf(printer->ctx, "%s_%d", node->name, ++*clashes + 1)
                          : string_printf(printer->ctx, "t%d", ++printer->unnamed_count);
    } while (!is_free(printer, name, node));
    return name;
}

void give_name(Printer *printer, const Node *node)
{
    const char *name = free_name(printer, node);
    scope_bind(printer->ctx, &printer->scope, name, node);
    map_put(printer->ctx, &printer->names, node, spelling(printer->ctx, name));
}

void print_name(Printer *printer, const Node *node)
{
    if (!map_get(&printer->names, node))
        give_name(printer, node);
    put(printer, map_get(&printer->names, node));
}

const char *sources_text(Context *ctx, const Origin *origin)
{
    Text text = {ctx};
    for (; origin; origin = origin->next) {
        if (!origin->node && !origin->kind && origin->position <= 0)
            continue;
        if (text.length > 0)
            text_add(&text, ", ");
        if (origin->node)
            text_add(&text, spelling(ctx, origin->node));
        if (origin->kind)
            text_printf(&text, ": %s", spelling(ctx, origin->kind));
        if (origin->position > 0)
            text_printf(&text, "%s%d", origin->node || origin->kind ? " " : "", origin->position);
    }
    return text.length > 0 ? text_string(&text) : "";
}

const char *print_sources(Printer *printer, const Node *statement)
{
    const char *sources = sources_text(printer->ctx, statement->origin);
    if (*sources == '\0' || string_equal(sources, printer->sources))
        return printer->sources;
    text_printf(&printer->text, " @from(%s)", sources);
    return sources;
}

void end_statement(Printer *printer, const Node *statement)
{
    print_sources(printer, statement);
    put(printer, ";\n");
}
