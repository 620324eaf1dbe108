#include "codegen_c/command/page/listing.h"

#include <string.h>

#include "codegen_c/command/page/html.h"

typedef enum TokenKind { TOKEN_OTHER, TOKEN_WORD, TOKEN_COMMENT, TOKEN_DIRECTIVE } TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *start, *end;
} Token;

static bool is_in_word(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* Where `stop` next comes without a backslash before it. */
static const char *find_unescaped(const char *at, char stop)
{
    while (*at && *at != stop)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

static Token token_at(const char *start)
{
    Token token = {TOKEN_OTHER, start, start + 1};
    if (string_starts_with(start, "/*")) {
        for (token.end = start + 2; *token.end && !string_starts_with(token.end, "*/");)
            token.end++;
        token = (Token){TOKEN_COMMENT, start, token.end + (*token.end ? 2 : 0)};
    } else if (*start == '#') {
        token = (Token){TOKEN_DIRECTIVE, start, find_unescaped(start, '\n')};
    } else if (*start == '"' || *start == '\'') {
        token.end = find_unescaped(start + 1, *start);
        token.end += *token.end != '\0';
    } else if (is_in_word(*start)) {
        for (token.kind = TOKEN_WORD; is_in_word(*token.end);)
            token.end++;
    }
    return token;
}

static size_t length_of(Token token)
{
    return (size_t)(token.end - token.start);
}

static void add_definition(Context *ctx, Listing *listing, int file_number, Token name, Definition definition)
{
    const char *word = string_copy(ctx, name.start, length_of(name));
    if (map_get_name(&listing->by_name, word)) /* in another arm of an #if */
        return;
    definition.id =
        file_number == 0 ? string_printf(ctx, "c-%s", word) : string_printf(ctx, "c%d-%s", file_number, word);
    PUSH(ctx, listing->definitions, arena_copy(ctx, &definition, 1, sizeof definition));
    map_put_name(ctx, &listing->by_name, word, LAST(listing->definitions));
}

/* The printer puts a blank line before each function, and the braces of its body on lines of their own. */
static void find_definitions(Context *ctx, Listing *listing, int file_number)
{
    const char *paragraph = listing->source;
    Token name = {0};
    bool is_in_body = false;
    int brackets = 0;
    for (Token token = {.end = listing->source}; *token.end;) {
        token = token_at(token.end);
        brackets += (*token.start == '(') - (*token.start == ')');
        if (is_in_body && string_starts_with(token.start, "\n}\n")) {
            token.end += 2;
            add_definition(ctx, listing, file_number, name, (Definition){NULL, paragraph, token.end, {ctx}});
            paragraph = token.end + (*token.end == '\n');
            is_in_body = false;
            name = (Token){0};
        } else if (is_in_body) {
            continue;
        } else if (string_starts_with(token.start, "\n{\n")) {
            is_in_body = name.start != NULL;
        } else if (string_starts_with(token.start, "\n\n")) {
            paragraph = token.start + 2;
            name = (Token){0};
        } else if (token.kind == TOKEN_WORD && *token.end == '(' && brackets == 0 && *token.start != '_') {
            name = token;
        }
    }
}

void add_listing(Context *ctx, Listings *listings, const OutputFile *file)
{
    Listing listing = {file->name, string_copy(ctx, (const char *)file->contents.at, file->contents.size)};
    find_definitions(ctx, &listing, listings->count);
    PUSH(ctx, *listings, listing);
}

Definition *find_definition(const Listings *listings, const char *name)
{
    Definition *found = NULL;
    for (int i = 0; i < listings->count && !found; i++)
        found = map_get_name(&listings->at[i].by_name, name);
    return found;
}

/* The function that a word calls or passes: one of its own file, or else of another. */
static const Definition *named_function(Context *ctx, const Listings *listings, const Listing *listing, Token word)
{
    if (!strchr("(,)", *word.end))
        return NULL;
    const char *name = string_copy(ctx, word.start, length_of(word));
    const Definition *own = map_get_name(&listing->by_name, name);
    return own ? own : find_definition(listings, name);
}

static void print_tokens(const Listings *listings, const Listing *listing, const char *start, const char *end,
                         Text *out)
{
    for (Token token = {.end = start}; token.end < end;) {
        token = token_at(token.end);
        const Definition *target = token.kind == TOKEN_WORD ? named_function(out->ctx, listings, listing, token) : NULL;
        const char *element = token.kind == TOKEN_COMMENT ? "i" : token.kind == TOKEN_DIRECTIVE ? "b" : NULL;
        if (target)
            text_printf(out, "<a href=\"#%s\">", target->id);
        else if (element)
            text_printf(out, "<%s>", element);
        add_escaped(out, token.start, length_of(token));
        if (target || element)
            text_printf(out, "</%s>", target ? "a" : element);
    }
}

void print_listing(const Listings *listings, const Listing *listing, Text *out)
{
    const char *at = listing->source;
    text_printf(out, "<pre tabindex=\"0\" data-file=\"%s\">", html_text(out->ctx, listing->name));
    for (int i = 0; i < listing->definitions.count; i++) {
        const Definition *definition = listing->definitions.at[i];
        print_tokens(listings, listing, at, definition->start, out);
        text_printf(out, "<span class=\"function\" id=\"%s\">", definition->id);
        if (definition->links.length > 0)
            text_printf(out, "<span class=\"callers\">%s</span>", text_string(&definition->links));
        print_tokens(listings, listing, definition->start, definition->end, out);
        text_add(out, "</span>");
        at = definition->end;
    }
    print_tokens(listings, listing, at, at + strlen(at), out);
    text_add(out, "</pre>\n");
}
