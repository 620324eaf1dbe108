/* Parsing @buffer, which is kept as properties; lower/buffer_binding.h reads them. */
#include "lower/buffer_binding.h"
#include "support/suggest.h"
#include "text/parser.h"

static Property parse_setting(Parser *parser, const Token *tensor)
{
    static const char *const keys[] = {"align", "offset_factor", "strided", "broadcast"};
    enum { KEYS_WITH_NUMBERS = 2 };
    const Token *key = expect_name(parser, "align, offset_factor, strided or broadcast");
    StringVector known = {0};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        PUSH(parser->ctx, known, keys[i]);
        if (!string_equal(key->text, keys[i]))
            continue;
        Property property = {string_printf(parser->ctx, "%s.%s", tensor->text, key->text), .number = true};
        if (i < KEYS_WITH_NUMBERS) {
            expect_token(parser, "=");
            property.number = expect_integer(parser);
        }
        return property;
    }
    fail_at(parser, key, "@buffer has align, offset_factor, strided and broadcast, but no '%s'%s", key->text,
            suggest_name(parser->ctx, key->text, known));
}

void parse_binding(Parser *parser, Function *function)
{
    expect_token(parser, "(");
    const Token *tensor = expect_name(parser, "a tensor's name");
    PUSH(parser->ctx, parser->bound_tensors, tensor);
    while (more_items(parser, ")", 1)) {
        const Token *start = parser->token;
        Property property = parse_setting(parser, tensor);
        if (function_property(function, property.key))
            fail_at(parser, start, "'%s' is given twice", start->text);
        function_set_property(parser->ctx, function, property);
    }
}

void check_bindings(Parser *parser, const Function *function)
{
    for (int i = 0; i < parser->bound_tensors.count; i++) {
        const Token *name = parser->bound_tensors.at[i];
        if (!(function->form & (FORM_STAGES | FORM_LOOPS)))
            fail_at(parser, name, "only a kernel can have @buffer");
        const Binding *tensor = scope_find(&parser->scope, name->text, true);
        if (!tensor || nodes_find(function->scratch, tensor->node) >= 0 ||
            (function->returns_scalar && tensor->node == LAST(function->outputs)))
            fail_at(parser, name, "the kernel has no input or output tensor '%s'%s", name->text,
                    suggest_variable(parser, name, true));
        point_at(parser, name);
        buffer_binding(parser->ctx, function, tensor->node);
    }
    parser->bound_tensors.count = 0;
}
