#include "read/jaxpr/parse.h"

#include <string.h>

#include "support/budget.h"
#include "support/text.h"

#define SPACE " \t\r\n"

typedef struct Cursor {
    const char *at, *line_start;
    int line;
} Cursor;

typedef struct Parser {
    Context *ctx;
    const char *path, *source;
    Cursor cursor; /* always at a token, or at the end */
    int depth, equations;
    JaxprFile file;
} Parser;

static int column_of(const Parser *parser)
{
    return (int)(parser->cursor.at - parser->cursor.line_start) + 1;
}

static Origin *here(const Parser *parser)
{
    Origin *origin = NEW(parser->ctx, Origin);
    *origin = (Origin){parser->path, parser->cursor.line, column_of(parser), .source = parser->source};
    return origin;
}

static _Noreturn void fail_expecting(const Parser *parser, const char *expected)
{
    parser->ctx->origin = here(parser);
    fail(parser->ctx, TENON_INVALID_INPUT,
         "expected %s%s; the file must hold just what print(jax.make_jaxpr(f)(...)) shows", expected,
         *parser->cursor.at ? "" : ", but the text ends");
}

/* Moves on by `length` bytes, and then past any space and comments. */
static void advance(Parser *parser, size_t length)
{
    Cursor *cursor = &parser->cursor;
    for (const char *end = cursor->at + length; *cursor->at; cursor->at++) {
        if (cursor->at >= end && *cursor->at == '#')
            end = cursor->at + strcspn(cursor->at, "\r\n");
        if (cursor->at >= end && !strchr(SPACE, *cursor->at))
            return;
        if (*cursor->at == '\n' || (*cursor->at == '\r' && cursor->at[1] != '\n')) {
            cursor->line++;
            cursor->line_start = cursor->at + 1;
        }
    }
}

static bool accept(Parser *parser, const char *token)
{
    if (!string_starts_with(parser->cursor.at, token))
        return false;
    advance(parser, strlen(token));
    return true;
}

static void expect(Parser *parser, const char *token)
{
    if (!accept(parser, token))
        fail_expecting(parser, string_printf(parser->ctx, "\"%s\"", token));
}

static const char *take(Parser *parser, size_t length, const char *what)
{
    if (length == 0)
        fail_expecting(parser, what);
    const char *text = string_copy(parser->ctx, parser->cursor.at, length);
    advance(parser, length);
    return text;
}

/* Python's quotes, and its descriptions such as <function f.<locals>.g at 0x1>, may hold anything but a line's end. */
static size_t quoted_length(const char *at)
{
    enum { LONGEST = 2000 }; /* or a line of marks that nothing closes would take quadratic time */
    int depth = 1;
    for (size_t i = 1; i < LONGEST && at[i] != '\0' && at[i] != '\r' && at[i] != '\n'; i++) {
        depth += *at == '<' ? (at[i] == '<') - (at[i] == '>') : -(at[i] == *at);
        if (depth == 0)
            return i + 1;
    }
    return 1;
}

static size_t word_length(const char *at, const char *stops)
{
    size_t length = *at == '\'' || *at == '"' ? quoted_length(at) : 0;
    while (!strchr(SPACE "()[]{},=", at[length]) && !strchr(stops, at[length]))
        length += at[length] == '<' ? quoted_length(at + length) : 1;
    return length;
}

static size_t name_length(const Parser *parser)
{
    return word_length(parser->cursor.at, ":;");
}

static void enter(Parser *parser)
{
    if (++parser->depth > MAX_JAXPR_NESTING) {
        parser->ctx->origin = here(parser);
        fail(parser->ctx, TENON_UNSUPPORTED, "brackets nest more than %d deep, which is the limit", MAX_JAXPR_NESTING);
    }
}

