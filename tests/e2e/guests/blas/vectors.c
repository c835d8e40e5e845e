/* Checks level 1 against known answers. REAL and BLAS give the precision. */
#include <assert.h>
#include <cblas.h>
#include <math.h>
#include <stdio.h>

#define IS(x, a, b, c) assert(x[0] == (a) && x[1] == (b) && x[2] == (c))
#define NEAR(found, wanted) assert(fabs((found) - (wanted)) <= 1e-6 * fabs(wanted))

/* The rotation must clear y, and keep the weighted length. */
static void check_modified(REAL d1, REAL d2, REAL x, REAL y, int flag) {
    REAL new_d1 = d1, new_d2 = d2, new_x = x, param[5];
    double length = (double)d1 * x * x + (double)d2 * y * y, before = fabs(y);
    BLAS(rotmg)(&new_d1, &new_d2, &new_x, y, param);
    BLAS(rotm)(1, &x, 1, &y, 1, param);
    assert(param[0] == flag && fabs(y) <= 1e-6 * before);
    NEAR(x, new_x);
    NEAR((double)new_d1 * x * x, length);
}

int main(void) {
    REAL x[] = {3, -4, 4}, y[] = {1, 2, 5}, one = 1;
    assert(BLAS(dot)(3, x, 1, y, -1) == 11 && BLAS(dot)(3, x, 1, &one, 0) == 3);
    assert(BLAS(asum)(2, x, 2) == 7 && BLAS(asum)(3, x, -1) == 0 && BLAS(asum)(-1, NULL, 1) == 0);
    assert(BLAS(nrm2)(2, x, 1) == 5 && BLAS(nrm2)(2, x, -2) == 5);
    assert(IAMAX(3, x, 1) == 1 && IAMAX(0, x, 1) == 0);
    BLAS(axpy)(2, 2, x, -1, y, 2);
    IS(y, -7, 2, 11);
    BLAS(swap)(2, x, 1, y, -1);
    IS(x, 2, -7, 4);
    BLAS(scal)(2, -2, x, 2);
    IS(x, -4, -7, -8);
    BLAS(copy)(3, &one, 0, y, 1);
    BLAS(rot)(2, x, 1, y, 2, 2, 3);
    IS(x, -5, -11, -8);
    IS(y, 14, 1, 23);

    REAL a = 3, b = -4, c, s;
    BLAS(rotg)(&a, &b, &c, &s);
    NEAR(a, -5.0), NEAR(c, -0.6), NEAR(s, 0.8), NEAR(b, 1 / -0.6);
    check_modified(2, 3, 5, 1, 0);
    check_modified(2, 3, 1, 5, 1);
    check_modified(2e10, 3e-10, 1, 5, -1);
    check_modified(2e-10, 3e10, 1, 5, -1);
    check_modified(2, 3, 1, 0, -2);

    /* In single precision the 1 would be lost. */
    float wide[] = {1 << 25, 1, -(1 << 25)}, ones[] = {1, 1, 1};
    assert(cblas_dsdot(2, wide, 1, ones, 1) == (1 << 25) + 1.0);
    assert(cblas_sdsdot(3, 0.5, wide, 1, ones, 1) == 1.5);
    puts("ok");
}
