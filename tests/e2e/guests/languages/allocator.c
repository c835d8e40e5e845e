/* Allocates at random, and checks that no block disturbs another and that freed room is reused. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 500, ROUNDS = 60000 };

static unsigned char *blocks[SLOTS];
static size_t sizes[SLOTS];

static void expect(const unsigned char *bytes, size_t size, unsigned char value) {
    assert(!size || (bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1)));
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        int slot = rand() % SLOTS, how = rand() % 4;
        size_t size = rand() % (2 << rand() % 18), alignment = 16;
        expect(blocks[slot], sizes[slot], slot);
        if (how)
            free(blocks[slot]);
        switch (how) {
        case 0:
            blocks[slot] = realloc(blocks[slot], size);
            expect(blocks[slot], size < sizes[slot] ? size : sizes[slot], slot);
            break;
        case 1:
            expect(blocks[slot] = calloc(size, 1), size, 0);
            break;
        case 2:
            alignment <<= rand() % 10;
            assert(!posix_memalign((void **)&blocks[slot], alignment, size));
            break;
        default:
            blocks[slot] = (unsigned char *)(size < 9 ? strdup("12345678") : malloc(size));
        }
        assert(blocks[slot] && (uintptr_t)blocks[slot] % alignment == 0);
        memset(blocks[slot], slot, sizes[slot] = size);
        if (round % 20000 == 300)
            memset(sbrk(65536), 0xff, 65536);
    }
    assert((uintptr_t)sbrk(0) < 32 << 20);
}