/* Such as f32[2,3]. A tilde marks a weak type, and what follows an @ or is in braces says how it is sharded. */
static void parse_type(Parser *parser, Atom *atom)
{
    accept(parser, "~");
    atom->dtype = take(parser, name_length(parser), "an element type");
    bool is_array = !accept(parser, "{");
    if (is_array)
        expect(parser, "[");
    size_t length = strcspn(parser->cursor.at, is_array ? "]\r\n" : "}\r\n");
    if (is_array && length > 0)
        atom->sizes = string_split(parser->ctx, string_copy(parser->ctx, parser->cursor.at, length), ',');
    advance(parser, length);
    if (string_starts_with(parser->cursor.at, "]{"))
        advance(parser, strcspn(parser->cursor.at, "}"));
    else if (is_array && *parser->cursor.at != ']')
        fail_expecting(parser, "\"]\"");
    if (!accept(parser, "]"))
        expect(parser, "}");
}

static Atom parse_atom(Parser *parser)
{
    Atom atom = {.origin = here(parser)};
    atom.text = accept(parser, "[...]") ? "[...]" : take(parser, name_length(parser), "a variable or a number");
    if (accept(parser, ":"))
        parse_type(parser, &atom);
    return atom;
}

static bool is_at_definition(const Parser *parser)
{
    return name_length(parser) > 0 && parser->cursor.at[name_length(parser)] == ':';
}

static Atoms parse_definitions(Parser *parser)
{
    Atoms atoms = {0};
    while (is_at_definition(parser))
        PUSH(parser->ctx, atoms, parse_atom(parser));
    return atoms;
}

/* In a long jaxpr, one of the variables is called `in`. */
static bool is_at_outputs(const Parser *parser)
{
    Parser ahead = *parser;
    return accept(&ahead, "in") && accept(&ahead, "(");
}

static const Jaxpr *parse_lambda(Parser *parser);
static void parse_list(Parser *parser, JaxTerm *list);

static const JaxTerm *parse_term(Parser *parser)
{
    JaxTerm *term = NEW(parser->ctx, JaxTerm);
    *term = (JaxTerm){.key = "", .word = ""};
    size_t length = word_length(parser->cursor.at, "");
    if (length > 0 && parser->cursor.at[length] == '=') {
        term->key = take(parser, length, "a name");
        expect(parser, "=");
        length = word_length(parser->cursor.at, "");
    }
    /* The format of jax.debug.print is shown without quotes. */
    const char *after_format = string_equal(term->key, "fmt") ? strstr(parser->cursor.at, "has_placeholders=") : NULL;
    Parser ahead = *parser;
    if (after_format) {
        advance(parser, (size_t)(after_format - parser->cursor.at));
    } else if (accept(&ahead, "{") && accept(&ahead, "lambda")) {
        term->jaxpr = parse_lambda(parser);
    } else {
        char next = parser->cursor.at[length];
        term->has_list = next == '(' || next == '[' || next == '{';
        if (length > 0 || !term->has_list)
            term->word = take(parser, length, "a parameter or a closing bracket");
        if (term->has_list)
            parse_list(parser, term);
    }
    return term;
}

static void parse_list(Parser *parser, JaxTerm *list)
{
    const char *closer = *parser->cursor.at == '(' ? ")" : *parser->cursor.at == '[' ? "]" : "}";
    enter(parser);
    advance(parser, 1);
    while (!accept(parser, closer)) {
        const JaxTerm *item = parse_term(parser);
        PUSH(parser->ctx, list->items, item);
        accept(parser, ",");
    }
    parser->depth--;
}

/* A typed literal looks like a definition, and in a very long jaxpr some variables are called `inf` and `nan`. */
static bool is_at_operand(const Parser *parser, const Equation *equation, int indent)
{
    const char *at = parser->cursor.at;
    if (string_starts_with(at, "[...]"))
        return true;
    if (name_length(parser) == 0 || is_at_outputs(parser) || at[name_length(parser)] == '[')
        return false;
    if (!is_at_definition(parser))
        return true;
    if (string_starts_with(at, "inf:") || string_starts_with(at, "nan:"))
        return at > parser->cursor.line_start + strspn(parser->cursor.line_start, " \t") ||
               (parser->cursor.line > equation->origin->line && column_of(parser) > indent);
    return is_digit(*at) || *at == '-' || string_starts_with(at, "True:") || string_starts_with(at, "False:");
}

