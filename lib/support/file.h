/* Reading and writing whole files. */
#ifndef TENON_SUPPORT_FILE_H
#define TENON_SUPPORT_FILE_H

#include "support/vector.h"

typedef struct Bytes {
    const uint8_t *at;
    size_t size;
} Bytes;

typedef struct OutputFile {
    const char *name; /* within the folder */
    Bytes contents;

    /* For a file too large to hold: gives what follows the contents, a piece at a time, and then one at NULL. */
    Bytes (*next_piece)(Context *ctx, void *source);
    void *source;

    bool is_shared; /* other sets have it too, so it is left alone if it is already right */
} OutputFile;

typedef VECTOR(OutputFile) FileSet;

/* The contents are followed by a zero byte. Fails, naming the path and the cause, if it cannot be read. */
Bytes read_file(Context *ctx, const char *path);

/* Likewise, with another limit on its size than MAX_FILE_BYTES. */
Bytes read_file_up_to(Context *ctx, const char *path, int64_t most_bytes);

/* Likewise, but only its first `most` bytes. */
Bytes read_file_start(Context *ctx, const char *path, size_t most);

/* Whether the file at `path` has exactly these contents. Fails if it cannot be read. */
bool file_matches(Context *ctx, const char *path, const OutputFile *file);

/*
 * Writes the files and removes the obsolete ones, and creates `folder` if need be. A failure leaves earlier files as
 * they were. A kill leaves the earlier set, the new set, or a part of either that lacks the first of `files`.
 */
void replace_files(Context *ctx, const char *folder, const FileSet *files, StringVector obsolete);
void write_files(Context *ctx, const char *folder, const FileSet *files);
void write_file(Context *ctx, const char *path, Bytes contents);

/* What an errno means. Unlike strerror, any thread may ask. */
const char *system_error_text(Context *ctx, int error);

/* The string in place, without its zero byte. */
Bytes string_bytes(const char *string);

bool path_exists(const char *path);
bool is_folder(const char *path);
bool is_ordinary_file(const char *path);
const char *path_join(Context *ctx, const char *folder, const char *name);

/* For "a/b.tar.GZ": the name is "b.tar.GZ", the stem "b.tar" and the extension ".gz". */
const char *path_name(const char *path);
const char *path_stem(Context *ctx, const char *path);
const char *path_extension(Context *ctx, const char *path);

#endif
