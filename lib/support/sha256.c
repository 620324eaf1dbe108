#include "support/sha256.h"

#include <inttypes.h>
#include <string.h>

#include "support/text.h"

enum { BLOCK_BYTES = 64, BLOCK_WORDS = 16, LENGTH_BYTES = 8, ROUNDS = 64, STATE_WORDS = 8 };

/* The first 32 bits of the fractions of the cube roots of the first primes. */
static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate_right(uint32_t word, unsigned bits)
{
    return word >> bits | word << (32 - bits);
}

static void expand_block(const uint8_t *block, uint32_t words[ROUNDS])
{
    for (int i = 0; i < BLOCK_WORDS; i++, block += sizeof *words)
        words[i] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    for (int i = BLOCK_WORDS; i < ROUNDS; i++) {
        uint32_t far = words[i - 15], near = words[i - 2];
        words[i] = words[i - 16] + (rotate_right(far, 7) ^ rotate_right(far, 18) ^ far >> 3) + words[i - 7] +
                   (rotate_right(near, 17) ^ rotate_right(near, 19) ^ near >> 10);
    }
}

/* The letters are those of the standard. */
static void absorb_block(uint32_t state[STATE_WORDS], const uint8_t *block)
{
    uint32_t words[ROUNDS];
    expand_block(block, words);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t choice = (e & f) ^ (~e & g), majority = (a & b) ^ (a & c) ^ (b & c);
        uint32_t first = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) + choice +
                         round_constants[i] + words[i];
        uint32_t second = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) + majority;
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    const uint32_t mixed[STATE_WORDS] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < STATE_WORDS; i++)
        state[i] += mixed[i];
}

/* The last bytes are followed by a one bit, zeros and the message's length in bits, which fill one block or two. */
static void absorb_end(uint32_t state[STATE_WORDS], Bytes message)
{
    uint8_t end[2 * BLOCK_BYTES] = {0};
    size_t rest = message.size % BLOCK_BYTES;
    if (rest > 0)
        memcpy(end, message.at + message.size - rest, rest);
    end[rest] = 0x80;
    size_t size = rest < BLOCK_BYTES - LENGTH_BYTES ? BLOCK_BYTES : sizeof end;
    for (size_t i = 0; i < LENGTH_BYTES; i++)
        end[size - 1 - i] = (uint8_t)((uint64_t)message.size * 8 >> 8 * i);
    for (size_t start = 0; start < size; start += BLOCK_BYTES)
        absorb_block(state, end + start);
}

const char *sha256_text(Context *ctx, Bytes message)
{
    /* Likewise from square roots. */
    uint32_t state[STATE_WORDS] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    for (size_t start = 0; message.size - start >= BLOCK_BYTES; start += BLOCK_BYTES)
        absorb_block(state, message.at + start);
    absorb_end(state, message);
    Text digits = {ctx};
    for (int i = 0; i < STATE_WORDS; i++)
        text_printf(&digits, "%08" PRIx32, state[i]);
    return text_string(&digits);
}
