/* Ten times the nodes take at most fifteen times the memory, as the context counts it. */
#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "support/text.h"
#include "text/tn.h"
#include "unit.h"

typedef struct Shape {
    const char *pieces[5]; /* the second and the fourth are repeated, with a number for each @ */
    int count;
    int64_t bytes;
} Shape;

static void compile_shape(Context *ctx, void *argument)
{
    Shape *shape = argument;
    Text text = {ctx};
    for (int piece = 0; piece < COUNT_OF(shape->pieces); piece++) {
        StringVector parts = string_split(ctx, shape->pieces[piece], '@');
        for (int copy = 0; copy < (piece % 2 == 1 ? shape->count : 1); copy++)
            for (int i = 0; i < parts.count; i++)
                text_printf(&text, "%s%s", i > 0 ? string_printf(ctx, "%d", copy) : "", parts.at[i]);
    }
    Options options = {0};
    options_complete(ctx, &options, "model.tn", "c");
    const Module *model = parse_module(ctx, "model.tn", string_bytes(text_string(&text)));
    generate_c(ctx, &options, lower_model(ctx, &options, model));
    shape->bytes = ctx->bytes_in_use;
}

static int64_t bytes_taken(Shape shape, int count)
{
    shape.count = count;
    Context *fresh = tenon_context_new();
    ck_assert_msg(protect(fresh, compile_shape, &shape) == TENON_OK, "%s", fresh->error);
    tenon_context_free(fresh);
    return shape.bytes;
}

TEST(memory_grows_in_step_with_the_nodes)
{
    const Shape shapes[] = {
        {{"fn main(x: f32[1, 2], ", "w@: f32[2, 2], ", ") -> f32[1, 2] {", "let x = dot(x, w@);", "x }"}},
        {{"fn main(x: f32[1, 2], w: f32[2, 2]) -> f32[1, 2] {", "let v@ = dot(x, w);", "let all = concat(", "v@, ",
          "axis = 0); reshape(reduce(all, combiner = add, axes = [0]), shape = [1, 2]) }"}},
        {{"fn main(x: f32[1, 2], w: f32[2, 2]) -> f32[1, 2] { let v = x;",
          "let v = slice(pad(v, 0, pad_low = [0, 1]), shape = [1, 2]); let x = dot(x + v, w);", "", "", "x }"}},
    };
    (void)ctx;
    for (int i = 0; i < COUNT_OF(shapes); i++)
        ck_assert_int_le(bytes_taken(shapes[i], 1000), 15 * bytes_taken(shapes[i], 100));
}
