/* Wording results for people and as JSON. Names from a model are any bytes, and stay text in both. */
#ifndef TENON_CODEGEN_C_COMMAND_REPORT_H
#define TENON_CODEGEN_C_COMMAND_REPORT_H

#include "support/context.h"

/* Prints to standard error, ending the line. An empty message prints nothing. */
void print_message(const char *prefix, const char *message);

/* With a question mark for each control character, and each byte that is not UTF-8. */
const char *printable(Context *ctx, const char *text);

/* "12.3 us", "4.56 ms" */
const char *duration_text(Context *ctx, double seconds);

const char *json_string(Context *ctx, const char *text); /* with its quotes */
const char *json_real(Context *ctx, double value);       /* null unless it is finite */

/* The model's nodes or lines that a layer comes from, each passed through `quote`, with commas between. */
const char *node_list(Context *ctx, const Origin *origin, const char *(*quote)(Context *ctx, const char *text));

/* What goes before the item at this position of a list. */
static inline const char *comma_before(int64_t position)
{
    return position > 0 ? ", " : "";
}

#endif
