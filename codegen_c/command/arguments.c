/* Reading a subcommand's arguments, and describing them. */
#include <stdio.h>
#include <string.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/progress.h"
#include "codegen_c/command/report.h"
#include "support/suggest.h"
#include "support/text.h"

typedef struct FlagKind {
    Flag flag;
    const char *spelling;
    const char *value_form; /* NULL for a switch */
    const char *help;
} FlagKind;

static const FlagKind flag_kinds[] = {
    {FLAG_OUTPUT, "-o", "PATH", "where to write"},
    {FLAG_CHECK, "--check", NULL, "write nothing, and fail if the folder is not what would be written"},
    {FLAG_INPUT, "-i", "[NAME=]FILE", "an input, as a .npy or .pb file; give it once for each"},
    {FLAG_CALLS, "--calls", "N", "make N successive calls; inputs and outputs gain a first axis of that size"},
    {FLAG_INTERPRET, "--interpret", NULL, "use the reference interpreter, which needs no C compiler"},
    {FLAG_PASSES, "--passes", "A,B", "the passes to run, in order"},
    {FLAG_LIST_PASSES, "--list-passes", NULL, "describe every pass"},
    {FLAG_LAYER, "--layer", "NAME", "only this layer"},
    {FLAG_LAYERS, "--layers", NULL, "look at each layer, and not only at the whole"},
    {FLAG_HTML, "--html", "FILE", "write one page with the graph, the memory plan, the costs and the C"},
    {FLAG_JSON, "--json", NULL, "print the result as JSON"},
    {FLAG_HELP, "--help", NULL, "print this"},
};

static bool command_takes(const Command *command, Flag flag)
{
    return (command->flags | FLAG_JSON | FLAG_HELP) & flag;
}

static const FlagKind *find_flag(const Command *command, const char *spelling)
{
    if (string_equal(spelling, "-h"))
        spelling = "--help";
    for (int i = 0; i < COUNT_OF(flag_kinds); i++)
        if (string_equal(spelling, flag_kinds[i].spelling) && command_takes(command, flag_kinds[i].flag))
            return &flag_kinds[i];
    return NULL;
}

static void set_flag(Context *ctx, Arguments *arguments, const FlagKind *kind, const char *value)
{
    if (kind->value_form && !value)
        fail(ctx, TENON_BAD_USAGE, "%s needs a value: %s %s", kind->spelling, kind->spelling, kind->value_form);
    if (!kind->value_form && value)
        fail(ctx, TENON_BAD_USAGE, "%s takes no value", kind->spelling);
    if (value && kind->flag != FLAG_INPUT && (arguments->flags & kind->flag))
        fail(ctx, TENON_BAD_USAGE, "%s is given twice", kind->spelling);
    arguments->flags |= kind->flag;
    if (kind->flag == FLAG_OUTPUT)
        arguments->output = value;
    else if (kind->flag == FLAG_INPUT)
        PUSH(ctx, arguments->inputs, value);
    else if (kind->flag == FLAG_PASSES)
        arguments->passes = value;
    else if (kind->flag == FLAG_LAYER)
        arguments->layer = value;
    else if (kind->flag == FLAG_CALLS)
        arguments->calls = value;
    else if (kind->flag == FLAG_HTML)
        arguments->html = value;
}

static _Noreturn void fail_unknown_option(Context *ctx, const Command *command, const char *spelling)
{
    StringVector known = option_spellings(ctx);
    for (int i = 0; i < COUNT_OF(flag_kinds); i++)
        if (command_takes(command, flag_kinds[i].flag) && string_starts_with(flag_kinds[i].spelling, "--"))
            PUSH(ctx, known, flag_kinds[i].spelling);
    fail(ctx, TENON_BAD_USAGE, "%s has no option %s%s", command->name, spelling, suggest_name(ctx, spelling, known));
}

/* Takes one option, as "--key=value" or as "--key" and perhaps `next`. Returns whether it used `next`. */
static bool parse_option(Context *ctx, const Command *command, Arguments *arguments, const char *word, const char *next)
{
    bool is_long = string_starts_with(word, "--");
    const char *equals = is_long ? strchr(word, '=') : NULL;
    const char *spelling = equals ? string_copy(ctx, word, (size_t)(equals - word)) : word;
    const FlagKind *flag = find_flag(command, spelling);
    const OptionKind *option = is_long ? option_kind_find(spelling + 2) : NULL;
    if (!flag && !option)
        fail_unknown_option(ctx, command, spelling);

    bool uses_next = !equals && (flag ? flag->value_form : option->value_form);
    const char *value = equals ? equals + 1 : uses_next ? next : NULL;
    if (flag)
        set_flag(ctx, arguments, flag, value);
    else
        options_set(ctx, &arguments->options, option->key, value);
    return uses_next;
}

static void print_to_stderr(const char *text)
{
    fputs(text, stderr);
}

static void print_note(const char *text)
{
    print_message("tenon: note: ", text);
}

Arguments parse_arguments(Context *ctx, const Command *command, StringVector words)
{
    Arguments arguments = {
        .options.print = print_to_stderr, .options.note = print_note, .options.progress = show_progress};
    bool only_paths = false;
    for (int i = 0; i < words.count && !(arguments.flags & FLAG_HELP); i++) {
        const char *word = words.at[i];
        if (only_paths || word[0] != '-')
            PUSH(ctx, arguments.paths, word);
        else if (string_equal(word, "--"))
            only_paths = true;
        else if (parse_option(ctx, command, &arguments, word, i + 1 < words.count ? words.at[i + 1] : NULL))
            i++;
    }
    return arguments;
}

static void print_option(Context *ctx, const char *spelling, const char *value_form, const char *help)
{
    printf("  %-21s %s\n", string_printf(ctx, "%s %s", spelling, value_form ? value_form : ""), help);
}

void print_command_help(Context *ctx, const Command *command)
{
    printf("Usage: tenon %s %s [OPTION...]\n\n%s\n\nOptions:\n", command->name, command->usage, command->details);
    for (int i = 0; i < COUNT_OF(flag_kinds); i++)
        if (command_takes(command, flag_kinds[i].flag))
            print_option(ctx, flag_kinds[i].spelling, flag_kinds[i].value_form, flag_kinds[i].help);
    printf("\nOptions of every command:\n");
    const OptionKind *option = NULL;
    for (int i = 0; (option = option_kind_at(i)); i++)
        print_option(ctx, string_printf(ctx, "--%s", option->key), option->value_form, option->help);
}

const char *only_path(Context *ctx, const Arguments *arguments)
{
    if (arguments->paths.count == 0)
        fail(ctx, TENON_BAD_USAGE, "no model is given");
    if (arguments->paths.count > 1)
        fail(ctx, TENON_BAD_USAGE, "expected one model, but \"%s\" follows \"%s\"", arguments->paths.at[1],
             arguments->paths.at[0]);
    return arguments->paths.at[0];
}

const char *required_output(Context *ctx, const Arguments *arguments, const char *form)
{
    if (!arguments->output)
        fail(ctx, TENON_BAD_USAGE, "say where to write, with -o %s", form);
    return arguments->output;
}

void write_or_print(Context *ctx, const Arguments *arguments, const char *text)
{
    if (arguments->output)
        write_file(ctx, arguments->output, string_bytes(text));
    else
        fputs(text, stdout);
}
