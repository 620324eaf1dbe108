/* Where an output may overlap an input, and placing buffers so. Both are checked against trying every possibility. */
#include <string.h>

#include "eval/frame.h"
#include "ir/type.h"
#include "lower/tight_placement.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/random.h"
#include "text/tn.h"
#include "unit.h"

/* Interprets the kernel "f" with its output `shift` bytes from its input, and gives that output. */
static const char *output_at_shift(Context *ctx, const Module *module, int64_t shift)
{
    const Function *kernel = module_find(module, "f");
    Frame frame = {ctx, &(Calls){module}};
    Buffer input = describe_tensor(&frame, kernel->inputs.at[0]),
           output = describe_tensor(&frame, kernel->outputs.at[0]);
    Buffer memory = buffer_describe(ctx, DTYPE_U8, 1, INTS(buffer_bytes(&input) + (2 * buffer_bytes(&output))));
    buffer_allocate(ctx, &memory);
    buffer_share(&input, &memory, buffer_bytes(&output));
    buffer_share(&output, &memory, buffer_bytes(&output) + shift);
    for (int64_t i = 0; i < input.count; i++)
        buffer_write(&input, i, (Scalar){.integer = 1 + (i * 7 % 61)});
    call_function(&frame, "f", (const Buffer *[]){&input, &output}, false);
    return output.data;
}

typedef enum Precision { EXACT, CAUTIOUS } Precision;

/* The kernels give results that no input element equals, so reading one that was overwritten always shows. */
static SafeShifts checked_shifts(Context *ctx, Precision precision, const char *source)
{
    const Module *module = parse_module(ctx, "f.tn", string_bytes(source));
    const Function *kernel = module_find(module, "f");
    const Node *input = kernel->inputs.at[0], *output = kernel->outputs.at[0];
    int64_t input_bytes = type_bytes(ctx, input->type), output_bytes = type_bytes(ctx, output->type);
    int step = (int)max_int(element_bytes(input), element_bytes(output));
    SafeShifts shifts = find_safe_shifts(ctx, kernel, input, step);
    const char *expected = output_at_shift(ctx, module, input_bytes);
    for (int64_t shift = round_up(-output_bytes, step); shift <= input_bytes; shift += step) {
        bool is_claimed = shift <= shifts.below || shift >= shifts.above || ints_find(shifts.between, shift) >= 0;
        bool works = memcmp(output_at_shift(ctx, module, shift), expected, (size_t)output_bytes) == 0;
        ck_assert_msg(works || !is_claimed, "a shift of %d is claimed to be safe", (int)shift);
        ck_assert_msg(!works || is_claimed || precision == CAUTIOUS, "the safe shift %d is missed", (int)shift);
    }
    return shifts;
}

TEST(a_padded_window_must_start_below_its_input)
{
    SafeShifts shifts = checked_shifts(
        ctx, EXACT,
        "kernel f(x: i32[6, 4]) -> y: i32[6, 4] loops {"
        "    for row in 0..6 { for col in 0..4 {"
        "        allocate sum: i32[1]; sum[0] = 100;"
        "        for dy in 0..3 { for dx in 0..3 {"
        "            let r = row + dy - 1;"
        "            if (r >= 0) & (r < 6) {"
        "                sum[0] = sum[0] + cond((col + dx >= 1) & (col + dx < 5), x[r, col + dx - 1], 0);"
        "        } } }"
        "        y[row, col] = sum[0];"
        "} } }");
    ck_assert_int_eq(shifts.below, -5 * (int64_t)sizeof(int32_t)); /* a row and a pixel */
}

TEST(a_channel_at_a_time_is_safe_only_whole_pixels_away)
{
    SafeShifts shifts = checked_shifts(ctx, EXACT,
                                       "kernel f(x: i8[8, 3]) -> y: i8[4, 3] loops {"
                                       "    for c in 0..3 {"
                                       "        allocate plane: i8[8];"
                                       "        for p in 0..8 { plane[p] = x[p, c]; }"
                                       "        for p in 0..4 { y[p, c] = -plane[2 * p] - plane[2 * p + 1]; }"
                                       "} }");
    ck_assert_int_ge(ints_find(shifts.between, 0), 0);
    ck_assert_int_ge(ints_find(shifts.between, 12), 0);
    ck_assert_int_lt(ints_find(shifts.between, 1), 0);
}

TEST(elements_may_differ_in_size_and_go_backwards)
{
    checked_shifts(ctx, EXACT,
                   "kernel f(x: i8[12]) -> y: i32[12] loops { for i in 0..12 { y[i] = -100 - i32(x[i]); } }");
    checked_shifts(ctx, EXACT,
                   "kernel f(x: i32[9]) -> y: i8[9] loops { for i in 0..9 { y[i] = i8(-1 - x[i] % 97); } }");
    checked_shifts(ctx, EXACT, "kernel f(x: i16[10]) -> y: i16[10] loops { for i in 0..10 { y[9 - i] = -x[i]; } }");
    checked_shifts(ctx, EXACT,
                   "kernel f(x: i32[3, 4]) -> y: i32[4, 3] loops { for i in 0..4 { for j in 0..3 { y[i, j] = x[j, i] + "
                   "100; } } }");
}

