/* The options that the command and the public API share. */
#ifndef TENON_PIPELINE_OPTIONS_H
#define TENON_PIPELINE_OPTIONS_H

#include "pipeline/config.h"
#include "pipeline/target.h"
#include "read/read.h"

enum { PHASE_COUNT = 4 };

/* What tir.add_lower_pass asks for. */
typedef struct AddedPass {
    int phase;
    const char *name;
} AddedPass;

/* What --with asks for. */
typedef struct KernelFile {
    const char *target, *path;
} KernelFile;

typedef struct Options {
    ReadOptions read;
    VECTOR(KernelFile) kernel_files;
    const Target *target;        /* of the host: a CPU */
    const Target *device_target; /* if --target names a device: that of the kernels that choose none */
    const Target *cpu_target;    /* likewise if it names a CPU: the host itself, or c */
    const char *host;            /* as --host gave it, or NULL */
    bool native;                 /* the target was asked for as "native", so builds may use all that this machine has */
    const char *device_choice;   /* from --device, or NULL */
    const Target *description;   /* from --opencl, or NULL */
    bool asks_device;            /* the target was asked for as "opencl", which options_complete resolves */
    const char *name;            /* the prefix of the generated files and symbols, a C identifier */
    StringVector staged_inputs;  /* from --stage */
    bool io_in_workspace;
    const char *weights_section, *workspace_section; /* the linker's names for where they go; or NULL */
    bool has_binary_weights;
    int64_t binary_weights; /* more bytes of weights than this go into a binary file */
    bool has_ram_limit;
    int64_t ram_limit; /* in bytes */
    bool packed_api;
    bool self_test;
    StringVector gradients;       /* from --grad */
    int threads;                  /* 0 and 1 both mean one */
    int64_t config[CONFIG_COUNT]; /* read through config_value */
    bool is_configured[CONFIG_COUNT];

    const struct LayerSchedules *schedules; /* from --schedule, or NULL */
    bool simple;                            /* leaves LoopPartition out */
    VECTOR(const struct Pass *) user_passes;
    VECTOR(const struct RematPolicy *) remat_policies;
    VECTOR(AddedPass) added_passes;
    StringVector disabled_passes; /* by name */

    StringVector print_after, print_diff; /* pass names, or "all" */
    bool time_passes;
    void (*print)(const char *text); /* receives what those three ask for */

    void (*note)(const char *text); /* unless NULL, it is given the reader's notes */

    /* Unless NULL, it is told often what is being done. The text is NULL when that is over. */
    void (*progress)(const char *text);

    struct LayerSources *layer_sources; /* unless NULL, FuseOps fills it in */

    const Module *model;     /* as it was read, without --grad */
    const char *source_name; /* the model's file name without its folder, for the banner */
    StringVector recorded;   /* the options that shape the output, as typed but without folders, for the banner */
} Options;

typedef struct OptionKind {
    const char *key;
    const char *value_form; /* for help; NULL for a switch */
    const char *help;
    void (*set)(Context *ctx, Options *options, const char *value);
} OptionKind;

const OptionKind *option_kind_at(int position);      /* NULL past the last */
const OptionKind *option_kind_find(const char *key); /* or NULL */

/* Every option, with its dashes. */
StringVector option_spellings(Context *ctx);

/* Sets the option that the command line calls --`key`. `value` is NULL for a switch. */
void options_set(Context *ctx, Options *options, const char *key, const char *value);

/* Notes an option for the banner. */
void options_record(Context *ctx, Options *options, const char *key, const char *value);

/* What --config set, or else the default. */
int64_t config_value(const Options *options, ConfigKey key);

/* The option that put the inputs and outputs in the workspace, for messages. */
static inline const char *io_option(const Options *options)
{
    return options->has_ram_limit ? "--ram-limit" : "--io-in-workspace";
}

static inline void report_progress(const Options *options, const char *text)
{
    if (options->progress)
        options->progress(text);
}

/* What --target named. */
static inline const Target *kernel_target(const Options *options)
{
    if (options->device_target)
        return options->device_target;
    return options->cpu_target ? options->cpu_target : options->target;
}

/* Those that the public API sets. */
Options *context_options(Context *ctx);

/* A copy that may be given more settings, and read a model, without changing the original. */
Options *options_copy(Context *ctx, const Options *options);

/* Gives the name and the host their defaults if they are not set. */
void options_complete(Context *ctx, Options *options, const char *path, const char *default_target);

/* Likewise for a module. A CPU that its kernels are bound to comes before `default_target`. */
void options_complete_for(Context *ctx, Options *options, const Module *module, const char *path,
                          const char *default_target);

/* The module as --grad changes it. */
const Module *with_asked_gradients(Context *ctx, const Options *options, const Module *module);

/* Reads the model, and does both. */
const Module *options_read_model(Context *ctx, Options *options, const char *path, const char *default_target);

#endif
