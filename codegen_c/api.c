/* The public functions that compile. Those that manage the context are in lib/support/context.c. */
#include "config.h"

#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "support/text.h"

typedef struct Setting {
    const char *key, *value;
} Setting;

typedef struct Compilation {
    const char *model_path, *folder;
} Compilation;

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

static void compile(Context *ctx, void *argument)
{
    const Compilation *compilation = argument;
    if (!compilation->model_path || !compilation->folder)
        fail(ctx, TENON_BAD_USAGE, "tenon_compile needs a model and a folder");
    Options *options = options_copy(ctx, context_options(ctx));
    const Module *model = options_read_model(ctx, options, compilation->model_path, "c");
    FileSet files = generate_c(ctx, options, lower_model(ctx, options, model));
    write_files(ctx, compilation->folder, &files);
}

TenonStatus tenon_compile(TenonContext *context, const char *model_path, const char *folder)
{
    return protect(context, compile, &(Compilation){model_path, folder});
}
