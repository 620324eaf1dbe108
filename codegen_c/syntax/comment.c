/* Comments, which are where a model's own text enters the generated code. */
#include <string.h>

#include "codegen_c/syntax/print.h"

enum { LONGEST_QUOTED_NAME = 88 };

static bool is_printable(char c)
{
    return c >= ' ' && c <= '~';
}

const char *c_quote_name(Context *ctx, const char *name)
{
    Text quoted = {ctx};
    for (; *name && quoted.length < LONGEST_QUOTED_NAME; name++) {
        if (is_printable(*name))
            text_printf(&quoted, "%s%c", *name == '"' ? "\\" : "", *name);
        else
            text_printf(&quoted, "\\x%02x", (unsigned)(uint8_t)*name);
    }
    return string_printf(ctx, "\"%s%s\"", text_string(&quoted), *name ? "..." : "");
}

/* Breaks up whatever would end the comment, start another or form a trigraph. */
static const char *defuse(Context *ctx, const char *text)
{
    Text safe = {ctx};
    for (const char *c = text; *c; c++) {
        text_append(&safe, is_printable(*c) || *c == '\n' ? c : "?", 1);
        bool is_question = safe.bytes[safe.length - 1] == '?' && c[1] && (c[1] == '?' || !is_printable(c[1]));
        if ((c[0] == '*' && c[1] == '/') || (c[0] == '/' && c[1] == '*') || (is_question && c[1] != '\n'))
            text_add(&safe, "\\");
    }
    return text_string(&safe);
}

/* How much of a line goes before the break: whole words, unless a single word is too long. */
static int wrapped_length(const char *line, int length, int room)
{
    if (length <= room)
        return length;
    int end = room;
    while (end > 0 && line[end] != ' ')
        end--;
    return end > 0 ? end : room;
}

static void print_wrapped(Text *out, const char *line, int length, int indent)
{
    enum { LEAST_ROOM = 20 };
    int margin = (int)strspn(line, " ");
    int hanging = margin > 0 ? margin + INDENT : 0;
    line += margin;
    length -= margin;
    do {
        int room = LINE_WIDTH - indent - 3 - margin;
        int taken = wrapped_length(line, length, room > LEAST_ROOM ? room : LEAST_ROOM);
        text_printf(out, "%*s *%*s%.*s\n", indent, "", taken > 0 ? margin + 1 : 0, "", taken, line);
        while (taken < length && line[taken] == ' ')
            taken++;
        line += taken;
        length -= taken;
        margin = hanging;
    } while (length > 0);
}

void c_print_comment(Text *out, const char *text, int indent)
{
    text = defuse(out->ctx, text);
    if (!strchr(text, '\n') && indent + (int)strlen(text) + 6 <= LINE_WIDTH) {
        text_printf(out, "%*s/* %s */\n", indent, "", text);
        return;
    }
    text_printf(out, "%*s/*\n", indent, "");
    while (*text) {
        int length = (int)strcspn(text, "\n");
        print_wrapped(out, text, length, indent);
        text += length + (text[length] == '\n');
    }
    text_printf(out, "%*s */\n", indent, "");
}
