/* SHA-256, as FIPS 180-4 defines it. */
#ifndef TENON_SUPPORT_SHA256_H
#define TENON_SUPPORT_SHA256_H

#include "support/file.h"

/* 64 hexadecimal digits, as sha256sum prints them. */
const char *sha256_text(Context *ctx, Bytes message);

#endif
