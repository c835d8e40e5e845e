// Takes SERIAL + PARALLEL / ranks milliseconds, asleep. Then rank 0 adds the number of ranks to each
// file named. FAILING and HANGING name a number of ranks at which it does that instead.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int is_named(const char *variable, int ranks) {
    return getenv(variable) && atoi(getenv(variable)) == ranks;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0) printf("%d ranks\n", ranks);
    fflush(stdout);
    if (is_named("FAILING", ranks)) return 7;
    if (is_named("HANGING", ranks)) sleep(1000);
    usleep(1000 * (atoi(argv[1]) + atoi(argv[2]) / ranks));
    for (int i = 3; i < argc && rank == 0; i++) {
        FILE *file = fopen(argv[i], "a");
        if (!file || fprintf(file, "+%d", ranks) < 0 || fclose(file)) return 9;
    }
    MPI_Finalize();
}
