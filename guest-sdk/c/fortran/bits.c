/* IBITS and ISHFTC for INTEGER*8. libf2c has both in one file, and takes long for 64 bits. */
#include <stdint.h>

static uint64_t low_bits(int count) { return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX; }

uint64_t qbit_bits(uint64_t value, int first, int count) { return value >> first & low_bits(count); }

uint64_t qbit_cshift(uint64_t value, int shift, int size) {
    if (size <= 0 || shift % size == 0)
        return value;
    int left = (shift % size + size) % size;
    uint64_t mask = low_bits(size), part = value & mask;
    return (value & ~mask) | ((part << left | part >> (size - left)) & mask);
}
