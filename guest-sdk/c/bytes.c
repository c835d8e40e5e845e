/*
 * Searches and comparisons, 16 bytes at a time; libc's take one. Weak, so that a program may bring
 * its own.
 */
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <wasm_simd128.h>

/* Clang must not turn a loop here into a call to the function that holds it. */
#define REPLACEMENT __attribute__((weak, no_builtin))

enum { WIDTH = sizeof(v128_t) };

REPLACEMENT int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *a = first, *b = second;
    for (; size >= WIDTH; size -= WIDTH, a += WIDTH, b += WIDTH) {
        v128_t differing = wasm_i8x16_ne(wasm_v128_load(a), wasm_v128_load(b));
        if (wasm_v128_any_true(differing)) {
            int place = __builtin_ctz(wasm_i8x16_bitmask(differing));
            return a[place] - b[place];
        }
    }
    for (; size; size--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

/* What clang calls when only equality matters. */
REPLACEMENT int bcmp(const void *first, const void *second, size_t size) {
    return memcmp(first, second, size);
}

/* A bit for each zero among the bytes of an aligned block, which never straddles memory's end. */
static uint32_t zeros_in(uintptr_t block) {
    return wasm_i8x16_bitmask(wasm_i8x16_eq(wasm_v128_load((void *)block), wasm_i8x16_splat(0)));
}

REPLACEMENT size_t strlen(const char *text) {
    uintptr_t start = (uintptr_t)text, block = start & -WIDTH;
    uint32_t zeros = zeros_in(block) & (UINT32_MAX << start % WIDTH);
    while (!zeros)
        zeros = zeros_in(block += WIDTH);
    return block + __builtin_ctz(zeros) - start;
}