static Equation parse_equation(Parser *parser)
{
    admit_written_nodes(parser->ctx, &parser->equations, 1);
    int indent = column_of(parser);
    Equation equation = {.results = parse_definitions(parser)};
    if (!accept(parser, "=") && parser->cursor.at[name_length(parser)] != '[')
        fail_expecting(parser, equation.results.count > 0 ? "\"=\"" : "an equation, or \"in\" and the outputs");
    Origin *origin = here(parser);
    bool has_parameters = parser->cursor.at[name_length(parser)] == '[';
    equation.primitive = origin->kind = take(parser, name_length(parser), "a primitive");
    equation.origin = origin;
    if (has_parameters)
        parse_list(parser, &equation.parameters);
    while (is_at_operand(parser, &equation, indent))
        PUSH(parser->ctx, equation.operands, parse_atom(parser));
    accept(parser, ";");
    return equation;
}

static const Jaxpr *parse_lambda(Parser *parser)
{
    Jaxpr *jaxpr = NEW(parser->ctx, Jaxpr);
    PUSH(parser->ctx, parser->file.all, jaxpr);
    enter(parser);
    if (!accept(parser, "{") || !accept(parser, "lambda"))
        fail_expecting(parser, "\"{ lambda\"");
    jaxpr->constants = parse_definitions(parser);
    expect(parser, ";");
    jaxpr->inputs = parse_definitions(parser);
    expect(parser, ".");
    expect(parser, "let");
    while (!is_at_outputs(parser))
        PUSH(parser->ctx, jaxpr->equations, parse_equation(parser));
    expect(parser, "in");
    expect(parser, "(");
    while (!accept(parser, ")")) {
        PUSH(parser->ctx, jaxpr->outputs, parse_atom(parser));
        accept(parser, ",");
    }
    expect(parser, "}");
    parser->depth--;
    return jaxpr;
}

/* The text without what a terminal or a web page adds: colour codes, no-break spaces and a byte order mark. */
static const char *plain_text(Context *ctx, Bytes text)
{
    const char *at = (const char *)text.at;
    if (strlen(at) != text.size)
        fail(ctx, TENON_INVALID_INPUT, "the file is not text in UTF-8, or in UTF-16 with a byte-order mark");
    Text plain = {ctx};
    while (*at) {
        size_t colour = string_starts_with(at, "\x1b[") ? 2 + strspn(at + 2, "0123456789;") : 0;
        if (colour > 0 && at[colour] == 'm') {
            at += colour + 1;
        } else if (string_starts_with(at, "\xef\xbb\xbf")) {
            at += 3;
        } else if (string_starts_with(at, "\xc2\xa0")) {
            text_add(&plain, " ");
            at += 2;
        } else {
            text_append(&plain, at++, 1);
        }
    }
    return text_string(&plain);
}

JaxprFile parse_jaxpr(Context *ctx, const char *path, Bytes text)
{
    const char *source = plain_text(ctx, text);
    Parser parser = {ctx, path, source, {source, source, 1}};
    advance(&parser, 0);
    while (accept(&parser, "let ")) {
        const char *name = take(&parser, name_length(&parser), "a name");
        expect(&parser, "=");
        map_put_name(ctx, &parser.file.shared, name, parse_lambda(&parser));
        expect(&parser, "in");
    }
    parser.file.main = parse_lambda(&parser);
    if (*parser.cursor.at)
        fail_expecting(&parser, "nothing after the jaxpr");
    return parser.file;
}

const JaxTerm *find_term(const JaxTerm *list, const char *key)
{
    for (int i = 0; i < list->items.count; i++)
        if (string_equal(list->items.at[i]->key, key))
            return list->items.at[i];
    return NULL;
}
