/*
 * Built programs on disk. An entry is its whole key, then the binary, then a hash of the binary. The cache only saves
 * time, so whatever goes wrong with it is a miss.
 */
#ifndef TENON_CL_CACHE_H
#define TENON_CL_CACHE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <direct.h>
#define TCL_MAKE_FOLDER(path) _mkdir(path)
#else
#include <sys/stat.h>
#define TCL_MAKE_FOLDER(path) mkdir(path, 0700)
#endif

enum { TCL_PATH_BYTES = 4096 };

/* FNV-1a. */
static uint64_t tcl_hash(const void *bytes, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static bool tcl_entry_path(char path[TCL_PATH_BYTES], const char *folder, const char *key, const char *suffix)
{
    int length = snprintf(path, TCL_PATH_BYTES, "%s/%016" PRIx64 ".%s", folder, tcl_hash(key, strlen(key)), suffix);
    return length > 0 && length < TCL_PATH_BYTES;
}

/* The contents, to be freed; or NULL. */
static unsigned char *tcl_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL)
        return NULL;
    long length = fgetc(file) != EOF && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    unsigned char *contents = length > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)length) : NULL;
    *size = contents != NULL ? fread(contents, 1, (size_t)length, file) : 0;
    fclose(file);
    return contents;
}

/* The binary, to be freed; or NULL. */
static unsigned char *tcl_read_entry(const char *folder, const char *key, size_t *size)
{
    char path[TCL_PATH_BYTES];
    size_t key_size = strlen(key) + 1, entry_size = 0;
    unsigned char *entry = tcl_entry_path(path, folder, key, "bin") ? tcl_read_file(path, &entry_size) : NULL;
    if (entry_size > key_size + sizeof(uint64_t) && memcmp(entry, key, key_size) == 0) {
        *size = entry_size - key_size - sizeof(uint64_t);
        uint64_t hash = tcl_hash(entry + key_size, *size);
        if (memcmp(entry + key_size + *size, &hash, sizeof hash) == 0)
            return memmove(entry, entry + key_size, *size);
    }
    free(entry);
    return NULL;
}

/* Readers see all of an entry or none, since it is written under a name that nobody else has, and then renamed. */
static void tcl_write_entry(const char *folder, const char *key, const unsigned char *binary, size_t size)
{
    char path[TCL_PATH_BYTES], draft[TCL_PATH_BYTES], suffix[64];
    snprintf(suffix, sizeof suffix, "%" PRIxPTR "-%" PRIx64 ".tmp", (uintptr_t)binary, (uint64_t)time(NULL));
    if (!tcl_entry_path(path, folder, key, "bin") || !tcl_entry_path(draft, folder, key, suffix))
        return;
    (void)TCL_MAKE_FOLDER(folder);
    FILE *file = fopen(draft, "wbx");
    if (file == NULL)
        return;
    uint64_t hash = tcl_hash(binary, size);
    bool is_whole = fwrite(key, strlen(key) + 1, 1, file) == 1 && fwrite(binary, size, 1, file) == 1 &&
                    fwrite(&hash, sizeof hash, 1, file) == 1;
    if (fclose(file) != 0 || !is_whole || rename(draft, path) != 0)
        remove(draft);
}

#endif
