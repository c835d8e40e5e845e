// tally NUMBER MILLISECONDS: holds its CPUs that long, then adds up NUMBER + RANK over its ranks.
// The last rank prints the sum, and writes it to `sum`.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    usleep(1000 * atoi(argv[2]));
    int sum = atoi(argv[1]) + rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == ranks - 1) {
        FILE *file = fopen("sum", "w");
        if (!file || fprintf(file, "%d", sum) < 0 || fclose(file)) return 3;
        printf("%d\n", sum);
    }
    return MPI_Finalize();
}
