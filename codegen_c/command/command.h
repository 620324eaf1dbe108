/* The subcommands of `tenon`, and the command line that they are given. */
#ifndef TENON_CODEGEN_C_COMMAND_COMMAND_H
#define TENON_CODEGEN_C_COMMAND_COMMAND_H

#include "pipeline/options.h"

enum { EXIT_DONE = 0, EXIT_REFUSED = 1, EXIT_BAD_USAGE = 2, EXIT_TOOL_FAILED = 3 };

/* The arguments that only some subcommands take. */
typedef enum Flag {
    FLAG_OUTPUT = 1 << 0,
    FLAG_INPUT = 1 << 1,
    FLAG_INTERPRET = 1 << 2,
    FLAG_PASSES = 1 << 3,
    FLAG_LIST_PASSES = 1 << 4,
    FLAG_HTML = 1 << 5,
    FLAG_JSON = 1 << 6,
    FLAG_HELP = 1 << 7,
    FLAG_LAYER = 1 << 8,
    FLAG_CALLS = 1 << 9,
    FLAG_CHECK = 1 << 10,
    FLAG_LAYERS = 1 << 11
} Flag;

typedef struct Arguments {
    Options options;
    StringVector paths;
    unsigned flags;      /* those that were given */
    const char *output;  /* -o */
    StringVector inputs; /* -i */
    const char *passes, *layer, *calls, *html;
} Arguments;

typedef struct Command {
    const char *name;
    const char *usage;                              /* what follows the name */
    const char *summary;                            /* one line */
    const char *details;                            /* for its own --help */
    unsigned flags;                                 /* besides --help and --json */
    int (*run)(Context *ctx, Arguments *arguments); /* returns the exit status */
} Command;

extern const Command compile_command, build_command, run_command, verify_command, bench_command, inspect_command,
    opt_command, schedule_command, devices_command;

Arguments parse_arguments(Context *ctx, const Command *command, StringVector words);
void print_command_help(Context *ctx, const Command *command);

/* These fail as bad usage unless there is exactly one path, or an -o. */
const char *only_path(Context *ctx, const Arguments *arguments);
const char *required_output(Context *ctx, const Arguments *arguments, const char *form);

/* To the file of -o, or else to standard output. */
void write_or_print(Context *ctx, const Arguments *arguments, const char *text);

int exit_status_of(TenonStatus status);

#endif
