/* Tensors whose elements lie in other files. A model may name only files within its own folder. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "read/identify.h"
#include "read/onnx/model.h"
#include "read/onnx/wire.h"
#include "read/read.h"
#include "support/text.h"

enum { TENSOR_EXTERNAL_DATA = 13 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* The value of a key, or NULL. */
static const char *external_entry(Context *ctx, Bytes tensor, const char *wanted)
{
    for (Wire wire = {ctx, tensor, "a tensor"}; wire_next(&wire);) {
        if (wire.field != TENSOR_EXTERNAL_DATA)
            continue;
        const char *key = "", *value = "";
        for (Wire entry = {ctx, wire_bytes(&wire), "an entry of external data"}; wire_next(&entry);) {
            if (entry.field == ENTRY_KEY)
                key = wire_string(&entry);
            else if (entry.field == ENTRY_VALUE)
                value = wire_string(&entry);
        }
        if (string_equal(key, wanted))
            return value;
    }
    return NULL;
}

static size_t byte_count(Context *ctx, Bytes tensor, const char *key, uint64_t absent, size_t most)
{
    const char *text = external_entry(ctx, tensor, key);
    if (text && (!*text || text[strspn(text, "0123456789")]))
        fail(ctx, TENON_INVALID_INPUT, "the %s of the external data must be a whole number, but is \"%.40s\"", key,
             text);
    uint64_t count = text ? strtoull(text, NULL, 10) : absent;
    if (count > most)
        fail(ctx, TENON_INVALID_INPUT, "the %s of the external data passes the end of its file, which may be truncated",
             key);
    return (size_t)count;
}

static const char *without_links(Context *ctx, const char *path)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        fail(ctx, TENON_INVALID_INPUT, "cannot read the external data %.300s: %s", path, system_error_text(ctx, errno));
    return string_printf(ctx, "%s", resolved);
}

static const char *confined_path(Context *ctx, const char *model, const char *location)
{
    const char *folder = string_printf(ctx, "%.*s.", (int)(path_name(model) - model), model);
    if (*location != '/' && !strstr(string_printf(ctx, "/%s/", location), "/../")) {
        folder = without_links(ctx, folder);
        const char *prefix = string_equal(folder, "/") ? folder : string_printf(ctx, "%s/", folder);
        const char *path = without_links(ctx, string_printf(ctx, "%s%s", prefix, location));
        struct stat about;
        if (strncmp(path, prefix, strlen(prefix)) == 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode))
            return path;
    }
    fail(ctx, TENON_INVALID_INPUT,
         "the external data \"%.200s\" must be an ordinary file within the model's folder, named by a relative path "
         "without \"..\"; copy it there",
         location);
}

Bytes onnx_external_bytes(Context *ctx, ExternalFiles *files, Bytes tensor, uint64_t usual_length)
{
    if (!files)
        fail(ctx, TENON_UNSUPPORTED, "external data is not supported in a tensor file; save it with its data inside");
    const char *location = external_entry(ctx, tensor, "location");
    if (!location)
        fail(ctx, TENON_INVALID_INPUT, "the external data has no location");
    const char *path = confined_path(ctx, files->model_path, location);
    if (!map_get_name(&files->contents, path)) {
        Bytes contents = read_file_up_to(ctx, path, MAX_EXTERNAL_DATA_BYTES);
        if (is_lfs_pointer(contents))
            fail(ctx, TENON_INVALID_INPUT,
                 "the external data \"%.200s\" is a Git LFS pointer; fetch the real file with `git lfs pull`",
                 location);
        PUSH(ctx, files->options->sources, (SourceFile){location, contents});
        map_put_name(ctx, &files->contents, path, arena_copy(ctx, &contents, 1, sizeof contents));
    }
    const Bytes *file = map_get_name(&files->contents, path);
    size_t offset = byte_count(ctx, tensor, "offset", 0, file->size);
    return (Bytes){file->at + offset, byte_count(ctx, tensor, "length", usual_length, file->size - offset)};
}
