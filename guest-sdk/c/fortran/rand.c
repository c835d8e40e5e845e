/* RAND and SRAND with gfortran's sequence, which is Park and Miller's. */
#include <stdint.h>

static uint64_t state = 1;

static void seed_with(int seed) { state = seed ? seed : 123459876; }

__attribute__((weak)) int srand_(const int *seed) { return seed_with(*seed), 0; }

__attribute__((weak)) float rand_(const int *flag) {
    /* The link gives RAND() a 1 for the argument that it lacks. */
    if ((uintptr_t)flag > 1 && *flag)
        seed_with(*flag == 1 ? 0 : *flag);
    state = state * 16807 % INT32_MAX;
    return ((uint32_t)(state - 1) << 1 & ~0x3ffu) * 0x1p-32f;
}
