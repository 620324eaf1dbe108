#include "text/lexer.h"

#include <limits.h>
#include <string.h>

#include "support/text.h"
#include "support/unicode.h"
#include "text/syntax.h"

typedef struct Lexer {
    Context *ctx;
    const char *at, *end; /* a zero byte is at the end */
    Origin *place;        /* of `at`; errors point here */
} Lexer;

/* Zero past the end. */
static char peek(const Lexer *lexer, int ahead)
{
    return lexer->end - lexer->at > ahead ? lexer->at[ahead] : '\0';
}

static bool looking_at(const Lexer *lexer, const char *text)
{
    return (size_t)(lexer->end - lexer->at) >= strlen(text) && memcmp(lexer->at, text, strlen(text)) == 0;
}

static bool at_line_end(const Lexer *lexer)
{
    return lexer->at == lexer->end || *lexer->at == '\n' || *lexer->at == '\r';
}

/* A line ends in LF, CRLF or CR, and a column is one character of UTF-8. */
static char advance(Lexer *lexer)
{
    char c = *lexer->at++;
    if (c == '\n' || (c == '\r' && peek(lexer, 0) != '\n')) {
        lexer->place->line++;
        lexer->place->column = 1;
    } else if (((unsigned char)c & 0xc0) != 0x80) {
        lexer->place->column++;
    }
    return c;
}

static void advance_by(Lexer *lexer, int bytes)
{
    for (int i = 0; i < bytes; i++)
        advance(lexer);
}

/* Those beyond ASCII come with text that is pasted from a page, or joined from files that have byte-order marks. */
static int blank_length(const char *at)
{
    enum {
        NO_BREAK_SPACE = 0xa0,
        NARROW_NO_BREAK_SPACE = 0x202f,
        IDEOGRAPHIC_SPACE = 0x3000,
        BYTE_ORDER_MARK = 0xfeff
    };
    Character c = first_character(at);
    bool is_blank = (*at && strchr(" \t\r\n\f", *at)) || c.code == NO_BREAK_SPACE || c.code == NARROW_NO_BREAK_SPACE ||
                    c.code == IDEOGRAPHIC_SPACE || c.code == BYTE_ORDER_MARK;
    return is_blank ? c.length : 0;
}

static void skip_blanks(Lexer *lexer)
{
    while (*lexer->at == '#' || blank_length(lexer->at) > 0) {
        if (*lexer->at != '#')
            advance_by(lexer, blank_length(lexer->at));
        else
            while (!at_line_end(lexer))
                advance(lexer);
    }
}

