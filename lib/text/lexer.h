/* Splitting .tn text into tokens. */
#ifndef TENON_TEXT_LEXER_H
#define TENON_TEXT_LEXER_H

#include "support/file.h"

typedef enum TokenKind { TOKEN_END, TOKEN_WORD, TOKEN_STRING, TOKEN_INTEGER, TOKEN_REAL, TOKEN_SYMBOL } TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text; /* of a string: its contents, with the escapes undone */
    int line, column;
} Token;

/* Whether `text` would be one TOKEN_WORD: like a C identifier, but with the letters of any script. */
bool is_word(const char *text);

/* Every token of `source`, and then a TOKEN_END. `path` is for errors. Leaves ctx->origin in this text. */
const Token *read_tokens(Context *ctx, const char *path, Bytes source);

#endif
