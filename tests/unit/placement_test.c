/* Placing buffers in the workspace. */
#include "lower/placement.h"
#include "support/number.h"
#include "tests/random/random.h"
#include "unit.h"

enum { ALIGNMENT = 16 };

static Lifetime *add_buffer(Context *ctx, Lifetimes *buffers, Lifetime lifetime)
{
    PUSH(ctx, *buffers, NEW(ctx, Lifetime));
    *LAST(*buffers) = lifetime;
    return LAST(*buffers);
}

static int64_t counted_peak(Lifetimes buffers)
{
    int64_t peak = 0;
    for (int i = 0; i < buffers.count; i++) {
        int step = buffers.at[i]->first;
        int64_t live = 0;
        for (int j = 0; j < buffers.count; j++)
            if (buffers.at[j]->first <= step && step <= buffers.at[j]->last)
                live += buffers.at[j]->bytes;
        peak = max_int(peak, live);
    }
    return peak;
}

static int count_faults(Lifetimes buffers, int64_t total)
{
    int faults = 0;
    for (int i = 0; i < buffers.count; i++) {
        const Lifetime *a = buffers.at[i];
        faults += a->offset < 0 || a->offset % ALIGNMENT != 0 || a->offset + a->bytes > total;
        for (int j = 0; j < i; j++) {
            const Lifetime *b = buffers.at[j];
            bool share_bytes = max_int(a->offset, b->offset) < min_int(a->offset + a->bytes, b->offset + b->bytes);
            bool share_steps = a->first <= b->last && b->first <= a->last;
            bool types_clash = a->dtype != b->dtype && a->dtype != DTYPE_U8 && b->dtype != DTYPE_U8;
            faults += share_bytes && (share_steps || types_clash);
        }
    }
    return faults;
}

TEST(no_buffers_need_no_bytes)
{
    ck_assert_int_eq(place_buffers(ctx, (Lifetimes){0}, ALIGNMENT), 0);
}

TEST(buffers_of_any_size_and_type_never_clash)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        Random random = {seed};
        Lifetimes buffers = {0};
        for (int left = random_below(&random, 25); left >= 0; left--) {
            Lifetime lifetime = {.first = random_below(&random, 12)};
            lifetime.last = lifetime.first + random_below(&random, 5);
            lifetime.bytes = one_in(&random, 10) ? 0 : random_between(&random, 1, 300);
            lifetime.dtype = (DType)random_among(&random, INTS(DTYPE_F32, DTYPE_F32, DTYPE_I32, DTYPE_U8));
            add_buffer(ctx, &buffers, lifetime);
        }
        ck_assert_int_eq(count_faults(buffers, place_buffers(ctx, buffers, ALIGNMENT)), 0);
        ck_assert_int_eq(peak_live_bytes(ctx, buffers), counted_peak(buffers));
    }
}

/* Too many to search, so they take turns in slots. */
TEST(thousands_of_buffers_never_clash_and_still_share_space)
{
    Random random = {1};
    Lifetimes buffers = {0};
    for (int i = 0; i < 9000; i++) {
        Lifetime lifetime = {one_in(&random, 10) ? 0 : random_between(&random, 1, 3000), .first = i / 3};
        lifetime.last = lifetime.first + random_below(&random, one_in(&random, 100) ? 3000 : 20);
        lifetime.dtype = (DType)random_among(&random, INTS(DTYPE_F32, DTYPE_F32, DTYPE_I32));
        add_buffer(ctx, &buffers, lifetime);
    }
    int64_t total = place_buffers(ctx, buffers, ALIGNMENT);
    ck_assert_int_eq(count_faults(buffers, total), 0);
    ck_assert_int_le(total, 3 * counted_peak(buffers));
}

typedef struct Layers {
    Context *ctx;
    Random random;
    Lifetimes buffers;
    int step;
} Layers;

/* Runs a layer on one or two inputs. Its output has about `size` bytes. */
static Lifetime *add_layer(Layers *layers, Lifetime *input, Lifetime *other, int64_t size)
{
    int step = ++layers->step;
    input->last = step;
    if (other)
        other->last = step;
    int64_t bytes = ALIGNMENT * random_between(&layers->random, size / 2 / ALIGNMENT, size * 3 / 2 / ALIGNMENT);
    return add_buffer(layers->ctx, &layers->buffers, (Lifetime){bytes, step, step, DTYPE_F32});
}

/* Plain layers, residual blocks and pairs of branches. Tensors shrink with depth, and some feed a last layer. */
static Lifetimes network_lifetimes(Context *ctx, uint64_t seed)
{
    Layers layers = {ctx, {seed}};
    Lifetimes heads = {0};
    int64_t size = 1 << 20;
    Lifetime *trunk = add_buffer(ctx, &layers.buffers, (Lifetime){size, 0, 0, DTYPE_F32});
    for (int blocks = 3 + random_below(&layers.random, 25); blocks > 0; blocks--) {
        int kind = random_below(&layers.random, 3);
        Lifetime *inner = add_layer(&layers, trunk, NULL, size);
        Lifetime *other = kind == 2 ? add_layer(&layers, trunk, NULL, size) : trunk;
        if (kind == 1)
            inner = add_layer(&layers, inner, NULL, size * 2);
        trunk = kind == 0 ? inner : add_layer(&layers, inner, other, size);
        if (one_in(&layers.random, 6)) {
            Lifetime *head = add_layer(&layers, trunk, NULL, size / 4);
            PUSH(ctx, heads, head);
        }
        if (one_in(&layers.random, 5))
            size = max_int(size / 2, 4096);
    }
    for (int i = 0; i < heads.count; i++)
        heads.at[i]->last = layers.step + 1;
    return layers.buffers;
}

TEST(networks_need_at_most_a_tenth_more_than_their_peak)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        Lifetimes buffers = network_lifetimes(ctx, seed);
        int64_t total = place_buffers(ctx, buffers, ALIGNMENT);
        ck_assert_int_eq(count_faults(buffers, total), 0);
        ck_assert_msg(total * 10 <= counted_peak(buffers) * 11, "seed %d needs %.3f times its peak", (int)seed,
                      (double)total / (double)counted_peak(buffers));
    }
}
