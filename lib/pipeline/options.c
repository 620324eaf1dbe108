/* Setting options from their spellings. */
#include "pipeline/options.h"

#include <string.h>

#include "lower/plan.h"
#include "pipeline/user_pass.h"
#include "schedule/layer_schedule.h"
#include "support/number.h"
#include "support/suggest.h"
#include "support/text.h"
#include "text/tn.h"

typedef struct Assignment {
    const char *name, *value;
} Assignment;

/* `equals` is the sign to split at, or NULL if there is none. `form` is how the option should be written. */
static Assignment split_assignment(Context *ctx, const char *text, const char *equals, const char *form)
{
    if (!equals || equals == text)
        fail(ctx, TENON_BAD_USAGE, "expected %s, but got \"%s\"", form, text);
    return (Assignment){string_copy(ctx, text, (size_t)(equals - text)), equals + 1};
}

static int64_t parse_size(Context *ctx, const char *key, const char *text)
{
    int64_t size = 0;
    if (!parse_integer(text, &size) || size < 0 || size > MAX_TENSOR_ELEMENTS)
        fail(ctx, TENON_BAD_USAGE, "--%s: \"%s\" is not a whole number from 0 to 2^40", key, text);
    return size;
}

void options_record(Context *ctx, Options *options, const char *key, const char *value)
{
    PUSH(ctx, options->recorded, string_printf(ctx, "--%s%s%s", key, value ? " " : "", value ? value : ""));
}

static void set_name(Context *ctx, Options *options, const char *value)
{
    const char *identifier = identifier_from(ctx, value);
    if (!string_equal(identifier, value))
        fail(ctx, TENON_BAD_USAGE,
             "--name must be a C identifier that starts with a letter and has at most %d characters; try %s",
             MAX_NAME_LENGTH, identifier);
    options->name = identifier;
}

static void set_target(Context *ctx, Options *options, const char *value)
{
    options->asks_device = string_equal(value, "opencl"); /* but not yet, since --device may follow */
    const Target *target = target_find(ctx, options->asks_device ? "opencl-gpu" : value);
    options->device_target = target->device ? target : NULL;
    options->cpu_target = target->device ? NULL : target;
    options->target = target->device ? target_find(ctx, "c") : target;
    options->native = string_equal(value, "native");
}

static void set_device(Context *ctx, Options *options, const char *value)
{
    (void)ctx;
    options->device_choice = value;
}

static void set_description(Context *ctx, Options *options, const char *value)
{
    options->description = string_equal(value, "opencl") ? NULL : target_find(ctx, value);
    if (!options->description || !options->description->device)
        fail(ctx, TENON_BAD_USAGE, "--opencl takes a description of a device, such as opencl-gpu, not \"%s\"", value);
}

static void set_host(Context *ctx, Options *options, const char *value)
{
    if (target_find(ctx, value)->device)
        fail(ctx, TENON_BAD_USAGE, "--host is a CPU, such as c or native; for a device, use --target %s", value);
    options->host = value;
}

/* The file is read with the model, since what "opencl" means depends on a --device that may follow. */
static void set_with(Context *ctx, Options *options, const char *value)
{
    Assignment with = split_assignment(ctx, value, strchr(value, '='), "--with TARGET=FILE.tn");
    if (!string_equal(path_extension(ctx, with.value), ".tn"))
        fail(ctx, TENON_BAD_USAGE, "--with takes a .tn file of kernels, not \"%s\"", with.value);
    PUSH(ctx, options->kernel_files, (KernelFile){with.name, with.value});
}

static void set_entry(Context *ctx, Options *options, const char *value)
{
    options->read.entry = value;
    options_record(ctx, options, "entry", value);
}

static void set_dim(Context *ctx, Options *options, const char *value)
{
    Assignment dim = split_assignment(ctx, value, strrchr(value, '='), "--dim NAME=SIZE");
    const char *dots = strstr(dim.value, "..");
    int64_t size = parse_size(ctx, "dim", dots ? string_copy(ctx, dim.value, (size_t)(dots - dim.value)) : dim.value);
    int64_t most = dots ? parse_size(ctx, "dim", dots + 2) : size;
    if (most < size)
        fail(ctx, TENON_BAD_USAGE, "--dim %s: the smaller bound comes first", value);
    for (int i = 0; i < options->read.dims.count; i++)
        if (string_equal(options->read.dims.at[i].name, dim.name))
            fail(ctx, TENON_BAD_USAGE, "--dim is given twice for \"%s\"", dim.name);
    PUSH(ctx, options->read.dims, (DimSetting){dim.name, size, most});
    options_record(ctx, options, "dim", value);
}

