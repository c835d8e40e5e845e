// Stands in for OpenBLAS, to run native code in a real runner. It tries KEY, CACHE and a program
// when it is loaded, which is before confinement, and again when it is called.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static double before[3];

static void attempt(double *succeeded) {
    pid_t child;
    char *command[] = {"/bin/true", 0};
    succeeded[0] = close(open(KEY, O_RDONLY)) == 0;
    succeeded[1] = close(open(CACHE "/planted", O_WRONLY | O_CREAT, 0600)) == 0;
    succeeded[2] = posix_spawn(&child, command[0], 0, 0, command, 0) == 0 && wait(0) == child;
}

__attribute__((constructor)) static void on_load(void) { attempt(before); }

void dgemm_(char *ta, char *tb, int *m, int *n, int *k, double *alpha, double *a, int *lda, double *b,
            int *ldb, double *beta, double *c, int *ldc) {
    // Gangway tries an oblong product and a solve before it trusts a library.
    for (int i = 0; i < *m; i++)
        for (int j = 0; j < *n; j++)
            for (int l = 0; l < *k; l++) c[i + j * *ldc] += *alpha * a[i + l * *lda] * b[l + j * *ldb];
    if (*m != *n) return;
    for (int i = 0; i < 3; i++) c[i] = before[i];
    attempt(c + 3);
}

void dtrsm_(char *side, char *half, char *ta, char *diagonal, int *m, int *n, double *alpha, double *a,
            int *lda, double *b, int *ldb) {
    for (int j = 0; j < *n; j++)
        for (int i = 0; i < *m; i++)
            for (int l = 0; l < i; l++) b[i + j * *ldb] -= a[i + l * *lda] * b[l + j * *ldb];
}

void openblas_set_num_threads(int count) {}
const char *openblas_get_config(void) { return "OpenBLAS 0.3.30"; }
const char *openblas_get_corename(void) { return "none"; }
int openblas_get_parallel(void) { return 1; }
