#include "support/suggest.h"

#include <string.h>

#include "support/number.h"
#include "support/text.h"

enum { LONGEST_NAME = 64 };

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn one string into the other. */
static int64_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    uint8_t distance[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int64_t best = (int64_t)(i + j);
            if (i > 0 && j > 0)
                best = min_int(min_int(distance[i - 1][j], distance[i][j - 1]) + 1,
                               distance[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_int(best, distance[i - 2][j - 2] + 1);
            distance[i][j] = (uint8_t)best;
        }
    }
    return distance[rows][columns];
}

const char *suggest_name(Context *ctx, const char *wrong, StringVector known)
{
    size_t length = strlen(wrong);
    const char *lower = string_lower(ctx, wrong);
    const char *nearest = NULL;
    /* A third of the letters may be wrong; but any one letter is as near as any other. */
    int64_t least = length < 2 ? 1 : max_int(1, (int64_t)length / 3) + 1;
    for (int i = 0; i < known.count && length <= LONGEST_NAME; i++) {
        if (!known.at[i] || strlen(known.at[i]) > LONGEST_NAME || string_equal(known.at[i], wrong))
            continue;
        int64_t distance = edit_distance(lower, string_lower(ctx, known.at[i]));
        if (distance < least) {
            least = distance;
            nearest = known.at[i];
        }
    }
    return nearest ? string_printf(ctx, "; did you mean \"%s\"?", nearest) : "";
}
