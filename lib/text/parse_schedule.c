/* Parsing a schedule. step_syntax() says how each step is written. */
#include "support/suggest.h"
#include "text/parser.h"

static StringVector parse_step_keyword(Parser *parser, StepKind *kind)
{
    Text choices = {parser->ctx};
    StringVector known = {0};
    for (*kind = 0; *kind < STEP_KIND_COUNT; ++*kind) {
        StringVector words = step_words(parser->ctx, *kind);
        if (accept_token(parser, words.at[0]))
            return words;
        text_printf(&choices, "%s%s", *kind > 0 ? ", " : "", words.at[0]);
        PUSH(parser->ctx, known, words.at[0]);
    }
    const char *suggestion = suggest_name(parser->ctx, parser->token->text, known);
    if (*suggestion)
        fail_at(parser, parser->token, "there is no step '%s'%s", parser->token->text, suggestion);
    fail_expected(parser, string_printf(parser->ctx, "a step (%s)", text_string(&choices)));
}

static void parse_step_word(Parser *parser, const char *word, Step *step)
{
    if (*word == '#') {
        *(word[1] == '#' ? &step->second_number : &step->number) = expect_integer(parser);
    } else if (string_equal(word, "$.")) {
        PUSH(parser->ctx, step->names, expect_dotted_name(parser, "a name"));
    } else if (*word == '$') {
        do
            PUSH(parser->ctx, step->names, expect_name(parser, "a name")->text);
        while (string_equal(word, "$...") && accept_token(parser, ","));
    } else {
        expect_token(parser, word);
    }
}

Step parse_step(Parser *parser)
{
    Step step = {.origin = point_at(parser, parser->token)};
    if (is_name(parser->token) && is_token(parser->token + 1, ":")) {
        step.stage = parser->token->text;
        parser->token += 2;
    }
    StringVector words = parse_step_keyword(parser, &step.kind);
    for (int i = 1; i < words.count; i++) {
        bool may_end = string_equal(words.at[i], "?") || string_equal(words.at[i], "$...");
        if (may_end && is_token(parser->token, ";"))
            break;
        if (!string_equal(words.at[i], "?"))
            parse_step_word(parser, words.at[i], &step);
    }
    expect_token(parser, ";");
    return step;
}

Schedule parse_schedule(Parser *parser)
{
    Schedule schedule = {0};
    expect_token(parser, "{");
    while (!accept_token(parser, "}"))
        PUSH(parser->ctx, schedule, parse_step(parser));
    return schedule;
}
