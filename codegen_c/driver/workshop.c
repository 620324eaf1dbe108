#include "codegen_c/driver/workshop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/file.h"
#include "support/text.h"

extern char **environ;

enum { FOLDERS_OPEN_AT_ONCE = 8, LOOKS_PER_SECOND = 200 };

struct Workshop {
    char *folder;
    sigset_t outer_signals; /* those that were blocked beforehand */
    void (*work)(Context *ctx, const Workshop *workshop, void *argument);
    void *argument;
};

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void do_work(Context *ctx, void *argument)
{
    const Workshop *workshop = argument;
    workshop->work(ctx, workshop, workshop->argument);
}

/* An interrupt still reaches the child program, which ends; here it waits until the folder has gone. */
static void defer_interrupts(sigset_t *outer_signals)
{
    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGHUP);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigprocmask(SIG_BLOCK, &interrupts, outer_signals);
}

void with_workshop(Context *ctx, void (*work)(Context *ctx, const Workshop *workshop, void *argument), void *argument)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    /* A relative path starts with a point, so that no program takes it for an option. */
    const char *pattern = string_printf(ctx, "%s%s/tenon-XXXXXX", *parent == '/' ? "" : "./", parent);
    Workshop workshop = {
        .folder = arena_copy(ctx, pattern, strlen(pattern) + 1, 1), .work = work, .argument = argument};

    defer_interrupts(&workshop.outer_signals);
    int error = mkdtemp(workshop.folder) ? 0 : errno;
    TenonStatus status = TENON_OK;
    if (!error) {
        status = protect(ctx, do_work, &workshop);
        nftw(workshop.folder, remove_entry, FOLDERS_OPEN_AT_ONCE, FTW_DEPTH | FTW_PHYS);
    }
    sigprocmask(SIG_SETMASK, &workshop.outer_signals, NULL);

    if (error)
        fail(ctx, TENON_SYSTEM_ERROR, "cannot create a temporary folder in %s: %s; set TMPDIR to another place", parent,
             system_error_text(ctx, error));
    if (status != TENON_OK)
        fail_again(ctx);
}

const char *workshop_folder(const Workshop *workshop)
{
    return workshop->folder;
}

/* Returns 0, or the number of the error. */
static int start_program(const Workshop *workshop, char *const *words, const char *log, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &workshop->outer_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawnp(child, words[0], &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* The child is left for waitpid to collect. */
static bool ends_within(pid_t child, int seconds)
{
    for (int64_t looks = 0; looks < (int64_t)seconds * LOOKS_PER_SECOND; looks++) {
        siginfo_t about = {0};
        if (waitid(P_PID, (id_t)child, &about, WEXITED | WNOHANG | WNOWAIT) != 0 || about.si_pid != 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / LOOKS_PER_SECOND}, NULL);
    }
    return false;
}

Outcome workshop_run(Context *ctx, const Workshop *workshop, StringVector words)
{
    return workshop_run_within(ctx, workshop, words, 0);
}

Outcome workshop_run_within(Context *ctx, const Workshop *workshop, StringVector words, int seconds)
{
    char **terminated = NEW_ARRAY(ctx, char *, words.count + 1);
    memcpy(terminated, words.at, (size_t)words.count * sizeof *terminated);
    const char *log = path_join(ctx, workshop->folder, "log");

    pid_t child = 0;
    int error = start_program(workshop, terminated, log, &child);
    if (error)
        return (Outcome){-1, string_printf(ctx, "could not be started: %s", system_error_text(ctx, error)), ""};
    bool timed_out = seconds > 0 && !ends_within(child, seconds);
    if (timed_out)
        kill(child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            fail(ctx, TENON_SYSTEM_ERROR, "cannot wait for %s: %s", words.at[0], system_error_text(ctx, errno));

    const char *output = (const char *)read_file(ctx, log).at;
    const char *ending = timed_out ? string_printf(ctx, "had not ended after %d s", seconds)
                         : WIFEXITED(status)
                             ? string_printf(ctx, "exited with status %d", WEXITSTATUS(status))
                             : string_printf(ctx, "was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : -1, ending, output, true, timed_out};
}

void add_words(Context *ctx, StringVector *words, const char *text)
{
    const char *blanks = " \t\n";
    while (text && *(text += strspn(text, blanks))) {
        size_t length = strcspn(text, blanks);
        PUSH(ctx, *words, string_copy(ctx, text, length));
        text += length;
    }
}
