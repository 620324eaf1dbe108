/* The public functions that compile. Those that manage the context are in lib/support/context.c. */
#include "config.h"

#include <limits.h>

#include "codegen_c/folder.h"
#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "ir/verify.h"
#include "pipeline/heterogeneous.h"
#include "pipeline/user_pass.h"
#include "read/specialize.h"
#include "support/text.h"
#include "text/tn.h"

typedef struct Setting {
    const char *key, *value;
} Setting;

typedef struct Compilation {
    const char *model_path, *folder;
    const Module *module;
} Compilation;

/* A module and its text, either made from the other. */
typedef struct Translation {
    const Module *module;
    const char *text;
} Translation;

/* A text, and the module that it may call. */
typedef struct Extension {
    const char *text;
    const Module *imported, *result;
} Extension;

typedef struct Merger {
    const char *const *targets;
    const Module *const *modules;
    size_t count;
    const Module *result;
} Merger;

const char *tenon_version(void)
{
    return PACKAGE_VERSION;
}

static void set_option(Context *ctx, void *argument)
{
    const Setting *setting = argument;
    if (!setting->key)
        fail(ctx, TENON_BAD_USAGE, "tenon_set_option needs a key");
    if (string_starts_with(setting->key, "print-") || string_equal(setting->key, "time-passes"))
        fail(ctx, TENON_BAD_USAGE, "%s is an option of the command only: the library never prints", setting->key);
    /* On a copy, so that a failure halfway changes nothing. */
    Options *options = context_options(ctx), *changed = options_copy(ctx, options);
    options_set(ctx, changed, setting->key, setting->value);
    *options = *changed;
}

TenonStatus tenon_set_option(TenonContext *context, const char *key, const char *value)
{
    return protect(context, set_option, &(Setting){key, value});
}

/* The library never prints, so what the command would note joins the warning. */
static void warn_of_notes(Context *ctx, StringVector notes)
{
    for (int i = 0; i < notes.count; i++)
        ctx->warning = ctx->warning ? string_printf(ctx, "%s\n%s", ctx->warning, notes.at[i]) : notes.at[i];
}

static void write_sources(Context *ctx, const Options *options, const Module *model, const char *folder)
{
    FileSet files = generate_c(ctx, options, lower_model(ctx, options, model));
    warn_of_notes(ctx, options->read.notes);
    update_folder(ctx, folder, options->name, &files);
}

static void compile(Context *ctx, void *argument)
{
    const Compilation *compilation = argument;
    if (!compilation->model_path || !compilation->folder)
        fail(ctx, TENON_BAD_USAGE, "tenon_compile needs a model and a folder");
    Options *options = options_copy(ctx, context_options(ctx));
    write_sources(ctx, options, options_read_model(ctx, options, compilation->model_path, "c"), compilation->folder);
}

TenonStatus tenon_compile(TenonContext *context, const char *model_path, const char *folder)
{
    return protect(context, compile, &(Compilation){model_path, folder});
}

static void parse(Context *ctx, void *argument)
{
    Translation *translation = argument;
    require_handle(ctx, translation->text, "a module's text");
    translation->module = parse_module(ctx, "text", string_bytes(string_printf(ctx, "%s", translation->text)));
}

const TenonModule *tenon_module_parse(TenonContext *context, const char *text)
{
    Translation translation = {.text = text};
    protect(context, parse, &translation);
    return translation.module;
}

static void parse_with(Context *ctx, void *argument)
{
    Extension *extension = argument;
    require_handle(ctx, extension->imported, "a module");
    require_handle(ctx, extension->text, "a module's text");
    Bytes source = string_bytes(string_printf(ctx, "%s", extension->text));
    extension->result = parse_module_with(ctx, "text", source, extension->imported);
}

const TenonModule *tenon_module_parse_with(TenonContext *context, const char *text, const TenonModule *imported)
{
    Extension extension = {text, imported};
    protect(context, parse_with, &extension);
    return extension.result;
}

static void merge(Context *ctx, void *argument)
{
    Merger *merger = argument;
    if (!merger->targets || !merger->modules || merger->count == 0 || merger->count > INT_MAX)
        fail(ctx, TENON_BAD_USAGE, "tenon_module_merge needs at least one module, and a target for each");
    Part *parts = NEW_ARRAY(ctx, Part, merger->count);
    for (size_t i = 0; i < merger->count; i++) {
        require_handle(ctx, merger->modules[i], "a module");
        parts[i] = (Part){merger->targets[i] ? target_find(ctx, merger->targets[i]) : NULL, merger->modules[i]};
    }
    merger->result = merge_modules(ctx, parts, (int)merger->count);
}

const TenonModule *tenon_module_merge(TenonContext *context, const char *const *targets,
                                      const TenonModule *const *modules, size_t count)
{
    Merger merger = {targets, modules, count};
    protect(context, merge, &merger);
    return merger.result;
}

static void print(Context *ctx, void *argument)
{
    Translation *translation = argument;
    require_handle(ctx, translation->module, "a module");
    translation->text = print_module(ctx, translation->module);
}

const char *tenon_module_text(TenonContext *context, const TenonModule *module)
{
    Translation translation = {.module = module};
    protect(context, print, &translation);
    return translation.text;
}

/* The module as the options settle it. */
static const Module *take_module(Context *ctx, Options *options, const Module *given)
{
    if (options->kernel_files.count > 0)
        fail(ctx, TENON_BAD_USAGE, "the option with is for tenon_compile; join modules with tenon_module_merge");
    const Module *module = specialize_module(ctx, given, &options->read);
    verify_module(ctx, module, TENON_INVALID_INPUT);
    options_complete_for(ctx, options, module, module->entry, "c");
    return with_asked_gradients(ctx, options, module);
}

static void compile_module(Context *ctx, void *argument)
{
    const Compilation *compilation = argument;
    require_handle(ctx, compilation->module, "a module");
    if (!compilation->folder)
        fail(ctx, TENON_BAD_USAGE, "tenon_compile_module needs a folder");
    Options *options = options_copy(ctx, context_options(ctx));
    write_sources(ctx, options, take_module(ctx, options, compilation->module), compilation->folder);
}

TenonStatus tenon_compile_module(TenonContext *context, const TenonModule *module, const char *folder)
{
    return protect(context, compile_module, &(Compilation){.folder = folder, .module = module});
}

typedef struct Lowering {
    const Module *module;
    const char *passes; /* NULL for those of compilation */
    const Module *result;
} Lowering;

static void lower(Context *ctx, void *argument)
{
    Lowering *lowering = argument;
    require_handle(ctx, lowering->module, "a module");
    Options *options = options_copy(ctx, context_options(ctx));
    const Module *module = take_module(ctx, options, lowering->module);
    lowering->result = lowering->passes
                           ? run_passes(ctx, options, module, parse_pass_list(ctx, options, lowering->passes))
                           : lower_model(ctx, options, module);
}

const TenonModule *tenon_lower(TenonContext *context, const TenonModule *module)
{
    Lowering lowering = {module};
    protect(context, lower, &lowering);
    return lowering.result;
}

const TenonModule *tenon_run_passes(TenonContext *context, const TenonModule *module, const char *names)
{
    Lowering lowering = {module, names ? names : ""};
    protect(context, lower, &lowering);
    return lowering.result;
}
