#include "text/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(Text *text, Bytes bytes)
{
    for (size_t start = 0; start < bytes.size; start += 3) {
        size_t count = bytes.size - start < 3 ? bytes.size - start : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes.at[start + i] << (16 - 8 * i);
        char digits[] = "====";
        for (size_t i = 0; i <= count; i++)
            digits[i] = alphabet[group >> (18 - 6 * i) & 63];
        text_append(text, digits, 4);
    }
}

bool base64_decode(Text *bytes, const char *digits)
{
    size_t length = strlen(digits);
    if (length % 4 != 0)
        return false;
    for (size_t padding = 0; padding < 2 && length > 0 && digits[length - 1] == '='; padding++)
        length--;
    for (size_t start = 0; start < length; start += 4) {
        size_t count = length - start < 4 ? length - start : 4;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++) {
            const char *digit = strchr(alphabet, digits[start + i]);
            if (!digit)
                return false;
            group |= (uint32_t)(digit - alphabet) << (18 - 6 * i);
        }
        const uint8_t decoded[] = {(uint8_t)(group >> 16), (uint8_t)(group >> 8), (uint8_t)group};
        text_append(bytes, decoded, count - 1);
    }
    return true;
}
