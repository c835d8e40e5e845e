/* Multiplies two matrices, or makes the mistake that its argument names. */
#include <cblas.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define N 300

void dtrsv_(const char *, const char *, const char *, const int *, const double *, const int *,
            double *, const int *);

static double a[N * N], c[N * N];

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const char *mistake = argc > 1 ? argv[1] : "";
    int one = 1, lda = strcmp(mistake, "short") == 0 ? N - 1 : N;
    if (strcmp(mistake, "letter") == 0) dtrsv_("U", "?", "N", &one, a, &one, c, &one);
    if (strcmp(mistake, "far") == 0) cblas_dcopy(5, a, 1, c, -(1 << 30));

    for (int i = 0; i < N * N; i++) a[i] = i % N;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, lda, a, N, 0, c, N);
    printf("%.0f\n", cblas_dasum(N * N, c, 1));
    MPI_Finalize();
}
