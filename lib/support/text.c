#include "support/text.h"

#include <stdio.h>
#include <string.h>

/* Texts larger than this are in blocks of their own, so that growing gives the old copy back. */
enum { LARGE_TEXT_BYTES = 4096 };

static void reserve(Text *text, size_t extra)
{
    if (text->length + extra < text->capacity)
        return;
    size_t capacity = 2 * (text->length + extra) + 32;
    char *bytes = capacity > LARGE_TEXT_BYTES ? block_alloc(text->ctx, capacity) : arena_alloc(text->ctx, capacity, 1);
    if (text->length > 0)
        memcpy(bytes, text->bytes, text->length);
    if (text->capacity > LARGE_TEXT_BYTES)
        block_free(text->ctx, text->bytes);
    text->bytes = bytes;
    text->capacity = capacity;
}

void text_append(Text *text, const void *bytes, size_t length)
{
    reserve(text, length);
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0)
        fail(text->ctx, TENON_SYSTEM_ERROR, "a string is too long to format");
    reserve(text, (size_t)length);
    vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

const char *string_printf(Context *ctx, const char *format, ...)
{
    Text text = {ctx};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return text_string(&text);
}

const char *string_copy(Context *ctx, const char *bytes, size_t length)
{
    char *copy = arena_alloc(ctx, length + 1, 1);
    if (length > 0)
        memcpy(copy, bytes, length);
    return copy;
}

bool string_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

StringVector string_split(Context *ctx, const char *string, char separator)
{
    StringVector pieces = {0};
    for (const char *end = NULL; (end = strchr(string, separator)); string = end + 1)
        PUSH(ctx, pieces, string_copy(ctx, string, (size_t)(end - string)));
    PUSH(ctx, pieces, string);
    return pieces;
}

static const char *change_case(Context *ctx, const char *string, char from_a, char to_a)
{
    char *changed = arena_copy(ctx, string, strlen(string) + 1, 1);
    for (char *c = changed; *c; c++)
        if (*c >= from_a && *c < from_a + 26)
            *c = (char)(*c - from_a + to_a);
    return changed;
}

const char *string_lower(Context *ctx, const char *string)
{
    return change_case(ctx, string, 'A', 'a');
}

const char *string_upper(Context *ctx, const char *string)
{
    return change_case(ctx, string, 'a', 'A');
}

bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

const char *place_text(Context *ctx, const Origin *origin)
{
    if (!origin || !origin->file || origin->line == 0)
        return "";
    return string_printf(ctx, " at %s:%d:%d", origin->file, origin->line, origin->column);
}

const char *identifier_from(Context *ctx, const char *text)
{
    while (*text && !is_letter(*text) && !is_digit(*text))
        text++;
    Text name = {ctx};
    if (!is_letter(*text))
        text_add(&name, *text ? "model_" : "model");
    for (; *text && name.length < MAX_NAME_LENGTH; text++)
        text_append(&name, is_letter(*text) || is_digit(*text) ? text : "_", 1);
    return text_string(&name);
}
