/* Printing the C syntax tree. */
#ifndef TENON_CODEGEN_C_SYNTAX_PRINT_H
#define TENON_CODEGEN_C_SYNTAX_PRINT_H

#include "codegen_c/syntax/tree.h"

enum { LINE_WIDTH = 120, INDENT = 4 };

void c_print_function(Text *out, const CFunction *function);
void c_print_statement(Text *out, const CStatement *statement, int indent);

/* The columns that it would take on one line. */
int c_flat_width(const CExpression *expression);

/* Any bytes are safe in `text`. Its lines are wrapped, each keeping the indentation that it starts with. */
void c_print_comment(Text *out, const char *text, int indent);

/* A name from a model, in quotes and on one line, for a comment. A very long one is cut short. */
const char *c_quote_name(Context *ctx, const char *name);

#endif
