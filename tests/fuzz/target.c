/* The libFuzzer target of the reader for EXTENSION, which fuzz.sh defines. */
#include <stdlib.h>
#include <string.h>

#include "support/text.h"
#include "tests/fuzz/feed.h"
#include "tests/fuzz/mutate.h"

#ifndef EXTENSION
#define EXTENSION ".tn"
#endif

/* NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor, size_t donor_size,
                                 uint8_t *child, size_t capacity, unsigned seed);

static size_t mutated(Mutant mutant, Bytes donor)
{
    if (string_equal(EXTENSION, ".onnx") || string_equal(EXTENSION, ".pb"))
        mutate_protobuf(&mutant, donor);
    else if (string_equal(EXTENSION, ".tflite"))
        mutate_flatbuffer(&mutant, donor);
    else
        mutate_text(&mutant, donor);
    return mutant.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!feed(EXTENSION, (Bytes){data, size}))
        abort();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    Mutant mutant = {data, size, capacity, {seed}};
    if (size == 0 || size > capacity || one_in(&mutant.random, 3))
        return LLVMFuzzerMutate(data, size, capacity);
    uint8_t *copy = malloc(size);
    if (!copy)
        return size;
    size = mutated(mutant, (Bytes){memcpy(copy, data, size), size});
    free(copy);
    return size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor, size_t donor_size,
                                 uint8_t *child, size_t capacity, unsigned seed)
{
    if (size > capacity)
        return 0;
    return mutated((Mutant){memcpy(child, data, size), size, capacity, {seed}}, (Bytes){donor, donor_size});
}
/* NOLINTEND(readability-identifier-naming) */