TEST(views_and_partial_vectors_are_followed)
{
    checked_shifts(
        ctx, EXACT,
        "kernel f(x: i32[22]) -> y: i32[11] loops {"
        "    for tile in 0..3 {"
        "        view from: i32[22 - tile * 8] = x at tile * 8;"
        "        view to: i32[11 - tile * 4] = y at tile * 4;"
        "        let active = min(4, 11 - tile * 4);"
        "        to[ramp(0, 1, active, lanes = 4)] = from[ramp(1, 2, active, lanes = 4)] + splat(i32(100), lanes = 4);"
        "} }");
}

TEST(an_output_that_is_started_early_overlaps_nothing)
{
    SafeShifts shifts = checked_shifts(ctx, CAUTIOUS,
                                       "kernel f(x: i32[4, 4]) -> y: i32[4] loops {"
                                       "    for j in 0..4 { y[j] = 100; }"
                                       "    for i in 0..4 { for j in 0..4 { y[j] = y[j] + x[i, j]; } }"
                                       "}");
    ck_assert(shifts.below == -16 && shifts.above == 64 && shifts.between.count == 0);
}

TEST(a_tile_may_write_before_it_reads)
{
    SafeShifts shifts = checked_shifts(
        ctx, EXACT,
        "kernel tile(a: i32[4]) -> b: i32[4] loops {"
        "    for i in 0..4 { b[i] = 100; }"
        "    for i in 0..4 { b[i] = b[i] + a[i]; }"
        "}"
        "kernel f(x: i32[12]) -> y: i32[12] loops {"
        "    for t in 0..3 { view a: i32[4] = x at t * 4; view b: i32[4] = y at t * 4; invoke tile(a, b); }"
        "}");
    ck_assert_int_eq(shifts.below, -16);
}

TEST(what_data_decides_is_taken_at_its_worst)
{
    static const char *const bodies[] = {
        "y[i] = x[index(x[i] % 8)] + 100;",
        "let j = index(x[i] % 8); view v: i32[1] = x at j; y[i] = v[0] + 100;",
        "y[i] = 100; if x[i] % 2 == 1 { y[i] = x[0] + 100; } else { y[i] = x[7] + 200; }",
        "y[i] = 100; for j in 0..index(x[i] % 8) { y[i] = y[i] + x[j]; }",
        "y[i] = 100; while y[i] < 120 { y[i] = y[i] + max(x[7 - i], 1); }",
        "y[i] = 100 + cond((x[i] > 20) & (i > 2), x[i - 3], x[i]);",
    };
    for (int i = 0; i < COUNT_OF(bodies); i++)
        checked_shifts(
            ctx, CAUTIOUS,
            string_printf(ctx, "kernel f(x: i32[8]) -> y: i32[8] loops { for i in 0..8 { %s } }", bodies[i]));
}

TEST(a_kernel_that_takes_too_long_to_follow_overlaps_nothing)
{
    const char *source =
        "kernel f(x: i32[4096]) -> y: i32[4096] loops {"
        "    for turn in 0..1000000000000 { for i in 0..4096 { y[0] = y[0] + x[i]; } for i in 0..4096 { y[i] = 0; } }"
        "}";
    const Function *kernel = module_entry(parse_module(ctx, "f.tn", string_bytes(source)));
    SafeShifts shifts = find_safe_shifts(ctx, kernel, kernel->inputs.at[0], 4);
    ck_assert(shifts.below == -16384 && shifts.above == 16384 && shifts.between.count == 0);
}

enum { ALIGNMENT = 2 };

typedef struct Problem {
    Slabs slabs;
    Handovers handovers;
} Problem;

static Slab *add_slab(Context *ctx, Problem *problem, int64_t bytes, DType dtype, int first, int last)
{
    Slab *slab = NEW(ctx, Slab);
    *slab = (Slab){bytes, dtype};
    PUSH(ctx, slab->bands, (Lifetime){bytes, first, last});
    PUSH(ctx, problem->slabs, slab);
    return slab;
}

static void add_handover(Context *ctx, Problem *problem, Slab *input, Slab *output, int64_t below, Ints between)
{
    SafeShifts shifts = {max_int(below, -output->bytes), input->bytes, ints_copy(ctx, between)};
    PUSH(ctx, problem->handovers, (Handover){{input, 0, input->bytes}, {output, 0, output->bytes}, shifts});
}

