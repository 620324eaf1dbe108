/* The comment above a layer's function. */
#include "codegen_c/emit/launch.h"
#include "lower/plan.h"

const char *dimensions_text(Context *ctx, const Node *buffer)
{
    Text text = {ctx};
    for (int axis = 0; axis < rank_of(buffer); axis++)
        text_printf(&text, "[%s]", size_text(ctx, shape_of(buffer).at[axis]));
    return rank_of(buffer) == 0 && is_tensor(buffer) ? "[1]" : text_string(&text);
}

static const char *origin_text(Context *ctx, const Origin *origin)
{
    if (origin->node)
        return string_printf(ctx, "%s%s%s", origin->kind ? origin->kind : "", origin->kind ? " " : "",
                             c_quote_name(ctx, origin->node));
    return origin->line > 0 ? string_printf(ctx, "line %d", origin->line) : origin->kind;
}

/* The strips of one layer have origins that are copies of each other. */
static bool is_same_source(const Origin *a, const Origin *b)
{
    for (; a && b; a = a->next, b = b->next)
        if (a->node != b->node || a->position != b->position || a->line != b->line || a->column != b->column)
            return false;
    return a == b;
}

/* One line for each call, listing the model's nodes that it stands for. */
static void describe_sources(Text *comment, const Callee *callee, bool may_have_strips)
{
    Context *ctx = comment->ctx;
    const char *heading = "From:\n";
    for (int i = 0; i < callee->invokes.count; i++) {
        const char *previous = NULL;
        if (i > 0 && (is_planned(callee->function) || may_have_strips) &&
            is_same_source(callee->invokes.at[i]->origin, callee->invokes.at[i - 1]->origin))
            continue;
        for (const Origin *origin = callee->invokes.at[i]->origin; origin; origin = origin->next) {
            const char *text = origin_text(ctx, origin);
            if (!text || string_equal(text, previous))
                continue;
            text_printf(comment, "%s%s%s", heading, previous ? ", " : "  ", text);
            heading = "";
            previous = text;
        }
        text_add(comment, previous ? "\n" : "");
    }
}

static const char *buffers_text(Emitter *emitter, Nodes buffers)
{
    Text text = {emitter->ctx};
    for (int i = 0; i < buffers.count; i++) {
        const Node *buffer = buffers.at[i];
        text_printf(&text, "%s%s", i > 0 ? ", " : "", (const char *)map_get(&emitter->names, buffer));
        Nodes shape = nodes_pick(text.ctx, shape_of(buffer), array_axes(text.ctx, buffer));
        for (int axis = 0; axis < shape.count; axis++)
            text_printf(&text, "[%s]", size_text(text.ctx, shape.at[axis]));
        text_add(&text, shape.count == 0 && is_tensor(buffer) ? "[1]" : "");
    }
    return text_string(&text);
}

Nodes overlapping_inputs(Context *ctx, const Function *function)
{
    const Property *bits = function_property(function, PROPERTY_OVERLAPPING_INPUTS);
    NodeVector inputs = {0};
    for (int i = 0; bits && i < function->inputs.count && i < OVERWRITABLE_INPUT_BITS; i++)
        if ((uint64_t)bits->number >> i & 1U)
            PUSH(ctx, inputs, function->inputs.at[i]);
    return AS_NODES(inputs);
}

const char *layer_comment(Emitter *emitter, const Function *function, const Callee *callee)
{
    Text comment = {emitter->ctx};
    const Property *summary = function_property(function, PROPERTY_SUMMARY);
    if (summary && summary->text)
        text_printf(&comment, "%s.\n", summary->text);
    else if (function_property(function, PROPERTY_WAS_GRAPH))
        text_printf(&comment, "The fn %s.\n", c_quote_name(emitter->ctx, function->name));
    for (const Origin *origin = function->origin; origin; origin = origin->next)
        if (origin->method)
            text_printf(&comment, "%s\n", origin->method);
    if (function->inputs.count > 0)
        text_printf(&comment, "Reads %s.\n", buffers_text(emitter, function->inputs));
    if (function->outputs.count > 0)
        text_printf(&comment, "%s %s.\n", function_property(function, PROPERTY_IS_IN_PLACE) ? "Updates" : "Writes",
                    buffers_text(emitter, function->outputs));
    Nodes overlapping = overlapping_inputs(emitter->ctx, function);
    for (int i = 0; i < overlapping.count; i++)
        text_printf(&comment, "The output may overlap %s, where that will not be read again.\n",
                    (const char *)map_get(&emitter->names, overlapping.at[i]));
    if (function->scratch.count > 0 && !is_recursive_kernel(function))
        text_printf(&comment, "Works in %s.\n", buffers_text(emitter, function->scratch));
    const Property *layout = function_property(function, PROPERTY_LAYOUT);
    if (layout && layout->text && !holds_device_memory(emitter, function))
        text_printf(&comment, "%s.\n", layout->text);
    describe_sources(&comment, callee, emitter->options->has_ram_limit);
    return text_string(&comment);
}
