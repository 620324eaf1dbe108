/* Text and numbers as they go into a page. Whatever came from a model enters the page through these. */
#ifndef TENON_CODEGEN_C_COMMAND_PAGE_HTML_H
#define TENON_CODEGEN_C_COMMAND_PAGE_HTML_H

#include "support/text.h"

/* Adds text that is known to be printable, unchanged but for the characters of markup. */
void add_escaped(Text *out, const char *text, size_t length);

typedef struct Label {
    const char *html; /* safe in an element, and in a quoted attribute */
    int columns;      /* its width in a monospaced font */
} Label;

/* Any bytes, cut short after this many columns. Characters that do not show, or that reorder others, are spelled out.
 */
Label label_of(Context *ctx, const char *text, int most_columns);

/* Likewise, with room for any sensible name. */
const char *html_text(Context *ctx, const char *text);

/* Opens a <div> that scrolls, and that the keyboard can reach. `label` is markup. */
void open_scroller(const char *label, Text *out);

const char *grouped_digits(Context *ctx, int64_t number); /* "1,234,567" */

/* "12.345%"; "0%" if the whole is 0. */
const char *percentage(Context *ctx, int64_t part, int64_t whole);

#endif
