#include "codegen_c/folder.h"

#include <string.h>

#include "codegen_c/banner.h"
#include "support/text.h"

/* Room for a banner with hundreds of options or hashes. */
enum { BANNER_BYTES = 1 << 20 };

/* The files that only some options give. The runtime's headers are not here, since other models may use them. */
static const struct {
    const char *suffix;
    const char *witness; /* for a file that cannot have a banner: the suffix of the one that names it */
} optional_files[] = {{"_weights.c.bin", "_weights.c"}, {".cl"}, {"_opencl.c"}, {"_self_test.c"}};

static bool is_among(const FileSet *files, const char *name)
{
    for (int i = 0; i < files->count; i++)
        if (string_equal(files->at[i].name, name))
            return true;
    return false;
}

static bool was_generated(Context *ctx, const char *path, const char *witness_path, const char *name)
{
    if (!is_ordinary_file(path) || !is_ordinary_file(witness_path))
        return false;
    const char *start = (const char *)read_file_start(ctx, witness_path, BANNER_BYTES).at;
    return has_banner(ctx, start, name) && (string_equal(path, witness_path) || strstr(start, path_name(path)));
}

StringVector leftover_files(Context *ctx, const char *folder, const char *name, const FileSet *files)
{
    const char *stem = path_join(ctx, folder, name);
    StringVector leftovers = {0};
    for (int i = 0; i < COUNT_OF(optional_files); i++) {
        const char *witness = optional_files[i].witness;
        const char *path = string_printf(ctx, "%s%s", stem, optional_files[i].suffix);
        const char *witness_path = witness ? string_printf(ctx, "%s%s", stem, witness) : path;
        if (!is_among(files, path_name(path)) && was_generated(ctx, path, witness_path, name))
            PUSH(ctx, leftovers, path_name(path));
    }
    return leftovers;
}

StringVector update_folder(Context *ctx, const char *folder, const char *name, const FileSet *files)
{
    StringVector leftovers = leftover_files(ctx, folder, name, files);
    replace_files(ctx, folder, files, leftovers);
    return leftovers;
}
