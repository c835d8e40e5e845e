/* Loops between calls, over values of every type. Prints bits, so that no difference can hide. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 40 };

/* A signalling NaN, which arithmetic would change. */
static volatile const union {
    uint64_t bits;
    double value;
} odd = {0x7ff0000000000001};

static uint64_t bits(double value) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

__attribute__((noinline)) static void loops(int size, double step, float factor, int64_t mask) {
    double cells[LONGEST + 2] = {0}, next[LONGEST + 2] = {0}, sum = -0.0, nan = odd.value;
    float product = 1;
    uint64_t hash = 0;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < size; i++)
            cells[i + 1] += step * i;
        printf("%d:", round);
        for (int i = 1; i <= size; i++)
            next[i] = step * (cells[i - 1] + cells[i + 1]);
        for (int i = 0; i <= size; i++) {
            if (sum > 100 * step)
                goto leave;
            sum += next[i];
            product = product * factor + 1;
            hash = (hash * 31 + bits(next[i])) ^ mask;
        }
        step += 0.125;
    leave:
        printf(" %a %a %llx", sum, product, (unsigned long long)hash);
    }
    volatile double copies[LONGEST];
    for (int i = 0; i <= size; i++)
        copies[i] = nan;
    printf(" %llx\n", (unsigned long long)bits(copies[size]));
}

int main(int argc, char **argv) {
    for (int size = 0; size < LONGEST; size++)
        loops(size, 0.3 * size, 0.9f * argc, -0x123456789LL * size);
}
