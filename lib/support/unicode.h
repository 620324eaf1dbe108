/* UTF-8, and the other ways in which editors save text. */
#ifndef TENON_SUPPORT_UNICODE_H
#define TENON_SUPPORT_UNICODE_H

#include "support/file.h"

typedef struct Character {
    uint32_t code;
    int length; /* in bytes; 0 if they are not UTF-8 */
} Character;

/* The first character of a string. */
Character first_character(const char *text);

/* A text file's contents without a byte-order mark, converted if that says UTF-16. A zero byte follows them. */
Bytes as_utf8(Context *ctx, Bytes file);

#endif