static void set_shape(Context *ctx, Options *options, const char *value)
{
    Assignment shape = split_assignment(ctx, value, strrchr(value, '='), "--shape INPUT=SIZE,SIZE...");
    IntVector sizes = {0};
    StringVector words = *shape.value ? string_split(ctx, shape.value, ',') : (StringVector){0};
    for (int axis = 0; axis < words.count; axis++)
        PUSH(ctx, sizes, parse_size(ctx, "shape", words.at[axis]));
    PUSH(ctx, options->read.inputs, (InputSetting){.use = INPUT_SHAPE, .name = shape.name, .shape = AS_INTS(sizes)});
    options_record(ctx, options, "shape", value);
}

static void set_bind(Context *ctx, Options *options, const char *value)
{
    Assignment bind = split_assignment(ctx, value, strchr(value, '='), "--bind INPUT=FILE");
    const Tensor *tensor = decode_tensor(ctx, bind.value, read_source(ctx, &options->read, bind.value));
    PUSH(ctx, options->read.inputs, (InputSetting){INPUT_BOUND, bind.name, tensor->shape, tensor, bind.value});
    options_record(ctx, options, "bind", string_printf(ctx, "%s=%s", bind.name, path_name(bind.value)));
}

static void set_io_in_workspace(Context *ctx, Options *options, const char *value)
{
    options->io_in_workspace = true;
    options_record(ctx, options, "io-in-workspace", value);
}

/* The name passes through a C string into the assembler, which would take most other signs for syntax. */
static const char *checked_section(Context *ctx, Options *options, const char *key, const char *name)
{
    enum { MAX_SECTION_LENGTH = 60 };
    bool is_plain = *name && !is_digit(*name) && strlen(name) <= MAX_SECTION_LENGTH;
    for (const char *c = name; *c; c++)
        is_plain &= is_letter(*c) || is_digit(*c) || *c == '_' || *c == '.';
    if (!is_plain)
        fail(ctx, TENON_BAD_USAGE,
             "--%s takes a name such as .model_data: up to %d letters, digits, points and underscores, with no digit "
             "first; not \"%s\"",
             key, MAX_SECTION_LENGTH, name);
    options_record(ctx, options, key, name);
    return name;
}

static void set_weights_section(Context *ctx, Options *options, const char *value)
{
    options->weights_section = checked_section(ctx, options, "weights-section", value);
}

static void set_workspace_section(Context *ctx, Options *options, const char *value)
{
    options->workspace_section = checked_section(ctx, options, "workspace-section", value);
}

static void set_binary_weights(Context *ctx, Options *options, const char *value)
{
    options->binary_weights = string_equal(value, "never") ? INT64_MAX : parse_size(ctx, "binary-weights", value);
    options->has_binary_weights = true;
    options_record(ctx, options, "binary-weights", value);
}

/* The inputs and outputs count, and only in the workspace can their memory be used again. */
static void set_ram_limit(Context *ctx, Options *options, const char *value)
{
    options->ram_limit = parse_size(ctx, "ram-limit", value);
    options->has_ram_limit = options->io_in_workspace = true;
    options_record(ctx, options, "ram-limit", value);
}

static const struct {
    const char *text;
    bool is_switch;
    int64_t usual;
} config_keys[] = {
#define KEY(id, ...) {__VA_ARGS__},
    CONFIG_KEYS(KEY)
#undef KEY
};

int64_t config_value(const Options *options, ConfigKey key)
{
    return options->is_configured[key] ? options->config[key] : config_keys[key].usual;
}

static int64_t parse_switch(Context *ctx, Assignment config)
{
    bool on = string_equal(config.value, "true") || string_equal(config.value, "1");
    if (!on && !string_equal(config.value, "false") && !string_equal(config.value, "0"))
        fail(ctx, TENON_BAD_USAGE, "--config %s is true or false, not \"%s\"", config.name, config.value);
    return on;
}

/* The pass is looked up later, since the plug-in that has it may not be loaded yet. */
static void add_lower_pass(Context *ctx, Options *options, const char *value)
{
    Assignment added = split_assignment(ctx, value, strchr(value, ':'), "--config tir.add_lower_pass=PHASE:PASS");
    int64_t phase = 0;
    if (!parse_integer(added.name, &phase) || phase < 0)
        fail(ctx, TENON_BAD_USAGE, "tir.add_lower_pass: the phase is a whole number from 0, not \"%s\"", added.name);
    PUSH(ctx, options->added_passes, (AddedPass){(int)min_int(phase, PHASE_COUNT - 1), added.value});
}

static void add_names(Context *ctx, StringVector *names, const char *value)
{
    StringVector passes = string_split(ctx, value, ',');
    for (int i = 0; i < passes.count; i++)
        PUSH(ctx, *names, passes.at[i]);
}

