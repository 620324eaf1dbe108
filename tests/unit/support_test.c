/* Memory, errors, maps, text and numbers. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"
#include "support/number.h"
#include "support/sha256.h"
#include "support/text.h"
#include "tests/random/random.h"
#include "unit.h"

TEST(allocations_are_zeroed_aligned_and_apart)
{
    enum { COUNT = 300 };
    unsigned char *pieces[COUNT];
    size_t faults = 0;
    for (size_t i = 0; i < COUNT; i++) {
        pieces[i] = arena_alloc(ctx, i, i);
        faults += (uintptr_t)pieces[i] % _Alignof(max_align_t) != 0;
        for (size_t byte = 0; byte < i * i; byte++)
            faults += pieces[i][byte] != 0;
        memset(pieces[i], (int)(i % 255 + 1), i * i);
    }
    for (size_t i = 0; i < COUNT; i++)
        for (size_t byte = 0; byte < i * i; byte++)
            faults += pieces[i][byte] != i % 255 + 1;
    ck_assert_uint_eq(faults, 0);
}

TEST(blocks_can_be_given_back_in_any_order)
{
    void *first = block_alloc(ctx, 10), *second = block_alloc(ctx, 0), *third = block_alloc(ctx, 30);
    block_free(ctx, second);
    block_free(ctx, third);
    ck_assert_ptr_nonnull(ctx->lasting.blocks);
    block_free(ctx, first);
    ck_assert_ptr_null(ctx->lasting.blocks);
}

TEST(an_impossible_allocation_is_an_error)
{
    ASSERT_FAILS(TENON_SYSTEM_ERROR, "out of memory", arena_alloc(ctx, SIZE_MAX / 4 + 2, 4));
    ASSERT_FAILS(TENON_SYSTEM_ERROR, "out of memory", block_alloc(ctx, SIZE_MAX));
}

static void fail_in_a_pass(Context *ctx, void *origin)
{
    ctx->origin = origin;
    ctx->pass = "fuse";
    fail(ctx, TENON_INTERNAL_ERROR, "%d is odd", 3);
}

TEST(an_error_names_its_origin_and_leaves_the_context_as_it_was)
{
    Origin line = {.file = "a.tn", .line = 2, .column = 5}, node = {.file = "m.onnx", .node = "c1", .kind = "Conv"};
    ck_assert_int_eq(protect(ctx, fail_in_a_pass, &line), TENON_INTERNAL_ERROR);
    ck_assert_str_eq(ctx->error, "a.tn:2:5: internal error in pass fuse: 3 is odd");
    ck_assert(!ctx->origin && !ctx->pass);
    ASSERT_FAILS(TENON_INTERNAL_ERROR, "m.onnx: node \"c1\" (Conv): ", fail_in_a_pass(ctx, &node));
}

TEST(maps_find_what_was_put)
{
    enum { COUNT = 5000 };
    Map by_name = {0}, by_identity = {0};
    int *items = NEW_ARRAY(ctx, int, COUNT);
    ck_assert_ptr_null(map_get_name(&by_name, ""));
    for (int i = 0; i < COUNT; i++) {
        map_put_name(ctx, &by_name, string_printf(ctx, "key %d", i), &items[i]);
        *map_counter(ctx, &by_identity, &items[i % 10]) += 1;
    }
    int found = 0;
    for (int i = 0; i < COUNT; i++)
        found += map_get_name(&by_name, string_printf(ctx, "key %d", i)) == &items[i];
    ck_assert_int_eq(found, COUNT);
    ck_assert_ptr_null(map_get_name(&by_name, "key "));
    ck_assert_int_eq(*map_counter(ctx, &by_identity, &items[3]), COUNT / 10);
    ck_assert_int_eq(*map_counter(ctx, &by_identity, &items[10]), 0);
}

TEST(a_map_copies_its_keys_and_replaces_values)
{
    Map map = {0};
    char key[] = {'a', '\0', 'b'};
    map_put_bytes(ctx, &map, key, sizeof key, "old");
    map_put_bytes(ctx, &map, key, sizeof key, "new");
    key[2] = 'c';
    ck_assert_ptr_null(map_get_bytes(&map, key, sizeof key));
    ck_assert_str_eq(map_get_bytes(&map, "a\0b", 3), "new");
}

TEST(vectors_and_text_grow)
{
    IntVector numbers = {0};
    Text text = {ctx};
    ck_assert_str_eq(text_string(&text), "");
    for (int i = 0; i < 10000; i++) {
        PUSH(ctx, numbers, i);
        text_printf(&text, "%04d,", i);
    }
    ck_assert(ints_equal(AS_INTS(numbers), ints_range(ctx, 0, 10000)));
    ck_assert_uint_eq(strlen(text_string(&text)), 50000);
    ck_assert(string_starts_with(text_string(&text) + 5 * 1234, "1234,1235,"));
    ck_assert_uint_eq(strlen(string_printf(ctx, "%s!", text_string(&text))), 50001);
}

TEST(changing_case_touches_only_ascii_letters)
{
    ck_assert_str_eq(string_upper(ctx, "az_{`\xc3\xa9"), "AZ_{`\xc3\xa9");
    ck_assert_str_eq(string_lower(ctx, "AZ_[@\xc3\x89"), "az_[@\xc3\x89");
}

TEST(integer_division_rounds_as_named)
{
    for (int a = -12; a <= 12; a++) {
        for (int b = -5; b <= 5; b += b == -1 ? 2 : 1) {
            ck_assert_int_eq(floor_div(a, b), (int)floor((double)a / b));
            ck_assert_int_eq(ceil_div(a, b), (int)ceil((double)a / b));
            ck_assert_int_eq(floor_mod(a, b), a - b * floor_div(a, b));
        }
    }
}

TEST(checked_arithmetic_stops_at_overflow)
{
    ck_assert_int_eq(checked_add(ctx, INT64_MAX - 1, 1), INT64_MAX);
    ck_assert_int_eq(checked_mul(ctx, INT64_MAX / 2, -2), -(INT64_MAX - 1));
    ASSERT_FAILS(TENON_UNSUPPORTED, "64 bits", checked_add(ctx, INT64_MAX, 1));
    ASSERT_FAILS(TENON_UNSUPPORTED, "64 bits", checked_add(ctx, -2, INT64_MIN));
    ASSERT_FAILS(TENON_UNSUPPORTED, "64 bits", checked_mul(ctx, INT64_MAX / 2 + 1, 2));
    ASSERT_FAILS(TENON_UNSUPPORTED, "64 bits", checked_mul(ctx, INT64_MIN, -1));
}

static double read_with_libc(const char *text, bool single)
{
    return single ? (double)strtof(text, NULL) : strtod(text, NULL);
}

static int significant_digits(const char *text)
{
    int count = 0, significant = 0;
    for (; *text && *text != 'e'; text++) {
        count += is_digit(*text) && (count > 0 || *text != '0');
        significant = is_digit(*text) && *text != '0' ? count : significant;
    }
    return significant;
}

/* It reads back, with the library and with libc, and libc's rounding to one digit fewer does not. */
static void check_real(double value, bool single)
{
    char text[REAL_TEXT_CAPACITY], shorter[400];
    format_real(text, value, single);
    double parsed = 0;
    if (!parse_real(text, single, &parsed) || memcmp(&parsed, &value, sizeof value) != 0 ||
        read_with_libc(text, single) != value || !strpbrk(text, ".e"))
        ck_abort_msg("%a is written %s, which does not read back as a real", value, text);
    int digits = significant_digits(text);
    if (digits < 2)
        return;
    snprintf(shorter, sizeof shorter, "%.*e", (digits - 2) % 20, value);
    if (read_with_libc(shorter, single) == value)
        ck_abort_msg("%a is written %s, but %s would do", value, text, shorter);
}

