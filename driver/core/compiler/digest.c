#include "digest.h"

#include <string.h>

enum { BLOCK_BYTES = 128 };

static const uint64_t start[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                                  0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

/* The order in which each round takes a block's words, one a hexadecimal digit from the left. */
static const uint64_t orders[10] = {0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8,
                                    0x905724afe1bc683d, 0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a,
                                    0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0};

static inline uint64_t rotate(uint64_t word, int bits) { return word >> bits | word << (64 - bits); }

static inline void mix(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, uint64_t x, uint64_t y) {
    *a += *b + x, *d = rotate(*d ^ *a, 32);
    *c += *d, *b = rotate(*b ^ *c, 24);
    *a += *b + y, *d = rotate(*d ^ *a, 16);
    *c += *d, *b = rotate(*b ^ *c, 63);
}

static void absorb(uint64_t state[8], const uint64_t words[16], uint64_t bytes_so_far, bool last) {
    uint64_t v[16];
    memcpy(v, state, sizeof start);
    memcpy(v + 8, start, sizeof start);
    v[12] ^= bytes_so_far;
    if (last) v[14] = ~v[14];
#pragma GCC unroll 12
    for (int round = 0; round < 12; round++) {
#pragma GCC unroll 8
        for (int step = 0; step < 8; step++) { /* four columns, then four diagonals */
            int slant = step / 4;
            unsigned pair = orders[round % 10] >> (56 - 8 * step) & 0xff;
            mix(&v[step % 4], &v[4 + (step + slant) % 4], &v[8 + (step + 2 * slant) % 4],
                &v[12 + (step + 3 * slant) % 4], words[pair / 16], words[pair % 16]);
        }
    }
    for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[i + 8];
}

Digest digest_of(Bytes data) {
    uint64_t state[8];
    memcpy(state, start, sizeof state);
    state[0] ^= 0x01010000 | DIGEST_BYTES;
    size_t done = 0;
    do {
        uint64_t words[16] = {0};
        size_t size = data.size - done < BLOCK_BYTES ? data.size - done : BLOCK_BYTES;
        if (size) memcpy(words, (const char *)data.data + done, size);
        done += size;
        absorb(state, words, done, done == data.size);
    } while (done < data.size);
    Digest digest;
    memcpy(digest.bytes, state, sizeof digest.bytes);
    return digest;
}

bool digest_matches(Bytes data, const void *expected) {
    Digest digest = digest_of(data);
    return memcmp(digest.bytes, expected, sizeof digest.bytes) == 0;
}
