/* Building strings in the context's arena. */
#ifndef TENON_SUPPORT_TEXT_H
#define TENON_SUPPORT_TEXT_H

#include <stdarg.h>

#include "support/vector.h"

/* A growing string, which may also hold binary data. Start one with `Text text = {ctx};`. */
typedef struct Text {
    Context *ctx;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The contents, ending in a zero byte; valid until the text next grows. */
const char *text_string(const Text *text);

const char *string_printf(Context *ctx, const char *format, ...) PRINTF_LIKE(2, 3);
const char *string_copy(Context *ctx, const char *bytes, size_t length);
bool string_equal(const char *a, const char *b);
bool string_starts_with(const char *string, const char *prefix);

/* The pieces between the separators, empty ones included. */
StringVector string_split(Context *ctx, const char *string, char separator);

/* ASCII only, whatever the locale. */
const char *string_lower(Context *ctx, const char *string);
const char *string_upper(Context *ctx, const char *string);
bool is_digit(char c);
bool is_letter(char c);

/* For a message: " at FILE:LINE:COLUMN", or nothing if the origin, which may be NULL, is no place in a text. */
const char *place_text(Context *ctx, const Origin *origin);

/* Any text as an identifier. None starts with an underscore, which would give macros that C reserves. */
enum { MAX_NAME_LENGTH = 40 };
const char *identifier_from(Context *ctx, const char *text);

#endif
