#include "text/lexer.h"

#include <limits.h>
#include <string.h>

#include "support/text.h"
#include "text/syntax.h"

typedef struct Lexer {
    Context *ctx;
    const char *at, *end;
    Origin *place; /* of `at`; errors point here */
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

static void skip_blanks(Lexer *lexer)
{
    for (char c; (c = peek(lexer, 0)) != '\0' && strchr(" \t\r\n\f#", c);) {
        advance(lexer);
        while (c == '#' && !at_line_end(lexer))
            advance(lexer);
    }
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
        for (int i = 0; i <= sign; i++)
            advance(lexer);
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
    for (int i = 0; i < (is_byte ? 4 : 2); i++)
        advance(lexer);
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
            for (const char *c = symbols[i]; *c; c++)
                advance(lexer);
            return symbols[i];
        }
    }
    unsigned char c = (unsigned char)*lexer->at;
    if (c > ' ' && c < 0x7f)
        fail(lexer->ctx, TENON_INVALID_INPUT, "the character '%c' has no meaning outside strings and comments", c);
    fail(lexer->ctx, TENON_INVALID_INPUT, "found the byte 0x%02x; outside strings and comments, write plain ASCII", c);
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
    } else if (is_name_character(*start)) {
        while (is_name_character(peek(lexer, 0)))
            advance(lexer);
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
    const char *text = source.size > 0 ? (const char *)source.at : "";
    Lexer lexer = {ctx, text, text + source.size, NEW(ctx, Origin)};
    *lexer.place = (Origin){.file = path, .line = 1, .column = 1};
    ctx->origin = lexer.place;
    if (source.size >= INT_MAX)
        fail(ctx, TENON_INVALID_INPUT, "a .tn file must be smaller than 2 GiB");
    if (looking_at(&lexer, "\xff\xfe") || looking_at(&lexer, "\xfe\xff"))
        fail(ctx, TENON_INVALID_INPUT, "the file is in UTF-16; save it as UTF-8");
    if (looking_at(&lexer, "\xef\xbb\xbf"))
        lexer.at += 3;
    lexer.place->source = string_copy(ctx, lexer.at, (size_t)(lexer.end - lexer.at));

    VECTOR(Token) tokens = {0};
    do {
        bool follows_point =
            tokens.count > 0 && LAST(tokens).kind == TOKEN_SYMBOL && string_equal(LAST(tokens).text, ".");
        PUSH(ctx, tokens, read_token(&lexer, follows_point));
    } while (LAST(tokens).kind != TOKEN_END);
    return tokens.at;
}
