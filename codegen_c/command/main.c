/* The `tenon` command: chooses a subcommand, and turns its failure into a message and an exit status. */
#include <signal.h>
#include <stdio.h>

#include "codegen_c/command/command.h"
#include "codegen_c/command/progress.h"
#include "codegen_c/command/report.h"
#include "support/suggest.h"
#include "support/text.h"

static const Command *const commands[] = {&compile_command, &build_command,    &run_command,
                                          &verify_command,  &bench_command,    &inspect_command,
                                          &opt_command,     &schedule_command, &devices_command};

typedef struct Invocation {
    int argc;
    char **argv;
    const Command *command; /* once it is known */
    int exit_status;
} Invocation;

int exit_status_of(TenonStatus status)
{
    switch (status) {
    case TENON_OK:
        return EXIT_DONE;
    case TENON_BAD_USAGE:
        return EXIT_BAD_USAGE;
    case TENON_TOOL_FAILED:
        return EXIT_TOOL_FAILED;
    default:
        return EXIT_REFUSED;
    }
}

static void print_overview(void)
{
    printf("Usage: tenon COMMAND [ARGUMENT...]\n\n"
           "Compiles a tensor program (.onnx, .tflite, .jaxpr or .tn) to readable, fast C.\n\n"
           "Commands:\n");
    for (int i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    printf("\n\"tenon COMMAND --help\" describes one, and \"tenon --version\" prints the version.\n"
           "Exit status: 0 done; 1 input refused or results differ; 2 bad usage; 3 an outside tool is missing or "
           "failed.\n");
}

static const Command *find_command(Context *ctx, const char *name)
{
    StringVector known = {0};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (string_equal(name, commands[i]->name))
            return commands[i];
        PUSH(ctx, known, commands[i]->name);
    }
    fail(ctx, TENON_BAD_USAGE, "there is no command \"%s\"%s", name, suggest_name(ctx, name, known));
}

static void dispatch(Context *ctx, void *argument)
{
    Invocation *invocation = argument;
    if (invocation->argc < 2)
        fail(ctx, TENON_BAD_USAGE, "no command is given");
    const char *first = invocation->argv[1];
    if (string_equal(first, "--help") || string_equal(first, "-h")) {
        print_overview();
        return;
    }
    if (string_equal(first, "--version")) {
        printf("tenon %s\n", tenon_version());
        return;
    }
    invocation->command = find_command(ctx, first);
    StringVector words = {0};
    for (int i = 2; i < invocation->argc; i++)
        PUSH(ctx, words, invocation->argv[i]);
    Arguments arguments = parse_arguments(ctx, invocation->command, words);
    if (arguments.flags & FLAG_HELP)
        print_command_help(ctx, invocation->command);
    else
        invocation->exit_status = invocation->command->run(ctx, &arguments);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on a file's size is an error, like a full disk */
    Context *ctx = tenon_context_new();
    if (!ctx) {
        fputs("tenon: out of memory\n", stderr);
        return EXIT_REFUSED;
    }
    Invocation invocation = {argc, argv};
    TenonStatus status = protect(ctx, dispatch, &invocation);
    show_progress(NULL);
    if (tenon_warning(ctx))
        print_message("tenon: warning: ", tenon_warning(ctx));
    if (status != TENON_OK) {
        print_message("tenon: ", tenon_error(ctx));
        invocation.exit_status = exit_status_of(status);
    }
    if (status == TENON_BAD_USAGE && invocation.command)
        fprintf(stderr, "See \"tenon %s --help\".\n", invocation.command->name);
    else if (status == TENON_BAD_USAGE)
        fputs("See \"tenon --help\".\n", stderr);
    tenon_context_free(ctx);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("tenon: cannot write to standard output\n", stderr);
        return EXIT_REFUSED;
    }
    return invocation.exit_status;
}