/* A chain of layers. Some have scratch, and some leave half of their input to a later layer. */
static Problem random_problem(Context *ctx, uint64_t seed, int layers)
{
    Random *random = &(Random){seed};
    Problem problem = {0};
    Slab *input = add_slab(ctx, &problem, random_between(random, 4, 14), DTYPE_I8, 0, 1);
    for (int layer = 0; layer < layers; layer++) {
        int reading = (2 * layer) + 1;
        Slab *output = add_slab(ctx, &problem, random_between(random, 4, 14), DTYPE_I8, reading + 1, reading + 2);
        int64_t below = -random_between(random, 1, 12);
        add_handover(ctx, &problem, input, output, below, one_in(random, 3) ? INTS(0) : NO_INTS);
        if (one_in(random, 4)) {
            input->bands.at[0].bytes /= 2;
            Lifetime first_half = input->bands.at[0];
            PUSH(
                ctx, input->bands,
                (Lifetime){input->bytes - first_half.bytes, first_half.first, reading + 2, .offset = first_half.bytes});
        }
        if (one_in(random, 3))
            add_slab(ctx, &problem, 4, one_in(random, 2) ? DTYPE_I16 : DTYPE_I32, reading, reading + 1);
        input = output;
    }
    return problem;
}

static bool slabs_clash(const Problem *problem, Slab *a, Slab *b)
{
    bool clash = a->dtype != b->dtype && a->dtype != DTYPE_I8 && b->dtype != DTYPE_I8 &&
                 portions_overlap((Portion){a, 0, a->bytes}, (Portion){b, 0, b->bytes});
    for (int i = 0; i < a->bands.count * b->bands.count; i++) {
        Lifetime x = a->bands.at[i % a->bands.count], y = b->bands.at[i / a->bands.count];
        clash |= x.first <= y.last && y.first <= x.last &&
                 portions_overlap((Portion){a, x.offset, x.bytes}, (Portion){b, y.offset, y.bytes});
    }
    for (int i = 0; i < problem->handovers.count; i++) {
        Handover handover = problem->handovers.at[i];
        int64_t shift = b->offset - a->offset;
        clash |= handover.input.slab == a && handover.output.slab == b && shift > handover.shifts.below &&
                 shift < handover.shifts.above && ints_find(handover.shifts.between, shift) < 0;
    }
    return clash;
}

static bool is_well_placed(const Problem *problem, int index, int64_t bytes)
{
    Slab *slab = problem->slabs.at[index];
    bool is_good = slab->offset >= 0 && slab->offset % ALIGNMENT == 0 && slab->offset + slab->bytes <= bytes;
    for (int i = 0; i < index && is_good; i++)
        is_good = !slabs_clash(problem, problem->slabs.at[i], slab);
    return is_good;
}

static bool some_placement_fits(const Problem *problem, int index, int64_t bytes)
{
    if (index == problem->slabs.count)
        return true;
    for (int64_t offset = 0; offset < bytes; offset += ALIGNMENT) {
        problem->slabs.at[index]->offset = offset;
        if (is_well_placed(problem, index, bytes) && some_placement_fits(problem, index + 1, bytes))
            return true;
    }
    return false;
}

static int64_t place_and_check(Context *ctx, const Problem *problem)
{
    enum { PLENTY = 1000 };
    int64_t bytes = place_tightly(ctx, problem->slabs, problem->handovers, ALIGNMENT, PLENTY);
    ck_assert_int_lt(bytes, PLENTY);
    for (int i = 0; i < problem->slabs.count; i++)
        ck_assert(is_well_placed(problem, i, bytes));
    return bytes;
}

TEST(long_chains_keep_every_rule)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        Problem problem = random_problem(ctx, seed, 30);
        place_and_check(ctx, &problem);
    }
}

TEST(short_chains_nearly_always_get_the_least_possible)
{
    enum { SEEDS = 200 };
    int beaten = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Problem problem = random_problem(ctx, seed, 4);
        beaten += some_placement_fits(&problem, 0, place_and_check(ctx, &problem) - 1);
    }
    ck_assert_int_le(beaten, SEEDS / 10);
}

TEST(only_the_overlaps_that_save_memory_remain)
{
    static const int64_t sizes[] = {100, 100, 20, 20, 20};
    Problem problem = {0};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        Slab *output = add_slab(ctx, &problem, sizes[i], DTYPE_I8, 2 * i, (2 * i) + 1);
        if (i > 0)
            add_handover(ctx, &problem, problem.slabs.at[i - 1], output, -10, NO_INTS);
    }
    /* The second lies 10 below the first. The third needs 20 more beside it, or 10 more below it, which comes to the
     * same. */
    ck_assert_int_eq(place_and_check(ctx, &problem), 120);
    for (int i = 0; i < problem.handovers.count; i++)
        ck_assert(portions_overlap(problem.handovers.at[i].input, problem.handovers.at[i].output) == (i == 0));
}
