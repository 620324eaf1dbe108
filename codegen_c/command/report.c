#include "codegen_c/command/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/number.h"
#include "support/text.h"

/* The length of the UTF-8 character at `text`; 0 if it is malformed or a control character. */
static size_t visible_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    unsigned long code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const unsigned long least_of_length[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_of_length[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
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
