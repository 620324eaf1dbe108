/* Reading the model that options are for, and settling the options that depend on it. */
#include "lower/plan.h"
#include "pipeline/heterogeneous.h"
#include "pipeline/options.h"
#include "support/text.h"
#include "text/tn.h"
#include "transform/differentiate.h"

/* Code for c runs on any host. Filter refuses a kernel that is bound to another host than the chosen one. */
static void choose_host(Context *ctx, Options *options, const char *fallback)
{
    const Target *asked = options->cpu_target;
    if (asked && !options->host)
        return;
    const char *name = options->host ? options->host : fallback;
    options->target = target_find(ctx, name);
    options->native = string_equal(name, "native") || (options->native && asked == options->target);
    if (asked && asked != options->target && asked->architecture)
        fail(ctx, TENON_BAD_USAGE, "--target %s and --host %s are two different hosts; leave one of them out",
             asked->name, options->target->name);
    if (kernel_target(options) != options->target)
        options_record(ctx, options, "host", options->target->name);
}

void options_complete(Context *ctx, Options *options, const char *path, const char *default_target)
{
    if (options->packed_api && options->io_in_workspace)
        fail(ctx, TENON_BAD_USAGE, "%s needs --api unpacked: a packed caller brings its own tensors",
             io_option(options));
    if (options->weights_section && string_equal(options->weights_section, options->workspace_section))
        fail(ctx, TENON_BAD_USAGE,
             "the weights are constant and the workspace is not, so they need different sections");
    choose_device(ctx, options->device_choice, options->description);
    if (options->asks_device)
        options->device_target = target_find(ctx, "opencl");
    choose_host(ctx, options, default_target);
    if (!options->name)
        options->name = identifier_from(ctx, path_stem(ctx, path));
    options->source_name = path_name(path);
}

void options_complete_for(Context *ctx, Options *options, const Module *module, const char *path,
                          const char *default_target)
{
    options_complete(ctx, options, path, default_host(ctx, module, default_target));
    options->model = module;
    for (int i = 0; i < module->functions.count; i++) {
        const Property *target = function_property(module->functions.at[i], PROPERTY_TARGET);
        if (target && string_equal(target->text, "opencl")) {
            options_record(ctx, options, "opencl", target_find(ctx, "opencl")->name);
            return;
        }
    }
}

const Module *with_asked_gradients(Context *ctx, const Options *options, const Module *module)
{
    return options->gradients.count > 0 ? with_gradient_entry(ctx, module, options->gradients) : module;
}

/* One module, or NULL if there are no files. Each may call the functions of those before it. */
static const Module *read_kernel_files(Context *ctx, Options *options)
{
    const Module *merged = NULL;
    for (int i = 0; i < options->kernel_files.count; i++) {
        KernelFile file = options->kernel_files.at[i];
        const Target *target = target_find(ctx, file.target);
        Bytes text = read_source(ctx, &options->read, file.path);
        Part parts[] = {{target, parse_module_with(ctx, file.path, text, merged)}, {NULL, merged}};
        merged = merge_modules(ctx, parts, merged ? 2 : 1);
        options_record(ctx, options, "with", string_printf(ctx, "%s=%s", target->name, path_name(file.path)));
    }
    return merged;
}

const Module *options_read_model(Context *ctx, Options *options, const char *path, const char *default_target)
{
    choose_device(ctx, options->device_choice, options->description);
    options->read.imported = read_kernel_files(ctx, options);
    const Module *module = read_model(ctx, path, &options->read);
    for (int i = 0; i < options->read.notes.count && options->note; i++)
        options->note(options->read.notes.at[i]);
    options_complete_for(ctx, options, module, path, default_target);
    return with_asked_gradients(ctx, options, module);
}