TEST(random_reals_read_back_and_are_short)
{
    Random random = {1};
    for (int i = 0; i < 20000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } pattern = {random_bits(&random)};
        if (isfinite(pattern.narrow))
            check_real(pattern.narrow, true);
        if (isfinite(pattern.wide) && i % 10 == 0)
            check_real(pattern.wide, false);
        check_real((float)random_real(&random, -1, 1), true);
        check_real((float)random_between(&random, 0, 1 << 28), true);
    }
}

static void check_neighbourhood(double value)
{
    const double doubles[] = {nextafter(value, 0), value, nextafter(value, DBL_MAX)};
    for (int i = 0; i < COUNT_OF(doubles); i++)
        check_real(doubles[i], false);
    float single = (float)fmin(value, FLT_MAX);
    const float floats[] = {nextafterf(single, 0), single, nextafterf(single, FLT_MAX)};
    for (int i = 0; i < COUNT_OF(floats); i++)
        check_real(-floats[i], true);
}

TEST(boundary_reals_read_back_and_are_short)
{
    for (int exponent = -1074; exponent <= 1023; exponent++)
        check_neighbourhood(ldexp(1, exponent));
    for (int exponent = -50; exponent <= 50; exponent++)
        check_neighbourhood(pow(10, exponent));
    check_neighbourhood(DBL_MAX);
    check_neighbourhood(0);
}

TEST(reals_that_are_not_finite)
{
    char text[REAL_TEXT_CAPACITY];
    double value = 0;
    format_real(text, -INFINITY, true);
    ck_assert_str_eq(text, "-inf");
    ck_assert(parse_real(text, true, &value) && value == -INFINITY);
    format_real(text, NAN, false);
    ck_assert_str_eq(text, "nan");
    ck_assert(parse_real(text, false, &value) && isnan(value));
}

/* Just above halfway between two floats: rounding to double first would land on the tie, and then go down. */
TEST(parsing_rounds_once)
{
    double value = 0;
    ck_assert(parse_real("1.0000000596046447753906250001", true, &value) && value == 1 + 0x1p-23);
}

TEST(malformed_numbers_are_refused)
{
    const char *const texts[] = {"", "-", ".", "1..2", "1e", "e5", "1,5", " 1", "1 ", "0x10", "--1", "1e1.5"};
    double real = 0;
    int64_t integer = 0;
    for (int i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!parse_real(texts[i], false, &real) && !parse_integer(texts[i], &integer), "%s", texts[i]);
    ck_assert(parse_integer("-9223372036854775808", &integer) && integer == INT64_MIN);
    ck_assert(!parse_integer("9223372036854775808", &integer));
}

/* The examples of FIPS 180. */
TEST(sha256_of_the_standards_messages)
{
    enum { MILLION = 1000000 };
    ck_assert_str_eq(sha256_text(ctx, (Bytes){0}), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    ck_assert_str_eq(sha256_text(ctx, string_bytes("abc")),
                     "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    ck_assert_str_eq(sha256_text(ctx, string_bytes("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")),
                     "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    Bytes letters = {memset(NEW_ARRAY(ctx, char, MILLION), 'a', MILLION), MILLION};
    ck_assert_str_eq(sha256_text(ctx, letters), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}
