/* Base64 (RFC 4648), in which the bytes of large constants are written. */
#ifndef TENON_TEXT_BASE64_H
#define TENON_TEXT_BASE64_H

#include "support/file.h"
#include "support/text.h"

void base64_encode(Text *text, Bytes bytes);

/* Appends what `digits` stand for. False unless they are whole groups of four, padded only at the end. */
bool base64_decode(Text *bytes, const char *digits);

#endif
