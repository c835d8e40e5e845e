/* Calls the Fortran names as C programs declare them, beside Fortran that calls the same ones. */
#include <assert.h>
#include <stdio.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dtrsv_(const char *, const char *, const char *, const int *, const double *, const int *,
            double *, const int *, size_t, size_t, size_t);
int dscal_(const int *, const double *, double *, const int *);
float sdot_(const int *, const float *, const int *, const float *, const int *);
double sasum_(const int *, const float *, const int *);
int idamax_(const int *, const double *, const int *);
void dswap_(const int *, double *, const int *, double *, const int *);
void from_fortran_(void);

/* As HPL does, without cblas.h. */
double cblas_ddot(int, const double *, int, const double *, int);

double cblas_dasum(int n, const double *x, int step) { return -1; }

int main(void) {
    int none = 0, one = 1, two = 2, four = 4;
    double a[] = {1, 2, 3, 4}, c[4], alpha = 2, beta = 0;
    float x[] = {1.5, 2};
    dgemm_("t", "No transpose", &two, &two, &two, &alpha, a, &two, a, &two, &beta, c, &two);
    assert(c[0] == 10 && c[1] == 22 && c[2] == 22 && c[3] == 50);
    assert(idamax_(&four, c, &one) == 4 && idamax_(&none, c, &one) == 0);
    dtrsv_("L", "N", "U", &two, a, &two, c, &one, 1, 1, 1);
    dscal_(&two, &alpha, c, &one);
    assert(c[0] == 20 && c[1] == 4 && cblas_ddot(2, a, 1, c, 1) == 28);
    assert(sdot_(&two, x, &one, x, &one) == 6.25 && sasum_(&two, x, &one) == 3.5);

    /* The program's own, from here and from Fortran. */
    dswap_(&one, a, &one, c, &one);
    assert(a[0] == 7 && cblas_dasum(2, a, 1) == -1);
    from_fortran_();
    puts("ok");
}
