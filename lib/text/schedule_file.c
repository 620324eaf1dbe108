/* Printing and parsing the file of --schedule. */
#include <inttypes.h>

#include "schedule/layer_schedule.h"
#include "text/parser.h"
#include "text/printer.h"
#include "text/tn.h"

static bool has_own_name(Nodes inputs, int position)
{
    for (int i = 0; i < inputs.count; i++)
        if (i != position && string_equal(inputs.at[i]->name, inputs.at[position]->name))
            return false;
    return inputs.at[position]->name != NULL;
}

static void print_packing(Printer *printer, Nodes inputs, const Packing *packing)
{
    start_line(printer);
    if (has_own_name(inputs, packing->input))
        text_printf(&printer->text, "pack %s", spelling(printer->ctx, inputs.at[packing->input]->name));
    else
        text_printf(&printer->text, "pack %d", packing->input);
    text_printf(&printer->text, " axis %d by %" PRId64, packing->axis, packing->block);
    if (packing->padded_block != packing->block)
        text_printf(&printer->text, " padded %" PRId64, packing->padded_block);
    for (int i = 0; i < packing->order.count; i++)
        text_printf(&printer->text, "%s%" PRId64, i > 0 ? ", " : " order ", packing->order.at[i]);
    put(printer, ";\n");
}

const char *print_layer_schedule(Context *ctx, const LayerSchedule *layer)
{
    Printer printer = {.ctx = ctx, .text = {ctx}, .indent = 1};
    Function *bare = function_copy(ctx, layer->kernel);
    bare->schedule.count = bare->properties.count = 0;
    StringVector lines = string_split(ctx, print_module(ctx, module_of(ctx, bare)), '\n');
    for (int i = 0; i < lines.count; i++)
        if (*lines.at[i])
            text_printf(&printer.text, "# %s\n", lines.at[i]);
    text_printf(&printer.text, "schedule %s {\n", spelling(ctx, layer->name));
    for (int i = 0; i < layer->packings.count; i++)
        print_packing(&printer, bare->inputs, &layer->packings.at[i]);
    for (int i = 0; i < layer->steps.count; i++)
        print_step(&printer, &layer->steps.at[i]);
    put(&printer, "}\n");
    return text_string(&printer.text);
}

static int parse_position(Parser *parser)
{
    if (parser->token->kind != TOKEN_INTEGER)
        fail_expected(parser, "a position, from 0");
    return (int)number_value(parser, parse_number(parser), DTYPE_I32).integer;
}

static Packing parse_packing(Parser *parser)
{
    Packing packing = {.origin = point_at(parser, parser->token)};
    expect_token(parser, "pack");
    if (is_name(parser->token))
        packing.name = parser->token++->text;
    else
        packing.input = parse_position(parser);
    expect_token(parser, "axis");
    packing.axis = parse_position(parser);
    expect_token(parser, "by");
    packing.block = expect_integer(parser);
    packing.padded_block = accept_token(parser, "padded") ? expect_integer(parser) : packing.block;
    expect_token(parser, "order");
    IntVector order = {0};
    while (more_items(parser, ";", order.count))
        PUSH(parser->ctx, order, parse_position(parser));
    packing.order = AS_INTS(order);
    return packing;
}

static LayerSchedule parse_layer(Parser *parser, const LayerSchedules *earlier)
{
    expect_token(parser, "schedule");
    const Token *name = expect_name(parser, "a layer's name");
    if (find_layer(earlier, name->text))
        fail_at(parser, name, "the layer '%s' has a schedule already", name->text);
    LayerSchedule layer = {name->text, point_at(parser, name)};
    expect_token(parser, "{");
    while (!accept_token(parser, "}")) {
        if (is_token(parser->token, "pack") && !is_token(parser->token + 1, ":"))
            PUSH(parser->ctx, layer.packings, parse_packing(parser));
        else
            PUSH(parser->ctx, layer.steps, parse_step(parser));
    }
    return layer;
}

const LayerSchedules *parse_schedule_file(Context *ctx, const char *path, Bytes source)
{
    const Origin *outer = ctx->origin;
    Parser parser = start_parser(ctx, path, source);
    LayerSchedules *layers = NEW(ctx, LayerSchedules);
    while (parser.token->kind != TOKEN_END)
        PUSH(ctx, *layers, parse_layer(&parser, layers));
    ctx->origin = outer;
    return layers;
}
