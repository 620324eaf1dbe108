#include "read/read.h"

#include "ir/verify.h"
#include "read/jaxpr/import.h"
#include "read/npy.h"
#include "read/onnx/import.h"
#include "read/onnx/model.h"
#include "read/settle.h"
#include "read/specialize.h"
#include "read/tflite/import.h"
#include "support/budget.h"
#include "support/text.h"
#include "text/tn.h"

/* Makes errors name the file, and returns the origin to restore afterwards. */
static const Origin *enter_file(Context *ctx, const char *path)
{
    const Origin *outer = ctx->origin;
    Origin *origin = NEW(ctx, Origin);
    origin->file = path;
    ctx->origin = origin;
    return outer;
}

const Module *decode_model(Context *ctx, const char *path, Bytes file, ReadOptions *options)
{
    const char *extension = path_extension(ctx, path);
    const Origin *outer = enter_file(ctx, path);
    Budget budget;
    open_budget(ctx, &budget, "reading the model");
    const Module *module;
    if (options->imported && !string_equal(extension, ".tn"))
        fail(ctx, TENON_BAD_USAGE, "--with needs a model in a .tn file, since no other can call its kernels");
    if (string_equal(extension, ".onnx"))
        module = import_onnx(ctx, file, options);
    else if (string_equal(extension, ".tflite"))
        module = import_tflite(ctx, file, options);
    else if (string_equal(extension, ".jaxpr"))
        module = import_jaxpr(ctx, path, file, options);
    else if (string_equal(extension, ".tn"))
        module = specialize_module(ctx, parse_module_with(ctx, path, file, options->imported), options);
    else
        fail(ctx, TENON_UNSUPPORTED,
             "this model format is not supported; a model's name ends in .onnx, .tflite, .jaxpr or .tn");
    module = with_asked_bounds(ctx, module, options);
    verify_module(ctx, module, TENON_INVALID_INPUT);
    close_budget(ctx);
    ctx->origin = outer;
    return module;
}

Bytes read_source(Context *ctx, ReadOptions *options, const char *path)
{
    Bytes contents = read_file(ctx, path);
    PUSH(ctx, options->sources, (SourceFile){path_name(path), contents});
    return contents;
}

const Module *read_model(Context *ctx, const char *path, ReadOptions *options)
{
    read_source(ctx, options, path);
    SourceFile own = LAST(options->sources);
    LAST(options->sources) = options->sources.at[0];
    options->sources.at[0] = own;
    return decode_model(ctx, path, own.contents, options);
}

const Tensor *decode_tensor(Context *ctx, const char *path, Bytes file)
{
    const char *extension = path_extension(ctx, path);
    const Origin *outer = enter_file(ctx, path);
    const Tensor *tensor;
    if (string_equal(extension, ".npy"))
        tensor = decode_npy(ctx, file);
    else if (string_equal(extension, ".pb"))
        tensor = onnx_decode_tensor_file(ctx, file);
    else
        fail(ctx, TENON_UNSUPPORTED, "this tensor format is not supported; a tensor's name ends in .npy or .pb");
    ctx->origin = outer;
    return tensor;
}

const Tensor *read_tensor(Context *ctx, const char *path)
{
    return decode_tensor(ctx, path, read_file(ctx, path));
}
