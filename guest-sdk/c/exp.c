/*
 * exp from the table that libc keeps for pow; libc's own exp divides, and takes twice as long.
 * Weak, so that a program may bring its own.
 *
 * With x = k ln2/N + r, exp(x) is 2^(k/N) from the table, times a polynomial in the small r.
 */
#include <math.h>
#include <stdint.h>

enum { TABLE_BITS = 7, N = 1 << TABLE_BITS, FRACTION_BITS = 52 };

/* The layout of musl's exp_data.h. */
extern const struct {
    double n_over_ln2, rounder, minus_step_high, minus_step_low, polynomial[4], for_exp2[6];
    /* 2^(i/N) is (1 + error) times the double whose bits are these plus i's, shifted. */
    struct {
        double error;
        uint64_t bits;
    } powers[N];
} __exp_data;

typedef union {
    double value;
    uint64_t bits;
} Double;

/* exp(x) times 2^scale, which must be well within a double's range. */
static inline double scaled_exp(double x, int64_t scale) {
    /* The sum is rounded to a whole number, and its low bits are k. */
    Double sum = {x * __exp_data.n_over_ln2 + __exp_data.rounder};
    double k = sum.value - __exp_data.rounder;
    double r = x + k * __exp_data.minus_step_high + k * __exp_data.minus_step_low, r2 = r * r;
    const double *c = __exp_data.polynomial;
    uint32_t i = sum.bits % N;
    uint64_t shifted = (sum.bits + scale * N) << (FRACTION_BITS - TABLE_BITS);
    Double power = {.bits = __exp_data.powers[i].bits + shifted};
    double rest =
        __exp_data.powers[i].error + r + r2 * (c[0] + r * c[1]) + r2 * r2 * (c[2] + r * c[3]);
    return power.value + power.value * rest;
}

static inline double any_exp(double x) {
    if (fabs(x) < 512)
        return scaled_exp(x, 0);
    if (fabs(x) < 1024)
        return x > 0 ? scaled_exp(x, -1000) * 0x1p1000 : scaled_exp(x, 1000) * 0x1p-1000;
    /* A NaN stays one. */
    return x < 0 ? 0 : x + INFINITY;
}

__attribute__((weak)) double exp(double x) { return any_exp(x); }
__attribute__((weak)) float expf(float x) { return any_exp(x); }
