/*
 * Writing a set of files, so that a failure changes nothing and a kill leaves nothing that passes for a whole set.
 *
 * Drafts are written in a hidden folder within the output's. Then the earlier files move into that folder, and the
 * drafts move out. The hidden folder is locked while it is in use, so whatever a run finds there is a killed run's.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/file.h"
#include "support/text.h"

typedef struct Move {
    const char *from, *to;
    const char *shown; /* whichever of the two the user knows */
} Move;

typedef struct Writer {
    const char *folder, *drafts_path;
    FileSet files;
    StringVector obsolete;

    DIR *drafts;  /* open and locked, or NULL */
    FILE *stream; /* of the draft that is being written, or NULL */
    VECTOR(Move) moves;
    int moves_done;
} Writer;

static _Noreturn void fail_to_write(Context *ctx, const char *path)
{
    fail(ctx, TENON_SYSTEM_ERROR, "cannot write %s: %s", path, system_error_text(ctx, errno));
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
                 error == EEXIST ? "a file has that name" : system_error_text(ctx, error));
    }
}

static void delete_entries(DIR *folder)
{
    rewinddir(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(folder), entry->d_name, 0);
}

/* In a folder that all may write in, such as /tmp, another user could otherwise swap a draft for their own. */
static void require_own_drafts(Context *ctx, const Writer *writer)
{
    struct stat folder, drafts;
    if (stat(writer->folder, &folder) == 0 && (folder.st_mode & S_ISVTX) && lstat(writer->drafts_path, &drafts) == 0 &&
        drafts.st_uid != geteuid())
        fail(ctx, TENON_SYSTEM_ERROR, "cannot use %s: it is another user's; write to a folder of your own",
             writer->drafts_path);
}

/* False if another run removed the folder meanwhile. A file system that has no locks is written without one. */
static bool try_locking_drafts(Context *ctx, Writer *writer)
{
    const char *path = writer->drafts_path;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        fail_to_write(ctx, path_join(ctx, writer->folder, writer->files.at[0].name));
    require_own_drafts(ctx, writer);
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT)
        return false;
    if (descriptor < 0)
        fail_to_write(ctx, path);
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR)
        continue;

    struct stat held, named;
    if (fstat(descriptor, &held) == 0 && (lstat(path, &named) != 0 || named.st_ino != held.st_ino)) {
        close(descriptor);
        return false;
    }
    writer->drafts = fdopendir(descriptor);
    if (!writer->drafts) {
        close(descriptor);
        fail_to_write(ctx, path);
    }
    return true;
}

static const char *hidden_path(Context *ctx, const Writer *writer, const char *role, int position)
{
    return string_printf(ctx, "%s/%s-%d", writer->drafts_path, role, position);
}

static void write_draft(Context *ctx, Writer *writer, const OutputFile *file, Move move)
{
    writer->stream = fopen(move.from, "wbx");
    if (!writer->stream)
        fail_to_write(ctx, move.shown);
    Bytes piece = file->contents;
    do {
        if (piece.size > 0 && fwrite(piece.at, 1, piece.size, writer->stream) != piece.size)
            fail_to_write(ctx, move.shown);
        piece = file->next_piece ? file->next_piece(ctx, file->source) : (Bytes){0};
    } while (piece.at);
    FILE *stream = writer->stream;
    writer->stream = NULL;
    if (fclose(stream) != 0)
        fail_to_write(ctx, move.shown);
}

static void plan_removal(Context *ctx, Writer *writer, const char *name)
{
    const char *path = path_join(ctx, writer->folder, name);
    struct stat about;
    if (lstat(path, &about) == 0)
        PUSH(ctx, writer->moves, (Move){path, hidden_path(ctx, writer, "old", writer->moves.count), path});
}

/* The first file leaves first and arrives last. Any other is there only while those before it are. */
static void draft_and_plan(Context *ctx, Writer *writer, FileSet files)
{
    bool one_move_suffices = files.count == 1 && writer->obsolete.count == 0;
    if (!one_move_suffices)
        plan_removal(ctx, writer, files.at[0].name);
    for (int i = writer->obsolete.count - 1; i >= 0; i--)
        plan_removal(ctx, writer, writer->obsolete.at[i]);
    for (int i = files.count - 1; i > 0; i--)
        plan_removal(ctx, writer, files.at[i].name);
    for (int i = 1; i <= files.count; i++) {
        const OutputFile *file = &files.at[i % files.count];
        const char *path = path_join(ctx, writer->folder, file->name);
        PUSH(ctx, writer->moves, (Move){hidden_path(ctx, writer, "new", i), path, path});
        write_draft(ctx, writer, file, LAST(writer->moves));
    }
}

static FileSet files_to_replace(Context *ctx, const Writer *writer)
{
    FileSet files = {0};
    for (int i = 0; i < writer->files.count; i++) {
        const OutputFile *file = &writer->files.at[i];
        const char *path = path_join(ctx, writer->folder, file->name);
        struct stat about;
        bool exists = stat(path, &about) == 0;
        if (exists && !S_ISREG(about.st_mode))
            fail(ctx, TENON_SYSTEM_ERROR, "cannot write %s: it exists, and is not an ordinary file", path);
        if (i == 0 || !file->is_shared || !exists || !file_matches(ctx, path, file))
            PUSH(ctx, files, *file);
    }
    return files;
}

static void replace(Context *ctx, void *argument)
{
    Writer *writer = argument;
    while (!try_locking_drafts(ctx, writer))
        continue;
    delete_entries(writer->drafts);
    draft_and_plan(ctx, writer, files_to_replace(ctx, writer));
    for (; writer->moves_done < writer->moves.count; writer->moves_done++) {
        Move move = writer->moves.at[writer->moves_done];
        if (rename(move.from, move.to) != 0)
            fail_to_write(ctx, move.shown);
    }
}

/* If a move cannot be undone, it stops there, so that the first file does not come back to a mix. */
static void undo_moves(const Writer *writer)
{
    for (int i = writer->moves_done - 1; i >= 0; i--)
        if (rename(writer->moves.at[i].to, writer->moves.at[i].from) != 0)
            return;
}

void replace_files(Context *ctx, const char *folder, const FileSet *files, StringVector obsolete)
{
    create_folder(ctx, folder);
    if (files->count == 0)
        return;
    /* Each user has their own, since one cannot clear away another's. */
    const char *drafts_name = string_printf(ctx, ".tenon-drafts-%lu", (unsigned long)geteuid());
    Writer writer = {folder, path_join(ctx, folder, drafts_name), *files, obsolete};
    TenonStatus status = protect(ctx, replace, &writer);
    if (writer.stream)
        fclose(writer.stream);
    if (status != TENON_OK)
        undo_moves(&writer);
    if (writer.drafts)
        delete_entries(writer.drafts);
    rmdir(writer.drafts_path);
    if (writer.drafts)
        closedir(writer.drafts);
    if (status != TENON_OK)
        fail_again(ctx);
}

void write_files(Context *ctx, const char *folder, const FileSet *files)
{
    replace_files(ctx, folder, files, (StringVector){0});
}

void write_file(Context *ctx, const char *path, Bytes contents)
{
    const char *name = path_name(path);
    OutputFile file = {name, contents};
    write_files(ctx, name == path ? "." : string_copy(ctx, path, (size_t)(name - path)), &(FileSet){&file, 1, 1});
}
