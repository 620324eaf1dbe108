#include "support/unicode.h"

#include <string.h>

#include "support/text.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATES_END = 0xe000,
    SURROGATE_BITS = 10,
    FIRST_PAIRED_CODE = 0x10000,
    LAST_CODE = 0x10ffff,
    MOST_UTF8_BYTES = 4
};

/* By a character's length in UTF-8. */
static const uint32_t least_codes[MOST_UTF8_BYTES + 1] = {0, 0, 0x80, 0x800, FIRST_PAIRED_CODE};

static bool is_surrogate(uint32_t code)
{
    return code >= HIGH_SURROGATES && code < SURROGATES_END;
}

Character first_character(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return (Character){bytes[0], 1};
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return (Character){0};
    int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return (Character){0};
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_valid = code >= least_codes[length] && code <= LAST_CODE && !is_surrogate(code);
    return is_valid ? (Character){code, length} : (Character){0};
}

static void add_character(Text *text, uint32_t code)
{
    int length = MOST_UTF8_BYTES;
    while (code < least_codes[length])
        length--;
    uint8_t bytes[MOST_UTF8_BYTES];
    for (int i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (uint8_t)(0x80 | (code & 0x3f));
    bytes[0] = (uint8_t)(length == 1 ? code : code | 0xff00U >> length);
    text_append(text, bytes, (size_t)length);
}

/* The file's first byte tells the order. Past its end there is half a pair, which no valid text ends with. */
static uint32_t utf16_unit(Bytes file, size_t start)
{
    size_t high = file.at[0] == 0xff;
    return start + 1 < file.size ? (uint32_t)file.at[start + high] << 8 | file.at[start + 1 - high] : HIGH_SURROGATES;
}

static Bytes from_utf16(Context *ctx, Bytes file)
{
    Text text = {ctx};
    for (size_t start = 2; start < file.size; start += 2) {
        uint32_t code = utf16_unit(file, start), next = utf16_unit(file, start + 2);
        if (is_surrogate(code) && code < LOW_SURROGATES && is_surrogate(next) && next >= LOW_SURROGATES) {
            code = FIRST_PAIRED_CODE + ((code - HIGH_SURROGATES) << SURROGATE_BITS | (next - LOW_SURROGATES));
            start += 2;
        }
        if (code == 0 || is_surrogate(code))
            fail(ctx, TENON_INVALID_INPUT, "the file starts as UTF-16 does, but byte %zu is not; save it as UTF-8",
                 start);
        add_character(&text, code);
    }
    return string_bytes(text_string(&text));
}

static bool starts_with(Bytes file, const char *mark)
{
    return file.size >= strlen(mark) && memcmp(file.at, mark, strlen(mark)) == 0;
}

Bytes as_utf8(Context *ctx, Bytes file)
{
    static const char utf8_mark[] = "\xef\xbb\xbf";
    if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
        return from_utf16(ctx, file);
    if (starts_with(file, utf8_mark))
        file = (Bytes){file.at + strlen(utf8_mark), file.size - strlen(utf8_mark)};
    return (Bytes){(const uint8_t *)string_copy(ctx, (const char *)file.at, file.size), file.size};
}
