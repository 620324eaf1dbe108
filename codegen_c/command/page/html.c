#include "codegen_c/command/page/html.h"

#include <inttypes.h>
#include <string.h>

#include "codegen_c/command/report.h"

enum { LONGEST_NAME = 200, LONGEST_CHARACTER = 4, FIRST_WIDE_CHARACTER = 0x1100 };

void add_escaped(Text *out, const char *text, size_t length)
{
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < COUNT_OF(entities) && entities[byte])
            text_add(out, entities[byte]);
        else
            text_append(out, &text[i], 1);
    }
}

/* Unicode's soft hyphen, spaces of no width, separators of lines, controls of direction, marks of order and tags. */
static bool is_invisible(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0xad, 0xad},     {0x61c, 0x61c},   {0x180e, 0x180e},
                                         {0x200b, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f},
                                         {0xfeff, 0xfeff}, {0xfff9, 0xffff}, {0xe0000, 0xe007f}};
    for (int i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

/* Of valid UTF-8. */
static uint32_t first_character(const char *text, size_t *length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t code = bytes[0];
    for (*length = 1; (bytes[*length] & 0xc0) == 0x80; ++*length)
        code = code << 6 | (bytes[*length] & 0x3fU);
    return *length == 1 ? code : code & ((1U << (5 * *length + 1)) - 1);
}

Label label_of(Context *ctx, const char *text, int most_columns)
{
    size_t enough = (size_t)(most_columns + 1) * LONGEST_CHARACTER;
    const char *at = printable(ctx, string_copy(ctx, text, strnlen(text, enough)));
    Text html = {ctx};
    int columns = 0;
    for (size_t length = 0; *at && columns < most_columns; at += length) {
        uint32_t code = first_character(at, &length);
        if (is_invisible(code)) {
            const char *spelling = string_printf(ctx, "\\u%04" PRIx32, code);
            text_add(&html, spelling);
            columns += (int)strlen(spelling);
        } else {
            add_escaped(&html, at, length);
            columns += code >= FIRST_WIDE_CHARACTER ? 2 : 1;
        }
    }
    text_add(&html, *at ? "&hellip;" : "");
    return (Label){text_string(&html), columns + (*at != '\0')};
}

const char *html_text(Context *ctx, const char *text)
{
    return label_of(ctx, text, LONGEST_NAME).html;
}

void open_scroller(const char *label, Text *out)
{
    text_printf(out, "<div class=\"scroll\" tabindex=\"0\" role=\"group\" aria-label=\"%s\">", label);
}

const char *grouped_digits(Context *ctx, int64_t number)
{
    if (number < 1000)
        return string_printf(ctx, "%" PRId64, number);
    return string_printf(ctx, "%s,%03" PRId64, grouped_digits(ctx, number / 1000), number % 1000);
}

const char *percentage(Context *ctx, int64_t part, int64_t whole)
{
    return string_printf(ctx, "%.6g%%", whole > 0 ? 100 * (double)part / (double)whole : 0);
}
