/* Checks the functions that the runtime replaces, against plain loops and wider arithmetic. */
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST = 50, PAGE = 65536 };

/* Up to the last byte of memory, past which a read traps. */
static void check_bytes(void) {
    char *end = (char *)((__builtin_wasm_memory_grow(0, 1) + 1) * PAGE), other[LONGEST];
    for (int size = 0; size < LONGEST; size++) {
        for (int spare = 0; spare < 20; spare++) {
            char *text = end - spare - size - 1;
            memset(end - 2 * LONGEST, 0, 2 * LONGEST);
            memset(text, 200, size);
            assert(strlen(text) == size);
        }
        char *bytes = memset(end - size, 7, size);
        memset(other, 7, size);
        assert(!memcmp(bytes, other, size) && !bcmp(bytes, other, size));
        /* The first difference decides, and bytes are unsigned. */
        for (int place = size - 1; place >= 0; place--) {
            other[place] = place % 2 ? (char)200 : 3;
            assert(place % 2 ? memcmp(bytes, other, size) < 0 : memcmp(bytes, other, size) > 0);
            assert(bcmp(bytes, other, size) && !memcmp(bytes, other, place));
        }
    }
}

static double between(double low, double high) { return low + (high - low) * drand48(); }

static int is_within_one_place(double found, long double exact) {
    double rounded = exact;
    return found == rounded || fabsl(found - exact) < nextafter(rounded, INFINITY) - rounded;
}

/* Its series converges fast once the powers of two are taken out. */
static long double wide_exp(double x) {
    int twos = lround(x / M_LN2);
    long double rest = x - twos * 0.693147180559945309417232121458176568L, sum = 1;
    for (int n = 25; n > 0; n--)
        sum = 1 + sum * rest / n;
    return ldexpl(sum, twos);
}

static void check_exp(void) {
    for (int i = 0; i < 20000; i++) {
        double x = i % 2 ? between(-760, 720) : ldexp(between(-1, 1), -i % 60);
        assert(is_within_one_place(exp(x), wide_exp(x)));
        float narrow = x / 7;
        assert(expf(narrow) == (float)wide_exp(narrow));
    }
    assert(exp(0) == 1 && exp(1) == M_E && isnan(exp(NAN)) && isnan(expf(NAN)));
    for (double x = 750; x < INFINITY; x *= 1.1)
        assert(exp(x) == INFINITY && exp(-x) == 0);
    assert(exp(INFINITY) == INFINITY && exp(-INFINITY) == 0);
}

static void check_hypot(void) {
    for (int i = 0; i < 20000; i++) {
        double x = ldexp(between(-1, 1), between(-1074, 1025));
        double y = ldexp(x * between(-1, 1), -i % 60);
        assert(is_within_one_place(hypot(x, y), sqrtl((long double)x * x + (long double)y * y)));
        assert(hypot(x, y) == hypot(y, x));
    }
    assert(hypot(3, -4) == 5 && hypot(0, 0) == 0 && hypot(DBL_MAX, DBL_MAX) == INFINITY);
    assert(hypot(NAN, -INFINITY) == INFINITY && isnan(hypot(1, NAN)) && isnan(hypot(NAN, 0)));
}

int main(void) {
    check_bytes();
    check_exp();
    check_hypot();
}
