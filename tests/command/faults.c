/*
 * A library for LD_PRELOAD that strikes at the call numbered $FAULT_AT, among those that change files. $FAULT is
 * "kill", "once" for an error from that call, or "always" for errors from there on. It creates $FAULT_STRUCK when it
 * does.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool strikes(void)
{
    static long calls;
    const char *kind = getenv("FAULT"), *at = getenv("FAULT_AT"), *struck = getenv("FAULT_STRUCK");
    if (!kind || !at || !struck)
        return false;
    long first = strtol(at, NULL, 10);
    if (++calls < first || (calls > first && strcmp(kind, "always") != 0))
        return false;
    close(creat(struck, S_IRWXU));
    if (strcmp(kind, "kill") == 0)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

/* Parameters have the names that the C library's headers give them. */
FILE *fopen(const char *filename, const char *modes)
{
    return *modes == 'w' && strikes() ? NULL : REAL(fopen)(filename, modes);
}

/* Half of the data reaches the file. */
size_t fwrite(const void *ptr, size_t size, size_t n, FILE *s)
{
    if (fileno(s) <= STDERR_FILENO)
        return REAL(fwrite)(ptr, size, n, s);
    size_t half = REAL(fwrite)(ptr, size, n / 2, s);
    fflush(s);
    return strikes() ? half : half + REAL(fwrite)((const char *)ptr + half * size, size, n - half, s);
}

int fclose(FILE *stream)
{
    bool was_written = (fcntl(fileno(stream), F_GETFL) & O_ACCMODE) == O_WRONLY;
    int result = REAL(fclose)(stream);
    return was_written && strikes() ? EOF : result;
}

int mkdir(const char *path, mode_t mode)
{
    return strikes() ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *old, const char *new)
{
    return strikes() ? -1 : REAL(rename)(old, new);
}

int unlinkat(int fd, const char *name, int flag)
{
    return strikes() ? -1 : REAL(unlinkat)(fd, name, flag);
}

int rmdir(const char *path)
{
    return strikes() ? -1 : REAL(rmdir)(path);
}