/* Letters of any script, but not the blocks of signs, so that a typographic minus or quote never joins a name. */
static bool is_foreign_letter(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0xb5, 0xb5},     {0xc0, 0xd6},      {0xd8, 0xf6},     {0xf8, 0x1fff},
                                         {0x2070, 0x209f}, {0x2100, 0x214f},  {0x2c00, 0x2dff}, {0x3005, 0x3007},
                                         {0x3040, 0xd7ff}, {0xf900, 0xfdff},  {0xff21, 0xff3a}, {0xff41, 0xff5a},
                                         {0xff66, 0xffdc}, {0x10000, 0x3ffff}};
    for (int i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

static int word_length(const char *text)
{
    const char *end = text;
    for (Character c; c = first_character(end), c.length > 1 ? is_foreign_letter(c.code) : is_name_character(*end);)
        end += c.length;
    return (int)(end - text);
}

bool is_word(const char *text)
{
    return *text && !is_digit(*text) && text[word_length(text)] == '\0';
}

static void skip_digits(Lexer *lexer)
{
    while (is_digit(peek(lexer, 0)))
        advance(lexer);
}

/* A point needs a digit after it, so that "0..n" is a range. */
static TokenKind skip_number(Lexer *lexer)
{
    TokenKind kind = TOKEN_INTEGER;
    skip_digits(lexer);
    if (peek(lexer, 0) == '.' && is_digit(peek(lexer, 1))) {
        advance(lexer);
        skip_digits(lexer);
        kind = TOKEN_REAL;
    }
    int sign = peek(lexer, 1) == '+' || peek(lexer, 1) == '-';
    if ((peek(lexer, 0) == 'e' || peek(lexer, 0) == 'E') && is_digit(peek(lexer, 1 + sign))) {
        advance_by(lexer, 1 + sign);
        skip_digits(lexer);
        kind = TOKEN_REAL;
    }
    if (is_name_character(peek(lexer, 0)) || (peek(lexer, 0) == '.' && peek(lexer, 1) != '.'))
        fail(lexer->ctx, TENON_INVALID_INPUT,
             "a number cannot go on with '%c'; write it as in 12, 0.5, 1e-3 or f64(0.5)", peek(lexer, 0));
    return kind;
}

static int hex_value(char c)
{
    if (is_digit(c))
        return c - '0';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

static unsigned char read_escape(Lexer *lexer)
{
    char kind = peek(lexer, 1);
    int high = hex_value(peek(lexer, 2)), low = hex_value(peek(lexer, 3));
    bool is_byte = kind == 'x' && high >= 0 && low >= 0 && high + low > 0;
    if (!is_byte && kind != 'n' && kind != '"' && kind != '\\')
        fail(lexer->ctx, TENON_INVALID_INPUT, "unknown escape; a string may have \\\\, \\\", \\n and \\x01 to \\xff");
    advance_by(lexer, is_byte ? 4 : 2);
    return (unsigned char)(is_byte ? high * 16 + low : kind == 'n' ? '\n' : kind);
}

static const char *read_string(Lexer *lexer)
{
    Text text = {lexer->ctx};
    advance(lexer);
    for (;;) {
        const char *start = lexer->at;
        while (!strchr("\"\\\r\n", peek(lexer, 0)))
            advance(lexer);
        size_t length = (size_t)(lexer->at - start);
        if (peek(lexer, 0) == '"' && text.length == 0) {
            advance(lexer);
            return string_copy(lexer->ctx, start, length);
        }
        text_append(&text, start, length);
        if (peek(lexer, 0) != '\\')
            break;
        unsigned char escaped = read_escape(lexer);
        text_append(&text, &escaped, 1);
    }
    if (peek(lexer, 0) != '"')
        fail(lexer->ctx, TENON_INVALID_INPUT, "expected '\"' to end the string before the end of the line");
    advance(lexer);
    return text_string(&text);
}

static const char *read_symbol(Lexer *lexer)
{
    static const char *const symbols[] = {"->", "..", "==", "!=", "<=", ">=", "<<", ">>", "(", ")", "[",
                                          "]",  "{",  "}",  ",",  ";",  ":",  ".",  "=",  "@", "+", "-",
                                          "*",  "/",  "%",  "&",  "|",  "^",  "!",  "<",  ">"};
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        if (*symbols[i] == *lexer->at && looking_at(lexer, symbols[i])) {
            advance_by(lexer, (int)strlen(symbols[i]));
            return symbols[i];
        }
    }
    Character c = first_character(lexer->at);
    if (c.length == 0)
        fail(lexer->ctx, TENON_INVALID_INPUT, "the byte 0x%02x is not UTF-8; save the file as UTF-8",
             (uint8_t)*lexer->at);
    const char *shown = c.code > ' ' && c.code <= '~' ? string_printf(lexer->ctx, "'%c'", *lexer->at)
                                                      : string_printf(lexer->ctx, "U+%04X", (unsigned)c.code);
    fail(lexer->ctx, TENON_INVALID_INPUT, "the character %s has no meaning outside strings and comments", shown);
}

static Token read_token(Lexer *lexer, bool follows_point)
{
    skip_blanks(lexer);
    Token token = {TOKEN_END, "", lexer->place->line, lexer->place->column};
    const char *start = lexer->at;
    if (start == lexer->end)
        return token;
    if (is_digit(*start)) {
        if (follows_point) /* so that t.0.1 names a part of a part */
            skip_digits(lexer);
        token.kind = follows_point ? TOKEN_INTEGER : skip_number(lexer);
        token.text = string_copy(lexer->ctx, start, (size_t)(lexer->at - start));
    } else if (word_length(start) > 0) {
        advance_by(lexer, word_length(start));
        token.kind = TOKEN_WORD;
        token.text = string_copy(lexer->ctx, start, (size_t)(lexer->at - start));
    } else if (*start == '"') {
        token.kind = TOKEN_STRING;
        token.text = read_string(lexer);
    } else {
        token.kind = TOKEN_SYMBOL;
        token.text = read_symbol(lexer);
    }
    return token;
}

const Token *read_tokens(Context *ctx, const char *path, Bytes source)
{
    Origin *place = NEW(ctx, Origin);
    *place = (Origin){.file = path, .line = 1, .column = 1};
    ctx->origin = place;
    source = as_utf8(ctx, source);
    if (source.size >= INT_MAX)
        fail(ctx, TENON_INVALID_INPUT, "a .tn file must be smaller than 2 GiB");
    place->source = (const char *)source.at;
    Lexer lexer = {ctx, place->source, place->source + source.size, place};

    VECTOR(Token) tokens = {0};
    do {
        bool follows_point =
            tokens.count > 0 && LAST(tokens).kind == TOKEN_SYMBOL && string_equal(LAST(tokens).text, ".");
        PUSH(ctx, tokens, read_token(&lexer, follows_point));
    } while (LAST(tokens).kind != TOKEN_END);
    return tokens.at;
}