static void set_config(Context *ctx, Options *options, const char *value)
{
    Assignment config = split_assignment(ctx, value, strchr(value, '='), "--config KEY=VALUE");
    StringVector names = {0};
    PUSH(ctx, names, "tir.add_lower_pass");
    PUSH(ctx, names, "tir.disabled_pass");
    bool adds = string_equal(config.name, names.at[0]);
    if (adds || string_equal(config.name, names.at[1])) {
        if (adds)
            add_lower_pass(ctx, options, config.value);
        else
            add_names(ctx, &options->disabled_passes, config.value);
        options_record(ctx, options, "config", value);
        return;
    }
    Text known = {ctx};
    text_printf(&known, "%s, %s", names.at[0], names.at[1]);
    for (int key = 0; key < CONFIG_COUNT; key++) {
        text_printf(&known, ", %s", config_keys[key].text);
        PUSH(ctx, names, config_keys[key].text);
        if (!string_equal(config.name, config_keys[key].text))
            continue;
        options->config[key] =
            config_keys[key].is_switch ? parse_switch(ctx, config) : parse_size(ctx, "config", config.value);
        options->is_configured[key] = true;
        options_record(ctx, options, "config", value);
        return;
    }
    const char *suggestion = suggest_name(ctx, config.name, names);
    fail(ctx, TENON_BAD_USAGE, "--config has no key \"%s\"%s", config.name,
         *suggestion ? suggestion : string_printf(ctx, "; the keys are %s", text_string(&known)));
}

/* It is not recorded, so that an unedited file gives the very same code. */
static void set_schedule(Context *ctx, Options *options, const char *value)
{
    if (options->schedules)
        fail(ctx, TENON_BAD_USAGE, "--schedule is given twice; put every layer in one file");
    options->schedules = parse_schedule_file(ctx, value, read_file(ctx, value));
}

static void set_stage(Context *ctx, Options *options, const char *value)
{
    add_names(ctx, &options->staged_inputs, value);
    options_record(ctx, options, "stage", value);
}

static void set_simple(Context *ctx, Options *options, const char *value)
{
    options->simple = true;
    options_record(ctx, options, "simple", value);
}

static void set_self_test(Context *ctx, Options *options, const char *value)
{
    options->self_test = true;
    options_record(ctx, options, "self-test", value);
}

static void set_print_after(Context *ctx, Options *options, const char *value)
{
    add_names(ctx, &options->print_after, value);
}

static void set_print_diff(Context *ctx, Options *options, const char *value)
{
    add_names(ctx, &options->print_diff, value);
}

static void set_time_passes(Context *ctx, Options *options, const char *value)
{
    (void)ctx;
    (void)value;
    options->time_passes = true;
}

static void set_threads(Context *ctx, Options *options, const char *value)
{
    enum { MAX_THREADS = 1024 };
    int64_t threads = 0;
    if (!parse_integer(value, &threads) || threads < 1 || threads > MAX_THREADS)
        fail(ctx, TENON_BAD_USAGE, "--threads: \"%s\" is not a whole number from 1 to %d", value, MAX_THREADS);
    options->threads = (int)threads;
    if (threads > 1)
        options_record(ctx, options, "threads", value);
}

static void set_api(Context *ctx, Options *options, const char *value)
{
    options->packed_api = string_equal(value, "packed");
    if (options->packed_api)
        options_record(ctx, options, "api", value);
    else if (!string_equal(value, "unpacked"))
        fail(ctx, TENON_BAD_USAGE, "--api is unpacked or packed, not \"%s\"", value);
}

static void set_grad(Context *ctx, Options *options, const char *value)
{
    options->gradients = string_split(ctx, value, ',');
    options_record(ctx, options, "grad", value);
}

