#include "tests/fuzz/mutate.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Of the bytes from `start` up to `end`. */
typedef struct Span {
    size_t start, end;
} Span;

static Bytes part_of(Bytes bytes, Span span)
{
    return (Bytes){bytes.at + span.start, span.end - span.start};
}

static Bytes bytes_of(const Mutant *mutant)
{
    return (Bytes){mutant->at, mutant->size};
}

static size_t random_place(Mutant *mutant, size_t size)
{
    return size == 0 ? 0 : (size_t)(random_bits(&mutant->random) % size);
}

static void replace(Mutant *mutant, Span span, Bytes with)
{
    size_t size = mutant->size - (span.end - span.start) + with.size;
    if (size > mutant->capacity)
        return;
    memmove(mutant->at + span.start + with.size, mutant->at + span.end, mutant->size - span.end);
    if (with.size > 0)
        memcpy(mutant->at + span.start, with.at, with.size);
    mutant->size = size;
}

/* Removes the span, or puts the other bytes before it or in its place. */
static void graft(Mutant *mutant, Span span, Bytes other)
{
    int choice = random_below(&mutant->random, 4);
    replace(mutant, (Span){span.start, choice == 0 ? span.start : span.end}, choice == 1 ? (Bytes){0} : other);
}

/* Small, or next to a power of two. */
static int64_t telling_integer(Random *random)
{
    if (!one_in(random, 3))
        return random_between(random, -2, 8);
    uint64_t bits = (uint64_t)1 << random_among(random, INTS(4, 7, 8, 15, 16, 20, 24, 30, 31, 32, 40, 62, 63));
    bits -= one_in(random, 2);
    return (int64_t)(one_in(random, 4) ? 0 - bits : bits);
}

/* The bits of zero, one, minus one, infinity, NaN, and the smallest and the largest float. */
static int64_t telling_float(Random *random)
{
    return random_among(random, INTS(0, 0x3f800000, 0xbf800000, 0x7f800000, 0x7fc00000, 1, 0x7f7fffff));
}

/* Overwrites one aligned number of 4 or 8 bytes. */
static void change_element(Mutant *mutant, Span span, size_t width)
{
    size_t count = (span.end - span.start) / width;
    size_t at = span.start + random_place(mutant, count) * width;
    bool is_float = width == 4 && one_in(&mutant->random, 4);
    uint64_t bits = (uint64_t)(is_float ? telling_float : telling_integer)(&mutant->random);
    for (size_t i = 0; i < width && count > 0; i++)
        mutant->at[at + i] = (uint8_t)(bits >> 8 * i);
}

/* Text. */

static int is_in_word(int c)
{
    return isalnum(c) || c == '_';
}

static int is_in_line(int c)
{
    return c != '\n';
}

/* The first run of such characters from a random place on. It may be empty. */
static Span random_run(Mutant *mutant, Bytes text, int (*belongs)(int))
{
    size_t start = random_place(mutant, text.size);
    while (start < text.size && !belongs(text.at[start]))
        start++;
    size_t end = start;
    while (start > 0 && belongs(text.at[start - 1]))
        start--;
    while (end < text.size && belongs(text.at[end]))
        end++;
    return (Span){start, end};
}

void mutate_text(Mutant *mutant, Bytes donor)
{
    int choice = random_below(&mutant->random, 3);
    int (*belongs)(int) = choice == 0 ? isdigit : choice == 1 ? is_in_word : is_in_line;
    Span span = random_run(mutant, bytes_of(mutant), belongs);
    char number[32];
    snprintf(number, sizeof number, "%" PRId64, telling_integer(&mutant->random));
    Bytes other = choice == 0 ? string_bytes(number) : part_of(donor, random_run(mutant, donor, belongs));
    if (belongs == is_in_line)
        graft(mutant, span, other);
    else
        replace(mutant, span, other);
}

/* Protocol buffers. */

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5, LONGEST_VARINT = 10, ANY_TAG = 0 };

