#include "codegen_c/command/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/number.h"
#include "support/text.h"
#include "support/unicode.h"

/* The length of the UTF-8 character at `text`; 0 if it is malformed or a control character. */
static size_t visible_length(const char *text)
{
    enum { DELETE = 0x7f, CONTROLS_END = 0xa0 };
    Character c = first_character(text);
    return c.code < ' ' || (c.code >= DELETE && c.code < CONTROLS_END) ? 0 : (size_t)c.length;
}

void print_message(const char *prefix, const char *message)
{
    if (!*message)
        return;
    fputs(prefix, stderr);
    const char *at = message;
    while (*at) {
        size_t length = *at == '\n' || *at == '\t' ? 1 : visible_length(at);
        fwrite(length ? at : "?", 1, length ? length : 1, stderr);
        at += length ? length : 1;
    }
    if (at[-1] != '\n')
        fputc('\n', stderr);
}

const char *printable(Context *ctx, const char *text)
{
    char *copy = arena_copy(ctx, text, strlen(text) + 1, 1);
    for (char *at = copy; *at; at += visible_length(at))
        if (visible_length(at) == 0)
            *at = '?';
    return copy;
}

const char *duration_text(Context *ctx, double seconds)
{
    const char *unit = seconds < 1e-3 ? "us" : seconds < 1 ? "ms" : "s";
    double amount = seconds * (seconds < 1e-3 ? 1e6 : seconds < 1 ? 1e3 : 1);
    return string_printf(ctx, "%.*f %s", amount < 10 ? 2 : 1, amount, unit);
}

const char *json_string(Context *ctx, const char *text)
{
    Text json = {ctx};
    text_add(&json, "\"");
    while (*text) {
        size_t length = visible_length(text);
        if (*text == '"' || *text == '\\')
            text_add(&json, "\\");
        if (length > 0)
            text_append(&json, text, length);
        else
            text_printf(&json, "\\u%04x", (unsigned char)*text < 0x80 ? (unsigned)*text : 0xfffdU);
        text += length ? length : 1;
    }
    text_add(&json, "\"");
    return text_string(&json);
}

const char *json_real(Context *ctx, double value)
{
    if (!isfinite(value))
        return "null";
    char *text = NEW_ARRAY(ctx, char, REAL_TEXT_CAPACITY);
    format_real(text, value, false);
    return text;
}

const char *node_list(Context *ctx, const Origin *origin, const char *(*quote)(Context *ctx, const char *text))
{
    Text list = {ctx};
    const char *previous = NULL;
    for (; origin; origin = origin->next) {
        const char *name =
            origin->node || origin->line == 0 ? origin->node : string_printf(ctx, "line %d", origin->line);
        if (!name || string_equal(name, previous))
            continue;
        text_printf(&list, "%s%s", previous ? ", " : "", quote(ctx, name));
        previous = name;
    }
    return text_string(&list);
}
