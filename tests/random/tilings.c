#include "tests/random/tilings.h"

#include "support/text.h"

typedef struct Tiling {
    Text text;
    Random *random;
    int rows, columns; /* of work-items */
} Tiling;

static int up_to(Tiling *tiling, int most)
{
    return 1 + random_below(tiling->random, most);
}

/* Each work-item gets a small block of results, perhaps once for each of two virtual threads. */
static void add_binding(Tiling *tiling)
{
    Text *text = &tiling->text;
    int height = up_to(tiling, 2), copies = up_to(tiling, 2);
    int width = (int)random_among(tiling->random, INTS(1, 2, 3, 4));
    text_printf(text, "cache_write into sums;\ntile i, j by %d, %d into io, jo, i, j;\n", tiling->rows * height,
                copies * tiling->columns * width);
    text_printf(text, "split i by %d into it, i;\nsplit j by %d into jv, j;\nsplit j by %d into jt, j;\n", height,
                tiling->columns * width, width);
    text_add(text, "reorder jv, it, jt, i, j;\n");
    text_add(text, one_in(tiling->random, 3) ? "fuse io, jo into group;\nbind group to blockIdx.x;\n"
                                             : "bind io to blockIdx.y;\nbind jo to blockIdx.x;\n");
    text_add(text, "bind it to threadIdx.y;\nbind jt to threadIdx.x;\n");
    if (!one_in(tiling->random, 3))
        text_add(text, "bind jv to vthread;\n");
    if (one_in(tiling->random, 3))
        text_add(text, "vectorize j;\n");
}

/* The group fetches a tile together; or each row of it does, or every work-item fetches it all. */
static void add_fetch(Tiling *tiling, const char *tile, const char *first_axis, const char *last_axis)
{
    static const char *const scopes[] = {"shared", "shared", "shared", "shared.dyn", "shared.dyn", "local"};
    Text *text = &tiling->text;
    const char *scope = scopes[random_below(tiling->random, COUNT_OF(scopes))];
    text_printf(text, "%s: set_scope %s;\n%s: compute_at %s;\n", tile, scope, tile,
                one_in(tiling->random, 5) ? "c.jt" : "sums.ro");
    if (one_in(tiling->random, 4))
        text_printf(text, "%s: storage_align %s by 4 offset 1;\n", tile, first_axis);
    if (one_in(tiling->random, 3))
        text_printf(text, "%s: double_buffer;\n", tile);
    if (string_equal(scope, "local") || one_in(tiling->random, 6))
        return;
    if (one_in(tiling->random, 3))
        text_printf(text, "%s: split %s by 4 into wide, lane;\n%s: vectorize lane;\n%s: fuse %s, wide into all;\n",
                    tile, last_axis, tile, tile, first_axis);
    else
        text_printf(text, "%s: fuse %s, %s into all;\n", tile, first_axis, last_axis);
    text_printf(text, "%s: split all by %d into turn, x;\n%s: bind x to threadIdx.x;\n", tile, tiling->columns, tile);
    if (!one_in(tiling->random, 4))
        text_printf(text, "%s: split turn by %d into turn, y;\n%s: bind y to threadIdx.y;\n", tile, tiling->rows, tile);
}

const char *random_tiling(Context *ctx, Random *random, const char *depth)
{
    Tiling tiling = {{ctx}, random};
    Text *text = &tiling.text;
    tiling.rows = up_to(&tiling, 3);
    tiling.columns = up_to(&tiling, 4);
    text_printf(text, "{ c[i, j] = sum(r < %s%s) a[i, r] * b[r, j]; } schedule {\n", depth,
                one_in(random, 4) ? ", where = r <= i + j" : "");
    add_binding(&tiling);
    text_add(text, "sums: cache_read a into left;\nsums: cache_read b into right;\nsums: compute_at c.jt;\n");
    text_printf(text, "sums: split r by %d into ro, r;\nsums: reorder ro, r, i, j;\n", up_to(&tiling, 6));
    if (one_in(random, 3))
        text_add(text, one_in(random, 2) ? "sums: unroll r;\n" : "sums: vectorize j;\n");
    add_fetch(&tiling, "left", "i", "r");
    add_fetch(&tiling, "right", "r", "j");
    text_add(text, "}\n");
    return text_string(text);
}
