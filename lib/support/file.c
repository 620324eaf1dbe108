#include "support/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/budget.h"
#include "support/text.h"

typedef struct Reading {
    FILE *stream;
    const char *path;
    size_t expected_size; /* only a hint: a pipe has none, and a file may grow */
    Bytes contents;
    int error;
} Reading;

static void read_stream(Context *ctx, void *argument)
{
    Reading *reading = argument;
    size_t capacity = reading->expected_size + 1;
    uint8_t *bytes = block_alloc(ctx, capacity);
    size_t size = fread(bytes, 1, capacity, reading->stream);
    while (size == capacity) {
        if (size > reading->expected_size + MAX_PIPED_BYTES)
            fail(ctx, TENON_UNSUPPORTED, "cannot read %s: it is past the limit of %d MiB for a pipe; save it as a file",
                 reading->path, (int)(MAX_PIPED_BYTES >> 20));
        capacity = 2 * capacity + BUFSIZ;
        if (capacity > reading->expected_size + MAX_PIPED_BYTES)
            capacity = reading->expected_size + MAX_PIPED_BYTES + 1;
        uint8_t *larger = block_alloc(ctx, capacity);
        memcpy(larger, bytes, size);
        block_free(ctx, bytes);
        bytes = larger;
        size += fread(bytes + size, 1, capacity - size, reading->stream);
    }
    reading->error = ferror(reading->stream) ? errno : 0;
    reading->contents = (Bytes){bytes, size};
}

static _Noreturn void fail_to_read(Context *ctx, const char *path, const char *cause)
{
    fail(ctx, TENON_INVALID_INPUT, "cannot read %s: %s", path, cause);
}

Bytes read_file_up_to(Context *ctx, const char *path, int64_t most_bytes)
{
    struct stat about;
    if (stat(path, &about) != 0)
        fail_to_read(ctx, path, strerror(errno));
    if (!S_ISREG(about.st_mode) && !S_ISFIFO(about.st_mode))
        fail_to_read(ctx, path, S_ISDIR(about.st_mode) ? "it is a folder" : "it is not an ordinary file");
    if (about.st_size > most_bytes)
        fail(ctx, TENON_UNSUPPORTED, "cannot read %s: its size, %jd bytes, is past the limit of %d GiB", path,
             (intmax_t)about.st_size, (int)(most_bytes >> 30));
    extend_budget(ctx, about.st_size);

    Reading reading = {fopen(path, "rb"), path, (size_t)about.st_size};
    if (!reading.stream)
        fail_to_read(ctx, path, strerror(errno));
    TenonStatus status = protect(ctx, read_stream, &reading);
    fclose(reading.stream);
    if (status != TENON_OK)
        fail_again(ctx);
    if (reading.error)
        fail_to_read(ctx, path, strerror(reading.error));
    return reading.contents;
}

Bytes read_file(Context *ctx, const char *path)
{
    return read_file_up_to(ctx, path, MAX_FILE_BYTES);
}

static void create_folder(Context *ctx, const char *folder)
{
    size_t length = strlen(folder);
    if (length == 0)
        fail(ctx, TENON_BAD_USAGE, "the name of the output folder is empty");
    for (size_t end = 1; end <= length; end++) {
        if (end < length && folder[end] != '/')
            continue;
        const char *prefix = string_copy(ctx, folder, end);
        int error = mkdir(prefix, 0777) == 0 ? 0 : errno;
        if (error && !is_folder(prefix))
            fail(ctx, TENON_SYSTEM_ERROR, "cannot create the folder %s: %s", prefix,
                 error == EEXIST ? "a file has that name" : strerror(error));
    }
}

typedef struct Writing {
    FILE *stream;
    const OutputFile *file;
    int error;
} Writing;

static void write_stream(Context *ctx, void *argument)
{
    Writing *writing = argument;
    const OutputFile *file = writing->file;
    Bytes piece = file->contents;
    do {
        if (piece.size > 0 && fwrite(piece.at, 1, piece.size, writing->stream) != piece.size)
            writing->error = errno;
        piece = file->next_piece && !writing->error ? file->next_piece(ctx, file->source) : (Bytes){0};
    } while (piece.at);
}

enum { PIECE_FAILED = -1 };

/* Returns 0, the number of the error, or PIECE_FAILED with the cause in the context. */
static int write_new_file(Context *ctx, const char *path, const OutputFile *file)
{
    Writing writing = {fopen(path, "wbx"), file};
    if (!writing.stream)
        return errno;
    int error = protect(ctx, write_stream, &writing) == TENON_OK ? writing.error : PIECE_FAILED;
    if (fclose(writing.stream) != 0 && !error)
        error = errno;
    return error;
}

static _Noreturn void discard_drafts(Context *ctx, StringVector drafts, const char *path, int error)
{
    for (int i = 0; i < drafts.count; i++)
        unlink(drafts.at[i]);
    if (error == PIECE_FAILED)
        fail_again(ctx);
    fail(ctx, TENON_SYSTEM_ERROR, "cannot write %s: %s", path, strerror(error));
}

void write_files(Context *ctx, const char *folder, const FileSet *files)
{
    create_folder(ctx, folder);
    StringVector paths = {0}, drafts = {0};
    for (int i = 0; i < files->count; i++) {
        PUSH(ctx, paths, path_join(ctx, folder, files->at[i].name));
        PUSH(ctx, drafts, string_printf(ctx, "%s/.tenon-%ld-%p-%d", folder, (long)getpid(), (void *)ctx, i));
        struct stat about;
        if (stat(LAST(paths), &about) == 0 && !S_ISREG(about.st_mode))
            fail(ctx, TENON_SYSTEM_ERROR, "cannot write %s: it exists, and is not an ordinary file", LAST(paths));
    }
    for (int i = 0; i < files->count; i++) {
        int error = write_new_file(ctx, drafts.at[i], &files->at[i]);
        if (error)
            discard_drafts(ctx, drafts, paths.at[i], error);
    }
    for (int i = 0; i < files->count; i++)
        if (rename(drafts.at[i], paths.at[i]) != 0)
            discard_drafts(ctx, drafts, paths.at[i], errno);
}

void write_file(Context *ctx, const char *path, Bytes contents)
{
    const char *name = path_name(path);
    FileSet files = {0};
    PUSH(ctx, files, (OutputFile){name, contents});
    write_files(ctx, name == path ? "." : string_copy(ctx, path, (size_t)(name - path)), &files);
}

Bytes string_bytes(const char *string)
{
    return (Bytes){(const uint8_t *)string, strlen(string)};
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

const char *path_join(Context *ctx, const char *folder, const char *name)
{
    return string_printf(ctx, "%s%s%s", folder, *path_name(folder) ? "/" : "", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The last point of a file's name, or else its end. */
static const char *extension_start(const char *name)
{
    const char *point = strrchr(name, '.');
    return point ? point : name + strlen(name);
}

const char *path_stem(Context *ctx, const char *path)
{
    const char *name = path_name(path);
    return string_copy(ctx, name, (size_t)(extension_start(name) - name));
}

const char *path_extension(Context *ctx, const char *path)
{
    return string_lower(ctx, extension_start(path_name(path)));
}