static const OptionKind option_kinds[] = {
    {"target", "T", "c, native, avx2, avx512, neon, cortex-m0, cortex-m4, cortex-m55, rv32 or opencl", set_target},
    {"device", "CHOICE", "the OpenCL device, by its index or part of its name; see `tenon devices`", set_device},
    {"opencl", "T", "the description that the target opencl stands for, whatever the device", set_description},
    {"host", "T", "the CPU that runs the C code, when --target is a device", set_host},
    {"with", "T=FILE.tn", "add the kernels of this file, compiled for the target T, for the model to call", set_with},
    {"name", "N", "the prefix of files and symbols (default: the model file's stem)", set_name},
    {"entry", "F", "the function of a .tn file to use", set_entry},
    {"dim", "NAME=N", "settle a symbolic size; or with NAME=1..512, bound it", set_dim},
    {"shape", "INPUT=1,576", "settle the whole shape of an input", set_shape},
    {"bind", "INPUT=FILE", "replace an input with the tensor in a .npy or .pb file", set_bind},
    {"stage", "INPUT,...", "take these inputs or weights in N_prepare, which folds and packs them once", set_stage},
    {"io-in-workspace", NULL, "place inputs and outputs in the workspace, to share its memory", set_io_in_workspace},
    {"ram-limit", "BYTES", "fit in this much RAM, inputs and outputs included; implies --io-in-workspace",
     set_ram_limit},
    {"binary-weights", "BYTES", "above this size, or \"never\", the weights go into a binary file instead of arrays",
     set_binary_weights},
    {"weights-section", "S", "put the weights in this linker section", set_weights_section},
    {"workspace-section", "S", "define N_WORKSPACE_SECTION, to put a workspace in this linker section",
     set_workspace_section},
    {"self-test", NULL, "add N_self_test.c, which checks the model on known inputs and outputs", set_self_test},
    {"config", "KEY=VALUE", "set an option of the passes, such as tir.disable_vectorize=true", set_config},
    {"schedule", "FILE", "use these schedules for the layers that they name; see `tenon schedule`", set_schedule},
    {"simple", NULL, "leave LoopPartition out, for shorter and slower code", set_simple},
    {"plugin", "FILE.so", "load a plug-in, which may define passes and add them to a phase", load_plugin},
    {"print-after", "PASS", "print the IR to standard error after a pass, or after \"all\"", set_print_after},
    {"print-diff", "PASS", "likewise, print a unified diff of what a pass changed", set_print_diff},
    {"time-passes", NULL, "print the time that each pass took to standard error", set_time_passes},
    {"threads", "N", "share each layer among N threads, through OpenMP (default 1)", set_threads},
    {"api", "API", "unpacked (the default), or packed to export main in the TVM FFI ABI", set_api},
    {"grad", "K,K", "give the first output, then its gradient for these inputs or weights", set_grad},
};

const OptionKind *option_kind_at(int position)
{
    return position < COUNT_OF(option_kinds) ? &option_kinds[position] : NULL;
}

const OptionKind *option_kind_find(const char *key)
{
    for (int i = 0; i < COUNT_OF(option_kinds); i++)
        if (string_equal(key, option_kinds[i].key))
            return &option_kinds[i];
    return NULL;
}

StringVector option_spellings(Context *ctx)
{
    StringVector spellings = {0};
    for (int i = 0; i < COUNT_OF(option_kinds); i++)
        PUSH(ctx, spellings, string_printf(ctx, "--%s", option_kinds[i].key));
    return spellings;
}

void options_set(Context *ctx, Options *options, const char *key, const char *value)
{
    const OptionKind *kind = option_kind_find(key);
    if (!kind)
        fail(ctx, TENON_BAD_USAGE, "there is no option --%s%s", key,
             suggest_name(ctx, string_printf(ctx, "--%s", key), option_spellings(ctx)));
    if (kind->value_form && !value)
        fail(ctx, TENON_BAD_USAGE, "--%s needs a value: --%s %s", key, key, kind->value_form);
    if (!kind->value_form && value)
        fail(ctx, TENON_BAD_USAGE, "--%s takes no value", key);
    kind->set(ctx, options, value ? string_copy(ctx, value, strlen(value)) : NULL);
}

Options *context_options(Context *ctx)
{
    if (!ctx->options)
        ctx->options = NEW(ctx, Options);
    return ctx->options;
}

#define UNSHARE(ctx, vector)                                                                  \
    ((vector).at = arena_copy(ctx, (vector).at, (size_t)(vector).count, sizeof *(vector).at), \
     (vector).capacity = (vector).count)

Options *options_copy(Context *ctx, const Options *options)
{
    Options *copy = arena_copy(ctx, options, 1, sizeof *options);
    UNSHARE(ctx, copy->read.dims);
    UNSHARE(ctx, copy->read.inputs);
    UNSHARE(ctx, copy->read.defaulted);
    UNSHARE(ctx, copy->read.notes);
    UNSHARE(ctx, copy->read.sources);
    UNSHARE(ctx, copy->kernel_files);
    UNSHARE(ctx, copy->staged_inputs);
    UNSHARE(ctx, copy->user_passes);
    UNSHARE(ctx, copy->remat_policies);
    UNSHARE(ctx, copy->added_passes);
    UNSHARE(ctx, copy->disabled_passes);
    UNSHARE(ctx, copy->print_after);
    UNSHARE(ctx, copy->print_diff);
    UNSHARE(ctx, copy->recorded);
    return copy;
}
