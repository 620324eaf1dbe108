#include "support/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/budget.h"
#include "support/text.h"

typedef struct Reading {
    const char *path;
    FILE *stream;
    size_t expected_size; /* only a hint: a pipe has none, and a file may grow */
    int64_t limit;        /* a larger file is refused */
    size_t most;          /* reading stops here */
    Bytes contents;

    const OutputFile *compared;
    bool matches;
} Reading;

static _Noreturn void fail_to_read(Context *ctx, const char *path, const char *cause)
{
    fail(ctx, TENON_INVALID_INPUT, "cannot read %s: %s", path, cause);
}

/* Gives less than `size` only at the end of the file. */
static size_t read_some(Context *ctx, const Reading *reading, uint8_t *bytes, size_t size)
{
    size_t got = fread(bytes, 1, size, reading->stream);
    if (ferror(reading->stream))
        fail_to_read(ctx, reading->path, system_error_text(ctx, errno));
    return got;
}

static void read_start(Context *ctx, void *argument)
{
    Reading *reading = argument;
    uint8_t *bytes = NULL;
    size_t size = 0;
    for (size_t room = reading->expected_size + 1;; room = 2 * room + BUFSIZ) {
        room = room < reading->most ? room : reading->most;
        uint8_t *larger = block_alloc(ctx, room + 1);
        if (bytes) {
            memcpy(larger, bytes, size);
            block_free(ctx, bytes);
        }
        bytes = larger;
        size += read_some(ctx, reading, bytes + size, room - size);
        if (size < room || size == reading->most)
            break;
    }
    reading->contents = (Bytes){bytes, size};
}

static void read_whole(Context *ctx, void *argument)
{
    Reading *reading = argument;
    if ((int64_t)reading->expected_size > reading->limit)
        fail(ctx, TENON_UNSUPPORTED, "cannot read %s: its size, %jd bytes, is past the limit of %d GiB", reading->path,
             (intmax_t)reading->expected_size, (int)(reading->limit >> 30));
    extend_budget(ctx, (int64_t)reading->expected_size);
    reading->most = reading->expected_size + MAX_PIPED_BYTES + 1;
    read_start(ctx, reading);
    if (reading->contents.size == reading->most)
        fail(ctx, TENON_UNSUPPORTED, "cannot read %s: it is past the limit of %d MiB for a pipe; save it as a file",
             reading->path, (int)(MAX_PIPED_BYTES >> 20));
}

static bool next_bytes_match(Context *ctx, const Reading *reading, Bytes expected)
{
    uint8_t found[BUFSIZ];
    for (size_t start = 0; start < expected.size; start += sizeof found) {
        size_t size = expected.size - start < sizeof found ? expected.size - start : sizeof found;
        if (read_some(ctx, reading, found, size) != size || memcmp(found, expected.at + start, size) != 0)
            return false;
    }
    return true;
}

/* Every piece is taken even after a difference, which leaves their source ready to start again. */
static void compare_contents(Context *ctx, void *argument)
{
    Reading *reading = argument;
    const OutputFile *file = reading->compared;
    bool matches = next_bytes_match(ctx, reading, file->contents);
    for (Bytes piece; file->next_piece && (piece = file->next_piece(ctx, file->source)).at;)
        matches = matches && next_bytes_match(ctx, reading, piece);
    reading->matches = matches && read_some(ctx, reading, &(uint8_t){0}, 1) == 0;
}

static void with_open_file(Context *ctx, void (*action)(Context *ctx, void *argument), Reading *reading)
{
    const char *path = reading->path;
    struct stat about;
    if (stat(path, &about) != 0)
        fail_to_read(ctx, path, system_error_text(ctx, errno));
    if (!S_ISREG(about.st_mode) && !S_ISFIFO(about.st_mode))
        fail_to_read(ctx, path, S_ISDIR(about.st_mode) ? "it is a folder" : "it is not an ordinary file");
    reading->expected_size = (size_t)about.st_size;
    reading->stream = fopen(path, "rb");
    if (!reading->stream)
        fail_to_read(ctx, path, system_error_text(ctx, errno));
    TenonStatus status = protect(ctx, action, reading);
    fclose(reading->stream);
    if (status != TENON_OK)
        fail_again(ctx);
}

Bytes read_file_up_to(Context *ctx, const char *path, int64_t most_bytes)
{
    Reading reading = {path, .limit = most_bytes};
    with_open_file(ctx, read_whole, &reading);
    return reading.contents;
}

Bytes read_file(Context *ctx, const char *path)
{
    return read_file_up_to(ctx, path, MAX_FILE_BYTES);
}

Bytes read_file_start(Context *ctx, const char *path, size_t most)
{
    Reading reading = {path, .most = most};
    with_open_file(ctx, read_start, &reading);
    return reading.contents;
}

bool file_matches(Context *ctx, const char *path, const OutputFile *file)
{
    Reading reading = {path, .compared = file};
    with_open_file(ctx, compare_contents, &reading);
    return reading.matches;
}

const char *system_error_text(Context *ctx, int error)
{
    enum { CAPACITY = 128 };
    char *text = NEW_ARRAY(ctx, char, CAPACITY);
    return strerror_r(error, text, CAPACITY) == 0 ? text : string_printf(ctx, "error %d", error);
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

bool is_ordinary_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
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
