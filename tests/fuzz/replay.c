/* Feeds each file in the arguments to its reader, as a fuzzer would, and on to C for each of the fuzzers' targets. */
#include <stdio.h>

#include "tests/fuzz/feed.h"

typedef struct Replay {
    const char *path;
    bool survives;
} Replay;

static void replay_file(Context *ctx, void *argument)
{
    Replay *replay = argument;
    replay->survives = feed_every_way(path_extension(ctx, replay->path), read_file(ctx, replay->path));
}

int main(int count, char **words)
{
    int failures = 0;
    for (int i = 1; i < count; i++) {
        Context *ctx = tenon_context_new();
        Replay replay = {words[i]};
        fprintf(stderr, "%s\n", replay.path);
        if (ctx && protect(ctx, replay_file, &replay) != TENON_OK)
            fprintf(stderr, "%s\n", ctx->error);
        failures += !replay.survives;
        tenon_context_free(ctx);
    }
    return failures > 0 || count < 2;
}