typedef struct Field {
    uint64_t tag;
    Span whole, value; /* the value has no length before it */
    size_t tag_end;
} Field;

static uint64_t take_varint(Bytes bytes, size_t *at)
{
    uint64_t bits = 0;
    for (int shift = 0; *at < bytes.size; shift += 7) {
        bits |= shift < 64 ? (uint64_t)(bytes.at[*at] & 0x7f) << shift : 0;
        if (bytes.at[(*at)++] < 0x80)
            break;
    }
    return bits;
}

static void put_varint(Mutant *mutant, Span span, uint64_t bits)
{
    uint8_t bytes[LONGEST_VARINT];
    size_t size = 0;
    for (; bits >= 0x80; bits >>= 7)
        bytes[size++] = (uint8_t)(bits | 0x80);
    bytes[size++] = (uint8_t)bits;
    replace(mutant, span, (Bytes){bytes, size});
}

/* One of the fields with that tag, at random. Its tag is 0 if there is none, or the span is no message. */
static Field random_field(Mutant *mutant, Bytes file, Span message, uint64_t tag)
{
    Field chosen = {0};
    int seen = 0;
    file.size = message.end;
    for (size_t at = message.start; at < message.end;) {
        Field field = {.whole.start = at};
        field.tag = take_varint(file, &at);
        field.tag_end = at;
        uint64_t type = field.tag & 7;
        uint64_t size = type == FIXED64 ? 8 : type == FIXED32 ? 4 : take_varint(file, &at);
        size = type == VARINT ? 0 : size;
        bool is_type = type == VARINT || type == FIXED64 || type == DELIMITED || type == FIXED32;
        if (!is_type || size > message.end - at)
            return (Field){0};
        field.value = (Span){type == VARINT ? field.tag_end : at, at + size};
        at = field.whole.end = field.value.end;
        if ((tag == ANY_TAG || tag == field.tag) && one_in(&mutant->random, ++seen))
            chosen = field;
    }
    return chosen;
}

/* Descends both files along the same tags, so that what is grafted is of the right kind. */
static void mutate_message(Mutant *mutant, Span message, Bytes donor, Span donated)
{
    Field field = random_field(mutant, bytes_of(mutant), message, ANY_TAG);
    Field other = random_field(mutant, donor, donated, field.tag);
    uint64_t type = field.tag & 7;
    if (field.tag == 0) {
        change_element(mutant, message, one_in(&mutant->random, 2) ? 4 : 8);
    } else if (one_in(&mutant->random, 12)) {
        graft(mutant, field.whole, part_of(donor, random_field(mutant, donor, donated, ANY_TAG).whole));
    } else if (one_in(&mutant->random, 8)) {
        graft(mutant, field.whole, part_of(donor, other.whole));
    } else if (type == VARINT) {
        put_varint(mutant, field.value, (uint64_t)telling_integer(&mutant->random));
    } else if (type == DELIMITED) {
        size_t bytes_after = mutant->size - field.value.end;
        mutate_message(mutant, field.value, donor, other.value);
        put_varint(mutant, (Span){field.tag_end, field.value.start}, mutant->size - bytes_after - field.value.start);
    } else {
        change_element(mutant, field.value, type == FIXED32 ? 4 : 8);
    }
}

void mutate_protobuf(Mutant *mutant, Bytes donor)
{
    mutate_message(mutant, (Span){0, mutant->size}, donor, (Span){0, donor.size});
}

/* FlatBuffers. Offsets forbid moving anything, so numbers change in place. */

void mutate_flatbuffer(Mutant *mutant, Bytes donor)
{
    size_t at = random_place(mutant, mutant->size);
    if (one_in(&mutant->random, 3) && mutant->size > 0 && donor.size > 0)
        mutant->at[at] = donor.at[random_place(mutant, donor.size)];
    else
        change_element(mutant, (Span){0, mutant->size}, 4);
}
