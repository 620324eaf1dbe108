/* Changes that keep a file well-formed, so that most of a fuzzer's inputs get past the syntax. */
#ifndef TENON_TESTS_FUZZ_MUTATE_H
#define TENON_TESTS_FUZZ_MUTATE_H

#include "support/file.h"
#include "tests/random/random.h"

typedef struct Mutant {
    uint8_t *at;
    size_t size, capacity;
    Random random;
} Mutant;

/* Each makes one change, or none. It may take a part from the donor, which must not overlap the mutant. */
void mutate_text(Mutant *mutant, Bytes donor);
void mutate_protobuf(Mutant *mutant, Bytes donor);
void mutate_flatbuffer(Mutant *mutant, Bytes donor);

#endif
