/* The interpreter on launches. Expected values are calculated from the meaning in ir/threads.h. */
#include "support/text.h"
#include "tensors.h"
#include "text/tn.h"
#include "unit.h"

/* Runs loops from x, which is 1 to 8, to y. */
static const Tensor *run(Context *ctx, int outputs, const char *body)
{
    const char *text = string_printf(ctx,
                                     "kernel twice(a: f32[1]) -> b: f32[1] loops { b[0] = a[0] * 2.0; }"
                                     "kernel main(x: f32[n]) -> y: f32[%d] loops { %s }",
                                     outputs, body);
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(8), NUMBERS(1, 2, 3, 4, 5, 6, 7, 8));
    return run_module(ctx, parse_module(ctx, "launch.tn", string_bytes(text)), TENSORS(x));
}

#define ASSERT_GIVES(numbers, body) ASSERT_TENSOR(run(ctx, (numbers).count, body), INTS((numbers).count), numbers)

TEST(all_items_read_before_any_writes)
{
    ASSERT_GIVES(NUMBERS(4, 3, 2, 1, 8, 7, 6, 5),
                 "for b in 0..n / 4 blockIdx.x { for t in 0..4 threadIdx.x {"
                 "    allocate s: f32[4] in shared;  s[t] = x[b * 4 + t];  s[t] = s[3 - t];  y[b * 4 + t] = s[t]; } }");
}

TEST(a_scope_decides_who_shares)
{
    const char *body = "for u in 0..2 threadIdx.y { for t in 0..2 threadIdx.x {"
                       "    allocate s: f32[2] %s;"
                       "    if u == 1 { s[t] = x[4 + t]; }  if u == 0 { s[t] = x[t]; }  y[u * 2 + t] = s[%s]; } }";
    ASSERT_GIVES(NUMBERS(2, 1, 2, 1), string_printf(ctx, body, "in shared.dyn", "1 - t"));
    ASSERT_GIVES(NUMBERS(2, 1, 6, 5), string_printf(ctx, body, "in warp", "1 - t"));
    ASSERT_GIVES(NUMBERS(1, 2, 5, 6), string_printf(ctx, body, "", "t"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "element 1 of s is read before it is written",
                 run(ctx, 4, string_printf(ctx, body, "in local", "1 - t")));
}

TEST(outside_the_item_loops_a_statement_acts_once_and_local_memory_is_still_private)
{
    ASSERT_GIVES(NUMBERS(113, 211),
                 "for b in 0..2 blockIdx.y {"
                 "    allocate own: f32[1] in local;  allocate all: f32[3];  y[b] = 0.0;  y[b] = y[b] + 100.0;"
                 "    for t in 0..3 threadIdx.x { own[0] = x[b * 3 + t]; }"
                 "    for t in 5..8 threadIdx.x { all[t - 5] = own[0]; }"
                 "    y[b] = y[b] + all[0] * 10.0 + all[2] + f32(b) * 65.0; }");
}

TEST(a_nested_loop_of_a_running_tag_is_one_iteration)
{
    const char *body = "for t in 0..4 threadIdx.x { y[t] = 0.0;  for f in 0..%d threadIdx.x { y[t] = y[t] + x[f]; } }";
    ASSERT_GIVES(NUMBERS(1, 2, 3, 0), string_printf(ctx, body, 3));
    ASSERT_FAILS(TENON_INVALID_INPUT, "more iterations than the 4 that threadIdx.x has",
                 run(ctx, 4, string_printf(ctx, body, 5)));
}

TEST(items_leave_loops_and_take_branches_apart)
{
    ASSERT_GIVES(NUMBERS(0, -1, 3, -6, 10),
                 "for b in 0..2 blockIdx.x { for t in 0..min(3, 5 - b * 3) threadIdx.x {"
                 "    let i = b * 3 + t;  y[i] = 0.0;  for k in 0..i { y[i] = y[i] + x[k]; }"
                 "    if y[i] > 0.0 { if i % 2 == 1 { y[i] = -y[i]; } } else { y[i] = 0.0; } } }");
}

TEST(a_group_sees_what_another_wrote_in_an_earlier_statement)
{
    ASSERT_GIVES(NUMBERS(2, 3, 1),
                 "allocate g: f32[3];  for b in 0..3 blockIdx.x { g[b] = x[b];  y[b] = g[(b + 1) % 3]; }");
}

TEST(each_item_has_its_own_block_variables_and_regions)
{
    const char *body = "for t in 0..2 threadIdx.x { for k in 0..4 {"
                       "    block (spatial i in 0..2 = t, reduce r in 0..4 = k) {"
                       "        reads x[i * 4..i * 4 + %d];  init { y[i] = 0.0; }  y[i] = y[i] + x[i * 4 + r]; } } }";
    ASSERT_GIVES(NUMBERS(10, 26), string_printf(ctx, body, 4));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index 3 on axis 0 of x is outside", run(ctx, 2, string_printf(ctx, body, 3)));
}

TEST(each_item_makes_its_own_views_and_calls)
{
    ASSERT_GIVES(NUMBERS(2, 4), "for t in 0..2 threadIdx.z {"
                                "    view a: f32[1] = x at t;  view b: f32[1] = y at t;  invoke twice(a, b); }");
    ASSERT_FAILS(TENON_UNSUPPORTED, "several work-items would make this same call",
                 run(ctx, 1,
                     "for b in 0..1 blockIdx.x {"
                     "    view a: f32[1] = x at 0;  invoke twice(a, y);  for t in 0..2 threadIdx.x { y[0] = 1.0; } }"));
}

TEST(a_whole_group_must_reach_a_barrier)
{
    const char *body = "for b in 0..2 blockIdx.x { for t in 0..3 threadIdx.x {"
                       "    if %s < 1 { barrier shared; }  y[0] = 1.0; } }";
    ASSERT_GIVES(NUMBERS(1), string_printf(ctx, body, "b"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "only 1 of the 3 work-items", run(ctx, 1, string_printf(ctx, body, "t")));
}

TEST(a_transfer_copies_a_whole_buffer_and_which_parts_are_written)
{
    const char *body = "allocate d: f32[8] in device;  %s  for t in 0..2 threadIdx.x { d[t] = 0.0; }  download y = d;";
    ASSERT_GIVES(NUMBERS(0, 0, 3, 4, 5, 6, 7, 8),
                 string_printf(ctx, body, "view all: f32[8] = x at 0;  upload d = all;"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "element 2 of y is never written", run(ctx, 8, string_printf(ctx, body, "")));
}
