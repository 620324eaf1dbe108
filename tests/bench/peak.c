/* The most multiply-adds that one core can do: independent sums in the widest vectors, with nothing from memory. */
#include <stdint.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, SUMS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, SUMS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, SUMS = 24 };
#else
enum { VECTOR_BYTES = 16, SUMS = 12 };
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Returns how many floating-point operations it did. The result is stored so that they cannot be dropped. */
int64_t multiply_adds(int64_t rounds, float factor, float *result);

int64_t multiply_adds(int64_t rounds, float factor, float *result)
{
    Vector sums[SUMS];
    for (int i = 0; i < SUMS; i++)
        sums[i] = (Vector){0} + factor * (float)i;
    for (int64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < SUMS; i++)
            sums[i] = sums[i] * factor + factor;
    }
    int lanes = VECTOR_BYTES / (int)sizeof(float);
    for (int i = 0; i < SUMS; i++)
        for (int lane = 0; lane < lanes; lane++)
            *result += sums[i][lane];
    return 2 * rounds * SUMS * lanes;
}
