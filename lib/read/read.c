#include "read/read.h"

#include "ir/verify.h"
#include "read/identify.h"
#include "read/jaxpr/import.h"
#include "read/npy.h"
#include "read/onnx/import.h"
#include "read/onnx/model.h"
#include "read/settle.h"
#include "read/specialize.h"
#include "read/tflite/import.h"
#include "support/budget.h"
#include "support/text.h"
#include "support/unicode.h"
#include "text/tn.h"

typedef struct Decoding {
    const char *path, *extension;
    Bytes file;
    ReadOptions *options;
    const Module *module;
    const Tensor *tensor;
} Decoding;

static void decode_any_model(Context *ctx, void *argument)
{
    Decoding *decoding = argument;
    const char *path = decoding->path, *extension = decoding->extension;
    Bytes file = decoding->file;
    ReadOptions *options = decoding->options;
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
        module = import_jaxpr(ctx, path, as_utf8(ctx, file), options);
    else if (string_equal(extension, ".tn"))
        module = specialize_module(ctx, parse_module_with(ctx, path, file, options->imported), options);
    else
        fail(ctx, TENON_UNSUPPORTED,
             "this model format is not supported; a model's name ends in .onnx, .tflite, .jaxpr or .tn");
    decoding->module = with_asked_bounds(ctx, module, options);
    verify_module(ctx, decoding->module, TENON_INVALID_INPUT);
    close_budget(ctx);
}

static void decode_any_tensor(Context *ctx, void *argument)
{
    Decoding *decoding = argument;
    if (string_equal(decoding->extension, ".npy"))
        decoding->tensor = decode_npy(ctx, decoding->file);
    else if (string_equal(decoding->extension, ".pb"))
        decoding->tensor = onnx_decode_tensor_file(ctx, decoding->file);
    else
        fail(ctx, TENON_UNSUPPORTED, "this tensor format is not supported; a tensor's name ends in .npy or .pb");
}

/* Errors name the file. If it is of another kind than its name says, that is the error. */
static Decoding decode(Context *ctx, Wanted wanted, const char *path, Bytes file, ReadOptions *options)
{
    Decoding decoding = {path, path_extension(ctx, path), file, options};
    const Origin *outer = ctx->origin;
    ctx->origin = arena_copy(ctx, &(Origin){path}, 1, sizeof(Origin));
    if (protect(ctx, wanted == WANT_MODEL ? decode_any_model : decode_any_tensor, &decoding) != TENON_OK) {
        refuse_other_kind(ctx, file, decoding.extension, wanted);
        fail_again(ctx);
    }
    ctx->origin = outer;
    return decoding;
}

const Module *decode_model(Context *ctx, const char *path, Bytes file, ReadOptions *options)
{
    return decode(ctx, WANT_MODEL, path, file, options).module;
}

Bytes read_source(Context *ctx, ReadOptions *options, const char *path)
{
    Bytes contents = read_file(ctx, path);
    PUSH(ctx, options->sources, (SourceFile){path_name(path), contents});
    return contents;
}

const Module *read_model(Context *ctx, const char *path, ReadOptions *options)
{
    if (is_folder(path))
        fail(ctx, TENON_INVALID_INPUT, "%s is a folder; name the .onnx, .tflite, .jaxpr or .tn file that is in it",
             path);
    read_source(ctx, options, path);
    SourceFile own = LAST(options->sources);
    LAST(options->sources) = options->sources.at[0];
    options->sources.at[0] = own;
    return decode_model(ctx, path, own.contents, options);
}

const Tensor *decode_tensor(Context *ctx, const char *path, Bytes file)
{
    return decode(ctx, WANT_TENSOR, path, file, NULL).tensor;
}

const Tensor *read_tensor(Context *ctx, const char *path)
{
    return decode_tensor(ctx, path, read_file(ctx, path));
}
