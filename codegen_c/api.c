/* The public functions that compile. Those that manage the context are in lib/support/context.c. */
#include "config.h"

#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "ir/verify.h"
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

const char *tenon_version(void)
{
    return PACKAGE_VERSION;
}

static Options *context_options(Context *ctx)
{
    if (!ctx->options)
        ctx->options = NEW(ctx, Options);
    return ctx->options;
}

static void set_option(Context *ctx, void *argument)
{
    const Setting *setting = argument;
    if (!setting->key)
        fail(ctx, TENON_BAD_USAGE, "tenon_set_option needs a key");
    if (string_equal(setting->key, "print-after"))
        fail(ctx, TENON_BAD_USAGE, "print-after is an option of the command only: the library never prints");
    options_set(ctx, context_options(ctx), setting->key, setting->value);
}

TenonStatus tenon_set_option(TenonContext *context, const char *key, const char *value)
{
    return protect(context, set_option, &(Setting){key, value});
}

static void write_sources(Context *ctx, const Options *options, const Module *model, const char *folder)
{
    FileSet files = generate_c(ctx, options, lower_model(ctx, options, model));
    write_files(ctx, folder, &files);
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

static void compile_module(Context *ctx, void *argument)
{
    const Compilation *compilation = argument;
    require_handle(ctx, compilation->module, "a module");
    if (!compilation->folder)
        fail(ctx, TENON_BAD_USAGE, "tenon_compile_module needs a folder");
    Options *options = options_copy(ctx, context_options(ctx));
    const Module *module = specialize_module(ctx, compilation->module, &options->read);
    verify_module(ctx, module, TENON_INVALID_INPUT);
    options_complete(ctx, options, module->entry, "c");
    write_sources(ctx, options, module, compilation->folder);
}

TenonStatus tenon_compile_module(TenonContext *context, const TenonModule *module, const char *folder)
{
    return protect(context, compile_module, &(Compilation){.folder = folder, .module = module});
}
