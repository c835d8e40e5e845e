/*
 * rand and random with the sequence that they have under glibc, so that a seeded program gives
 * the results that it gives natively. Weak, so that a program may bring its own.
 *
 * The generator is x[n] = x[n-3] + x[n-31] mod 2^32, seeded by the Park-Miller generator.
 */
#include <stdint.h>
#include <stdlib.h>

enum { LONG_LAG = 31, SHORT_LAG = 3, WARM_UP = 310 };

static uint32_t state[LONG_LAG];
static int position = -1;

static uint32_t step(void) {
    uint32_t next = state[(position + SHORT_LAG) % LONG_LAG] += state[position];
    position = (position + 1) % LONG_LAG;
    return next >> 1;
}

static void seed_with(unsigned seed) {
    int64_t word = seed ? (int32_t)seed : 1;
    for (int i = 0; i < LONG_LAG; i++) {
        state[i] = (uint32_t)word;
        word = word * 16807 % INT32_MAX;
        if (word < 0)
            word += INT32_MAX;
    }
    position = 0;
    for (int i = 0; i < WARM_UP; i++)
        step();
}

static uint32_t draw(void) {
    if (position < 0)
        seed_with(1);
    return step();
}

__attribute__((weak)) void srand(unsigned seed) { seed_with(seed); }
__attribute__((weak)) void srandom(unsigned seed) { seed_with(seed); }
__attribute__((weak)) int rand(void) { return draw(); }
__attribute__((weak)) long random(void) { return draw(); }
