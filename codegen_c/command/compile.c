#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/report.h"
#include "codegen_c/folder.h"
#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"

/* Files that something is said about: in JSON under a key, or else a line for each. */
typedef struct Finding {
    const char *key;
    const char *before, *after; /* the words around a path; NULL to say nothing */
    StringVector names;
} Finding;

static void print_json_paths(Context *ctx, const char *folder, const Finding *finding)
{
    printf(", \"%s\": [", finding->key);
    for (int i = 0; i < finding->names.count; i++)
        printf("%s%s", comma_before(i), json_string(ctx, path_join(ctx, folder, finding->names.at[i])));
    printf("]");
}

static void print_findings(Context *ctx, const Arguments *arguments, const Finding *findings, int count)
{
    for (const Finding *finding = findings; finding < findings + count; finding++) {
        if (arguments->flags & FLAG_JSON) {
            print_json_paths(ctx, arguments->output, finding);
            continue;
        }
        for (int i = 0; i < finding->names.count && finding->before; i++)
            printf("%s%s%s\n", finding->before, printable(ctx, path_join(ctx, arguments->output, finding->names.at[i])),
                   finding->after);
    }
}

/* `verdict` is the JSON object's further members. */
static void print_result(Context *ctx, const Arguments *arguments, const Finding *findings, int count,
                         const char *verdict)
{
    const Options *options = &arguments->options;
    if (arguments->flags & FLAG_JSON)
        printf("{\"name\": \"%s\", \"target\": \"%s\", \"machine_flags\": \"%s\"", options->name,
               kernel_target(options)->name, options->target->machine_flags);
    print_findings(ctx, arguments, findings, count);
    if (arguments->flags & FLAG_JSON)
        printf("%s}\n", verdict);
}

static StringVector names_of(Context *ctx, const FileSet *files)
{
    StringVector names = {0};
    for (int i = 0; i < files->count; i++)
        PUSH(ctx, names, files->at[i].name);
    return names;
}

static int write_folder(Context *ctx, const Arguments *arguments, const FileSet *files)
{
    StringVector removed = update_folder(ctx, arguments->output, arguments->options.name, files);
    const Finding findings[] = {{"files", "wrote ", "", names_of(ctx, files)},
                                {"removed", "removed ", ", which was left over", removed}};
    print_result(ctx, arguments, findings, COUNT_OF(findings), "");
    return EXIT_DONE;
}

static int check_folder(Context *ctx, const Arguments *arguments, const FileSet *files)
{
    const char *folder = arguments->output;
    if (!*folder)
        fail(ctx, TENON_BAD_USAGE, "the name of the output folder is empty");
    StringVector missing = {0}, different = {0};
    for (int i = 0; i < files->count; i++) {
        const char *path = path_join(ctx, folder, files->at[i].name);
        if (!is_ordinary_file(path))
            PUSH(ctx, missing, files->at[i].name);
        else if (!file_matches(ctx, path, &files->at[i]))
            PUSH(ctx, different, files->at[i].name);
    }
    StringVector left_over = leftover_files(ctx, folder, arguments->options.name, files);
    bool is_current = missing.count + different.count + left_over.count == 0;

    const Finding findings[] = {{"files", NULL, NULL, names_of(ctx, files)},
                                {"missing", "", " is missing", missing},
                                {"different", "", " differs", different},
                                {"left_over", "", " is left over from an earlier generation", left_over}};
    print_result(ctx, arguments, findings, COUNT_OF(findings),
                 is_current ? ", \"up_to_date\": true" : ", \"up_to_date\": false");
    fflush(stdout);
    if (!is_current)
        fail(ctx, TENON_INVALID_INPUT, "%s is out of date; run the same command without --check", folder);
    if (!(arguments->flags & FLAG_JSON))
        printf("%s is up to date\n", printable(ctx, folder));
    return EXIT_DONE;
}

static int compile(Context *ctx, Arguments *arguments)
{
    const char *path = only_path(ctx, arguments);
    required_output(ctx, arguments, "DIR");
    Options *options = &arguments->options;
    const Module *model = options_read_model(ctx, options, path, "c");
    FileSet files = generate_c(ctx, options, lower_model(ctx, options, model));
    return (arguments->flags & FLAG_CHECK ? check_folder : write_folder)(ctx, arguments, &files);
}

const Command compile_command = {
    .name = "compile",
    .usage = "MODEL -o DIR",
    .summary = "write a model's C sources",
    .details =
        "Writes N.h, N.c and N_weights.c into DIR, which is created if need be. The header says how to call the\n"
        "model. The default target is c, which any C11 compiler builds; --target native is much faster.\n"
        "With --check it writes nothing, and exits with 1 if a file is missing, differs or is left over.",
    .flags = FLAG_OUTPUT | FLAG_CHECK,
    .run = compile,
};
